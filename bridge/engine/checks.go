package engine

import (
	"maps"
	"slices"

	"github.com/qualm/qualm/exporter/series"
)

// CheckFigures is one check's share of a run, over all its slices.
type CheckFigures struct {
	Check string
	Figures
}

// ByCheck sums the run up for each check, in the order of their names.
func (r *Run) ByCheck() []CheckFigures { return ByCheck(r.Parts) }

// ByCheck sums up the parts of a run likewise.
func ByCheck(parts series.Parts) []CheckFigures {
	byCheck := map[string]series.Parts{}
	for _, part := range parts {
		check := part.Check()
		byCheck[check] = append(byCheck[check], part)
	}
	checks := make([]CheckFigures, 0, len(byCheck))
	for _, check := range slices.Sorted(maps.Keys(byCheck)) {
		checks = append(checks, CheckFigures{check, figuresOf(byCheck[check])})
	}
	return checks
}

// Pinned returns the run that is a scope's baseline, or nil. Its parts never
// change, so it may be kept. It comes without the index, which is rebuilt now and then.
func (e *Engine) Pinned(scope series.Scope) *series.Run {
	if s := e.byScope[scope]; s != nil && s.Pin != nil {
		return &series.Run{Scope: scope, Name: s.Pin.Name, Time: s.Pin.Time, Parts: s.Pin.Parts}
	}
	return nil
}
