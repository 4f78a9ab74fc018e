package engine

import (
	"iter"

	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
)

// This file is how the state is read. What it hands out by pointer is the
// engine's own: a caller neither changes it nor keeps it past the next Apply.
// Only a series or a health may be kept, to be read between later entries.

// Configured returns the settings, and whether any entry has given them.
func (e *Engine) Configured() (Settings, bool) { return e.Settings, e.Minute != 0 }

// Calendar tells the days of the configured time zone.
func (e *Engine) Calendar() series.Calendar { return e.calendar }

// AllSeries yields the series in the order in which they appeared.
func (e *Engine) AllSeries() iter.Seq[*series.Series] {
	return func(yield func(*series.Series) bool) {
		for _, n := range e.Series {
			if !yield(&n.Series) {
				return
			}
		}
	}
}

// AllHealth yields the health of each scope that has series.
func (e *Engine) AllHealth() iter.Seq[*series.Health] {
	return func(yield func(*series.Health) bool) {
		for _, s := range e.Scopes {
			if len(s.nodes) > 0 && !yield(&s.Health) {
				return
			}
		}
	}
}

// Incidents returns the book of incidents.
func (e *Engine) Incidents() *incident.Book { return &e.Book }

// Stats is the project's own health.
type Stats struct {
	Counters
	Series, SeriesLimit, OpenRuns, IDs int
	// IDHorizon is since when a result that is sent again is known as a duplicate.
	IDHorizon, LastTick result.Time
}

// Stats returns the project's own health.
func (e *Engine) Stats() Stats {
	return Stats{e.Counters, len(e.Series), e.Settings.SeriesLimit(), e.runLoad.open, e.IDs.known.count, e.IDs.horizon(), e.Minute}
}

// RuleStatus is a rule at work.
type RuleStatus struct {
	*rules.Rule
	Enabled bool
	// Own says that the rule was made through the API.
	Own bool
	// Problem is why its query last failed.
	Problem string
	// TooLate counts the results that came after their last window had been judged.
	TooLate uint64
}

// Rules lists the rules: the files' in their order, then the API's.
func (e *Engine) Rules() []RuleStatus {
	statuses := make([]RuleStatus, len(e.Watches))
	for i, w := range e.Watches {
		statuses[i] = w.status()
	}
	return statuses
}

func (w *watch) status() RuleStatus {
	return RuleStatus{w.rule, w.Enabled, w.Own, w.Problem, w.TooLate}
}

// Rule returns one rule, or a refusal that names the nearest.
func (e *Engine) Rule(name string) (RuleStatus, error) {
	if w := e.byRule[name]; w != nil {
		return w.status(), nil
	}
	return RuleStatus{}, e.unknownRule(name)
}

// Warnings lists what keeps a rule from doing its job. The rule need not be loaded yet.
func (e *Engine) Warnings(status RuleStatus) (warnings []string) {
	for _, reason := range status.NeverFires(e.Settings.Checks) {
		warnings = append(warnings, "it can never fire: "+reason)
	}
	warnings = append(warnings, status.AlwaysBreaches()...)
	if status.Enabled {
		warnings = append(warnings, e.LostChecks(status.Name)...)
	}
	if file, held := e.Settings.missingFileOf(status.Name); held {
		warnings = append(warnings, heldWarning(file))
	}
	if status.Problem != "" {
		warnings = append(warnings, "its query is blocked: "+status.Problem)
	}
	return warnings
}

// GroupStatus is where one group stands.
type GroupStatus struct {
	Labels   result.PackedLabels
	State    rules.State
	Streak   int
	Incident incident.ID
	// Step is the latest; its At is zero if there has been none.
	Step rules.Step
}

// Groups yields a rule's groups in the order in which they appeared.
func (e *Engine) Groups(rule string) iter.Seq[GroupStatus] {
	return func(yield func(GroupStatus) bool) {
		w := e.byRule[rule]
		if w == nil {
			return
		}
		for _, g := range w.Groups {
			status := GroupStatus{Step: g.lastStep()}
			if e.describe(g, &status); !g.hidden() && !yield(status) {
				return
			}
		}
	}
}

// States counts a rule's groups by their state.
func (e *Engine) States(rule string) map[rules.State]int {
	var counts [rules.Disabled + 1]int
	for _, g := range e.byRule[rule].Groups {
		if !g.hidden() {
			counts[g.Memory.Streak.State]++
		}
	}
	states := map[rules.State]int{}
	for state, count := range counts {
		if count > 0 {
			states[rules.State(state)] = count
		}
	}
	return states
}

func (g *group) hidden() bool { return g.Arrivals != nil && g.handedOver() && g.Last.At == 0 }

// describe fills in a status that has the group's last step.
func (e *Engine) describe(g *group, s *GroupStatus) {
	s.Labels, s.State, s.Streak, s.Incident = g.Labels, g.Memory.Streak.State, len(g.Memory.Streak.Breaches), g.Incident
	e.bringUpToDate(g, &s.Step)
}

// GroupRef stands for a group. Unlike a pointer it may be kept past an Apply, so
// that many groups can be read a few at a time.
type GroupRef struct{ group *group }

// GroupRefs lists the groups of every rule.
func (e *Engine) GroupRefs() []GroupRef {
	count := 0
	for _, w := range e.Watches {
		count += len(w.Groups)
	}
	refs := make([]GroupRef, 0, count)
	for _, w := range e.Watches {
		for _, g := range w.Groups {
			refs = append(refs, GroupRef{g})
		}
	}
	return refs
}

// Group sets status to where a group stands, or stood when it was dropped, and
// returns its rule. shown is false for one that Groups leaves out. So that a
// scrape makes no garbage, the step's texts last only until the next Apply.
func (e *Engine) Group(ref GroupRef, status *GroupStatus) (rule *rules.Rule, shown bool) {
	g := ref.group
	readStep(&status.Step, string(asBatch(g.Trail[g.Earlier:])))
	e.describe(g, status)
	return g.watch.rule, !g.hidden()
}
