package compare

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestEvidenceIsThatOfTheExactTest(t *testing.T) {
	steady, broke := Case{Trials{30, 0}, Trials{1, 0}}, Case{Trials{30, 0}, Trials{1, 1}}
	failedOnce := Case{Trials{30, 1}, Trials{1, 0}}
	for name, c := range map[string]struct {
		got, chance float64
	}{
		"five steady cases fail": {Cases{steady: 100, broke: 5}.ManyBroke(0), math.Pow(31, -5)},
		// The binomial tail: 5 or more of 15, each with a chance of 1 in 31.
		"ten others failed once before": {Cases{steady: 100, broke: 5, failedOnce: 10}.ManyBroke(0), 7.99e-5},
		// The sign test: 9 or more of 10.
		"two runs":                {Cases{{Trials{1, 0}, Trials{1, 1}}: 9, {Trials{1, 1}, Trials{1, 0}}: 1}.ManyBroke(0), 11.0 / 1024},
		"nothing changed":         {Cases{steady: 100, failedOnce: 10}.ManyBroke(0), 1},
		"one case, four times":    {Cases{{Trials{30, 0}, Trials{4, 4}}: 1, {Trials{30, 0}, Trials{4, 0}}: 59}.OneBroke(), 1.0 / 46376},
		"another could have been": {Cases{{Trials{30, 0}, Trials{4, 4}}: 1, {Trials{30, 4}, Trials{4, 0}}: 1}.OneBroke(), 2.0 / 46376},
		"a flaky case":            {Cases{{Trials{30, 12}, Trials{4, 4}}: 1}.OneBroke(), 1},
	} {
		if want := -math.Log(c.chance); math.Abs(c.got-want) > 0.15 {
			t.Errorf("%s: got %.2f nats, want %.2f", name, c.got, want)
		}
	}
}

func TestChanceGivesNoMoreEvidenceThanItShould(t *testing.T) {
	const draws, nats = 3000, 4.0
	random := rand.New(rand.NewPCG(1, 1))
	draw := func(n int, rate float64) Trials {
		t := Trials{N: n}
		for range n {
			if random.Float64() < rate {
				t.Failed++
			}
		}
		return t
	}
	for _, trials := range [][2]int{{1, 1}, {1, 5}, {20, 1}, {20, 4}} {
		alarms := 0.0
		for range draws {
			cases := Cases{}
			for i := range 40 {
				rate := []float64{0.005, 0.005, 0.05, 0.3, 0.9}[i%5]
				cases.Add(Case{draw(trials[0], rate), draw(trials[1], rate)}, 1)
			}
			if cases.ManyBroke(0) >= nats {
				alarms++
			}
		}
		if most := draws * math.Exp(-nats); alarms > 1.4*most || alarms < most/20 {
			t.Errorf("with %v trials, %v of %d draws had %v nats; want about %.0f at most", trials, alarms, draws, nats, most)
		}
	}
}

func TestWanderDiscountsManyFailuresMoreThanFew(t *testing.T) {
	discount := func(size int) float64 {
		cases := Cases{{Trials{9, 0}, Trials{1, 1}}: 3 * size, {Trials{9, 1}, Trials{1, 0}}: 9 * size}
		return cases.ManyBroke(0.1) / cases.ManyBroke(0)
	}
	if few, many := discount(1), discount(1000); few < 0.85 || many > 0.05 {
		t.Errorf("wander leaves %.2f of the evidence of few failures, and %.2f of that of many", few, many)
	}
}
