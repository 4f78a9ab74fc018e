package regression

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
	"github.com/qualm/qualm/rules/shift"
)

// evidence returns the most evidence of any stream, as a share of what it takes to fire.
func (t *tracker) evidence() float64 {
	if t.alarmed() {
		return 1
	}
	return min(0.99, max(t.Whole.Now.Evidence(), t.Nearest.Evidence))
}

// judge says how the group stands after its latest batch.
func (t *tracker) judge(in *groupInfo) rules.Finding {
	lately := t.Whole.Now.Lately()
	f := rules.Finding{Measure: t.name(in), Unit: in.measure.unit(), Origin: rules.Learned, Outcome: rules.OK}
	if in.baseline == pinned && t.lacksPin(&f, in) {
		return f
	}
	switch state := in.group.Streak.State; {
	case t.alarmed():
		t.describeBreach(&f, in)
	case !lately.Armed && (lately.BaseN == 0 || state != rules.Firing && state != rules.Suppressed):
		f.Conclude(rules.InsufficientData, learning)
		f.BaselineSamples, f.Need, f.Note = lately.BaseN, shift.MinBaseline, t.Panel.String()
	default:
		t.describe(&f, &lately)
		f.Regression.Evidence = t.evidence()
		if t.Nearest.Evidence > t.Whole.Now.Evidence() {
			f.Regression.Slice = result.Labels{{Name: t.Nearest.Name, Value: t.Nearest.Value}}
		}
	}
	return f
}

// lacksPin names the pinned run in a finding, and concludes the finding if that run cannot be the baseline.
func (t *tracker) lacksPin(f *rules.Finding, in *groupInfo) bool {
	pin := in.pin()
	if pin.At == 0 {
		f.Conclude(rules.BaselineUnavailable, rules.NoPin)
		return true
	}
	f.Origin, f.Source = rules.Pinned, pin.Name
	if t.isByOtherJudge(pin.Parts) {
		_, judges := pin.Parts.Total()
		f.Conclude(rules.BaselineUnavailable, rules.OtherJudge)
		f.Note = rules.JudgesNote(judges, t.Panel)
	} else if samples, _ := in.countSamples(pin.Parts); samples == 0 {
		f.Conclude(rules.BaselineUnavailable, rules.NotInPin)
	}
	return f.Cause != nil
}

func (t *tracker) describe(f *rules.Finding, r *shift.Reading) {
	f.Value, f.Baseline, f.Regression = t.Scale.undo(r.Mean), t.Scale.undo(r.Usual), &rules.Change{}
	f.Samples, f.BaselineSamples = math.Round(r.N), math.Round(r.BaseN)
	if r.Direction == shift.Up {
		f.Op = rules.Above
	}
}

func (t *tracker) describeBreach(f *rules.Finding, in *groupInfo) {
	culprit, move := t.culprit(in)
	t.describe(f, &move)
	f.Outcome = rules.Breach
	*f.Regression = rules.Change{
		Evidence: 1, Onset: fromDays(move.Since), Size: result.Some(f.Value.Value - f.Baseline.Value),
		Slice: culprit.labels(), AcrossTheBoard: culprit.label == nil && t.hasSlices(), BrokenCases: t.Whole.Now.BrokenCases(),
	}
	switch {
	case t.Better == "":
		f.Note = rules.NoDirection
	case t.Whole.Now.AwaitsCases():
		f.Note = "the cases that broke were not judged again; if they are gone for good, resolve the incident by hand"
	case in.measure == grades:
		f.Note = "it is not known whether this grade is good or bad; give each word a score with `grades` under `checks`"
	}
}

// hasSlices reports whether some label has several values that are watched.
func (t *tracker) hasSlices() bool {
	return slices.ContainsFunc(t.Labels, func(l *label) bool { return l.Kind != release && (l.known() > 1 || l.Declared && len(l.Values) > 1) })
}

// culprit returns the stream that explains an alarm, and its move. A value must beat the whole by more than
// the best of so many would by luck. A release that began with the move need only come near it.
func (t *tracker) culprit(in *groupInfo) (*stream, shift.Reading) {
	if s := t.fellAgain(in); s != nil {
		return s, s.Now.Move()
	}
	culprit, whole := &t.Whole, t.Whole.Now.Move()
	move, best := whole, math.Inf(-1)
	candidates := t.alarms
	if whole.Raised != 0 {
		best, candidates = whole.Surprise, t.streams()
	}
	for _, s := range candidates {
		if s.label == nil {
			continue
		}
		m := s.Now.Move()
		surprise := m.Surprise - math.Log(float64(t.watched+1)) - 1
		if s.value.Role == released && m.N > 0 && s.value.beganWith(&whole, &m) {
			surprise = max(m.Surprise+2, 1.5*m.Surprise)
		}
		if surprise > best || surprise == best && compareStreams(s, culprit) < 0 {
			culprit, move, best = s, m, surprise
		}
	}
	// A fall of all streams may raise the alarm of one first.
	if whole.Raised == 0 && whole.N > 0 && whole.Surprise > best {
		whole.Raised, whole.Earliest = move.Raised, min(whole.Earliest, move.Earliest)
		return &t.Whole, whole
	}
	return culprit, move
}

// beganWith reports whether a release is about as old as the move.
func (v *value) beganWith(whole, own *shift.Reading) bool {
	onset := own.Since
	if whole.N > 0 {
		onset = min(onset, whole.Earliest)
	}
	return fromDays(onset).Sub(v.First) <= minOnsetTolerance || v.Stratum.N <= 2*own.N
}

// addEvidence describes a breach. parts are those of its run, if it had one.
func (t *tracker) addEvidence(e *rules.Evidence, in *groupInfo, parts series.Parts) {
	culprit, move := t.culprit(in)
	members := in.group.Members
	e.Slice = culprit.labels()
	if parts != nil {
		e.DescribeRun(parts)
		e.Worst = t.worstOfRun(in, culprit, parts, &move)
	} else {
		e.Worst = culprit.worst(&move)
		describeDay(e, members, in.calendar.Day(t.Latest))
	}
	e.Change = changeNear(members, &move, cmp.Or(fromDays(move.Raised), t.Latest))
	e.Worsened = t.fellAgain(in) != nil || in.told != 0 && fromDays(t.Whole.Now.MoreBrokeAt()) > in.told
	e.Critical = in.collapseIsCritical && t.Better != "" && t.Whole.Now.Move().Collapsed
}

// fellAgain returns the stream that has fallen deepest since people were last told, or nil if none has fallen deep.
func (t *tracker) fellAgain(in *groupInfo) (deepest *stream) {
	if in.told == 0 || t.Extremes {
		return nil
	}
	whole, deep := t.Whole.Now.Move(), min(shift.DeepFall*in.minChange, 0.4)
	most := deep - 1e-6
	for _, s := range t.alarms {
		move := s.Now.Move()
		fall := math.Abs(move.Mean - move.Usual)
		if t.Run == "" { // an alarm comes when the latest results look worse than they are
			fall -= 1.5 / math.Sqrt(move.N)
		}
		if s.label != nil { // one of many may look bad by chance, or only share in a fall of the whole
			fall -= max(deep, math.Abs(whole.Mean-whole.Usual))
		}
		if fromDays(move.FellAt) > in.told && (fall > most || fall == most && (deepest == nil || compareStreams(s, deepest) < 0)) {
			deepest, most = s, fall
		}
	}
	return deepest
}

// describeDay sets the version in use, and the coverage of one day.
func describeDay(e *rules.Evidence, members []*series.Series, today series.Day) {
	for _, s := range members {
		for i := len(s.Days) - 1; i >= 0 && s.Days[i].Day == today; i-- {
			e.Coverage.Check += s.Days[i].Tally.Counts.Results
			e.Coverage.Judged += s.Days[i].Tally.Counts.Judged
		}
	}
	e.Version = rules.LatestVersion(members)
}

// minOnsetTolerance is how far from the estimated onset a change of version may always be, and still be named.
const minOnsetTolerance = 6 * time.Hour

// changeNear returns the change of version that is nearest to the onset, and came before the alarm.
func changeNear(members []*series.Series, move *shift.Reading, raised result.Time) (nearest *rules.VersionChange) {
	onset := fromDays(move.Since)
	tolerance := max(minOnsetTolerance, raised.Sub(fromDays(move.Earliest)))
	for _, s := range members {
		for _, version := range s.Versions {
			from, at := s.Versions.Change(version.Name)
			if off := at.Sub(onset).Abs(); from != "" && off <= tolerance && at < raised.Add(time.Minute) {
				nearest, tolerance = &rules.VersionChange{From: from, To: version.Name, At: at}, off
			}
		}
	}
	return nearest
}
