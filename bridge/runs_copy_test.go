package bridge

import (
	"slices"
	"strconv"
	"testing"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/exporter/result"
)

func TestARunIsCopiedInShortStepsAsItStoodAtOneMoment(t *testing.T) {
	const cases = 3 * rowsAtOnce
	for name, c := range map[string]struct {
		meanwhile int // the case that comes after the first step
		whole     bool
	}{"a new case": {cases, true}, "a retry": {cases / 2, false}} {
		sim := engine.NewSimulation(engine.Settings{}, rigEpoch)
		send := func(first, end int, verdict bool) {
			var request engine.Request
			for i := first; i < end; i++ {
				if err := request.Add(&result.Result{Subject: "bot", Check: "tone", Run: "1", Case: strconv.Itoa(i), Pass: result.VerdictOf(verdict)}); err != nil {
					t.Fatal(err)
				}
			}
			sim.Submit(request.Entry(engine.Sending{Complete: verdict}))
		}
		send(0, cases, false)
		before, copied, steps := slices.Clone(sim.Runs[0].Parts[0].Rows), beginCopy(sim.Runs[0]), 0
		whole := copied.fill(func(step func()) {
			step()
			if steps++; steps == 1 {
				send(c.meanwhile, c.meanwhile+1, true)
			}
		})
		if whole != c.whole || whole && (steps != 3 || !slices.Equal(copied.run.Parts[0].Rows, before) || copied.run.Summary().Failed != cases) {
			t.Errorf("%s: the copy is whole: %t, after %d steps", name, whole, steps)
		}
	}
}
