package regression

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/internal/usertext"
	"github.com/qualm/qualm/rules"
)

// formerJudge is the judge before the present one, until both levels have been told.
type formerJudge struct {
	_     struct{} `cbor:",toarray"`
	Panel series.Names
	Level result.Number
}

// shelf keeps what was learned under the judge before the present one, in case that one comes back.
type shelf struct {
	_      struct{} `cbor:",toarray"`
	Panel  series.Names
	Until  result.Time
	Scale  scale
	Whole  stream
	Labels []*label
	Mix    mix
}

// shelfLife is how long a baseline is kept for its judge.
const shelfLife = 14 * rules.Day

const judgeChanged = "the judge changed, so later results cannot be compared with those before"

// takeFromShelf goes back to the former judge's baseline. An alarm from then needs new evidence.
func (t *tracker) takeFromShelf() {
	s := t.Shelf
	t.restart(judgeChanged)
	t.Panel, t.Scale, t.Whole, t.Labels, t.Mix, t.Shelf, t.Former = s.Panel, s.Scale, s.Whole, s.Labels, s.Mix, nil, nil
	for _, s := range t.streams() {
		s.Now.Dismiss()
	}
	t.reindex()
	t.note("judge", "the judge is "+usertext.Quote(t.Panel.String())+" again, so its earlier baseline applies")
}

// maxJudgeSilence is how long a judge may be silent and still be one of a panel: a long weekend.
const maxJudgeSilence = 4 * rules.Day

// recordJudges resets the baseline when the judge changes, since two judges' scores cannot be compared.
func (t *tracker) recordJudges(in *groupInfo, judges []string, at result.Time) {
	if !in.measure.judged {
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
	if t.Shelf != nil && at > t.Shelf.Until {
		t.Shelf = nil
	}
	if allInPanel && allSeenLately {
		return
	}
	if t.Shelf != nil && t.Shelf.Panel == panel {
		t.takeFromShelf()
		return
	}
	if t.Panel != "" {
		t.Former, t.Shelf = nil, nil
		if lately := t.Whole.Now.Lately(); lately.N > 0 && !allSeenLately && !allInPanel {
			t.Former = &formerJudge{Panel: t.Panel, Level: t.Scale.undo(lately.Mean)}
			t.Shelf = &shelf{Panel: t.Panel, Until: at.Add(shelfLife), Scale: t.Scale, Whole: t.Whole, Labels: t.Labels, Mix: t.Mix}
		}
		t.restart(judgeChanged)
	}
	if allSeenLately { // the judge was not replaced, but takes turns with others
		panel = panel.Union(t.Panel)
	}
	t.Panel = panel
}

// resultsToTellLevel is how many lone results it takes to say what a new judge's level is.
const resultsToTellLevel = 100

// noteNewJudge tells both judges' levels, once the new one has judged a run or enough lone results.
func (t *tracker) noteNewJudge(in *groupInfo) {
	all := &t.Whole.Now.All
	if t.Former == nil || all.N == 0 || t.Run == "" && all.N < resultsToTellLevel && inDays(t.Latest)-all.Since < 1 {
		return
	}
	t.note("judge", fmt.Sprintf("the judge changed from %s to %s, so the results are not comparable: %s was %s and is %s",
		usertext.Quote(t.Former.Panel.String()), usertext.Quote(t.Panel.String()), t.name(in), in.measure.unit().Format(t.Former.Level), t.format(in, all.Mean())))
	t.Former = nil
}

// judgeChangeAfter is how many lone results in a row by other judges count as a change of judge.
// Fewer are taken for a temporary fallback, and ignored.
const judgeChangeAfter = 20

// ignoresJudge reports whether a result is by a judge outside the panel, and that is not yet a change of judge.
func (t *tracker) ignoresJudge(o *series.Observation, old bool) bool {
	stray := o.Judge != "" && t.Panel != "" && !t.Panel.Has(o.Judge)
	if old {
		return stray
	}
	t.Strays += o.Facts.Weight
	if !stray || t.Strays >= judgeChangeAfter {
		t.Strays = 0
	}
	return t.Strays > 0
}

// judgesOf returns the judges of a run, except those that judged an eighth of it or less.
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

// isByOtherJudge reports whether a run is by another judge than the baseline.
func (t *tracker) isByOtherJudge(parts series.Parts) bool {
	_, judges := parts.Total()
	return judges.Differs(t.Panel) && slices.ContainsFunc(judgesOf(parts), func(judge string) bool { return !t.Panel.Has(judge) })
}
