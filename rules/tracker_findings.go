package rules

import (
	"cmp"
	"math"
	"time"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/internal/usertext"
	"github.com/qualm/qualm/rules/shift"
)

// Judge says how the group stands after its latest batch.
func (t *Tracker) Judge(in *Tracking) Finding {
	measure, lately := in.Regression.Measure, t.whole().Lately()
	f := Finding{Measure: measure.Name, Unit: UnitOf(measure.Measure), Origin: Learned, Outcome: OK}
	if lately.Pinned || in.Regression.Pinned && t.Pinned != in.Pinned {
		f.Origin, f.Source = Pinned, in.PinName
	}
	switch {
	case in.Regression.Pinned && in.Pinned == 0:
		f.hold(BaselineUnavailable, NoPin)
	case in.Regression.Pinned && t.isForeign(in.Pin):
		_, judges := in.Pin.Total()
		f.hold(BaselineUnavailable, OtherJudge)
		f.Note = usertext.Quote(judges.String()) + ", not " + usertext.Quote(t.Panel.String())
	case in.Regression.Pinned && !in.pinHasSamples():
		f.Origin, f.Source = Pinned, in.PinName
		f.hold(BaselineUnavailable, NotInPin)
	case t.alarmed():
		t.describeBreach(&f, in)
	case !lately.Armed:
		f.hold(InsufficientData, Learning)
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

func (in *Tracking) pinHasSamples() bool {
	total, _ := in.Pin.Total()
	return in.Regression.Measure.Measure.Read(&total.Counts).Samples > 0
}

func (s *stream) labels() result.Labels {
	if s.Slice.Name == "" {
		return nil
	}
	return result.Labels{s.Slice}
}

func (t *Tracker) describe(f *Finding, r *shift.Reading) {
	f.Value, f.Baseline, f.Regression = t.Scale.undo(r.Mean), t.Scale.undo(r.Usual), &Change{}
	if f.Samples, f.BaselineSamples = math.Round(r.N), r.BaseN; r.Direction == shift.Up {
		f.Op = Above
	}
}

func (t *Tracker) describeBreach(f *Finding, in *Tracking) {
	culprit, move := t.culprit()
	t.describe(f, &move)
	f.Outcome, *f.Regression = Breach, Change{
		Evidence: 1, Onset: fromDays(move.Since), Size: result.Some(f.Value.Value - f.Baseline.Value),
		Slice: culprit.labels(), AcrossTheBoard: culprit == t.Streams[0] && len(t.Streams) > 2,
	}
	if b := t.whole().Breakage(); b != nil {
		f.Regression.BrokenCases = b.Cases
	}
	if in.direction() == "" {
		f.Note = noDirection
	}
}

// culprit returns the stream that explains an alarm, and its move. A slice must
// beat the whole by more than the best of so many slices would by luck.
func (t *Tracker) culprit() (*stream, shift.Reading) {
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

// Evidence describes a step that breached. parts are those of its run, if it had one.
func (t *Tracker) Evidence(in *Tracking, step *Step, m *Memory, parts series.Parts) Evidence {
	e := in.Evidence(step, m)
	culprit, move := t.culprit()
	if e.Slice = culprit.labels(); parts != nil {
		total, _ := parts.Total()
		e.Coverage.Check, e.Coverage.Judged, e.Version = total.Counts.Results, total.Counts.Judged, parts.Version()
		e.Worst = t.worstOfRun(culprit, parts, series.Ranking{Measure: in.Regression.Measure.Measure, High: move.Direction == shift.Up})
	} else {
		e.Worst = t.examples(culprit, &move)
		e.describeDay(in.Members, in.Calendar.Day(t.Latest))
	}
	e.Change = changeNear(in.Members, &move, cmp.Or(fromDays(move.Raised), t.Latest))
	return e
}

// describeDay sets the version in use, and the coverage of one day.
func (e *Evidence) describeDay(members []*series.Series, today series.Day) {
	for _, s := range members {
		for i := len(s.Days) - 1; i >= 0 && s.Days[i].Day == today; i-- {
			e.Coverage.Check += s.Days[i].Tally.Counts.Results
			e.Coverage.Judged += s.Days[i].Tally.Counts.Judged
		}
	}
	e.Version = latestVersion(members)
}

// onsetDoubt is the least by which a version may have come before the onset that it caused.
const onsetDoubt = 6 * time.Hour

// changeNear returns the change of version that is nearest to the onset, and came before the alarm.
func changeNear(members []*series.Series, move *shift.Reading, raised result.Time) (nearest *VersionChange) {
	onset := fromDays(move.Since)
	doubt := max(onsetDoubt, raised.Sub(fromDays(move.Earliest)))
	for _, s := range members {
		for _, version := range s.Versions {
			from, at := s.Versions.Change(version.Name)
			if off := at.Sub(onset).Abs(); from != "" && off <= doubt && at < raised.Add(time.Minute) {
				nearest, doubt = &VersionChange{From: from, To: version.Name, At: at}, off
			}
		}
	}
	return nearest
}
