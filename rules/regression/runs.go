package regression

import (
	"fmt"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/internal/usertext"
	"github.com/qualm/qualm/rules/shift"
)

// undo is a stream as it was before the latest run.
type undo struct {
	_           struct{} `cbor:",toarray"`
	Name, Value string
	Stream      shift.Stream
}

func (u *undo) slice() result.Label { return result.Label{Name: u.Name, Value: u.Value} }

func runID(run *series.Run) string { return run.Scope.Key() + run.Name }

func caseID(part *series.Part, row *series.Row) uint64 {
	return xxh3.HashStringSeed(row.Case, xxh3.HashString(part.Key))
}

// isLatestRun reports whether the run is the latest thing that the tracker has judged.
func (t *tracker) isLatestRun(run *series.Run) bool { return t.Run == runID(run) }

// addRun judges the group's share of a run. If the latest run completes again, it replaces its earlier self.
func (t *tracker) addRun(in *groupInfo, run *series.Run, parts series.Parts) {
	again := t.isLatestRun(run)
	if again {
		t.undoRun()
	}
	t.closeBatch(in)
	if !again || !t.Whole.Now.Lately().Armed {
		t.review(in, len(parts))
	}
	t.recordJudges(in, judgesOf(parts), run.Time)
	t.followPin(in)
	t.dismissHistory(run.Live)
	t.divideRun(in, parts)
	t.Undo = t.Undo[:0]
	for _, s := range t.batched {
		slice := s.slice()
		t.Undo = append(t.Undo, undo{Name: slice.Name, Value: slice.Value, Stream: s.Now.Clone()})
	}
	t.Run, t.RunTime = runID(run), max(t.RunTime, run.Time)
	t.advance(in, run.Time, run.Live)
	if suite := t.Whole.Now.Suite; run.Live && suite != nil && suite.Missing >= max(2, suite.Regular/5) {
		so := "it was compared on the others"
		if suite.Missing == suite.Regular {
			so = "only a collapse could fire"
		}
		t.note(missingTopic, fmt.Sprintf("run %s lacks %d of the %d usual cases, so %s", usertext.Quote(run.Name), suite.Missing, suite.Regular, so))
	}
}

const missingTopic = "missing cases"

func (t *tracker) undoRun() {
	for i := range t.Undo {
		if s := t.streamOf(t.Undo[i].slice()); s != nil {
			t.change(s, func(now *shift.Stream) { *now = t.Undo[i].Stream })
		}
	}
}

// backfillRun adds a run from before the latest to the baseline.
func (t *tracker) backfillRun(in *groupInfo, run *series.Run, parts series.Parts) {
	if !t.isByOtherJudge(parts) && t.Scale.Form != unscaled {
		t.closeBatch(in)
		t.divideRun(in, parts)
		t.deliver(in, run.Time, (*shift.Stream).Backfill)
	}
}

// divideRun puts each case into the batch of the whole, and of each of its slices. No batch of lone results may be open.
func (t *tracker) divideRun(in *groupInfo, parts series.Parts) {
	var streams []*stream
	for _, p := range parts {
		if len(p.Rows) == 0 {
			continue
		}
		streams = append(streams[:0], &t.Whole)
		for _, slice := range series.ParseKey(p.Key).Slices {
			if s := t.sliceStream(in, slice); s != nil {
				streams = append(streams, s)
			}
		}
		for _, s := range streams {
			if s.cases == nil {
				t.batched = append(t.batched, s)
			}
			s.cases = slices.Grow(s.cases, len(p.Rows))
		}
		for i := range p.Rows {
			row := &p.Rows[i]
			outcome := shift.Outcome{ID: caseID(p, row)}
			if x, ok := in.measure.sample(&row.Facts, t.Word); ok {
				outcome.N, outcome.Sum = row.Facts.Weight, mul(row.Facts.Weight, t.Scale.apply(x))
				outcome.Trials = int(indicator(row.Case != ""))
			}
			for _, s := range streams {
				s.N, s.cases = s.N+outcome.N, append(s.cases, outcome)
			}
		}
	}
}

// sliceStream returns the stream of a slice's value, which it makes if need be. It is nil for a slice that the rule groups by.
func (t *tracker) sliceStream(in *groupInfo, slice result.Label) *stream {
	key := series.KeyOf(slice.Name, slice.Value)
	l := t.label(&key)
	if l == nil {
		l = t.addLabel(in.group, &key)
	}
	if l == nil || !l.Declared {
		return nil
	}
	if v := l.find(key.Hash); v != nil {
		return v.Stream
	}
	return t.admit(l, &key, t.Latest).Stream
}

// followPin takes note of a run that has been pinned, or drops a pinned baseline that the rule no longer asks for.
func (t *tracker) followPin(in *groupInfo) {
	if in.baseline != pinned && t.Whole.Now.Lately().Pinned {
		t.restart("the rule no longer compares with the pinned run")
	}
	if in.baseline == learned {
		return
	}
	pin := in.pin()
	isNew := pin.At != t.PinnedAt || in.baseline == pinned && !t.Whole.Now.Lately().Pinned
	if pin.At == 0 || !isNew || t.isByOtherJudge(pin.Parts) {
		return
	}
	t.PinnedAt = pin.At
	wasAlarmed := t.alarmed()
	t.divideRun(in, pin.Parts)
	t.deliver(in, pin.RunTime, func(s *shift.Stream, b *shift.Batch, set *shift.Settings) {
		if in.baseline == pinned {
			s.Pin(b, set)
		} else {
			s.Vouch(b, set, inDays(t.Latest))
		}
	})
	if wasAlarmed && !t.alarmed() {
		t.ended = "run " + usertext.Quote(pin.Name) + " was pinned, which accepts its level"
	}
}

// worstOfRun returns the cases of a stream that broke, or if none did its worst.
func (t *tracker) worstOfRun(in *groupInfo, s *stream, parts series.Parts, move *shift.Reading) series.Worst {
	ranking := series.Ranking{Measure: in.measure.base, High: move.Direction == shift.Up}
	var broken, worst series.Worst
	for _, p := range parts {
		id := series.ParseKey(p.Key)
		if !id.Has(s.labels()) {
			continue
		}
		for i := range p.Rows {
			row := &p.Rows[i]
			badness, bad := ranking.Badness(&row.Facts)
			if in.measure.isShare() {
				x, ok := in.measure.sample(&row.Facts, t.Word)
				badness, bad = 0, ok && x == 1
			}
			if bad && worst.Admits(badness) {
				worst.Offer(row.Example(id.Check, badness))
			}
			if bad && broken.Admits(badness) && t.Whole.Now.Broke(caseID(p, row)) {
				broken.Offer(row.Example(id.Check, badness))
			}
		}
	}
	if len(broken) > 0 {
		return broken
	}
	return worst
}
