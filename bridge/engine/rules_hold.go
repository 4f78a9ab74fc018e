package engine

import (
	"slices"

	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/rules"
)

// A rule that leaves the files while it has open incidents is held for incident.HoldTime.
// It is still evaluated, so that it can go on if it comes back, but it pages for nothing.

func (r *ruleState) hasIncidents() bool {
	return slices.ContainsFunc(r.Groups, func(g *rules.Group) bool { return g.Incident != 0 })
}

func (r *ruleState) isHeld() bool { return r.HeldUntil != 0 }

// hold reports whether a rule that is no longer in the files stays for now.
func (set *RuleSet) hold(r *ruleState) bool {
	if set.Format < 2 || set.Settings.Retired || r.fromAPI {
		return false
	}
	if !r.isHeld() && r.hasIncidents() {
		r.HeldUntil = set.env.Now.Add(incident.HoldTime)
		set.warn("rule %q: %s", r.Rule.Name, heldNote(&r.Instance))
	}
	return r.isHeld()
}

// endHolds removes the held rules that have not come back in time.
func (set *RuleSet) endHolds() {
	for _, r := range slices.Clone(set.all) {
		if r.isHeld() && r.HeldUntil <= set.env.Now {
			set.out.Reconfigured = true
			set.reload(r.Rule.Name)
		}
	}
}

// heldNote is "" for a rule that is not held.
func heldNote(in *rules.Instance) string {
	if in.HeldUntil == 0 {
		return ""
	}
	return incident.HeldNote("rule", in.HeldUntil)
}
