package format1

import (
	"cmp"
	"math"
	"time"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
	"github.com/qualm/qualm/rules/regression/format1/shift"
)

// judge says how the group stands after its latest batch.
func (t *tracker) judge(in *groupInfo) rules.Finding {
	measure, lately := in.Measure, t.whole().Lately()
	f := rules.Finding{Measure: measure.Name, Unit: rules.UnitOf(measure.Measure), Origin: rules.Learned, Outcome: rules.OK}
	if lately.Pinned || in.Pinned && t.PinnedAt != in.pin.At {
		f.Origin, f.Source = rules.Pinned, in.pin.Name
	}
	switch {
	case in.Pinned && in.pin.At == 0:
		f.Conclude(rules.BaselineUnavailable, rules.NoPin)
	case in.Pinned && t.isByOtherJudge(in.pin.Parts):
		_, judges := in.pin.Parts.Total()
		f.Conclude(rules.BaselineUnavailable, rules.OtherJudge)
		f.Note = rules.JudgesNote(judges, t.Panel)
	case in.Pinned && !in.pinHasSamples():
		f.Origin, f.Source = rules.Pinned, in.pin.Name
		f.Conclude(rules.BaselineUnavailable, rules.NotInPin)
	case t.alarmed():
		t.describeBreach(&f, in)
	case !lately.Armed:
		f.Conclude(rules.InsufficientData, in.Learning)
		f.BaselineSamples, f.Need, f.Note = lately.BaseN, shift.MinBaseline, t.Panel.String()
	default:
		t.describe(&f, &lately)
		for _, s := range t.Streams {
			if evidence := s.Now.Evidence(); evidence > f.Regression.Evidence {
				f.Regression.Evidence, f.Regression.Slice = evidence, s.labels()
			}
		}
	}
	return f
}

func (in *groupInfo) pinHasSamples() bool {
	total, _ := in.pin.Parts.Total()
	return in.Measure.Measure.Read(&total.Counts).Samples > 0
}

func (s *stream) labels() result.Labels {
	if s.Slice.Name == "" {
		return nil
	}
	return result.Labels{result.Label(s.Slice)}
}

func (t *tracker) describe(f *rules.Finding, r *shift.Reading) {
	f.Value, f.Baseline, f.Regression = t.Scale.undo(r.Mean), t.Scale.undo(r.Usual), &rules.Change{}
	f.Samples, f.BaselineSamples = math.Round(r.N), r.BaseN
	if r.Direction == shift.Up {
		f.Op = rules.Above
	}
}

func (t *tracker) describeBreach(f *rules.Finding, in *groupInfo) {
	culprit, move := t.culprit()
	t.describe(f, &move)
	f.Outcome = rules.Breach
	*f.Regression = rules.Change{
		Evidence: 1, Onset: fromDays(move.Since), Size: result.Some(f.Value.Value - f.Baseline.Value),
		Slice: culprit.labels(), AcrossTheBoard: culprit == t.Streams[0] && len(t.Streams) > 2,
	}
	if b := t.whole().Breakage(); b != nil {
		f.Regression.BrokenCases = b.Cases
	}
	if rules.DirectionOf(in.Measure.Measure, in.members, in.checks) == "" {
		f.Note = rules.NoDirection
	}
}

// culprit returns the stream that explains an alarm, and its move. A slice must
// beat the whole by more than the best of so many slices would by luck.
func (t *tracker) culprit() (*stream, shift.Reading) {
	culprit, move := t.Streams[0], t.whole().Move()
	bar := move.Surprise + math.Log(float64(len(t.Streams))) + 1
	for _, s := range t.Streams[1:] {
		if m := s.Now.Move(); m.Surprise > bar || move.N == 0 && s.Now.Alarmed() {
			culprit, move, bar = s, m, m.Surprise
		}
	}
	if b := t.whole().Breakage(); b != nil && move.Raised == 0 {
		move = culprit.Now.Lately()
		move.Since, move.Earliest, move.Raised = b.Since, b.Since, b.Raised
	}
	return culprit, move
}

// addEvidence describes a breach. parts are those of its run, if it had one.
func (t *tracker) addEvidence(e *rules.Evidence, in *groupInfo, parts series.Parts) {
	culprit, move := t.culprit()
	e.Slice = culprit.labels()
	if parts != nil {
		e.DescribeRun(parts)
		e.Worst = t.worstOfRun(culprit, parts, series.Ranking{Measure: in.Measure.Measure, High: move.Direction == shift.Up})
	} else {
		e.Worst = t.examples(culprit, &move)
		describeDay(e, in.members, in.calendar.Day(t.Latest))
	}
	e.Change = changeNear(in.members, &move, cmp.Or(fromDays(move.Raised), t.Latest))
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
