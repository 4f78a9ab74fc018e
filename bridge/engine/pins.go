package engine

import (
	"cmp"
	"slices"

	"github.com/qualm/qualm/bridge/refusal"
	"github.com/qualm/qualm/bridge/runs"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/internal/usertext"
)

// PinChange pins a run as its scope's baseline, or with Clear unpins. With no name it pins the latest run.
// It is stored in the journal.
type PinChange struct {
	Run   runs.Key `cbor:"Run"`
	Clear bool     `cbor:"Clear"`
}

func (e *Engine) changePin(change *PinChange) *refusal.Error {
	key, scope := change.Run, e.Series.byScope[change.Run.Scope]
	switch {
	case change.Clear && (scope == nil || scope.pin == nil):
		return refusal.New(refusal.NotFound, "no run is pinned for {%s}", key.Labels())
	case change.Clear:
		e.out.Run = scope.pin.Name
		scope.pin, scope.pinnedAt = nil, 0
	case scope == nil || scope.lastRun == "" && e.Runs.Get(key) == nil:
		return refusal.New(refusal.NotFound, "there is no run of {%s}; %s", key.Labels(), e.Series.suggestScope(key.Subject))
	default:
		key.Name = cmp.Or(key.Name, scope.lastRun)
		if err := e.ingester.needRuns([]runs.Key{key}); err != nil {
			return err
		}
		run := e.Runs.Get(key)
		if run == nil || len(run.Parts) == 0 {
			return refusal.New(refusal.NotFound, "{%s} has no run %s within retention; its latest is %s", key.Labels(), usertext.Quote(key.Name), usertext.Quote(scope.lastRun))
		}
		if run.LeftOut != nil {
			return refusal.New(refusal.Conflict, "some results of the run %s were left out at the series limit; make room for them, and pin a later run", usertext.Quote(key.Name))
		}
		run.Seal()
		e.out.Run = key.Name
		scope.pin, scope.pinnedAt = run.Copy(), e.env.Now
	}
	e.Rules.makeAllDue()
	return nil
}

// suggestScope hints at what was meant by a scope that has no runs.
func (set *SeriesSet) suggestScope(subject string) string {
	for _, scope := range set.scopes {
		if scope.health.Scope.Subject == subject && scope.lastRun != "" {
			return "give the suite and env too, as in {" + scope.health.Scope.Labels().String() + "}"
		}
	}
	return "check the subject's name"
}

// PinnedRun returns a scope's baseline and when it was pinned, or nil. The run never changes, so it may be kept.
func (set *SeriesSet) PinnedRun(key series.Scope) (*series.Run, result.Time) {
	if scope := set.byScope[key]; scope != nil {
		return scope.pin, scope.pinnedAt
	}
	return nil, 0
}

// PinnedRuns returns the baselines of all scopes.
func (set *SeriesSet) PinnedRuns() (pins []*series.Run) {
	for _, scope := range set.scopes {
		if scope.pin != nil {
			pins = append(pins, scope.pin)
		}
	}
	return pins
}

// Baseline is a pinned run, as the API lists it.
type Baseline struct {
	runs.Key
	Time     result.Time `json:"time"`
	PinnedAt result.Time `json:"pinned_at"`
}

// Baselines lists the pinned runs, sorted by scope.
func (set *SeriesSet) Baselines() []Baseline {
	baselines := []Baseline{}
	for _, scope := range set.scopes {
		if pin := scope.pin; pin != nil {
			baselines = append(baselines, Baseline{runs.Key{Scope: pin.Scope, Name: pin.Name}, pin.Time, scope.pinnedAt})
		}
	}
	slices.SortFunc(baselines, func(a, b Baseline) int { return cmp.Compare(a.Scope.Key(), b.Scope.Key()) })
	return baselines
}
