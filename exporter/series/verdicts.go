package series

import (
	"cmp"
	"math"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/qualm/qualm/exporter/result"
)

// CaseVerdict is the verdict of one check on one case. Both names are hashed.
type CaseVerdict struct {
	_      struct{} `cbor:",toarray"`
	Case   uint64
	Check  uint32
	Failed bool
}

// Verdicts is a run's verdicts, sorted by case and check.
type Verdicts []CaseVerdict

func verdictOf(check string, row *Row) CaseVerdict {
	return CaseVerdict{Case: xxh3.HashString(row.Case), Check: uint32(xxh3.HashString(check)), Failed: row.Facts.Outcome == result.Fail}
}

func compareCases(a, b CaseVerdict) int {
	return cmp.Or(cmp.Compare(a.Case, b.Case), cmp.Compare(a.Check, b.Check))
}

// Verdicts returns the verdict of each case and check. Where a case was run
// several times, one failure fails it.
func (ps Parts) Verdicts() Verdicts {
	var all Verdicts
	for _, p := range ps {
		check := p.Check()
		for i := range p.Rows {
			if row := &p.Rows[i]; row.Case != "" && (row.Facts.Outcome == result.Pass || row.Facts.Outcome == result.Fail) {
				all = append(all, verdictOf(check, row))
			}
		}
	}
	slices.SortFunc(all, compareCases)
	merged := all[:0]
	for _, v := range all {
		if last := len(merged) - 1; last >= 0 && compareCases(merged[last], v) == 0 {
			merged[last].Failed = merged[last].Failed || v.Failed
		} else {
			merged = append(merged, v)
		}
	}
	return merged
}

// NewlyFails reports whether the row fails a case and check that passed in v.
func (v Verdicts) NewlyFails(check string, row *Row) bool {
	now := verdictOf(check, row)
	i, found := slices.BinarySearchFunc(v, now, compareCases)
	return found && now.Failed && !v[i].Failed
}

// Comparison counts the cases that have a verdict in two runs.
type Comparison struct {
	Cases        int
	NewlyFailing int // some check went from pass to fail
	Worse        int // more checks got worse than better
	Better       int
}

// Compare pairs v's cases with those of an earlier run. A case counts once,
// however many checks it has, since those tend to fail together.
func (v Verdicts) Compare(before Verdicts) Comparison {
	var c Comparison
	for i, j := 0, 0; i < len(v); {
		shared, lost, won := false, 0, 0
		for id := v[i].Case; i < len(v) && v[i].Case == id; i++ {
			for j < len(before) && compareCases(before[j], v[i]) < 0 {
				j++
			}
			if j < len(before) && compareCases(before[j], v[i]) == 0 {
				shared = true
				lost += count(v[i].Failed && !before[j].Failed)
				won += count(!v[i].Failed && before[j].Failed)
			}
		}
		c.Cases += count(shared)
		c.NewlyFailing += count(lost > 0)
		c.Worse += count(lost > won)
		c.Better += count(won > lost)
	}
	return c
}

func count(is bool) int {
	if is {
		return 1
	}
	return 0
}

// PWorse is the p-value of a one-sided sign test: the chance that at least this many cases
// get worse, if each change is as likely to go either way.
func (c Comparison) PWorse() float64 {
	if c.Worse == 0 {
		return 1
	}
	logFactorial := func(n int) float64 { v, _ := math.Lgamma(float64(n + 1)); return v }
	n, p := c.Worse+c.Better, 0.0
	for k := c.Worse; k <= n; k++ {
		p += math.Exp(logFactorial(n) - logFactorial(k) - logFactorial(n-k) - float64(n)*math.Ln2)
	}
	return float64(float32(min(p, 1))) // the last digits of Exp and Lgamma differ between processors
}

// NewlyFailing lists the rows that fail where an earlier run passed.
func (ps Parts) NewlyFailing(before Verdicts) []Example {
	var failing []Example
	for _, p := range ps {
		check := p.Check()
		for i := range p.Rows {
			if row := &p.Rows[i]; before.NewlyFails(check, row) {
				failing = append(failing, row.Example(check, 0))
			}
		}
	}
	return failing
}
