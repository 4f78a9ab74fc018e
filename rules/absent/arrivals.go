package absent

import (
	"time"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
)

// gapDays is how many days with results a group's gaps are learned from.
const gapDays = 14

// arrivals is when a group's results came. Its times are on the uptime clock, since downtime is no evidence of silence.
type arrivals struct {
	Last result.Time `cbor:"Last"`
	// Awaited is when the wait for an expected group began.
	Awaited result.Time `cbor:"Awaited,omitempty"`
	Gaps    []gap       `cbor:"Gaps,omitempty"`
	// Squares, if it is kept, has the sum of the squares of all waits for each of Gaps, in seconds.
	Squares []float64 `cbor:"Squares,omitempty"`
}

// gap is the longest wait that ended on a day.
type gap struct {
	_       struct{} `cbor:",toarray"`
	Day     series.Day
	Longest time.Duration
}

func (a *arrivals) add(now result.Time, today series.Day, keepSquares bool) {
	if len(a.Gaps) == 0 || a.Gaps[len(a.Gaps)-1].Day < today {
		a.Gaps = rules.AppendLatest(a.Gaps, gap{Day: today}, gapDays)
		if a.Squares != nil {
			a.Squares = rules.AppendLatest(a.Squares, 0, gapDays)
		}
	}
	if keepSquares && a.Squares == nil {
		a.Squares = make([]float64, len(a.Gaps))
	}
	if a.Last != 0 {
		wait, latest := now.Sub(a.Last), len(a.Gaps)-1
		a.Gaps[latest].Longest = max(a.Gaps[latest].Longest, wait)
		if a.Squares != nil {
			a.Squares[latest] += square(wait)
		}
	}
	a.Last = now
}

func (a *arrivals) longest() (longest time.Duration) {
	for _, g := range a.Gaps {
		longest = max(longest, g.Longest)
	}
	return longest
}

func (a *arrivals) spanInDays() series.Day { return a.Gaps[len(a.Gaps)-1].Day - a.Gaps[0].Day }
