package rules

import (
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
)

// Pin is one group's share of the pinned runs.
type Pin struct {
	Parts series.Parts
	// Name and At are those of the run that was pinned last. At is zero if none is pinned.
	Name string
	At   result.Time
	// RunTime is the time of that run.
	RunTime result.Time
}

// PinCache remembers how pinned runs divide among each rule's groups.
type PinCache struct {
	// Generation changes whenever a Pin that was handed out may be out of date.
	Generation uint64
	shares     map[pinOfRule]map[result.PackedLabels]series.Parts
}

type pinOfRule struct {
	rule *Rule
	run  *series.Run
}

// Clear empties the cache. Call it after a change to pins or rules.
func (c *PinCache) Clear() { *c = PinCache{Generation: c.Generation + 1} }

// PinOf returns a group's share of the run that is pinned in a scope. For the
// zero scope it gathers those of all the group's series.
func (e *Env) PinOf(g *Group, scope series.Scope) (pin Pin) {
	seen := map[*series.Run]bool{}
	for _, member := range g.Members {
		if scope != (series.Scope{}) && scope != member.Scope {
			continue
		}
		run, at := e.Catalog.PinnedRun(member.Scope)
		if run == nil || seen[run] {
			continue
		}
		seen[run] = true
		pin.Parts = append(pin.Parts, e.pinShares(g.Instance.Rule, run)[g.Labels]...)
		if at >= pin.At {
			pin.Name, pin.At, pin.RunTime = run.Name, at, run.Time
		}
	}
	return pin
}

// pinShares divides a pinned run among a rule's groups. It reads the labels from
// the run's own parts, since retention may have removed their series.
func (e *Env) pinShares(rule *Rule, run *series.Run) map[result.PackedLabels]series.Parts {
	key := pinOfRule{rule, run}
	if shares := e.Pins.shares[key]; shares != nil {
		return shares
	}
	shares := map[result.PackedLabels]series.Parts{}
	for _, part := range run.Parts {
		part = e.Catalog.CurrentPart(part)
		if id := series.ParseKey(part.Key); rule.Matches(&id) {
			group := rule.GroupOf(&id).Pack()
			shares[group] = append(shares[group], part)
		}
	}
	if e.Pins.shares == nil {
		e.Pins.shares = map[pinOfRule]map[result.PackedLabels]series.Parts{}
	}
	e.Pins.shares[key] = shares
	return shares
}
