package engine

import (
	"slices"

	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
	"github.com/qualm/qualm/rules/rulefmt"
)

// builtIn returns the starter and gate rules that no rule of a user's replaces.
func (set *RuleSet) builtIn() []rulefmt.Spec {
	s := &set.Settings
	return slices.DeleteFunc(slices.Concat(s.StarterRules, s.GateRules), func(spec rulefmt.Spec) bool {
		named := rulefmt.Named(spec.Alert)
		return slices.ContainsFunc(s.Rules, named) || slices.ContainsFunc(set.fromAPI, named)
	})
}

func (set *RuleSet) markBuiltIn() {
	builtIn := set.builtIn()
	for _, r := range set.all {
		named := rulefmt.Named(r.Rule.Name)
		r.builtIn = slices.ContainsFunc(builtIn, named)
		r.gateOnly = r.builtIn && slices.ContainsFunc(set.Settings.GateRules, named)
	}
}

// listed returns the rules that can page.
func (set *RuleSet) listed() []*ruleState {
	return slices.DeleteFunc(slices.Clone(set.all), func(r *ruleState) bool { return r.gateOnly })
}

func (set *RuleSet) isGateOnly(rule string) bool {
	r := set.byName[rule]
	return r != nil && r.gateOnly
}

const gateOnlyNote = "only `qualm gate` uses the rule, so it opens no incident"

func (set *RuleSet) gateNote(rule string) string {
	if set.isGateOnly(rule) {
		return gateOnlyNote
	}
	return ""
}

// acceptForGate releases the baselines that the gate's rules hold where a person has resolved
// an incident. Those rules have none of their own to resolve, and would hold them for good.
func (set *RuleSet) acceptForGate(in *incident.Incident) {
	scope := series.ScopeOf(in.Group)
	inScope := func(s *series.Series) bool { return s.Scope == scope }
	for _, r := range set.all {
		if !r.gateOnly {
			continue
		}
		for _, g := range r.Groups {
			if g.Incident == 0 && g.Streak.State == rules.Firing && slices.ContainsFunc(g.Members, inScope) {
				g.Resolve(true)
			}
		}
	}
}
