package regression

import (
	"slices"
	"strings"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules/shift"
)

// maxWords is how many grades of a check are watched.
const maxWords = 8

// watchWord makes a tracker for a result's grade, if it is a new one.
func (d *detector) watchWord(s *series.Series, o *series.Observation) {
	word, trackers := o.Facts.Word, d.State.Trackers
	if word != "" && len(trackers) < maxWords && !slices.ContainsFunc(trackers, func(t *tracker) bool { return t.Word == word }) {
		d.addTracker(&tracker{Word: strings.Clone(word)}, s, o)
	}
}

func (d *detector) addTracker(t *tracker, s *series.Series, o *series.Observation) {
	trackers := d.State.Trackers
	d.State.Trackers = append(trackers, t)
	in := d.infoFor(t)
	if len(trackers) == 0 {
		d.State.Unfilled = d.Group.Instance.FillBefore != 0
	}
	if in.measure != grades && in.measure != skipRate {
		return
	}
	// This is the first result of its sort, so all those before were 0.
	t.review(in, len(d.Group.Members))
	results, since := resultsBefore(in, s, o), inDays(s.First)
	if len(trackers) > 0 {
		first := trackers[0]
		results, since = first.Whole.Now.All.N, first.Whole.Now.All.Since
		t.Panel, t.Judges, t.Latest, t.RunTime = first.Panel, slices.Clone(first.Judges), first.Latest, first.RunTime
	}
	if results > 0 {
		t.Whole.Now.Seed(shift.Tally{N: results, Since: since}, inDays(o.Time))
	}
}

// resultsBefore counts a series' results before its first skip or grade. It returns 0 if this may not be the first.
func resultsBefore(in *groupInfo, s *series.Series, o *series.Observation) (results float64) {
	today := in.calendar.Day(o.Time)
	unjudged := 0.0
	for i := range s.Days {
		day := &s.Days[i]
		counts := &day.Tally.Counts
		unjudged += counts.Results - counts.Judged - counts.Errors
		if day.Day < today || day.Day == today && s.LastRun.Name != "" {
			results += counts.Results
		}
	}
	if in.measure == grades && unjudged > o.Facts.Weight || in.measure == skipRate && s.Outcomes[result.Skip] > o.Facts.Weight {
		return 0
	}
	return results
}
