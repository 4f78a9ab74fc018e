package backtest

import (
	"slices"

	"github.com/qualm/qualm/exporter/result"
)

// attempts are the stored requests that completed a run or were shards of it. They
// came in one order and are played in that of their results' times, so those
// whose times overlap take effect together, once all of them have been played.
type attempts struct {
	list []attempt
	// The first so many know their time, unless an earlier result is still to be read.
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
	a.settle()
}

func (a *attempts) settle() {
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

// begin ends the request whose results have been read, and starts another.
func (t *tape) begin(next Request) error {
	if q := t.request; !q.More {
		for _, i := range t.brought[q.Number] {
			if q.whole() {
				t.runs[i].attempts.add(q)
			}
		}
		delete(t.brought, q.Number)
	}
	t.request = next
	return nil
}

// noteAttempt counts a stored result towards its request's share of its run.
func (t *tape) noteAttempt(e entry) {
	if e.request == 0 || e.run == noRun || e.human {
		return
	}
	a := &t.runs[e.run].attempts
	if a.addResult(e.time); a.request != e.request {
		a.request, t.brought[e.request] = e.request, append(t.brought[e.request], e.run)
	}
}
