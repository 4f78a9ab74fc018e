package regression

import (
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
	"github.com/qualm/qualm/rules/shift"
)

// groupInfo is what a tracker needs to know of its group and the project.
type groupInfo struct {
	*trigger
	group     *rules.Group
	evaluator *evaluator
	env       *rules.Env
	calendar  series.Calendar
	// share is the tracker's part of the rule's budget.
	share float64
	// told is the group's Told, if it has an incident.
	told    result.Time
	scratch *scratch
	// pinned caches the group's share of the pinned runs, for as long as pinGeneration is the present one plus 1.
	pinned        rules.Pin
	pinGeneration uint64
}

// scratch spares two allocations for each stream of each batch.
type scratch struct {
	batch    shift.Batch
	settings shift.Settings
}

func isSlice(env *rules.Env, name string) bool {
	_, is := env.SliceAdded[name]
	return is
}

func (in *groupInfo) pin() *rules.Pin {
	if in.pinGeneration != in.env.Pins.Generation+1 {
		in.pinned, in.pinGeneration = in.env.PinOf(in.group, series.Scope{}), in.env.Pins.Generation+1
	}
	return &in.pinned
}

// infoFor brings the group's info up to date, for one of its trackers. It is valid until the next call.
func (d *detector) infoFor(t *tracker) *groupInfo {
	in, g := &d.info, d.Group
	in.trigger, in.env, in.calendar = triggerOf(g.Rule), g.Env(), g.Env().Calendar
	in.share, in.scratch = in.evaluator.budgetShare(g), &in.evaluator.scratch
	in.told = 0
	if g.Incident != 0 {
		in.told = d.State.Told
	}
	if t.Extremes {
		in.trigger = in.extremes
	} else if in.measure == grades {
		in.share /= float64(max(1, len(d.State.Trackers)))
	}
	return in
}
