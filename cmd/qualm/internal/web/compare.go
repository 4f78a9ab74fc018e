package web

import (
	"iter"
	"slices"
	"strings"

	"github.com/qualm/qualm/bridge/runs"
	"github.com/qualm/qualm/bridge/service"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
)

func compareCases(a, b resultRow) int {
	if order := strings.Compare(a.Case, b.Case); order != 0 {
		return order
	}
	return overallFirst(a.Check, b.Check)
}

// byCase sorts results by case and check, in place. Where a case ran several times, the worst stands for it.
func byCase(rows []resultRow) []resultRow {
	rows = slices.DeleteFunc(rows, func(row resultRow) bool { return row.Case == "" })
	slices.SortFunc(rows, func(a, b resultRow) int {
		if order := compareCases(a, b); order != 0 {
			return order
		}
		return worstFirst(a, b)
	})
	return slices.CompactFunc(rows, func(a, b resultRow) bool { return compareCases(a, b) == 0 })
}

// changes lists how a case can differ between two runs, in the order in which they are shown.
var changes = []string{"broke", "fixed", "changed", "new", "gone", "same"}

// casePair is one case and check in two runs. Either result may be missing.
type casePair struct {
	Case, Check   string
	Before, After resultRow
	Change        string
}

// flips has the cases that broke and those that were fixed, going by all their trials.
type flips struct{ broke, fixed series.Verdicts }

func (f flips) changeOf(before, after resultRow) string {
	switch {
	case before.Row == nil:
		return "new"
	case after.Row == nil:
		return "gone"
	case f.broke.HasFailure(after.Check, after.Row):
		return "broke"
	case f.fixed.HasFailure(before.Check, before.Row):
		return "fixed"
	case before.Facts.Outcome != after.Facts.Outcome || before.Facts.Score != after.Facts.Score:
		return "changed"
	}
	return "same"
}

type comparePage struct {
	Before, After runCopy
	Others        []service.Run
	series.Comparison
	Changes []string
	Counts  map[string]int
	Pairs   []casePair
	Pager   pager
}

// PWorse is the sign test's result, for the page.
func (p *comparePage) PWorse() result.Number { return result.Some(p.Comparison.PWorse()) }

// Compare shows two runs case by case.
func (v *Visit) Compare() (err error) {
	p := &comparePage{Changes: changes, Counts: map[string]int{}}
	if p.After, err = v.copyRun(v.runKey()); err != nil {
		return err
	}
	key, pin := runs.Key{Scope: p.After.Scope, Name: v.Form.Get("with")}, v.Project.Runs.Pinned(p.After.Scope)
	p.Before, err = v.copyRun(key)
	if isNotFound(err) && pin != nil && pin.Name == key.Name { // a pin outlives its run
		run := &runs.Run{Run: *pin}
		p.Before, err = runCopy{run.Summary(), run}, nil
	}
	if err != nil {
		return err
	}
	if p.Others, _, err = v.otherRuns(p.After.Summary, pin); err != nil {
		return err
	}
	after, before := p.After.parts().Verdicts(), p.Before.parts().Verdicts()
	p.Comparison = after.Compare(before)
	var sides [2][]resultRow
	for i, run := range []runCopy{p.Before, p.After} {
		if err := v.Context().Err(); err != nil {
			return err
		}
		sides[i] = byCase(rowsOf(run.parts(), ""))
	}
	v.listPairs(p, pairUp(sides[0], sides[1], flips{after.BrokeSince(before), before.BrokeSince(after)}))
	return v.render("compare", "Run "+p.After.Name+" against "+p.Before.Name, p)
}

// listPairs counts the pairs, and keeps only those of the page that is asked for. They are listed change by change.
func (v *Visit) listPairs(p *comparePage, pairs iter.Seq[casePair]) {
	for pair := range pairs {
		p.Counts[pair.Change]++
	}
	only, total := v.text("change"), 0
	next := map[string]int{} // the place in the list of each change's next pair
	for _, change := range changes {
		if only == "" || change == only {
			next[change] = total
			total += p.Counts[change]
		}
	}
	shown, pager := paged(v, make([]struct{}, total))
	p.Pairs, p.Pager = make([]casePair, len(shown)), pager
	for pair := range pairs {
		place, listed := next[pair.Change]
		if !listed {
			continue
		}
		next[pair.Change]++
		if i := place - (pager.First - 1); i >= 0 && i < len(shown) {
			p.Pairs[i] = pair
		}
	}
}

// pairUp merges two lists that byCase has made.
func pairUp(before, after []resultRow, f flips) iter.Seq[casePair] {
	return func(yield func(casePair) bool) {
		for i, j := 0, 0; i < len(before) || j < len(after); {
			var order int
			switch {
			case j == len(after):
				order = -1
			case i == len(before):
				order = 1
			default:
				order = compareCases(before[i], after[j])
			}
			var pair casePair
			if order <= 0 {
				pair.Before, pair.Case, pair.Check = before[i], before[i].Case, before[i].Check
				i++
			}
			if order >= 0 {
				pair.After, pair.Case, pair.Check = after[j], after[j].Case, after[j].Check
				j++
			}
			pair.Change = f.changeOf(pair.Before, pair.After)
			if !yield(pair) {
				return
			}
		}
	}
}
