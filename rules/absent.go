package rules

import (
	"cmp"
	"slices"
	"time"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/internal/usertext"
)

// Absent alerts on silence.
type Absent struct {
	// After is how long a group may be silent; zero learns it from the group's gaps.
	After  time.Duration
	Expect []result.Labels
}

// What `absent: auto` learns from, and the least that it allows.
const (
	gapDays      = 14
	minGapDays   = 5
	minGapSpread = 7 // days from the first to the last, so that a weekend is among them
	minSilence   = 10 * time.Minute
)

func (r *Rule) compileAbsent(s *settings) {
	if r.Spec.Absent != "auto" {
		r.Absent.After = s.duration("absent", r.Spec.Absent, 0, time.Minute, maxDuration)
	} else if r.Spec.Expect != nil {
		s.fail("expect", "needs a fixed period such as `absent: 26h`: a group that never reports has no gaps to learn from")
	}
	for _, values := range r.Spec.Expect {
		expected := result.LabelsOf(values)
		if len(expected) == 0 {
			s.fail("expect", "has an entry with no labels; write it like {subject: bot, check: tone}")
		}
		for _, l := range expected {
			if !slices.Contains(r.By, l.Name) {
				s.fail("expect", "names %s, which is not in `by`; use %s", usertext.Quote(l.Name), list(r.By, "or"))
			}
		}
		for _, m := range r.matchers {
			if value := expected.Get(m.Name); value != "" && !m.Matches(value) {
				s.fail("expect", "{%s} can never appear, since it fails the matcher %s; change one of them", expected, m)
			}
		}
		r.Absent.Expect = append(r.Absent.Expect, expected)
	}
}

// Arrivals is when a group's results came. Its times are on a clock that stops
// during downtime, which is no evidence of silence.
type Arrivals struct {
	Last result.Time
	// Awaited is when the wait for an expected group began.
	Awaited result.Time `cbor:",omitempty"`
	Gaps    []Gap       `cbor:",omitempty"`
}

// Gap is the longest wait that ended on a day.
type Gap struct {
	_       struct{} `cbor:",toarray"`
	Day     series.Day
	Longest time.Duration
}

// Arrive notes that a result has come.
func (a *Arrivals) Arrive(uptime result.Time, today series.Day) {
	if len(a.Gaps) == 0 || a.Gaps[len(a.Gaps)-1].Day < today {
		a.Gaps = appendLatest(a.Gaps, Gap{Day: today}, gapDays)
	}
	if gap := &a.Gaps[len(a.Gaps)-1]; a.Last != 0 {
		gap.Longest = max(gap.Longest, uptime.Sub(a.Last))
	}
	a.Last = uptime
}

// AllowedSilence returns how long a group may be silent, or 0 while that is still being learned.
func (r *Rule) AllowedSilence(a *Arrivals) time.Duration {
	if days := len(a.Gaps); r.Absent.After > 0 || days < minGapDays || a.Gaps[days-1].Day-a.Gaps[0].Day < minGapSpread {
		return r.Absent.After
	}
	longest := slices.MaxFunc(a.Gaps, func(a, b Gap) int { return cmp.Compare(a.Longest, b.Longest) })
	return max(minSilence, 2*longest.Longest)
}

// JudgeSilence judges how long a group has been silent. It returns how much
// longer the outcome stays as it is if nothing arrives.
func (r *Rule) JudgeSilence(step *Step, a *Arrivals, uptime result.Time) (steady time.Duration) {
	f := Finding{Measure: "silence", Unit: Period, Op: AtLeast}
	since, allowed := max(a.Last, a.Awaited), r.AllowedSilence(a)
	if a.Last == 0 {
		f.Note = "none has ever arrived"
	}
	switch {
	case since == 0:
		f.hold(InsufficientData, OnlyHistory)
	case allowed == 0:
		f.hold(InsufficientData, LearningGaps)
		f.Samples = float64(len(a.Gaps))
	default:
		f.Value, f.Limit = result.Some(uptime.Sub(since).Seconds()), result.Some(allowed.Seconds())
		f.compare()
		step.Decide(f)
		return allowed - uptime.Sub(since)
	}
	step.Decide(f)
	return maxDuration
}
