package engine

import (
	"cmp"
	"slices"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/internal/usertext"
	"github.com/qualm/qualm/rules"
)

// PinChange pins a run as its scope's baseline, or with Clear unpins. With no name it pins the latest run.
type PinChange struct {
	Run   RunKey
	Clear bool
}

// pinCache is a group's reading of the pinned runs.
type pinCache struct {
	scope series.Scope // zero for a window, which reads those of all its members
	pin   rules.Pin
}

func (e *Engine) pin(change *PinChange) *Refusal {
	key, s := change.Run, e.byScope[change.Run.Scope]
	switch {
	case change.Clear && (s == nil || s.Pin == nil):
		return refuse(NotFound, "no run is pinned for {%s}", key.Labels())
	case change.Clear:
		e.out.Run, s.Pin, s.Pinned = s.Pin.Name, nil, 0
	case s == nil || s.LastRun == "" && e.byRun[key] == nil:
		return refuse(NotFound, "there is no run of {%s}%s", key.Labels(), e.scopesLike(key.Scope))
	default:
		key.Name = cmp.Or(key.Name, s.LastRun)
		if refusal := e.needRuns([]RunKey{key}); refusal != nil {
			return refusal
		}
		run := e.byRun[key]
		if run == nil || len(run.Parts) == 0 {
			return refuse(NotFound, "{%s} has no run %s within retention; its latest is %s", key.Labels(), usertext.Quote(key.Name), usertext.Quote(s.LastRun))
		}
		run.Seal()
		e.out.Run, s.Pin, s.Pinned = key.Name, run.Copy(), e.Now
	}
	e.wakeAll()
	return nil
}

// scopesLike hints at what was meant by a scope that has no runs.
func (e *Engine) scopesLike(wanted series.Scope) string {
	for _, s := range e.Scopes {
		if s.Health.Scope.Subject == wanted.Subject && s.LastRun != "" {
			return "; give the suite and env too, as in {" + s.Health.Scope.Labels().String() + "}"
		}
	}
	return "; check the subject's name"
}

// pinOfRun returns the group's share of the run that is pinned in a scope, or
// in any of its members' for the zero scope.
func (e *Engine) pinOfRun(g *group, in series.Scope) rules.Pin {
	if !g.rule.When.UsesPin {
		return nil
	}
	if g.pinned != nil && g.pinned.scope == in {
		return g.pinned.pin
	}
	g.pinned = &pinCache{scope: in}
	if parts, latest := e.pinnedParts(g, in, e.pinShares); latest != nil {
		g.pinned.pin = g.rule.PinOf(latest.Pin.Name, parts)
	}
	return g.pinned.pin
}

// pinnedParts gathers that share, and returns with it the scope that was pinned last, if any.
func (e *Engine) pinnedParts(g *group, in series.Scope, shares pinShares) (parts series.Parts, latest *scope) {
	taken := map[*scope]bool{}
	for _, member := range g.members {
		if s := e.byScope[member.Scope]; s.Pin != nil && !taken[s] && (in == series.Scope{} || in == member.Scope) {
			taken[s], parts = true, append(parts, shares.of(e, g.watch.rule, s.Pin)[g.Labels]...)
			if latest == nil || s.Pinned >= latest.Pinned {
				latest = s
			}
		}
	}
	return parts, latest
}

// pinShares caches how pinned runs divide among each rule's groups. The engine's
// own is for Apply. Reads run side by side, so each makes one for itself.
type pinShares map[pinOfRule]map[result.PackedLabels]series.Parts

type pinOfRule struct {
	rule *rules.Rule
	pin  *series.Run
}

// of goes by the run's own parts, since their series may have left with retention.
func (cache pinShares) of(e *Engine, rule *rules.Rule, pin *series.Run) map[result.PackedLabels]series.Parts {
	key := pinOfRule{rule, pin}
	if cache[key] == nil {
		shares := map[result.PackedLabels]series.Parts{}
		for _, part := range pin.Parts {
			part = e.currentPart(part)
			if id := series.ParseKey(part.Key); rule.Matches(&id) {
				group := rule.GroupOf(&id).Pack()
				shares[group] = append(shares[group], part)
			}
		}
		cache[key] = shares
	}
	return cache[key]
}

// Baseline is a pinned run.
type Baseline struct {
	RunKey
	Time     result.Time `json:"time"`
	PinnedAt result.Time `json:"pinned_at"`
}

// Baselines lists the pinned runs.
func (e *Engine) Baselines() []Baseline {
	baselines := []Baseline{}
	for _, s := range e.Scopes {
		if s.Pin != nil {
			baselines = append(baselines, Baseline{RunKey{s.Pin.Scope, s.Pin.Name}, s.Pin.Time, s.Pinned})
		}
	}
	slices.SortFunc(baselines, func(a, b Baseline) int { return cmp.Compare(a.Key(), b.Key()) })
	return baselines
}
