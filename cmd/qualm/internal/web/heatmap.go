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

// heat is a cell of a heatmap. Its class gives the color.
type heat struct {
	Class, Text string
	score       float64
}

// shade darkens the cells of one check that have only a score, the higher the more.
func shade(cells []heat) []heat {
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

// Heat returns the result as a heatmap's cell. It does not rest on color alone.
func (r resultRow) Heat() heat {
	if r.Row == nil {
		return heat{}
	}
	sign := signs[r.Facts.Outcome]
	switch score := rules.Plain.Format(r.Facts.Score); {
	case score != "" && r.Facts.Outcome == result.Fail:
		sign += " " + score
	case score != "" && r.Facts.Outcome != result.Error:
		sign = score
	}
	return heat{r.Facts.Outcome.String(), sign, r.Facts.Score.Value}
}

// heatmap has a row for each case and a column for each check.
type heatmap struct {
	Checks     []string
	MoreChecks int
	Rows       []heatRow
}

type heatRow struct {
	Case  string
	Cells []heat
}

const heatmapChecks = 24

// heatmapOf puts the cases with the most trouble first, and keeps the checks with the most.
func (v *Visit) heatmapOf(rows []resultRow) (*heatmap, pager) {
	cells, caseTrouble, checkTrouble := byCase(rows), map[string]int{}, map[string]int{}
	for key, row := range cells {
		trouble := 0
		if row.Facts.Outcome == result.Fail || row.Facts.Outcome == result.Error {
			trouble = 1
		}
		caseTrouble[key.Case] += trouble
		checkTrouble[key.Check] += trouble
	}
	checks := mostFirst(checkTrouble)
	h := &heatmap{Checks: checks[:min(len(checks), heatmapChecks)], MoreChecks: max(0, len(checks)-heatmapChecks)}
	slices.SortFunc(h.Checks, overallFirst)
	cases, pages := paged(v, mostFirst(caseTrouble))
	for _, name := range cases {
		h.Rows = append(h.Rows, heatRow{Case: name})
	}
	for _, check := range h.Checks {
		column := make([]heat, len(cases))
		for i, name := range cases {
			column[i] = cells[caseKey{name, check}].Heat()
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
