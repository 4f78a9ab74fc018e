package regression

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/internal/usertext"
	"github.com/qualm/qualm/rules"
)

// Like is compared with like. Each regular value of a label has an effect: how much better or worse
// its results are than others'. The effects of a result's values are excused, so that more
// traffic from a tenant who was always harder moves nothing. All labels' effects are fitted
// together, so labels that go together are not excused twice.

// mix is what a tracker knows of its lone results as a whole.
type mix struct {
	_ struct{} `cbor:",toarray"`
	// Results counts those that were drawn, from First on. Spent is how much of the allowance has been used.
	Results, Spent float64
	First          result.Time
	// Level is their mean lately, less what is excused. Effects are relative to it, so they do not absorb a fall of all.
	Level float64
	// Squares adds up the squared residuals, and Chance what they would be for verdicts.
	// Together adds up the products of two residuals of one young value. All three fade.
	Squares, Chance, Together float64
	// Day is when the present day began, by which the mix is compared.
	Day result.Time
}

// labelMix is one label's part of the fit.
type labelMix struct {
	_ struct{} `cbor:",toarray"`
	// Centre is taken off each effect. It changes with them, so that learning leaves the usual mix's level alone.
	Centre float64
	Period period
	// Usual counts the results that had a regular value or none.
	Usual float64
	// Firsts counts the results whose value was new. Most of an id's are such.
	Firsts float64
	// Rest is the stratum of the results that have no regular value.
	Rest stratum
	// N counts the results of all strata, and Today those of the present day.
	N, Today float64
	// Old adds up that of earlier periods.
	Old float64
}

// stratum is the results that share an effect.
type stratum struct {
	_      struct{} `cbor:",toarray"`
	Effect float64
	// N counts its results, and Today those of the present day.
	N, Today float64
	// Batch has its results in the open batch, less what is excused.
	Batch sum
	// Noted is when its growth was last told of.
	Noted result.Time
}

type sum struct {
	_      struct{} `cbor:",toarray"`
	N, Sum float64
}

// touchedStratum is a stratum that has results in the open batch.
type touchedStratum struct {
	label   *label
	stratum *stratum
	hash    uint64 // of its value, or 0 for the rest
}

const (
	// The level follows about this many results, and an effect this many.
	levelResults, effectResults = 200, 2000
	// effectPrior shrinks the effect of a value with few results.
	effectPrior = 5
)

// touch lists the stratum of a value, or that of the rest, before its first result of a batch.
func (t *tracker) touch(l *label, v *value) {
	touched := touchedStratum{label: l, stratum: &l.Mix.Rest}
	if v != nil && v.Role == regular {
		touched.stratum, touched.hash = &v.Stratum, v.Hash
	}
	t.strata = append(t.strata, touched)
}

// adopt makes a stratum of a young value's results, whose residuals were taken as part of the rest.
func (m *labelMix) adopt(s *stratum, residual float64) {
	s.Effect = m.Rest.Effect + residual/(s.N+effectPrior)
	s.Today = 0
	m.N += s.N
}

// fit moves the level and the effects toward the batch that is being closed.
func (t *tracker) fit() {
	whole, m := &t.Whole, &t.Mix
	if whole.N == 0 {
		return
	}
	m.Level += (whole.Sum - whole.Excused - mul(whole.N, m.Level)) / (min(whole.Now.All.N, levelResults) + whole.N)
	// Labels that go together each see the same residual, so between them they may take it only once.
	labels := 0.0
	for _, l := range t.Labels {
		labels += indicator(l.known() > 0 && l.Kind == audience)
	}
	// In a fixed order, so that the sums are rounded alike after a restart.
	slices.SortFunc(t.strata, func(a, b touchedStratum) int { return cmp.Compare(a.hash, b.hash) })
	for _, touched := range t.strata {
		label, s := &touched.label.Mix, touched.stratum
		label.N += s.Batch.N
		label.Today += s.Batch.N
		s.Today += s.Batch.N
		if s == &label.Rest {
			s.N += s.Batch.N
		}
	}
	for _, touched := range t.strata {
		label, s := &touched.label.Mix, touched.stratum
		change := (s.Batch.Sum - mul(s.Batch.N, m.Level)) / max(min(s.N, effectResults+s.Batch.N)+effectPrior, mul(labels, s.Batch.N))
		s.Effect += change
		label.Centre += mul(change, min(1, s.N/label.N))
		s.Batch = sum{}
	}
	t.strata = t.strata[:0]
}

// dayResults is the fewest results that make a day for the mix.
const dayResults = 100

// closeDay tells of a shift of the mix, and forgets what is old. It does so once a day at most.
func (t *tracker) closeDay(in *groupInfo, now result.Time, live bool) {
	m := &t.Mix
	if now.Sub(m.Day) < rules.Day {
		return
	}
	m.Day = now
	t.forgetIdle(now)
	for _, l := range t.Labels {
		if l.Mix.Today < dayResults {
			continue
		}
		for _, v := range l.Values {
			if live && v.Role == regular {
				t.noteGrowth(in, l, v, now)
			}
			v.Stratum.Today = 0
		}
		l.Mix.Today, l.Mix.Rest.Today = 0, 0
	}
	if t.Whole.Now.All.N > 10*dayResults {
		m.Squares, m.Chance, m.Together = 0.9*m.Squares, 0.9*m.Chance, 0.9*m.Together
	}
}

// noteGrowth tells of a value whose share has grown so much that it moves the whole.
func (t *tracker) noteGrowth(in *groupInfo, l *label, v *value, now result.Time) {
	s, m := &v.Stratum, &l.Mix
	if m.N < 5*m.Today || s.Noted != 0 && now.Sub(s.Noted) < 30*rules.Day {
		return
	}
	share, usual := s.Today/m.Today, (s.N-s.Today)/(m.N-m.Today)
	// The others shrink in proportion, so the move is by how far the value lies from them.
	move := (share - usual) * (s.Effect - m.Centre) / max(1-usual, 0.1)
	if share-usual < 5*math.Sqrt(t.Mix.clusterSize()*share*(1-share)/m.Today) || math.Abs(move) < in.minChange/2 {
		return
	}
	s.Noted = now
	percent := func(share float64) string { return rules.Percent.Format(result.Some(math.Round(100*share) / 100)) }
	level := t.Whole.Now.Baseline()
	t.note("mix", fmt.Sprintf("the mix has shifted, which is no regression: %s %s has grown from %s to %s of the results, and that alone takes %s from %s to %s",
		l.Name, usertext.Quote(v.Name), percent(usual), percent(share), t.name(in), t.format(in, level), t.format(in, level+move)))
}
