package absent

import (
	"cmp"
	"slices"
	"time"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
)

// What `absent: auto` learns from, and the least silence that it allows.
const (
	gapDays      = 14
	minGapDays   = 5
	minGapSpread = 7 // days from the first to the last, so that a weekend is among them
	minSilence   = 10 * time.Minute
)

// arrivals is when a group's results came. Its times are on the uptime clock, since downtime is no evidence of silence.
type arrivals struct {
	Last result.Time `cbor:"Last"`
	// Awaited is when the wait for an expected group began.
	Awaited result.Time `cbor:"Awaited,omitempty"`
	Gaps    []gap       `cbor:"Gaps,omitempty"`
}

// gap is the longest wait that ended on a day.
type gap struct {
	_       struct{} `cbor:",toarray"`
	Day     series.Day
	Longest time.Duration
}

func (a *arrivals) add(uptime result.Time, today series.Day) {
	if len(a.Gaps) == 0 || a.Gaps[len(a.Gaps)-1].Day < today {
		a.Gaps = rules.AppendLatest(a.Gaps, gap{Day: today}, gapDays)
	}
	if a.Last != 0 {
		latest := &a.Gaps[len(a.Gaps)-1]
		latest.Longest = max(latest.Longest, uptime.Sub(a.Last))
	}
	a.Last = uptime
}

// learnedSilence returns how long the group may be silent by its own gaps, or 0 while it has too few.
func (a *arrivals) learnedSilence() time.Duration {
	days := len(a.Gaps)
	if days < minGapDays || a.Gaps[days-1].Day-a.Gaps[0].Day < minGapSpread {
		return 0
	}
	longest := slices.MaxFunc(a.Gaps, func(a, b gap) int { return cmp.Compare(a.Longest, b.Longest) })
	return max(minSilence, 2*longest.Longest)
}
