package shift

import (
	"math"

	"github.com/qualm/qualm/exporter/compare"
)

// caseHistory is what a suite knows of one case.
type caseHistory struct {
	ID uint64
	// Mean is the case's usual value, and Effect how far that lies from its run's level. Both are estimated from Seen runs.
	Mean, Effect float32
	Seen         uint8
	Value        float32 // in its latest run
	// Missed and InARow count the latest runs that left the case out, or that had it.
	Missed, InARow uint8
	// Judged says that the latest run judged it.
	Judged bool

	// Recent has its latest healthy runs, newest first, and Older the runs before those.
	Recent [recentRuns]trials
	Older  trials
	// Pin has its trials in the pinned run. SincePin counts those of Recent that came later.
	Pin      trials
	SincePin uint8
	// During an alarm, Episode has its trials since the onset, and Last its latest run. Recent stands still.
	Episode, Last trials
}

const (
	recentRuns = 8
	// maxTrials is how many trials of one run count, and maxSum how many of several runs.
	maxTrials, maxSum = 10, 100
)

// trials is a compare.Trials that takes little room: the count in the high byte, and the failures in the low.
type trials uint16

func (t trials) counts() compare.Trials { return compare.Trials{N: int(t >> 8), Failed: int(t & 0xff)} }

// pack scales the counts down to at most so many trials.
func pack(t compare.Trials, limit int) trials {
	if t.N > limit {
		t = compare.Trials{N: limit, Failed: int(math.RoundToEven(float64(t.Failed*limit) / float64(t.N)))}
	}
	return trials(t.N<<8 | t.Failed)
}

// plus adds up trials. Once there are many, the earlier ones count for half.
func (t trials) plus(more trials) trials {
	sum := t.counts().Plus(more.counts())
	if sum.N > maxSum {
		sum = compare.Trials{N: (sum.N + 1) / 2, Failed: (sum.Failed + 1) / 2} // rounded up, or a rare failure would be forgotten
	}
	return pack(sum, maxSum)
}

// trialsOf counts a case's failures in a run. A score fails if it is well on the bad side of the case's usual one.
func (h *caseHistory) trialsOf(o *Outcome, set *Settings) trials {
	mean := o.Sum / o.N
	switch {
	case set.Cases == Verdicts && float64(o.Trials) == o.N:
		if set.Bad[Down] {
			mean = 1 - mean
		}
		return pack(compare.Trials{N: o.Trials, Failed: int(math.Round(mean * o.N))}, maxTrials)
	case set.Cases == Scores && h.Seen > 0 && o.Trials > 0:
		t := compare.Trials{N: 1}
		if move := (mean - float64(h.Mean)) / (4 * set.MinChange); set.Bad[Down] && move <= -1 || set.Bad[Up] && move >= 1 {
			t.Failed = 1
		}
		return pack(t, maxTrials)
	}
	return 0
}

func (h *caseHistory) add(o *Outcome, set *Settings, alarmed bool) {
	h.Value = float32(o.Sum / o.N)
	if t := h.trialsOf(o, set); alarmed && h.baseline().N > 0 {
		h.Episode, h.Last = h.Episode.plus(t), t
	} else if t != 0 {
		h.push(t)
	}
}

func (h *caseHistory) push(t trials) {
	h.Older = h.Older.plus(h.Recent[recentRuns-1])
	copy(h.Recent[1:], h.Recent[:])
	h.Recent[0], h.SincePin = t, min(h.SincePin+1, recentRuns)
}

func (h *caseHistory) learn(value, level float64) {
	h.Seen = min(h.Seen+1, runsKept)
	h.Mean += (float32(value) - h.Mean) / float32(h.Seen)
	h.Effect += (float32(value-level) - h.Effect) / float32(h.Seen)
}

func sumOf(runs []trials) (sum compare.Trials) {
	for _, t := range runs {
		sum = sum.Plus(t.counts())
	}
	return sum
}

// window is the latest few runs, held against those before or against the pinned run.
type window struct {
	runs   int
	pinned bool
}

// split returns the case's trials before a window and in it. There are none before if its history is too short.
func (h *caseHistory) split(w window) compare.Case {
	c := compare.Case{Before: h.Older.counts().Plus(sumOf(h.Recent[w.runs:])), After: sumOf(h.Recent[:w.runs])}
	switch pin := h.Pin.counts(); {
	case !w.pinned:
	case int(h.SincePin) < w.runs:
		c.Before = compare.Trials{}
	case !pin.Steady() || !c.Before.Steady(): // else the history shows that the pinned run's pass was no luck
		c.Before = pin
	}
	return c
}

func (h *caseHistory) baseline() compare.Trials { return h.split(window{}).Before }

// shortfall returns how much more often the case has failed during the alarm than before it.
func (h *caseHistory) shortfall() float64 {
	if h.Episode == 0 {
		return 0
	}
	return max(0, h.Episode.counts().Rate()-h.baseline().Rate())
}

// broke reports whether the case was steady before the alarm, and failed in its latest run.
func (h *caseHistory) broke() bool {
	return compare.Case{Before: h.baseline(), After: h.Last.counts()}.Broke()
}
