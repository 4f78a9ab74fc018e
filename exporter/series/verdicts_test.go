package series

import (
	"math/rand/v2"
	"testing"
)

func TestChangingTheNumberOfTrialsIsNoRegression(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	run := func(trials int, failRate float64) (v Verdicts) {
		for id := range uint64(200) {
			for range trials {
				v = append(v, CaseVerdict{Case: id, Failed: r.Float64() < failRate})
			}
		}
		return v
	}
	for _, failRate := range []float64{0.1, 0.5, 0.9} {
		for _, trials := range [][2]int{{1, 5}, {5, 1}, {5, 5}} {
			alarms := 0
			for range 100 {
				alarms += count(run(trials[1], failRate).Compare(run(trials[0], failRate)).PWorse() < 0.005)
			}
			if alarms > 2 {
				t.Errorf("with %g of trials failing, going from %d to %d gave %d alarms in 100", failRate, trials[0], trials[1], alarms)
			}
		}
	}
	if p := run(5, 0.3).Compare(run(1, 0.1)).PWorse(); p >= 0.005 {
		t.Errorf("with three times the failures, p is %g", p)
	}
}
