package regression

import (
	"cmp"
	"math"
	"time"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
	"github.com/qualm/qualm/rules/shift"
)

// liveBatch is the minute of lone results that is being gathered.
type liveBatch struct {
	_ struct{} `cbor:",toarray"`
	// Live results by Judge that are timed before Until join it with no further checks.
	Until result.Time
	Judge string
	Start result.Time
	// History says that its results are history, and Old that they are also from well before the latest batch.
	History, Old bool
}

func (b *liveBatch) takes(o *series.Observation) bool {
	return o.Time < b.Until && !o.History && o.Judge == b.Judge
}

// openBatch readies the batch for a result that it does not simply take, and reports whether the result counts.
func (t *tracker) openBatch(in *groupInfo, o *series.Observation) bool {
	old := o.History && t.Latest.Sub(o.Time) > rules.MaxLateness
	if t.ignoresJudge(o, old) {
		t.Batch.Until = 0 // so that the next result by the panel is noticed
		return false
	}
	minute, open := o.Time.Truncate(time.Minute), t.Batch.Start.Truncate(time.Minute)
	if minute > open || o.History != t.Batch.History || o.History && minute < open {
		t.closeBatch(in)
	}
	young := t.Whole.Now.All.N+t.Whole.N < resultsToSettleScale
	if t.Batch.Start == 0 || young {
		t.review(in, 1)
	}
	if !old && o.Judge != "" {
		t.recordJudges(in, []string{o.Judge}, o.Time)
	}
	if t.Batch.Start == 0 {
		t.Mix.Spent = max(0, min(t.Mix.Spent, maxAllowance)-allowancePerMinute*math.Ceil(o.Time.Sub(t.Latest).Abs().Minutes()))
		t.Batch = liveBatch{Start: o.Time, History: o.History, Old: old}
	}
	t.Due = t.Due || !o.History
	if !o.History && !young {
		t.Batch.Until, t.Batch.Judge = t.Batch.Start.Truncate(time.Minute).Add(time.Minute), o.Judge
	}
	return t.Scale.Form != unscaled
}

// closeBatch judges the batch of lone results, if there is one.
func (t *tracker) closeBatch(in *groupInfo) {
	b := t.Batch
	if b.Start == 0 {
		return
	}
	t.Batch = liveBatch{}
	t.fit()
	if in.measure == errorRate {
		if t.Bursts == nil {
			t.Bursts = &bursts{}
		}
		t.Bursts.add(t.Whole.N, t.Whole.Sum)
	}
	if b.Old {
		t.deliver(in, b.Start, (*shift.Stream).Backfill)
		return
	}
	t.Run, t.Undo = "", nil // undoing the last run would now undo this batch too
	t.dismissHistory(!b.History)
	t.advance(in, b.Start, !b.History)
	for _, l := range t.Labels {
		l.Mix.Period.Start = cmp.Or(l.Mix.Period.Start, t.Latest)
		t.checkReplaced(l, t.Latest)
	}
	t.dismissWithdrawn(t.Latest)
	t.checkRare()
	t.closeDay(in, t.Latest, !b.History)
}

// rareShare is the most that extreme scores may usually be. More than that, and the mean tells of them.
const rareShare = 0.02

// checkRare stops watching extreme scores while they are common.
func (t *tracker) checkRare() {
	whole := &t.Whole.Now
	t.Common = t.Extremes && !t.alarmed() && whole.Baseline() > rareShare && whole.All.Sum >= 3
	if t.Common && t.Labels != nil {
		t.Labels, t.Once, t.Nearest = nil, nil, nearest{}
		t.reindex()
	}
}
