package engine

import (
	"github.com/zeebo/xxh3"

	"github.com/qualm/qualm/bridge/ingest"
	"github.com/qualm/qualm/bridge/runs"
	"github.com/qualm/qualm/exporter/series"
)

// manyRows is the size of an upload from which its rows are counted first. Left to
// grow, they would leave four times their size in garbage.
const manyRows = 200_000

// rowCounts has how many rows an upload brings to each part of a run, by a hash of the series and the run's name.
type rowCounts map[uint64]int32

func (c rowCounts) of(seriesKey, run string) int {
	return int(c[xxh3.HashStringSeed(seriesKey, xxh3.HashString(run))])
}

// countRows returns nil for a small upload.
func (in *ingester) countRows(u *ingest.Upload) rowCounts {
	if u.Count < manyRows || len(u.Runs) == 0 {
		return nil
	}
	counts, inRun := rowCounts{}, map[runs.Key]int{}
	fresh, room := map[uint64]bool{}, in.Settings.SeriesLimit()-len(in.series.all)
	for _, r := range u.Results.All() {
		if in.findSeries(r) == nil {
			hash := xxh3.Hash(in.key)
			if !fresh[hash] && len(fresh) >= room {
				continue // it will be left out, and take none of its run's rows
			}
			fresh[hash] = true
		}
		run := runs.Key{Scope: series.Scope{Subject: r.Subject, Suite: r.Suite, Env: r.Env}, Name: r.Run}
		if r.Run != "" && inRun[run] < series.MaxRunRows {
			inRun[run]++
			counts[xxh3.HashSeed(in.key, xxh3.HashString(r.Run))]++
		}
	}
	return counts
}
