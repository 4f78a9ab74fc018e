package format1

import (
	"maps"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules/regression/format1/shift"
)

func runID(run *series.Run) string { return run.Scope.Key() + run.Name }

func caseID(part *series.Part, row *series.Row) uint64 {
	return xxh3.HashStringSeed(row.Case, xxh3.HashString(part.Key))
}

// isLatestRun reports whether the run is the latest thing that the tracker has judged.
func (t *tracker) isLatestRun(run *series.Run) bool { return t.Run == runID(run) }

// addRun judges the group's share of a run. If the latest run completes again, it replaces its earlier self.
func (t *tracker) addRun(in *groupInfo, run *series.Run, parts series.Parts) {
	total, _ := parts.Total()
	switch reading := in.Measure.Measure.Read(&total.Counts); {
	case !t.isLatestRun(run):
		t.closeBatch(in)
	case t.alarmed() && reading.Errors > reading.Samples: // the cases that broke may be among the errors, so keep the earlier judgement
		return
	default: // leave the batch of lone results open, so that the run can be undone again
		t.undoRun()
	}
	if !t.isLatestRun(run) || !t.whole().Lately().Armed {
		t.rescale(in)
	}
	t.recordJudges(in, judgesOf(parts), run.Time)
	t.followPin(in)
	t.dismissHistory(run.Live)
	for _, s := range t.Streams {
		if !s.marks.saved {
			s.Before, s.marks.saved = new(s.Now.Clone()), true
			listOnce(&t.used, s, &s.marks.used)
		}
	}
	t.divideRun(parts)
	t.Run, t.RunTime = runID(run), max(t.RunTime, run.Time)
	t.advance(in, run.Time, run.Live)
}

func (t *tracker) undoRun() {
	for _, s := range t.Streams {
		s.Now = shift.Stream{}
		if s.Before != nil {
			s.Now = *s.Before
		}
		t.changed(s)
	}
}

// backfillRun adds a run from before the latest to the baseline.
func (t *tracker) backfillRun(in *groupInfo, run *series.Run, parts series.Parts) {
	if !t.isByOtherJudge(parts) {
		t.divideRun(parts)
		t.deliver(in, run.Time, (*shift.Stream).Backfill)
	}
}

// judgesOf returns the judges of a run, except those that judged an eighth of it or less.
func judgesOf(parts series.Parts) []string {
	rows, all := map[string]int{}, 0
	for _, p := range parts {
		for i := range p.Rows {
			if judge := p.Rows[i].Judge; judge != "" {
				rows[judge]++
				all++
			}
		}
	}
	maps.DeleteFunc(rows, func(_ string, count int) bool { return 8*count <= all })
	return slices.Sorted(maps.Keys(rows))
}

// divideRun puts each case into the batch of the streams that it belongs to.
func (t *tracker) divideRun(parts series.Parts) {
	for _, p := range parts {
		f := t.byKey[p.Key]
		for i := 0; f != nil && i < len(p.Rows); i++ {
			row := &p.Rows[i]
			outcome := shift.Outcome{ID: caseID(p, row)}
			if x, ok := sampleOf(f.measure, &row.Facts); ok {
				outcome.N, outcome.Sum = row.Facts.Weight, float64(row.Facts.Weight*t.Scale.apply(x))
			}
			for _, s := range f.streams {
				batch := t.batchOf(s)
				batch.N, batch.Cases = batch.N+outcome.N, append(batch.Cases, outcome)
			}
		}
	}
}

// followPin makes a run that has been pinned the baseline, or drops that baseline if the rule no longer asks for that.
func (t *tracker) followPin(in *groupInfo) {
	switch {
	case !in.Pinned && t.PinnedAt != 0:
		t.restart()
	case in.pin.At != 0 && in.pin.At != t.PinnedAt && !t.isByOtherJudge(in.pin.Parts):
		t.PinnedAt = in.pin.At
		t.divideRun(in.pin.Parts)
		t.deliver(in, in.pin.At, (*shift.Stream).Pin)
	}
}

// isByOtherJudge reports whether a run is by another judge than the baseline.
func (t *tracker) isByOtherJudge(parts series.Parts) bool {
	_, judges := parts.Total()
	return judges.Differs(t.Panel) && slices.ContainsFunc(judgesOf(parts), func(judge string) bool { return !t.Panel.Has(judge) })
}

// worstOfRun returns the cases of a stream that broke, or if none did its worst.
func (t *tracker) worstOfRun(s *stream, parts series.Parts, ranking series.Ranking) series.Worst {
	var broken series.Worst
	parts = slices.DeleteFunc(slices.Clone(parts), func(p *series.Part) bool { return !slices.Contains(t.byKey[p.Key].streams, s) })
	for _, p := range parts {
		broke := func(_ string, row *series.Row) bool { return t.whole().Broke(caseID(p, row)) }
		for _, example := range (series.Parts{p}).Worst(ranking, broke) {
			broken.Offer(example)
		}
	}
	if len(broken) > 0 {
		return broken
	}
	return parts.Worst(ranking, nil)
}
