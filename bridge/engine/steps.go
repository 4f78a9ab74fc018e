package engine

import (
	"bytes"
	"slices"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/rules"
)

const (
	usualStep = 48 // bytes
	// trailBytes is how much of its past a group gathers before that goes to the archive.
	trailBytes = 1<<10 - 3*usualStep // the last step still fits the buffer
)

// Trail is some of a group's past steps, encoded one after another.
type Trail struct {
	Rule   string
	Labels result.Labels
	Steps  []byte
}

// DecodeSteps reads the steps of a trail.
func DecodeSteps(data []byte) (steps []rules.Step, err error) {
	for rest := string(data); rest != "" && err == nil; {
		steps = append(steps, rules.Step{})
		rest, err = steps[len(steps)-1].Read(rest)
	}
	return steps, err
}

// FirstStepAt returns when a trail begins, or 0 if it cannot be read.
func FirstStepAt(data []byte) result.Time {
	var step rules.Step
	_, _ = step.Read(string(data)) // DecodeSteps names what is wrong
	return step.Since
}

// newStep returns the engine's one step, emptied.
func (e *Engine) newStep() *rules.Step {
	e.step.Reset()
	return &e.step
}

// lastStep returns the group's last step, whose At is zero if it has taken none.
func (g *group) lastStep() (step rules.Step) {
	readStep(&step, string(g.Trail[g.Earlier:]))
	return step
}

func readStep(step *rules.Step, encoded string) {
	if step.Reset(); encoded != "" {
		mustMode(step.Read(encoded))
	}
}

// record makes a step the group's last. Steps alike are kept as one span, and a
// run that is judged again keeps its one step.
func (e *Engine) record(g *group, step *rules.Step, again bool) {
	step.Since, step.At = e.Now, e.Now
	switch {
	case g.Last.At == 0:
	case step.Continues(&g.Last):
		step.Since = g.Last.Since
	case !again || g.lastStep().Run != step.Run:
		if g.Earlier = int32(len(g.Trail)); g.Earlier >= trailBytes {
			e.flushTrail(g)
		}
	}
	g.Last.Set(step)
	g.Trail = step.Append(slices.Grow(g.Trail[:g.Earlier], usualStep))
}

// mark records a change of state that no judgement brought about.
func (e *Engine) mark(g *group) {
	if g.Last.At != 0 && g.Last.State != g.Memory.Streak.State {
		step := g.lastStep()
		step.Run, step.State, step.Breaches, step.Marked = "", g.Memory.Streak.State, len(g.Memory.Streak.Breaches), true
		e.record(g, &step, false)
	}
}

// flushTrail hands the steps before the last to the archive.
func (e *Engine) flushTrail(g *group) {
	if g.Earlier > 0 {
		e.out.Trails = append(e.out.Trails, Trail{g.watch.rule.Name, g.Labels.Unpack(), bytes.Clone(g.Trail[:g.Earlier])})
		g.Trail, g.Earlier, g.Archived = append(g.Trail[:0], g.Trail[g.Earlier:]...), 0, true
	}
}
