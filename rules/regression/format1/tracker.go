package format1

import (
	"math"
	"slices"
	"time"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
	"github.com/qualm/qualm/rules/regression/format1/shift"
)

// tracker is all that a regression rule knows of one group.
type tracker struct {
	Scale scale `cbor:"Scale"`
	// Settled says that there have been enough results to stop adjusting the scale to the typical value.
	Settled bool `cbor:"Settled"`
	// Doubted says that the scale seemed wrong for the latest batch.
	Doubted bool `cbor:"Doubted"`
	// Streams has the whole group first, then each of its slice values.
	Streams []*stream `cbor:"Streams"`
	Feeds   []*feed   `cbor:"Feeds"`
	// Latest is the time of the latest batch.
	Latest result.Time `cbor:"Latest"`
	Batch  liveBatch   `cbor:"Batch"`
	// Due says that live results await an evaluation.
	Due bool `cbor:"Due"`
	// Unproven says that any alarm was raised by history alone; see dismissHistory.
	Unproven bool `cbor:"Unproven"`
	// Panel is the judges whose results make the baseline, and Judges the latest few that have been seen.
	Panel  series.Names `cbor:"Panel"`
	Judges series.Spans `cbor:"Judges"`
	// Strays counts the lone results in a row that were by judges outside the panel.
	Strays float64 `cbor:"Strays"`
	// Run is the latest run, for as long as it can be judged again.
	Run     string      `cbor:"Run"`
	RunTime result.Time `cbor:"RunTime"`
	// PinnedAt is when the baseline's run was pinned.
	PinnedAt result.Time `cbor:"Pinned"`

	bySlice map[result.Label]*stream
	byKey   map[string]*feed
	changes
}

// sliceValue is a result.Label, as it is stored.
type sliceValue struct {
	Name  string `cbor:"Name"`
	Value string `cbor:"Value"`
}

// stream watches the whole group, or one slice value.
type stream struct {
	_     struct{} `cbor:",toarray"`
	Slice sliceValue
	Now   shift.Stream
	// Before is how it stood before the latest run.
	Before *shift.Stream

	batch shift.Batch // while one is being divided among the streams
	marks streamMarks
}

// groupInfo is what a tracker needs to know of its group and the project.
type groupInfo struct {
	*Settings
	members  []*series.Series
	checks   series.Checks
	calendar series.Calendar
	// share is the group's part of the rule's budget.
	share float64
	pin   rules.Pin
}

// unlink readies a tracker that is new or restored, or whose series are to join anew.
func (t *tracker) unlink() {
	if t.Streams == nil {
		t.Streams = []*stream{{}}
	}
	t.bySlice, t.byKey = make(map[result.Label]*stream, len(t.Streams)), make(map[string]*feed, len(t.Feeds))
	for _, s := range t.Streams {
		t.bySlice[result.Label(s.Slice)] = s
	}
	for _, f := range t.Feeds {
		t.byKey[f.Key], f.streams = f, nil
	}
	t.relist()
}

// link returns the feed for one of the group's series.
func (t *tracker) link(r *rules.Rule, s *series.Series) *feed {
	f := t.byKey[s.Key]
	if f == nil {
		f = &feed{Key: s.Key, position: int32(len(t.Feeds))}
		t.byKey[s.Key], t.Feeds = f, append(t.Feeds, f)
	}
	f.measure, f.streams = settingsOf(r).Measure.Measure, []*stream{t.Streams[0]}
	for _, l := range s.Slices {
		if slices.Contains(r.By, l.Name) {
			continue
		}
		if t.bySlice[l] == nil {
			t.bySlice[l] = &stream{Slice: sliceValue(l)}
			t.Streams = append(t.Streams, t.bySlice[l])
		}
		f.streams = append(f.streams, t.bySlice[l])
	}
	return f
}

// prune forgets the series that have not joined again, and the slice values that only they had.
func (t *tracker) prune() {
	used := map[*stream]bool{t.Streams[0]: true}
	t.Feeds = slices.DeleteFunc(t.Feeds, func(f *feed) bool {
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
			delete(t.bySlice, result.Label(s.Slice))
		}
		return !used[s]
	})
	t.relist()
}

func (t *tracker) whole() *shift.Stream { return &t.Streams[0].Now }

func (t *tracker) alarmed() bool { return t.alarms > 0 }

// restart forgets all results.
func (t *tracker) restart() {
	for _, s := range t.used {
		s.Now, s.Before, s.marks = shift.Stream{}, nil, streamMarks{}
	}
	for _, f := range t.usedFeeds {
		*f = feed{Key: f.Key, measure: f.measure, detector: f.detector, streams: f.streams, position: f.position}
	}
	t.changes = changes{}
	t.Batch, t.Latest, t.PinnedAt = liveBatch{}, 0, 0
}

// rescale chooses the scale, and starts afresh if the one in use has turned out
// wrong. That is never during a regression, which may be what moved the values.
func (t *tracker) rescale(in *groupInfo) {
	measure := in.Measure.Measure
	if t.Scale.Form != unscaled && measure == series.PassRate || t.alarmed() {
		return
	}
	best, known := fixedScale(measure, in.members, in.checks)
	usual := t.whole().Lately()
	t.Settled = t.Settled || usual.BaseN >= resultsToSettleScale
	aroundTypical := !known && (!t.Settled || t.Scale.Form == linear)
	var fits bool
	switch {
	case known:
		fits = t.Scale.fits(&best)
	case aroundTypical:
		best = scaleAround(measure, typical(measure, in.members))
		fits = t.Scale.fits(&best)
	case usual.BaseN >= resultsToSettleScale && math.Abs(usual.Usual-0.5) > 0.3: // a curve is too flat this far from its middle
		best = scaleAround(measure, t.Scale.undo(usual.Usual).Value)
		fits = t.Scale.fits(&best)
	default:
		return
	}
	declared := measure == series.Score && in.checks.Get(in.members[0].Check).Scale != nil
	switch {
	case fits:
		t.Doubted = false
	case declared || !usual.Armed || t.Doubted && t.whole().Evidence() == 0:
		t.Scale, t.Doubted = best, false
		t.restart()
	default: // scores that have left their scale may be a regression, so they are judged on it first
		t.Doubted = true
	}
}

// resultsToSettleScale is how many results it takes to know a typical value.
const resultsToSettleScale = 30

// maxJudgeSilence is how long a judge may be silent and still be one of a panel: a long weekend.
const maxJudgeSilence = 4 * rules.Day

// recordJudges resets the baseline when the judge changes, since two judges' scores cannot be compared.
func (t *tracker) recordJudges(in *groupInfo, judges []string, at result.Time) {
	if !in.Measure.Measure.IsQuality() {
		return
	}
	seenLately := t.Judges.During(t.Judges.Latest().Last.Add(-maxJudgeSilence), math.MaxInt64, "")
	var panel series.Names
	allInPanel, allSeenLately := true, true
	for _, judge := range judges {
		judge = t.Judges.Record(judge, at)
		if judge == "" {
			continue
		}
		panel = panel.With(judge)
		allInPanel = allInPanel && t.Panel.Has(judge)
		allSeenLately = allSeenLately && seenLately.Has(judge)
	}
	if allInPanel && allSeenLately {
		return
	}
	if t.Panel != "" {
		t.restart()
	}
	if allSeenLately { // the judge was not replaced, but takes turns with others
		panel = panel.Union(t.Panel)
	}
	t.Panel = panel
}

// settings returns what each stream is watched for. The whole has half of the group's budget, and its slices share the rest.
func (t *tracker) settings(in *groupInfo) (whole, slice shift.Settings) {
	whole = shift.Settings{MinChange: in.MinChange, Budget: in.Budget * in.share, Verdicts: in.Measure.Measure == series.PassRate}
	direction := rules.DirectionOf(in.Measure.Measure, in.members, in.checks)
	whole.Bad[shift.Down], whole.Bad[shift.Up] = direction != result.Lower, direction != result.Higher
	slice = whole
	if values := len(t.Streams) - 1; values > 1 {
		whole.Budget /= 2
		slice.Budget = whole.Budget / float64(values)
	}
	slice.Verdicts = false
	return whole, slice
}

// deliver calls to with each stream and its share of the batch, and then empties the shares.
func (t *tracker) deliver(in *groupInfo, at result.Time, to func(*shift.Stream, *shift.Batch, *shift.Settings)) {
	whole, slice := t.settings(in)
	today := in.calendar.Day(at)
	var settings shift.Settings
	for _, s := range t.batched {
		settings = slice
		if s == t.Streams[0] {
			settings = whole
		}
		if b := &s.batch; b.N > 0 {
			b.At, b.Day = inDays(at), int32(today)
			if b.Cases != nil {
				b.Cases = shift.Gather(b.Cases)
			}
			to(&s.Now, b, &settings)
			t.changed(s)
		}
		s.batch, s.marks.batched = shift.Batch{}, false
	}
	t.batched = t.batched[:0]
}

// dismissHistory clears an alarm that history alone has raised, as soon as live results
// come. They must raise it again themselves, so that an import pages nobody.
func (t *tracker) dismissHistory(live bool) {
	if live && t.Unproven {
		for _, s := range t.undismissed {
			s.Now.Dismiss()
			s.marks.undismissed = false
			t.recount(s)
		}
		t.undismissed = t.undismissed[:0]
	}
}

// advance judges the batch that has been divided.
func (t *tracker) advance(in *groupInfo, at result.Time, live bool) {
	t.Unproven = !live && (t.Unproven || !t.alarmed())
	t.Latest = max(t.Latest, at)
	t.deliver(in, t.Latest, (*shift.Stream).Add)
}

// accept makes the present level the baseline, when a person resolves the incident.
func (t *tracker) accept() {
	moved := t.whole().Move().Raised != 0
	for _, s := range t.Streams {
		s.Now.Accept(inDays(t.Latest), moved)
		if s.Before != nil { // more of the same run must not undo that
			s.Before = new(s.Now.Clone())
		}
		t.changed(s)
	}
}

func inDays(t result.Time) float64 { return float64(t) / float64(rules.Day) }

func fromDays(days float64) result.Time {
	return result.Time(math.Floor(float64(days*rules.Day.Seconds())+0.001)) * result.Time(time.Second)
}
