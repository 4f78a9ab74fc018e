package rules

import (
	"math"
	"slices"
	"time"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules/shift"
)

// Tracker is all that a regression rule knows of one group.
type Tracker struct {
	Scale Scale
	// Settled says that the scale no longer follows the latest results; Doubted, that it seemed wrong for the latest batch.
	Settled, Doubted bool
	// Streams has the whole group first, then each of its slice values.
	Streams []*stream
	Feeds   []*Feed
	// Latest is the time of the latest batch.
	Latest result.Time
	Batch  liveBatch
	// Due says that live results await a step; Unproven, that only history has been judged since the last.
	Due, Unproven bool

	// Panel is the judges that the baseline is by, and Judges the latest few that have been heard.
	Panel  series.Names
	Judges series.Spans
	// Strays counts the lone results in a row that were by others.
	Strays float64
	// Run is the latest, for as long as it can be taken again.
	Run     string
	RunTime result.Time
	// Pinned is when the baseline's run was pinned.
	Pinned result.Time

	bySlice map[result.Label]*stream
	byKey   map[string]*Feed
	changes
}

type stream struct {
	_     struct{} `cbor:",toarray"`
	Slice result.Label
	Now   shift.Stream
	// Before is how it stood before the latest run.
	Before *shift.Stream

	batch shift.Batch // while one is being shared out
	marks streamMarks
}

// Tracking is what a tracker needs to know of its group and the project.
type Tracking struct {
	*Rule
	Members  []*series.Series
	Checks   series.Checks
	Calendar series.Calendar
	// Share is the group's part of the rule's budget.
	Share float64
	// Pin is the group's share of the run that was pinned at Pinned, if any was.
	Pin     series.Parts
	PinName string
	Pinned  result.Time
	// Survey, if there is one, must be told of each result of the members.
	Survey *Survey
}

// Unlink readies a tracker that is new or restored, or whose series are to join anew.
func (t *Tracker) Unlink() {
	if t.Streams == nil {
		t.Streams = []*stream{{}}
	}
	t.bySlice, t.byKey = make(map[result.Label]*stream, len(t.Streams)), make(map[string]*Feed, len(t.Feeds))
	for _, s := range t.Streams {
		t.bySlice[s.Slice] = s
	}
	for _, f := range t.Feeds {
		t.byKey[f.Key], f.streams = f, nil
	}
	t.relist()
}

// Link returns the feed for one of the group's series.
func (t *Tracker) Link(r *Rule, s *series.Series) *Feed {
	f := t.byKey[s.Key]
	if f == nil {
		f = &Feed{Key: s.Key, position: int32(len(t.Feeds))}
		t.byKey[s.Key], t.Feeds = f, append(t.Feeds, f)
	}
	f.measure, f.streams = r.Regression.Measure.Measure, []*stream{t.Streams[0]}
	for _, l := range s.Slices {
		if slices.Contains(r.By, l.Name) {
			continue
		}
		if t.bySlice[l] == nil {
			t.bySlice[l] = &stream{Slice: l}
			t.Streams = append(t.Streams, t.bySlice[l])
		}
		f.streams = append(f.streams, t.bySlice[l])
	}
	return f
}

// Prune forgets the series that have not joined again, and the slice values that only they had.
func (t *Tracker) Prune() {
	used := map[*stream]bool{t.Streams[0]: true}
	t.Feeds = slices.DeleteFunc(t.Feeds, func(f *Feed) bool {
		for _, s := range f.streams {
			used[s] = true
		}
		if f.streams == nil {
			delete(t.byKey, f.Key)
		}
		return f.streams == nil
	})
	t.Streams = slices.DeleteFunc(t.Streams, func(s *stream) bool {
		if !used[s] {
			delete(t.bySlice, s.Slice)
		}
		return !used[s]
	})
	t.relist()
}

func (t *Tracker) whole() *shift.Stream { return &t.Streams[0].Now }

func (t *Tracker) alarmed() bool { return t.alarms > 0 }

// restart forgets all results.
func (t *Tracker) restart() {
	for _, s := range t.used {
		s.Now, s.Before, s.marks = shift.Stream{}, nil, streamMarks{}
	}
	for _, f := range t.usedFeeds {
		*f = Feed{Key: f.Key, measure: f.measure, streams: f.streams, position: f.position}
	}
	t.changes = changes{}
	t.Batch, t.Latest, t.Pinned = liveBatch{}, 0, 0
}

// rescale chooses the scale, and starts afresh if the one in use has turned out
// wrong. That is never during a regression, which may be what moved the values.
func (t *Tracker) rescale(in *Tracking) {
	measure := in.Regression.Measure.Measure
	if t.Scale.Form != unscaled && measure == series.PassRate || t.alarmed() {
		return
	}
	best, known := in.fixedScale()
	usual := t.whole().Lately()
	t.Settled = t.Settled || usual.BaseN >= settledScale
	aroundTypical := !known && (!t.Settled || t.Scale.Form == linear)
	var serves bool
	switch {
	case known:
		serves = t.Scale.serves(&best)
	case aroundTypical:
		serves = in.servesTypical(&t.Scale)
	case usual.BaseN >= settledScale && math.Abs(usual.Usual-0.5) > 0.3: // out there a curve is too flat
		best = scaleAround(measure, t.Scale.undo(usual.Usual).Value)
		serves = t.Scale.serves(&best)
	default:
		return
	}
	declared := measure == series.Score && in.Checks.Get(in.Members[0].Check).Scale != nil
	switch {
	case serves:
		t.Doubted = false
	case declared || !usual.Armed || t.Doubted && t.whole().Evidence() == 0:
		if aroundTypical {
			best = in.typicalScale()
		}
		t.Scale, t.Doubted = best, false
		t.restart()
	default: // scores that have left their scale may be a regression, so they are judged on it first
		t.Doubted = true
	}
}

// settledScale is how many results it takes to know a typical value.
const settledScale = 30

// judgeAway is how long a judge may be silent and still be one of a panel: a long weekend.
const judgeAway = 4 * day

// hear notes who judged some results, and starts afresh if that is not who the baseline is by.
func (t *Tracker) hear(in *Tracking, judges []string, at result.Time) {
	if !in.Regression.Measure.Measure.IsQuality() {
		return
	}
	present := t.Judges.During(t.Judges.Latest().Last.Add(-judgeAway), math.MaxInt64, "")
	var heard series.Names
	known, back := true, true
	for _, judge := range judges {
		if judge = t.Judges.See(judge, at); judge != "" {
			heard, known, back = heard.With(judge), known && t.Panel.Has(judge), back && present.Has(judge)
		}
	}
	if known && back {
		return
	}
	if t.Panel != "" {
		t.restart()
	}
	if back { // it had not been replaced, but takes turns
		heard = heard.Union(t.Panel)
	}
	t.Panel = heard
}

// settings returns what each stream is watched for. The whole has half of the group's budget, and its slices share the rest.
func (t *Tracker) settings(in *Tracking) (whole, slice shift.Settings) {
	g := &in.Regression
	whole = shift.Settings{MinChange: g.MinChange, Budget: g.Budget * in.Share, Verdicts: g.Measure.Measure == series.PassRate}
	direction := in.direction()
	whole.Bad[shift.Down], whole.Bad[shift.Up] = direction != result.Lower, direction != result.Higher
	slice = whole
	if values := len(t.Streams) - 1; values > 1 {
		whole.Budget /= 2
		slice.Budget = whole.Budget / float64(values)
	}
	slice.Verdicts = false
	return whole, slice
}

// deliver hands each stream its share of a batch, and empties that.
func (t *Tracker) deliver(in *Tracking, at result.Time, to func(*shift.Stream, *shift.Batch, *shift.Settings)) {
	whole, slice := t.settings(in)
	today := in.Calendar.Day(at)
	var settings shift.Settings
	for _, s := range t.batched {
		settings = slice
		if s == t.Streams[0] {
			settings = whole
		}
		if b := &s.batch; b.N > 0 {
			if b.At, b.Day = inDays(at), int32(today); b.Cases != nil {
				b.Cases = shift.Gather(b.Cases)
			}
			to(&s.Now, b, &settings)
			t.changed(s)
		}
		s.batch, s.marks.batched = shift.Batch{}, false
	}
	t.batched = t.batched[:0]
}

// dismissHistory ends an alarm that history alone has raised once live results
// come, which must then prove it: an import pages nobody.
func (t *Tracker) dismissHistory(live bool) {
	if live && t.Unproven {
		for _, s := range t.undismissed {
			s.Now.Dismiss()
			s.marks.undismissed = false
			t.recount(s)
		}
		t.undismissed = t.undismissed[:0]
	}
}

// advance judges the batch that has been shared out.
func (t *Tracker) advance(in *Tracking, at result.Time, live bool) {
	t.Unproven = !live && (t.Unproven || !t.alarmed())
	t.Latest = max(t.Latest, at)
	t.deliver(in, t.Latest, (*shift.Stream).Add)
}

// Accept follows a person's resolving the incident: the present level becomes the baseline.
func (t *Tracker) Accept() {
	moved := t.whole().Move().Raised != 0
	for _, s := range t.Streams {
		if s.Now.Accept(inDays(t.Latest), moved); s.Before != nil { // more of the same run must not undo that
			s.Before = new(s.Now.Clone())
		}
		t.changed(s)
	}
}

func inDays(t result.Time) float64 { return float64(t) / float64(day) }

func fromDays(days float64) result.Time {
	return result.Time(math.Floor(float64(days*day.Seconds())+0.001)) * result.Time(time.Second)
}
