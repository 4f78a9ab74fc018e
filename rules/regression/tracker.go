package regression

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/internal/usertext"
	"github.com/qualm/qualm/rules"
	"github.com/qualm/qualm/rules/shift"
)

// tracker is all that a regression rule knows of one measure of one group. What each lone result touches comes first.
type tracker struct {
	Batch liveBatch `cbor:"1,keyasint"`
	// Word is the grade whose share is watched, if that is the measure.
	Word string `cbor:"2,keyasint,omitempty"`
	// Extremes says that it watches the share of extreme scores, beside the tracker of their mean.
	Extremes bool `cbor:"3,keyasint,omitempty"`
	// Common says that those are too common to be watched.
	Common bool  `cbor:"4,keyasint,omitempty"`
	Scale  scale `cbor:"5,keyasint"`
	// Better is the measure's direction, or "" if either way is bad.
	Better result.Direction `cbor:"6,keyasint,omitempty"`
	Labels []*label         `cbor:"7,keyasint,omitempty"`
	Once   *sightings       `cbor:"8,keyasint,omitempty"`
	Mix    mix              `cbor:"9,keyasint"`
	// batched have a share of the open batch, strata likewise, and alarms have an alarm. watched counts the values' streams.
	batched, alarms []*stream
	strata          []touchedStratum
	watched         int
	// prefetched keeps the compiler from dropping the reads ahead.
	prefetched uint64
	Whole      stream `cbor:"10,keyasint"`

	// Settled says that there have been enough results to stop adjusting the scale to the typical value.
	Settled bool `cbor:"11,keyasint,omitempty"`
	// Doubted says that the scale seemed wrong for the latest batch.
	Doubted bool `cbor:"12,keyasint,omitempty"`
	// Unreviewed counts the batches and cases since the scale and the direction were last checked.
	Unreviewed int  `cbor:"13,keyasint,omitempty"`
	Reviewed   bool `cbor:"14,keyasint,omitempty"`
	// Latest is the time of the latest batch, and Armed that of the one that completed the baseline.
	Latest result.Time `cbor:"15,keyasint,omitempty"`
	Armed  result.Time `cbor:"16,keyasint,omitempty"`
	// Due says that live results await an evaluation.
	Due bool `cbor:"17,keyasint,omitempty"`
	// Unproven says that any alarm was raised by history alone; see dismissHistory.
	Unproven bool `cbor:"18,keyasint,omitempty"`
	// Nearest is the value that was nearest to an alarm in the latest batch.
	Nearest nearest `cbor:"19,keyasint"`
	// Bursts is set if the measure is errors, from the first lone result on.
	Bursts *bursts `cbor:"20,keyasint,omitempty"`

	// Panel is the judges whose results make the baseline, and Judges the latest few that have been seen.
	Panel  series.Names `cbor:"21,keyasint,omitempty"`
	Judges series.Spans `cbor:"22,keyasint,omitempty"`
	Former *formerJudge `cbor:"23,keyasint,omitempty"`
	Shelf  *shelf       `cbor:"24,keyasint,omitempty"`
	// Strays counts the lone results in a row that were by judges outside the panel.
	Strays float64 `cbor:"25,keyasint,omitempty"`

	// Run is the latest run, for as long as it can be judged again. Undo has its streams as they were before it.
	Run     string      `cbor:"26,keyasint,omitempty"`
	RunTime result.Time `cbor:"27,keyasint,omitempty"`
	Undo    []undo      `cbor:"28,keyasint,omitempty"`
	// PinnedAt is when the last run that it has heard of was pinned.
	PinnedAt result.Time `cbor:"29,keyasint,omitempty"`

	// notes and ended are for the detector to pass on, within the same entry. ended says why an alarm went with no recovery.
	notes []note
	ended string
}

type nearest struct {
	_           struct{} `cbor:",toarray"`
	Evidence    float64
	Name, Value string
}

type note struct{ topic, text string }

func (t *tracker) note(topic, text string) { t.notes = append(t.notes, note{topic, text}) }

// reindex works out what is not stored.
func (t *tracker) reindex() {
	t.batched, t.alarms, t.strata, t.watched = nil, nil, nil, 0
	t.relist(&t.Whole)
	for _, l := range t.Labels {
		l.reindex()
		if l.Mix.Rest.Batch.N > 0 {
			t.touch(l, nil)
		}
		for _, v := range l.Values {
			if v.Stratum.Batch.N > 0 {
				t.touch(l, v)
			}
			if v.Stream != nil {
				v.Stream.label, v.Stream.value = l, v
				t.watched++
				t.relist(v.Stream)
			}
		}
	}
}

func (t *tracker) relist(s *stream) {
	if s.N > 0 {
		t.batched = append(t.batched, s)
	}
	if s.Now.Alarmed() {
		t.alarms = append(t.alarms, s)
	}
}

// change makes a change to a stream, and keeps the list of alarms up to date.
func (t *tracker) change(s *stream, change func(*shift.Stream)) {
	was := s.Now.Alarmed()
	change(&s.Now)
	if is := s.Now.Alarmed(); is && !was {
		t.alarms = append(t.alarms, s)
	} else if was && !is {
		t.alarms = slices.DeleteFunc(t.alarms, func(other *stream) bool { return other == s })
	}
}

// streams lists the whole's stream, and then each value's.
func (t *tracker) streams() []*stream {
	all := []*stream{&t.Whole}
	for _, l := range t.Labels {
		for _, v := range l.Values {
			if v.Stream != nil {
				all = append(all, v.Stream)
			}
		}
	}
	return all
}

// compareStreams gives streams an order that does not depend on how they were listed.
func compareStreams(a, b *stream) int {
	x, y := a.slice(), b.slice()
	return cmp.Or(cmp.Compare(x.Name, y.Name), cmp.Compare(x.Value, y.Value))
}

func (t *tracker) alarmed() bool { return len(t.alarms) > 0 }

func (t *tracker) wholeAlarmed() bool { return t.alarmed() && t.Whole.Now.Alarmed() }

func (t *tracker) isBad(d shift.Direction) bool {
	return t.Better == "" || (t.Better == result.Higher) == (d == shift.Down)
}

// name is what findings call the measure.
func (t *tracker) name(in *groupInfo) string {
	switch {
	case in.measure == grades:
		return rules.GradeShare + usertext.Quote(t.Word)
	case t.Scale.Form == highEnd:
		return "the share of scores from " + rules.Plain.Format(result.Some(t.Scale.From)) + " up"
	case t.Scale.Form == lowEnd:
		return "the share of scores up to " + rules.Plain.Format(result.Some(t.Scale.From))
	}
	return in.measure.name
}

// format writes a mean on the scale in the measure's own unit.
func (t *tracker) format(in *groupInfo, mean float64) string {
	return in.measure.unit().Format(t.Scale.undo(min(max(mean, 0), 1)))
}

// restart forgets all results. An alarm then ends with no recovery, for the given reason.
func (t *tracker) restart(why string) {
	if t.alarmed() {
		t.ended = why
	}
	t.Whole, t.Labels, t.Mix, t.Undo, t.Nearest = stream{}, nil, mix{}, nil, nearest{}
	t.Batch, t.Once, t.Common, t.Latest, t.Armed, t.PinnedAt = liveBatch{}, nil, false, 0, 0, 0
	t.reindex()
}

// accept makes the present level the baseline, when a person resolves the incident.
func (t *tracker) accept() {
	moved := t.Whole.Now.Alarmed()
	for _, s := range t.streams() {
		t.change(s, func(now *shift.Stream) { now.Accept(inDays(t.Latest), moved) })
	}
	for i := range t.Undo { // more of the same run must not undo that
		if s := t.streamOf(t.Undo[i].slice()); s != nil {
			t.Undo[i].Stream = s.Now.Clone()
		}
	}
	t.Nearest = nearest{}
}

// streamOf returns the stream of a label's value, or nil. For no label it returns that of the whole.
func (t *tracker) streamOf(slice result.Label) *stream {
	if slice.Name == "" {
		return &t.Whole
	}
	key := series.KeyOf(slice.Name, slice.Value)
	if l := t.label(&key); l != nil {
		if v := l.find(key.Hash); v != nil {
			return v.Stream
		}
	}
	return nil
}

func inDays(t result.Time) float64 { return float64(t) / float64(rules.Day) }

func fromDays(days float64) result.Time {
	return result.Time(math.Floor(float64(days*rules.Day.Seconds())+0.001)) * result.Time(time.Second)
}
