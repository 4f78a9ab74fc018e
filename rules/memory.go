package rules

import (
	"slices"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
)

// Memory is all that a group's steps change. Taking a run's step again starts from a copy of it.
type Memory struct {
	_        struct{} `cbor:",toarray"`
	Streak   Streak
	Previous []Previous
	// Drift is the baseline that stands still while a drift alert fires.
	Drift *HeldDays
	// GoodAt is the time of the results that were last found ok. A version that
	// appeared later is a suspect.
	GoodAt result.Time
	// Runs and Cases are the latest that breached, while any breach counts.
	Runs  []string
	Cases []series.Kept
}

// Reference is what a condition compares with: a run, a result or a window.
type Reference struct {
	Value   result.Number
	Samples float64
	Judges  series.Names
	Run     string      `cbor:",omitempty"`
	Time    result.Time `cbor:",omitempty"`
	// Only a run has these. They never change, so copies share them.
	Total    *series.Tally   `cbor:",omitempty"`
	Verdicts series.Verdicts `cbor:",omitempty"`
}

// Previous is the baseline of one measure.
type Previous struct {
	Measure string // as written: score(tone)
	Check   string `cbor:",omitempty"`
	Reference
	// Held keeps the baseline from following a drop. Latest is then what it would be.
	Held   bool       `cbor:",omitempty"`
	Latest *Reference `cbor:",omitempty"`
}

// Clone returns a copy that later steps do not change.
func (m *Memory) Clone() Memory {
	c := *m
	c.Streak.Breaches, c.Previous = slices.Clone(m.Streak.Breaches), slices.Clone(m.Previous)
	c.Runs, c.Cases = slices.Clone(m.Runs), slices.Clone(m.Cases)
	return c
}

const maxRunsShown = 10

// Take applies a step to the streak, and writes the outcome into the step.
func (m *Memory) Take(p *Pace, step *Step, now result.Time, open bool) {
	if !step.Outcome.Holds() {
		m.Streak.Take(p, step.Outcome, now, open)
		if step.Outcome == Breach && step.Run != "" {
			m.Runs = appendLatest(m.Runs, step.Run, maxRunsShown)
		} else if step.Outcome == OK && m.Streak.AtRest() {
			m.Runs, m.Cases, m.GoodAt = nil, m.Cases[:0], step.From
		}
	}
	step.State, step.Breaches = m.Streak.State, len(m.Streak.Breaches)
}

func appendLatest[T any](list []T, item T, limit int) []T {
	return append(slices.Delete(list, 0, max(0, len(list)+1-limit)), item)
}

// Resolve follows a person's resolving the group's incident. A held baseline
// moves to the present level. A group that still fires is suppressed until it
// recovers, unless it starts afresh.
func (m *Memory) Resolve(rearm, stillFiring bool) (afresh bool) {
	m.Drift = nil
	for i := range m.Previous {
		p := &m.Previous[i]
		if p.Held && p.Latest != nil { // accepting one drop must not hide the next
			p.Reference, rearm = *p.Latest, true
		}
		p.Held, p.Latest = false, nil
	}
	if rearm {
		m.Streak.Clear()
		m.Runs, m.Cases = nil, nil
	} else if stillFiring {
		m.Streak.State = Suppressed
	}
	return rearm
}

// previous returns a condition's baseline, or nil. After an edit, the run that
// another measure of the same check remembers stands in.
func (m *Memory) previous(c *Condition, minSamples float64) *Previous {
	for i := range m.Previous {
		if m.Previous[i].Measure == c.Name {
			return &m.Previous[i]
		}
	}
	for _, p := range m.Previous {
		if p.Check != c.Check || p.Total == nil || c.Measure.IsPaired() && p.Verdicts == nil {
			continue
		}
		if samples := c.Measure.Read(&p.Total.Counts).Samples; samples >= minSamples {
			p.Measure, p.Value, p.Samples, p.Held, p.Latest = c.Name, p.Total.Value(c.Measure), samples, false, nil
			return &p
		}
	}
	return nil
}

func (m *Memory) remember(p Previous) {
	if i := slices.IndexFunc(m.Previous, func(old Previous) bool { return old.Measure == p.Measure }); i >= 0 {
		m.Previous[i] = p
	} else {
		m.Previous = append(m.Previous, p)
	}
}

// holds reports whether a baseline stands still after a step: from a breach on,
// until an ok step leaves the group not firing.
func holds(held bool, step *Step) bool {
	switch {
	case step.State == Suppressed:
		return false
	case step.Outcome == OK:
		return held && step.State == Firing
	}
	return held || step.Outcome == Breach
}
