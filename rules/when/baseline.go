package when

import (
	"slices"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
)

// reference is what a condition compares with: a run, a result or a window.
type reference struct {
	Value   result.Number `cbor:"Value"`
	Samples float64       `cbor:"Samples"`
	Judges  series.Names  `cbor:"Judges"`
	Run     string        `cbor:"Run,omitempty"`
	Time    result.Time   `cbor:"Time,omitempty"`
	// Only a run has these. They never change, so copies share them.
	Total    *series.Tally       `cbor:"Total,omitempty"`
	Verdicts series.Verdicts     `cbor:"Verdicts,omitempty"`
	Cases    series.CaseReadings `cbor:"Cases,omitempty"`
}

// runReference reads a condition's measure from a group's parts of a run.
func (t *Trigger) runReference(env *rules.Env, c *rules.Condition, parts series.Parts) reference {
	parts = parts.Of(c.Check)
	shared, judges := parts.Total()
	total := *shared // a run that is reopened changes its own
	ref := reference{Value: total.Value(c.Measure), Samples: c.Measure.Read(&total.Counts).Samples, Judges: judges, Total: &total}
	if c.Measure.IsPaired() {
		ref.Verdicts = verdictsOf(env, parts)
		ref.Samples = float64(len(ref.Verdicts.Worst()))
	}
	if env.Format >= 2 && t.followsCases(c) {
		ref.Cases = parts.CaseReadings(c.Measure)
	}
	return ref
}

// verdictsOf has each trial's verdict. In entries of format 1, one failure fails a case.
func verdictsOf(env *rules.Env, parts series.Parts) series.Verdicts {
	if env.Format < 2 {
		return parts.Verdicts().Worst()
	}
	return parts.Verdicts()
}

// previous is the baseline that `previous` stands for, for one measure.
type previous struct {
	Measure string `cbor:"Measure"` // as written: score(tone)
	Check   string `cbor:"Check,omitempty"`
	reference
	// Held keeps the baseline from following a drop. Latest is then what it would be.
	Held   bool       `cbor:"Held,omitempty"`
	Latest *reference `cbor:"Latest,omitempty"`
	// Recurs says that the run had much the same cases as the one before.
	Recurs bool `cbor:"Recurs,omitempty"`
	// Broken has the cases behind the latest breach, as they were then, until the group is ok again.
	Broken series.CaseReadings `cbor:"Broken,omitempty"`
}

// baselines has a group's previous for each measure.
type baselines []previous

// find returns a condition's baseline, or nil. After an edit, a run of at least
// minSamples that another measure of the same check remembers stands in.
func (b baselines) find(c *rules.Condition, minSamples float64) *previous {
	for i := range b {
		if b[i].Measure == c.Name {
			return &b[i]
		}
	}
	for _, other := range b {
		if other.Check != c.Check || other.Total == nil || c.Measure.IsPaired() && other.Verdicts == nil {
			continue
		}
		if samples := c.Measure.Read(&other.Total.Counts).Samples; samples >= minSamples {
			standIn := previous{Measure: c.Name, Check: c.Check, reference: other.reference}
			standIn.Value, standIn.Samples, standIn.Cases = other.Total.Value(c.Measure), samples, nil
			return &standIn
		}
	}
	return nil
}

func (b baselines) referenceOf(c *rules.Condition, minSamples float64) *reference {
	if p := b.find(c, minSamples); p != nil {
		return &p.reference
	}
	return nil
}

func (b *baselines) set(p previous) {
	if i := slices.IndexFunc(*b, func(old previous) bool { return old.Measure == p.Measure }); i >= 0 {
		(*b)[i] = p
	} else {
		*b = append(*b, p)
	}
}

// accept moves each held baseline to the present level, and reports whether any moved.
func (b baselines) accept() (moved bool) {
	for i := range b {
		p := &b[i]
		if p.Held && p.Latest != nil {
			p.reference, moved = *p.Latest, true
		}
		p.Held, p.Latest, p.Broken = false, nil, nil
	}
	return moved
}

// staysHeld reports whether a baseline stands still after an evaluation. It does
// from a breach on, until an ok evaluation leaves the group not firing.
func staysHeld(held bool, ev *rules.Evaluation) bool {
	switch {
	case ev.State == rules.Suppressed:
		return false
	case ev.Outcome == rules.OK:
		return held && ev.State == rules.Firing
	}
	return held || ev.Outcome == rules.Breach
}

// pinned is the pinned run as one group sees it: a reference for each condition. It is nil where nothing is pinned.
type pinned []reference

func (p pinned) at(condition int) *reference {
	if p == nil {
		return nil
	}
	return &p[condition]
}

// pinCache keeps a group's reading of the pinned run.
type pinCache struct {
	scope      series.Scope
	generation uint64
	members    int
	pinned     pinned
}

// readPin returns a group's share of the run that is pinned in a scope, or in any of its series' for the zero scope.
func readPin(cache **pinCache, g *rules.Group, scope series.Scope) pinned {
	if !g.Rule.Needs.Pin {
		return nil
	}
	env := g.Env()
	if c := *cache; c != nil && c.scope == scope && c.generation == env.Pins.Generation && c.members == len(g.Members) {
		return c.pinned
	}
	c := &pinCache{scope: scope, generation: env.Pins.Generation, members: len(g.Members)}
	if pin := env.PinOf(g, scope); pin.At != 0 {
		t := triggerOf(g.Rule)
		for _, condition := range t.conditions {
			ref := t.runReference(env, &condition, pin.Parts)
			ref.Run = pin.Name
			c.pinned = append(c.pinned, ref)
		}
	}
	*cache = c
	return c.pinned
}
