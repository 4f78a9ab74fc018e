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
	Total    *series.Tally   `cbor:"Total,omitempty"`
	Verdicts series.Verdicts `cbor:"Verdicts,omitempty"`
}

// runReference reads a condition's measure from a group's parts of a run.
func runReference(c *rules.Condition, parts series.Parts) reference {
	parts = parts.Of(c.Check)
	shared, judges := parts.Total()
	total := *shared // a run that is reopened changes its own
	ref := reference{Value: total.Value(c.Measure), Samples: c.Measure.Read(&total.Counts).Samples, Judges: judges, Total: &total}
	if c.Measure.IsPaired() {
		ref.Verdicts = parts.Verdicts()
		ref.Samples = float64(len(ref.Verdicts))
	}
	return ref
}

// previous is the baseline that `previous` stands for, for one measure.
type previous struct {
	Measure string `cbor:"Measure"` // as written: score(tone)
	Check   string `cbor:"Check,omitempty"`
	reference
	// Held keeps the baseline from following a drop. Latest is then what it would be.
	Held   bool       `cbor:"Held,omitempty"`
	Latest *reference `cbor:"Latest,omitempty"`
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
			standIn.Value, standIn.Samples = other.Total.Value(c.Measure), samples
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
		p.Held, p.Latest = false, nil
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
		for _, condition := range triggerOf(g.Rule).conditions {
			ref := runReference(&condition, pin.Parts)
			ref.Run = pin.Name
			c.pinned = append(c.pinned, ref)
		}
	}
	*cache = c
	return c.pinned
}
