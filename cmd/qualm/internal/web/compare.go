package web

import (
	"cmp"
	"slices"

	"github.com/qualm/qualm/bridge"
	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
)

type caseKey struct{ Case, Check string }

// byCase returns the result of each case in each check. Where a case ran several times, the worst stands for it.
func byCase(rows []resultRow) map[caseKey]resultRow {
	cases := make(map[caseKey]resultRow, len(rows))
	for _, row := range rows {
		key := caseKey{row.Case, row.Check}
		if known, ok := cases[key]; row.Case != "" && (!ok || worstFirst(row, known) < 0) {
			cases[key] = row
		}
	}
	return cases
}

// changes lists what can become of a case between two runs, in the order in which they are shown.
var changes = []string{"broke", "fixed", "changed", "new", "gone", "same"}

// casePair is one case and check in two runs. Either result may be missing.
type casePair struct {
	caseKey
	Before, After resultRow
	Change        string
}

func changeOf(before, after resultRow) string {
	switch {
	case before.Row == nil:
		return "new"
	case after.Row == nil:
		return "gone"
	case before.Facts.Outcome == result.Pass && after.Facts.Outcome == result.Fail:
		return "broke"
	case before.Facts.Outcome == result.Fail && after.Facts.Outcome == result.Pass:
		return "fixed"
	case before.Facts.Outcome != after.Facts.Outcome || before.Facts.Score != after.Facts.Score:
		return "changed"
	}
	return "same"
}

type comparePage struct {
	Before, After runCopy
	Others        []bridge.Run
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
	key, pin := engine.RunKey{Scope: p.After.Scope, Name: v.Form.Get("with")}, v.pinned(p.After.Scope)
	if p.Before, err = v.copyRun(key); isNotFound(err) && pin != nil && pin.Name == key.Name { // a pin outlives its run
		run := &engine.Run{Run: *pin}
		p.Before, err = runCopy{run.Summary(), run}, nil
	}
	if err != nil {
		return err
	}
	if p.Others, _, err = v.otherRuns(p.After.RunSummary, pin); err != nil {
		return err
	}
	p.Comparison = p.After.parts().Verdicts().Compare(p.Before.parts().Verdicts())
	pairs := pairUp(byCase(rowsOf(p.Before.parts(), "")), byCase(rowsOf(p.After.parts(), "")))
	for i := range pairs {
		p.Counts[pairs[i].Change]++
	}
	only := v.text("change")
	p.Pairs, p.Pager = paged(v, slices.DeleteFunc(pairs, func(pair casePair) bool { return only != "" && pair.Change != only }))
	return v.render("compare", "Run "+p.After.Name+" against "+p.Before.Name, p)
}

func pairUp(before, after map[caseKey]resultRow) []casePair {
	byChange := map[string][]casePair{}
	add := func(key caseKey) {
		pair := casePair{key, before[key], after[key], changeOf(before[key], after[key])}
		byChange[pair.Change] = append(byChange[pair.Change], pair)
	}
	for key := range after {
		add(key)
	}
	for key := range before {
		if _, both := after[key]; !both {
			add(key)
		}
	}
	var pairs []casePair
	for _, change := range changes {
		slices.SortFunc(byChange[change], func(a, b casePair) int { return cmp.Or(cmp.Compare(a.Case, b.Case), overallFirst(a.Check, b.Check)) })
		pairs = append(pairs, byChange[change]...)
	}
	return pairs
}
