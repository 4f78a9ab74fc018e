package regression

import (
	"math"
	"slices"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
)

// sample is a lone result on its way to the streams.
type sample struct {
	at                  result.Time
	y, weight, residual float64
	// standsFor is the weight that it has for its labels' values; see standIns.
	// oneIn says of how many results it was drawn, if there were too many to break down.
	standsFor, oneIn float64
}

// The whole counts every result. Breaking results down by label takes longer, so two limits spare most of that work where there are many.
const (
	// A tracker may break down so many results a minute, and save up for a large upload. Past that it draws one in floodShare.
	allowancePerMinute, maxAllowance, floodShare = 64, 1000, 8
	// A minute is busy from this many results on. A result is ordinary if it is this near to the level.
	busyResults, ordinaryResidual = 16, 0.25
	// One of so many ordinary results is then broken down by label. With fewer, a small value would show only its bad ones.
	ordinaryShare = 4
)

// standIns returns how many results this one stands for in the breakdown by label, which is 0 if it is left out.
// A value counts every one that stands out, and so loses little.
func (t *tracker) standIns(x *sample) float64 {
	if t.Whole.N < busyResults || x.weight != 1 || math.Abs(x.residual) >= ordinaryResidual {
		return x.weight
	}
	return ordinaryShare * indicator(drawn(t.Mix.Results, ordinaryShare))
}

// drawn is true for one count in so many, which must be a power of two. It scrambles the count, or labels that take turns would always be left out.
func drawn(count float64, oneIn uint64) bool {
	scrambled := uint64(count) * 0x9e3779b97f4a7c15
	scrambled = (scrambled ^ scrambled>>32) * 0xd6e8feb86659fd93
	return scrambled>>32&(oneIn-1) == 0
}

// add counts a lone result in the open batch: in the whole, and in the stream of each of its labels' values.
func (t *tracker) add(d *detector, o *series.Observation, measured float64) {
	m := &t.Mix
	x := sample{at: o.Time, y: t.Scale.apply(measured), weight: o.Facts.Weight, oneIn: 1}
	if t.Extremes { // the mean of several scores says little of their extremes
		x.weight = 1
	}
	if m.Results == 0 {
		m.First, m.Day, m.Level = o.Time, o.Time, x.y
	}
	m.First = min(m.First, o.Time)
	m.Spent++
	if m.Spent > maxAllowance && x.weight == 1 {
		x.oneIn = floodShare
	}
	if x.oneIn == 1 || drawn(m.Spent+1<<40, floodShare) {
		m.Results += x.weight
		x.residual = x.y - m.Level
		x.standsFor = t.standIns(&x)
	}
	hasLabels := len(o.Labels)+len(o.Version)+len(o.Case)+len(t.Labels) > 0 || !d.byCheck
	if x.standsFor == 0 || t.Common || !hasLabels {
		t.count(&t.Whole, o, x.y, x.weight, 0)
		return
	}
	keys := o.LabelKeys()
	if d.byCheck {
		keys = keys[:len(keys)-1]
	}
	var buffer [maxLabels]place
	t.breakDown(o, t.place(buffer[:0], d.Group, keys, &x), &x)
}

func (t *tracker) breakDown(o *series.Observation, places []place, x *sample) {
	m, excuse := &t.Mix, 0.0
	for i := range places {
		excuse += places[i].excuse
	}
	x.residual -= excuse
	weight := x.weight
	for i := range places {
		if p := &places[i]; p.value != nil && p.value.Role == young {
			weight = min(weight, t.follow(p.label, p.value, x))
		}
	}
	if x.weight == 1 && !t.wholeAlarmed() {
		expected := min(max(x.y-x.residual, 0), 1)
		m.Squares += mul(x.standsFor, x.residual*x.residual)
		m.Chance += mul(x.standsFor, expected*(1-expected))
	}

	// The results that this one stands for are in the whole already, so excuse them too. If it is set apart, excuse all that is unusual.
	others := mul(x.standsFor, x.oneIn) - x.weight
	if weight > 0 {
		t.count(&t.Whole, o, x.y, weight, excuse)
		weight += x.standsFor - x.weight
	} else {
		t.Whole.Excused += mul(others, x.residual)
	}
	t.Whole.Excused += mul(others, excuse)

	for i := range places {
		p := &places[i]
		if s := p.stratum; s != nil && weight > 0 {
			if s.Batch.N == 0 {
				t.touch(p.label, p.value)
			}
			s.Batch.N += weight
			s.Batch.Sum += mul(weight, x.y-excuse)
		}
		v := p.value
		if v == nil {
			continue
		}
		v.Sum += mul(x.standsFor, x.y-excuse+p.excuse)
		switch {
		case v.Stream == nil:
		case v.Role == young: // a slice learns its own baseline meanwhile
			t.count(v.Stream, o, x.y, x.standsFor, excuse-p.excuse)
		case weight > 0:
			t.count(v.Stream, o, x.y, weight, excuse-p.excuse)
		}
	}
}

// place is where a result belongs in one label. It has no value if that is not kept, and no stratum if nothing is excused.
type place struct {
	label   *label
	key     *series.LabelKey // nil if the result lacks the label
	value   *value
	stratum *stratum
	excuse  float64
}

// place appends a result's place in each label, including those that it lacks.
func (t *tracker) place(places []place, g *rules.Group, keys []series.LabelKey, x *sample) []place {
	t.prefetched += t.prefetchLabels()
	matched := 0
	for i, l := range t.Labels {
		p := place{label: l}
		if i < len(keys) && keys[i].NameHash == l.NameHash { // most results have the same labels
			p.key = &keys[i]
		} else if j := slices.IndexFunc(keys, func(key series.LabelKey) bool { return key.NameHash == l.NameHash }); j >= 0 {
			p.key = &keys[j]
		}
		if p.key != nil {
			p.value = l.find(p.key.Hash)
			matched++
		}
		places = append(places, p)
	}
	for i := 0; matched < len(keys) && i < len(keys); i++ {
		if t.label(&keys[i]) != nil {
			continue
		}
		if l := t.addLabel(g, &keys[i]); l != nil {
			places = append(places, place{label: l, key: &keys[i]})
		}
	}
	t.prefetched += prefetchValues(places)
	for i := range places {
		t.settle(&places[i], x)
	}
	return places
}

// settle counts a result for its value, which may be new, and finds its stratum.
func (t *tracker) settle(p *place, x *sample) {
	l, key := p.label, p.key
	if key != nil {
		l.Last = max(l.Last, x.at)
	}
	if l.Kind == ignored && !l.Declared {
		return
	}
	if key != nil && p.value == nil {
		p.value = t.meet(l, key, x)
	}
	v := p.value
	if v != nil {
		t.ripen(l, v, key, x)
		v.Stratum.N += x.standsFor
		v.Gap = max(v.Gap, x.at-v.Last)
		v.First, v.Last, v.LastCount = min(v.First, x.at), max(v.Last, x.at), t.Mix.Results
	}
	if v != nil && v.Role == young && v.Stratum.N >= largeYoung {
		l.Mix.Period.New += x.standsFor
	} else {
		l.Mix.Period.Old += x.standsFor
	}
	if key == nil || v != nil && v.Role == regular {
		l.Mix.Usual += x.standsFor
	}
	switch {
	case v != nil && v.Role == regular:
		p.stratum, l.Kind = &v.Stratum, audience
	case l.Kind == audience && (v == nil || v.Role == young):
		p.stratum = &l.Mix.Rest
	default:
		return
	}
	p.excuse = p.stratum.Effect - l.Mix.Centre
}
