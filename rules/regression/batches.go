package regression

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/rules/shift"
)

// settings returns what a stream is watched for. The whole has half of the budget, and its values share the rest.
func (t *tracker) settings(in *groupInfo, s *stream) shift.Settings {
	set := shift.Settings{
		MinChange: in.minChange, Budget: in.budget * in.share,
		Bad: [2]bool{t.isBad(shift.Down), t.isBad(shift.Up)}, Patient: in.measure == errorRate,
	}
	if t.watched > 1 {
		set.Budget /= 2
	}
	if t.Common {
		set.MinChange = 2
	}
	if s.label == nil {
		set.Cases, set.Pinned, set.Gains = in.measure.cases, in.baseline == pinned, true
		set.SeveralCases = in.measure == skipRate // people skip a test on purpose
		if set.Cases == shift.Verdicts && t.Better == "" {
			set.Cases = shift.Scores
		}
		return set
	}
	set.Budget /= float64(t.watched)
	if s.value.Role != released && !s.label.Declared { // there are many, and each has moods of its own
		set.MinChange *= 2
	}
	return set
}

// deliver calls to with each stream and its share of the batch, and then empties the shares.
func (t *tracker) deliver(in *groupInfo, at result.Time, to func(*shift.Stream, *shift.Batch, *shift.Settings)) {
	day, dispersion := int32(in.calendar.Day(at)), t.Mix.minDispersion()
	if t.Bursts != nil {
		dispersion = max(dispersion, t.Bursts.minDispersion())
	}
	b, set := &in.scratch.batch, &in.scratch.settings
	for _, s := range t.batched {
		*b = shift.Batch{At: inDays(at), Day: day, N: s.N, Sum: s.Sum, Excused: s.Excused, MinDispersion: dispersion}
		if s.cases != nil {
			b.Cases = shift.Gather(s.cases)
		}
		if *set = t.settings(in, s); b.N > 0 {
			t.change(s, func(now *shift.Stream) { to(now, b, set) })
		}
		s.N, s.Sum, s.Excused, s.cases = 0, 0, 0, nil
	}
	b.Cases, t.batched = nil, t.batched[:0]
}

// dismissHistory clears an alarm that history alone has raised, as soon as live results
// come. They must raise it again themselves, so that an import pages nobody.
func (t *tracker) dismissHistory(live bool) {
	if live && t.Unproven {
		for _, s := range t.alarms {
			s.Now.Dismiss()
		}
		t.alarms = nil
	}
}

// advance judges the batch that has been divided.
func (t *tracker) advance(in *groupInfo, at result.Time, live bool) {
	t.Unproven = !live && (t.Unproven || !t.alarmed())
	t.Latest = max(t.Latest, at)
	judged, hadImproved := t.batched, t.Whole.Now.Gain.Found
	t.deliver(in, t.Latest, (*shift.Stream).Add)

	var lead *stream
	for _, s := range judged {
		if s.label != nil && s.Now.Evidence() > 0 && (lead == nil || cmp.Or(cmp.Compare(s.Now.Evidence(), lead.Now.Evidence()), compareStreams(s, lead)) > 0) {
			lead = s
		}
	}
	if lead != nil {
		t.Nearest = nearest{Evidence: lead.Now.Evidence(), Name: lead.label.Name, Value: lead.value.Name}
	} else if slices.ContainsFunc(judged, func(s *stream) bool { return s.slice() == result.Label{Name: t.Nearest.Name, Value: t.Nearest.Value} }) {
		t.Nearest = nearest{}
	}
	if t.Armed == 0 && t.Whole.Now.Lately().Armed {
		t.Armed = t.Latest
	}
	if !live {
		return
	}
	t.noteNewJudge(in)
	if gain := t.Whole.Now.Improvement(); gain.N > 0 && !hadImproved {
		t.note("improvement", fmt.Sprintf("%s has improved from %s to %s, since %s", t.name(in), t.format(in, gain.Usual), t.format(in, gain.Mean), fromDays(gain.Since)))
	}
}
