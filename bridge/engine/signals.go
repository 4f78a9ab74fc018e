package engine

import (
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
)

// arrive ends a group's silence.
func (e *Engine) arrive(g *group, o *series.Observation) {
	if o.History || g.Seen == e.Now {
		return
	}
	g.Arrivals.Arrive(e.uptime(), e.today)
	if g.Wake, g.Seen = 0, e.Now; !g.Memory.Streak.AtRest() {
		e.judgeSilence(g)
		g.Wake = 0
	}
}

func (e *Engine) judgeSilences(w *watch) {
	for _, g := range w.Groups {
		if g.Wake <= e.uptime() {
			e.judgeSilence(g)
		}
	}
}

func (e *Engine) judgeSilence(g *group) {
	if g.handedOver() {
		return
	}
	step := e.newStep()
	steady := g.rule.JudgeSilence(step, g.Arrivals, e.uptime())
	e.advance(g, step, retake{}, func() rules.Evidence { return g.rule.Evidence(step, &g.Memory) })
	if g.Wake = 0; g.settled() {
		g.Wake = e.uptime().Add(steady)
	}
}

// timesSilenceOf reports whether the group is yet to alert on a series' silence,
// as it may be at the end of retention.
func (g *group) timesSilenceOf(n *node) bool {
	return g.Arrivals != nil && g.rule.AllowedSilence(g.Arrivals) > 0 && n.Arrived != 0 && g.Arrivals.Last == n.Arrived && g.Memory.Streak.State != rules.Suppressed
}

// handedOver reports whether an expected group has appeared with further
// labels, so that the group of those watches it from now on.
func (g *group) handedOver() bool {
	return g.standIn && g.Arrivals.Last != 0 && g.Memory.Streak.AtRest()
}

func (e *Engine) matchEvent(g *group, o *series.Observation) {
	if o.History || !g.rule.Event.Matches(o) {
		return
	}
	step := e.newStep()
	g.rule.JudgeMatch(step, o)
	g.rule.KeepCase(step, &g.Memory, o)
	g.Seen, g.Wake = e.uptime(), e.uptime().Add(g.rule.Event.Quiet)
	e.advance(g, step, retake{}, func() rules.Evidence { return g.rule.ResultEvidence(step, &g.Memory, o) })
}

func (e *Engine) judgeQuiet(w *watch) {
	uptime := e.uptime()
	for _, g := range w.Groups {
		if g.Wake > uptime {
			continue
		}
		if g.Wake = g.Seen.Add(g.rule.Event.Quiet); g.Memory.Streak.AtRest() {
			g.Wake = never
		} else if g.Wake <= uptime {
			step := e.newStep()
			g.rule.JudgeQuiet(step)
			e.advance(g, step, retake{}, nil)
		}
	}
}

// bringUpToDate makes a group's last step what it would be had no step been skipped for being the same.
func (e *Engine) bringUpToDate(g *group, step *rules.Step) {
	if step.At == 0 || step.Marked || !g.watch.Enabled {
		return
	}
	switch w := g.watch; {
	case g.kind() == rules.KindWindow && w.Judged > step.To && step.Run == "":
		step.From, step.To = w.Judged.Add(-w.rule.Window.Over), w.Judged
		step.At = max(step.At, min(e.Now, w.Judged.Add(w.rule.Window.Delay)))
	case g.kind() == rules.KindDrift:
		step.At = max(step.At, e.Minute)
	case g.kind() == rules.KindAbsent && e.Minute > step.At && step.Leading().Value.Valid:
		step.Leading().Value.Value += (e.Minute.Sub(step.At) - e.Downtime.within(step.At, e.Minute)).Seconds()
		step.At = e.Minute
	}
}
