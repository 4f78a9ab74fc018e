package backtest

import (
	"slices"

	"github.com/qualm/qualm/exporter/result"
)

// attempts are the stored requests that completed a run or were shards of it. They arrived
// in one order, but are replayed in the order of their results' times. So attempts whose
// times overlap take effect together, after the last of them.
type attempts struct {
	list []attempt
	// The first timed attempts have their end set. Reading an earlier result can lower timed again.
	timed  int
	newest result.Time
	// request is the last that brought a result.
	request uint64
	shards  map[int]struct{}
}

type attempt struct {
	end       result.Time
	request   uint64
	completes bool
}

func (a *attempts) addResult(at result.Time) {
	for a.timed > 0 && a.list[a.timed-1].end >= at {
		a.timed--
	}
	a.newest = max(a.newest, at)
}

func (a *attempts) add(q Request) {
	if q.Shards > 0 {
		if a.shards == nil {
			a.shards = map[int]struct{}{}
		}
		a.shards[q.Shard] = struct{}{}
	}
	a.list = append(a.list, attempt{request: q.Number, completes: len(a.shards) >= q.Shards})
	a.setEnds()
}

func (a *attempts) setEnds() {
	for ; a.timed < len(a.list); a.timed++ {
		a.list[a.timed].end = a.newest
	}
}

// take returns the attempts that end now, the latest first, and forgets them and any before.
func (a *attempts) take(now result.Time) (due []attempt) {
	for ; len(a.list) > 0 && a.list[0].end <= now; a.list = a.list[1:] {
		if a.list[0].end == now {
			due = append(due, a.list[0])
		}
	}
	slices.Reverse(due)
	return due
}

// begin ends the current request, and starts the next.
func (b *buffer) begin(next Request) error {
	if q := b.request; !q.More {
		for _, i := range b.runsByRequest[q.Number] {
			if q.whole() {
				b.runs[i].attempts.add(q)
			}
		}
		delete(b.runsByRequest, q.Number)
	}
	b.request = next
	return nil
}

// noteAttempt records that a stored result's request touched its run.
func (b *buffer) noteAttempt(e entry) {
	if e.request == 0 || e.run == noRun || e.human {
		return
	}
	a := &b.runs[e.run].attempts
	a.addResult(e.time)
	if a.request != e.request {
		a.request, b.runsByRequest[e.request] = e.request, append(b.runsByRequest[e.request], e.run)
	}
}
