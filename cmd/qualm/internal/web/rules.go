package web

import (
	"cmp"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/service"
	"github.com/qualm/qualm/cmd/qualm/internal/access"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
	"github.com/qualm/qualm/rules/rulefmt"
)

// ruleCard is a rule, and where its groups stand.
type ruleCard struct {
	engine.RuleStatus
	Warnings []string
	States   []stateCount
	// Groups are the most urgent; More counts the others.
	Groups []engine.ExplainedGroup
	More   int
}

type stateCount struct {
	State rules.State
	Count int
}

const cardGroups = 4

func (v *Visit) card(rule service.Rule) (ruleCard, error) {
	card := ruleCard{RuleStatus: rule.RuleStatus, Warnings: rule.Warnings}
	answers, err := v.Project.Rules.Groups(engine.Question{Rule: rule.Name, Limit: cardGroups})
	card.Groups, card.More = answers.Groups, -len(answers.Groups)
	for _, state := range rules.ByUrgency {
		if count := answers.States[state]; count > 0 {
			card.States, card.More = append(card.States, stateCount{state, count}), card.More+count
		}
	}
	return card, err
}

// Rules shows a card for each rule.
func (v *Visit) Rules() error {
	all := v.Project.Rules.List()
	var p struct {
		Cards []ruleCard
		Pager pager
	}
	all, p.Pager = paged(v, all)
	for _, rule := range all {
		if card, err := v.card(rule); err == nil { // else it has just been deleted
			p.Cards = append(p.Cards, card)
		}
	}
	return v.render("rules", "Rules", p)
}

type rulePage struct {
	ruleCard
	Why  service.Why
	YAML string
}

const (
	whyGroups = 25
	whySteps  = 12
)

// Rule shows one rule, and why each of its groups is or is not firing.
func (v *Visit) Rule() error {
	rule, err := v.Project.Rules.Get(v.variable("name"))
	if err != nil {
		return err
	}
	card, err := v.card(rule)
	if err != nil {
		return err
	}
	q := service.Question{Steps: whySteps, Question: engine.Question{
		Rule: card.Name, Labels: v.labels(slices.Concat(series.OwnLabels, v.Config.Slices)...), Limit: whyGroups,
	}}
	if at := v.text("at"); at != "" {
		if q.At, err = result.ParseMoment(at, v.now); err != nil {
			v.reject("at", invalid("%v", err))
		}
	}
	p := rulePage{ruleCard: card}
	if p.Why, err = v.Project.Rules.Why(q); err != nil {
		return err
	}
	var written yaml.Node
	if err := written.Encode([]rulefmt.Spec{card.Spec}); err != nil {
		return err
	}
	if p.YAML, err = yamlText(&written); err != nil {
		return err
	}
	return v.render("rule", card.Name, p)
}

func (v *Visit) changeRule(verb engine.RuleVerb, name string, spec *rulefmt.Spec) error {
	return v.Project.Rules.Change(v.Context(), engine.RuleChange{Verb: verb, Name: name, Spec: spec, Admin: v.Caller.HasScope(access.Admin)})
}

// ChangeRule returns the handler of a rule's switch or button. done names what the next page says.
func ChangeRule(verb engine.RuleVerb, done string) func(*Visit) error {
	return func(v *Visit) error {
		err := v.changeRule(verb, v.variable("name"), nil)
		if err == nil && (verb == engine.DeleteRule || v.Form.Has("list")) {
			return v.redirect(v.link("/rules", "done", done, "page", v.text("list")))
		}
		return v.finishAction("/rules/"+v.variable("name"), access.AlertsRead, v.Rule, "", err, done)
	}
}

// EvaluateRule judges a rule at once.
func (v *Visit) EvaluateRule() error {
	name := v.variable("name")
	return v.finishAction("/rules/"+name, access.AlertsRead, v.Rule, "", v.Project.Rules.Evaluate(v.Context(), name, v.Config.Ask), "evaluated")
}

// TestRule sends a test notification.
func (v *Visit) TestRule() error {
	name := v.variable("name")
	return v.finishAction("/rules/"+name, access.AlertsRead, v.Rule, "", v.Project.Incidents.SendTest(v.Context(), name, v.author()), "tested")
}

// stateLabel returns a group's state. For one that is ok only because it could not be judged, it returns the reason.
func stateLabel(state rules.State, last rules.Outcome) string {
	if state == rules.StateOK && last.Inconclusive() {
		return cmp.Or(last.String(), "waiting")
	}
	return state.String()
}
