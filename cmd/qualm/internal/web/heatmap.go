package web

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/rules"
)

// heatCell is a cell of a heatmap. Its class gives the color.
type heatCell struct {
	Class, Text string
	score       float64
}

// shade colors the cells of one check that have only a score. Higher scores are darker.
func shade(cells []heatCell) []heatCell {
	low, high := math.Inf(1), math.Inf(-1)
	for _, c := range cells {
		if c.Class == result.Scored.String() {
			low, high = min(low, c.score), max(high, c.score)
		}
	}
	for i, c := range cells {
		if c.Class == result.Scored.String() && high > low {
			cells[i].Class += " shade" + strconv.Itoa(int(3.99*(c.score-low)/(high-low)))
		}
	}
	return cells
}

var signs = map[result.Outcome]string{result.Pass: "✓", result.Fail: "✗", result.Error: "error", result.Skip: "skip"}

// Heat returns the result as a heatmap's cell, with a sign as well as a color.
func (r resultRow) Heat() heatCell {
	if r.Row == nil {
		return heatCell{}
	}
	sign := signs[r.Facts.Outcome]
	switch score := rules.Plain.Format(r.Facts.Score); {
	case score != "" && r.Facts.Outcome == result.Fail:
		sign += " " + score
	case score != "" && r.Facts.Outcome != result.Error:
		sign = score
	}
	return heatCell{r.Facts.Outcome.String(), sign, r.Facts.Score.Value}
}

// heatmap has a row for each case and a column for each check.
type heatmap struct {
	Checks     []string
	MoreChecks int
	Rows       []heatRow
}

type heatRow struct {
	Case  string
	Cells []heatCell
}

// caseRows says where a case's results are in a sorted list, and how many of them failed or broke.
type caseRows struct{ start, end, problems int }

const heatmapChecks = 24

// heatmapOf puts the cases with the most failures and errors first, and keeps the checks with the most.
func (v *Visit) heatmapOf(rows []resultRow) (*heatmap, pager) {
	rows = byCase(rows)
	var all []caseRows
	checkProblems := map[string]int{}
	for i, row := range rows {
		if i == 0 || row.Case != rows[i-1].Case {
			all = append(all, caseRows{start: i})
		}
		problems := 0
		if row.Facts.Outcome == result.Fail || row.Facts.Outcome == result.Error {
			problems = 1
		}
		last := &all[len(all)-1]
		last.end, last.problems = i+1, last.problems+problems
		checkProblems[row.Check] += problems
	}
	slices.SortFunc(all, func(a, b caseRows) int { return cmp.Or(b.problems-a.problems, a.start-b.start) })
	checks := mostFirst(checkProblems)
	h := &heatmap{Checks: checks[:min(len(checks), heatmapChecks)], MoreChecks: max(0, len(checks)-heatmapChecks)}
	slices.SortFunc(h.Checks, overallFirst)
	cases, pages := paged(v, all)
	for _, c := range cases {
		h.Rows = append(h.Rows, heatRow{Case: rows[c.start].Case})
	}
	for _, check := range h.Checks {
		column := make([]heatCell, len(cases))
		for i, c := range cases {
			own := rows[c.start:c.end]
			if at, found := slices.BinarySearchFunc(own, check, func(r resultRow, check string) int { return overallFirst(r.Check, check) }); found {
				column[i] = own[at].Heat()
			}
		}
		for i, cell := range shade(column) {
			h.Rows[i].Cells = append(h.Rows[i].Cells, cell)
		}
	}
	return h, pages
}

func mostFirst(counts map[string]int) []string {
	return slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
}
