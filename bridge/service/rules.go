package service

import (
	"context"

	"github.com/qualm/qualm/bridge/alertmanager"
	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/bridge/project"
	"github.com/qualm/qualm/bridge/refusal"
	"github.com/qualm/qualm/bridge/runs"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
	"github.com/qualm/qualm/rules/drift"
	"github.com/qualm/qualm/rules/rulefmt"
)

// Rules lists, changes, evaluates and explains rules.
type Rules struct {
	project  *project.Project
	notifier *alertmanager.Notifier
}

// Rule is a rule with where its groups stand.
type Rule struct {
	engine.RuleStatus
	Warnings []string
	// States counts the groups in each state.
	States map[rules.State]int
}

func describeRule(e *engine.Engine, status engine.RuleStatus) Rule {
	return Rule{RuleStatus: status, Warnings: e.Warnings(status), States: e.Rules.States(status.Name)}
}

// List returns the built-in rules, the files' in their order, then those made through the API.
func (s Rules) List() (list []Rule) {
	s.project.Read(func(e *engine.Engine) {
		for _, status := range e.Rules.All() {
			list = append(list, describeRule(e, status))
		}
	})
	return list
}

// Get returns one rule.
func (s Rules) Get(name string) (rule Rule, err error) {
	s.project.Read(func(e *engine.Engine) {
		var status engine.RuleStatus
		if status, err = e.Rules.Get(name); err == nil {
			rule = describeRule(e, status)
		}
	})
	return rule, err
}

// Groups returns the groups that a question selects, the most urgent first, without their earlier steps.
func (s Rules) Groups(q engine.Question) (answers engine.Answers, err error) {
	s.project.Read(func(e *engine.Engine) { answers, err = e.Rules.Why(q) })
	return answers, err
}

// Change creates, edits, renames, enables, disables or deletes a rule.
func (s Rules) Change(ctx context.Context, change engine.RuleChange) error {
	isNew := change.Verb == engine.RenameRule || change.Spec != nil && change.Spec.NeedsFormat2()
	if isNew && origin(s.project) == (incident.Origin{}) { // format 1: an older replica would misread the entry
		return refuse(refusal.Conflict, "a replica of an older version is running; %s the rule once all are upgraded", change.Verb)
	}
	return submit(ctx, s.project, &engine.Entry{Rule: &change})
}

// Coverage is what a rule would apply to, were it saved.
type Coverage struct {
	Warnings []string
	// Series counts the series that it matches, and Scopes their subjects, suites and envs.
	Series, Scopes int
	// Pins are the pinned runs of those scopes.
	Pins []runs.Key
}

// Coverage says what a rule would apply to.
func (s Rules) Coverage(rule *rules.Rule) (c Coverage) {
	s.project.Read(func(e *engine.Engine) {
		c.Warnings = e.Warnings(engine.RuleStatus{Compiled: &rulefmt.Compiled{Rule: rule}})
		scopes := map[series.Scope]bool{}
		for one := range e.Series.All() {
			if rule.Matches(&one.Identity) {
				c.Series++
				scopes[one.Scope] = true
			}
		}
		c.Scopes = len(scopes)
		for _, baseline := range e.Series.Baselines() {
			if scopes[baseline.Scope] {
				c.Pins = append(c.Pins, baseline.Key)
			}
		}
	})
	return c
}

// Drift is a firing group of a drift rule.
type Drift struct {
	Labels  result.Labels
	Finding rules.Finding
	// Day is the day that drifted, and BaselineDays how many before it it was compared with.
	Day          series.Day
	BaselineDays int
	Incident     incident.ID
}

// FiringDrifts returns up to limit firing groups of drift rules, and counts the others.
func (s Rules) FiringDrifts(limit int) (drifts []Drift, more int) {
	s.project.Read(func(e *engine.Engine) {
		for _, rule := range e.Rules.All() {
			if rule.Kind != drift.Kind {
				continue
			}
			more += e.Rules.States(rule.Name)[rules.Firing]
			for g := range e.Rules.Groups(rule.Name) {
				if more == 0 || len(drifts) == limit {
					break
				}
				in := e.Incidents.ByID[g.Incident]
				if g.State != rules.Firing || in == nil {
					continue
				}
				step := &in.Evidence.Evaluation // the group's own latest step may have been inconclusive
				drifts = append(drifts, Drift{g.Labels.Unpack(), *step.Leading(), e.Calendar().Day(step.From), rule.Needs.Days, g.Incident})
				more--
			}
		}
	})
	return drifts, more
}
