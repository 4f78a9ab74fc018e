package engine

import (
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/internal/usertext"
	"github.com/qualm/qualm/rules"
)

const maxWarnings = 10

// noteRun updates the gauges of a completed run's series and scope.
func (set *SeriesSet) noteRun(run *rules.CompletedRun) {
	for _, s := range run.Series {
		if part := run.Part(s.Key); part != nil { // it has none if the run came under a slice that is gone
			s.RecordRun(run.Run, part)
			set.byKey[s.Key].lastRunRows = len(part.Rows)
		}
	}
	scope := set.scope(run.Scope)
	scope.health.RecordRun(run.Run, run.Overall)
	if run.Time < scope.lastRunTime {
		return
	}
	cases := caseHashes(run.Run)
	inLastRun := func(hash uint64) bool {
		_, found := slices.BinarySearch(scope.lastCases, hash)
		return found
	}
	comparable := scope.lastRun != run.Name && len(cases) > 0 && len(scope.lastCases) > 0
	if comparable && !slices.ContainsFunc(cases, inLastRun) && len(set.out.Warnings) < maxWarnings {
		set.warn("run %s of {%s} shares no case with run %s before it, so no case can be newly failing; give cases names that stay the same",
			usertext.Quote(run.Name), run.Scope.Labels(), usertext.Quote(scope.lastRun))
	}
	scope.lastRun, scope.lastRunTime, scope.lastCases = run.Name, run.Time, cases
}

// caseHashes returns the hashes of a run's cases, sorted.
func caseHashes(run *series.Run) []uint64 {
	hashes := make([]uint64, 0, series.Parts(run.Parts).CountRows())
	for _, part := range run.Parts {
		for i := range part.Rows {
			if name := part.Rows[i].Case; name != "" {
				hashes = append(hashes, xxh3.HashString(name))
			}
		}
	}
	slices.Sort(hashes)
	return append([]uint64(nil), slices.Compact(hashes)...)
}
