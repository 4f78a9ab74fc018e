package series

import (
	"cmp"
	"iter"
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

// Verdicts is a run's verdicts, sorted by case and check. A case that ran several times has one for each trial.
type Verdicts []CaseVerdict

func verdictOf(check string, row *Row) CaseVerdict {
	return CaseVerdict{Case: xxh3.HashString(row.Case), Check: uint32(xxh3.HashString(check)), Failed: row.Facts.Outcome == result.Fail}
}

func compareCases(a, b CaseVerdict) int {
	return cmp.Or(cmp.Compare(a.Case, b.Case), cmp.Compare(a.Check, b.Check))
}

// Verdicts returns the verdict of each trial of each case and check.
func (ps Parts) Verdicts() Verdicts {
	all := make(Verdicts, 0, ps.CountRows())
	for _, p := range ps {
		check := p.Check()
		for i := range p.Rows {
			if row := &p.Rows[i]; row.Case != "" && (row.Facts.Outcome == result.Pass || row.Facts.Outcome == result.Fail) {
				all = append(all, verdictOf(check, row))
			}
		}
	}
	slices.SortFunc(all, compareCases)
	return append(Verdicts(nil), all...) // which frees the room of the other rows
}

// cut splits off the trials of the first case and check.
func (v Verdicts) cut() (trials, rest Verdicts) {
	n := 1
	for n < len(v) && compareCases(v[n], v[0]) == 0 {
		n++
	}
	return v[:n], v[n:]
}

func (v Verdicts) failedShare() float64 {
	failed := 0
	for _, trial := range v {
		failed += count(trial.Failed)
	}
	return float64(failed) / float64(len(v))
}

// Worst returns one verdict for each case and check, which fails if any trial does.
func (v Verdicts) Worst() (worst Verdicts) {
	worst = slices.Grow(worst, len(v))
	for len(v) > 0 {
		var trials Verdicts
		trials, v = v.cut()
		worst = append(worst, CaseVerdict{Case: trials[0].Case, Check: trials[0].Check, Failed: trials.failedShare() > 0})
	}
	return worst
}

// pairs yields the trials, now and before, of each case and check that both runs have.
func (v Verdicts) pairs(before Verdicts) iter.Seq2[Verdicts, Verdicts] {
	return func(yield func(now, before Verdicts) bool) {
		for len(v) > 0 && len(before) > 0 {
			var now, earlier Verdicts
			order := compareCases(v[0], before[0])
			if order <= 0 {
				now, v = v.cut()
			}
			if order >= 0 {
				earlier, before = before.cut()
			}
			if order == 0 && !yield(now, earlier) {
				return
			}
		}
	}
}

// broke reports whether a case has gone from pass to fail: its share of failures rose by over a half, or rose from none
// with no more trials than before. More trials find a failure more often, though nothing has changed.
func broke(now, before Verdicts) bool {
	share, earlier := now.failedShare(), before.failedShare()
	return share-earlier > 0.5+result.Epsilon || share > 0 && earlier == 0 && len(now) <= len(before)
}

// BrokeSince returns a verdict for each case and check that has gone from pass to fail.
func (v Verdicts) BrokeSince(before Verdicts) (broken Verdicts) {
	for now, earlier := range v.pairs(before) {
		if broke(now, earlier) {
			broken = append(broken, now[0])
		}
	}
	return broken
}

// HasFailure reports whether the row is a failure of a case and check that v has.
func (v Verdicts) HasFailure(check string, row *Row) bool {
	own := verdictOf(check, row)
	_, found := slices.BinarySearchFunc(v, own, compareCases)
	return found && own.Failed
}

// Comparison counts the cases that have a verdict in two runs.
type Comparison struct {
	Cases        int
	NewlyFailing int // some check went from pass to fail
	Worse        int // a larger share of its trials fails
	Better       int
}

// caseChange is how one case differs between two runs, over all its checks.
type caseChange struct {
	rise           float64 // in the share of failures
	broke, resized bool
}

// Compare pairs v's cases with those of an earlier run. A case counts once,
// however many checks it has, since those tend to fail together.
func (v Verdicts) Compare(before Verdicts) Comparison {
	var changes []caseChange
	var last uint64
	for now, earlier := range v.pairs(before) {
		if len(changes) == 0 || now[0].Case != last {
			changes, last = append(changes, caseChange{}), now[0].Case
		}
		change := &changes[len(changes)-1]
		change.rise += now.failedShare() - earlier.failedShare()
		change.broke = change.broke || broke(now, earlier)
		change.resized = change.resized || len(now) != len(earlier)
	}
	c := Comparison{Cases: len(changes)}
	var worse, better float64
	for _, change := range changes {
		c.NewlyFailing += count(change.broke)
		// From one trial to five, many cases get a little worse and a few much better. Only their sizes balance.
		weight := 1.0
		if change.resized {
			weight = min(1, math.Abs(change.rise))
		}
		if change.rise > result.Epsilon {
			worse += weight
		} else if change.rise < -result.Epsilon {
			better += weight
		}
	}
	c.Worse, c.Better = int(math.Round(worse)), int(math.Round(better))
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

// NewlyFailing lists the failures of the cases that have broken since an earlier run.
func (ps Parts) NewlyFailing(before Verdicts) []Example {
	var failing []Example
	broken := ps.Verdicts().BrokeSince(before)
	for _, p := range ps {
		check := p.Check()
		for i := range p.Rows {
			if row := &p.Rows[i]; broken.HasFailure(check, row) {
				failing = append(failing, row.Example(check, 0))
			}
		}
	}
	return failing
}
