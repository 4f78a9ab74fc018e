package rules

import (
	"maps"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules/shift"
)

func runID(run *series.Run) string { return run.Scope.Key() + run.Name }

func caseID(part *series.Part, row *series.Row) uint64 {
	return xxh3.HashStringSeed(row.Case, xxh3.HashString(part.Key))
}

// Retakes reports whether the run is the latest thing that the tracker has judged.
func (t *Tracker) Retakes(run *series.Run) bool { return t.Run == runID(run) }

// AddRun judges the group's share of a run, in place of what it had of the same run before.
func (t *Tracker) AddRun(in *Tracking, run *series.Run, parts series.Parts) {
	total, _ := parts.Total()
	switch reading := in.Regression.Measure.Measure.Read(&total.Counts); {
	case !t.Retakes(run):
		t.Close(in)
	case t.alarmed() && reading.Errors > reading.Samples: // the cases that broke may be among the errors, so the first stands
		return
	default: // lone results that have come since wait, as they could not be undone with the run
		t.undoRun()
	}
	if !t.Retakes(run) || !t.whole().Lately().Armed {
		t.rescale(in)
	}
	t.hear(in, judgesOf(parts), run.Time)
	t.followPin(in)
	t.dismissHistory(run.Live)
	for _, s := range t.Streams {
		if !s.marks.saved {
			s.Before, s.marks.saved = new(s.Now.Clone()), true
			listOnce(&t.used, s, &s.marks.used)
		}
	}
	t.shareOut(parts)
	t.Run, t.RunTime = runID(run), max(t.RunTime, run.Time)
	t.advance(in, run.Time, run.Live)
}

func (t *Tracker) undoRun() {
	for _, s := range t.Streams {
		if s.Now = (shift.Stream{}); s.Before != nil {
			s.Now = *s.Before
		}
		t.changed(s)
	}
}

// BackfillRun adds a run from before the latest to the baseline.
func (t *Tracker) BackfillRun(in *Tracking, run *series.Run, parts series.Parts) {
	if !t.isForeign(parts) {
		t.shareOut(parts)
		t.deliver(in, run.Time, (*shift.Stream).Backfill)
	}
}

// judgesOf returns the judges of a run, but for stand-ins that judged an eighth of it or less.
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

// shareOut puts each case into the batch of the streams that it belongs to.
func (t *Tracker) shareOut(parts series.Parts) {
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

// followPin makes a run that has been pinned the baseline, or lets go of it if the rule no longer asks for that.
func (t *Tracker) followPin(in *Tracking) {
	switch {
	case !in.Regression.Pinned && t.Pinned != 0:
		t.restart()
	case in.Pinned != 0 && in.Pinned != t.Pinned && !t.pinIsForeign(in):
		t.Pinned = in.Pinned
		t.shareOut(in.Pin)
		t.deliver(in, in.Pinned, (*shift.Stream).Pin)
	}
}

// isForeign reports whether a run is by another judge than the baseline.
func (t *Tracker) isForeign(parts series.Parts) bool {
	_, judges := parts.Total()
	return judges.Differs(t.Panel) && slices.ContainsFunc(judgesOf(parts), func(judge string) bool { return !t.Panel.Has(judge) })
}

// worstOfRun returns the cases of a stream that broke, or if none did its worst.
func (t *Tracker) worstOfRun(s *stream, parts series.Parts, ranking series.Ranking) series.Worst {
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
