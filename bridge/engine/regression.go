package engine

import (
	"fmt"
	"slices"
	"time"

	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
)

// feed joins a series to a group of a regression rule.
type feed struct {
	*rules.Feed
	group *group
}

// linkTracker joins a series to a regression rule, if these measures of it have the rule's.
func (w *watch) linkTracker(n *node, measures uint8) {
	if measures&(1<<slices.Index(series.DriftMeasures, w.rule.Regression.Measure)) == 0 {
		return
	}
	g := w.group(w.rule.GroupOf(&n.Identity)).join(n)
	if g.Tracker == nil {
		g.Tracker, g.Unseeded = &rules.Tracker{}, w.FillBefore != 0
		g.Tracker.Unlink()
	}
	if len(g.members) == 1 && g.isOverall() {
		w.overalls++
	}
	n.feeds = append(n.feeds, feed{g.Tracker.Link(g.rule, &n.Series), g})
}

func (g *group) isOverall() bool { return g.Labels.Get("check") == result.Overall }

// share returns the group's part of its rule's budget. The check "overall" has at least
// half, so that it is not dulled by a suite in which each test is a check of its own.
func (g *group) share() float64 {
	all, overalls := float64(len(g.watch.Groups)), float64(g.watch.overalls)
	switch {
	case overalls == 0 || 2*overalls >= all:
		return 1 / all
	case g.isOverall():
		return 0.5 / overalls
	}
	return 0.5 / (all - overalls)
}

func (e *Engine) tracking(g *group, shares pinShares) rules.Tracking {
	in := rules.Tracking{Rule: g.rule, Members: g.members, Checks: e.Settings.Checks, Calendar: e.calendar, Share: g.share()}
	if !g.rule.Regression.Pinned {
		return in
	}
	if parts, latest := e.pinnedParts(g, series.Scope{}, shares); latest != nil {
		in.Pin, in.PinName, in.Pinned = parts, latest.Pin.Name, latest.Pinned
	}
	return in
}

// track shows a lone result to the regression rules that watch its series.
func (e *Engine) track(n *node, o *series.Observation, in *intake) {
	for _, f := range n.feeds {
		g := f.group
		survey := in.surveys[g]
		if survey != nil {
			e.updateSurvey(survey, g, n)
		}
		if o.Run != "" || f.Add(o) {
			continue
		}
		if g.Wake = 0; o.History {
			g.History = e.Now
		}
		if survey == nil && len(g.members) > smallGroup {
			survey = e.startSurvey(g, in)
		}
		if survey == nil {
			g.Tracker.Add(new(e.tracking(g, e.pinShares)), f.Feed, o)
		} else {
			g.Tracker.Add(&survey.tracking, f.Feed, o)
		}
	}
}

// smallGroup is how many series are as quickly read again as surveyed.
const smallGroup = 16

// groupSurvey keeps what a large group's tracker needs to know up to date during one upload.
type groupSurvey struct {
	rules.Survey
	tracking rules.Tracking
	// pinned has the scopes with a pin that results have been seen of.
	pinned []*scope
}

func (e *Engine) startSurvey(g *group, in *intake) *groupSurvey {
	survey := &groupSurvey{tracking: e.tracking(g, e.pinShares)}
	survey.tracking.Survey = &survey.Survey
	if in.surveys == nil {
		in.surveys = map[*group]*groupSurvey{}
	}
	in.surveys[g] = survey
	return survey
}

func (e *Engine) updateSurvey(survey *groupSurvey, g *group, n *node) {
	if n.scope.Pin != nil && !slices.Contains(survey.pinned, n.scope) { // it may be new to the group
		survey.pinned = append(survey.pinned, n.scope)
		survey.tracking = e.tracking(g, e.pinShares)
		survey.tracking.Survey = &survey.Survey
	}
	survey.tracking.Members, survey.tracking.Share = g.members, g.share()
	survey.Update(&survey.tracking, &n.Series)
}

// judgeBatches takes a step for each group that has had live results since its last.
func (e *Engine) judgeBatches(w *watch) {
	for _, g := range w.Groups {
		if g.Wake > e.Now {
			continue
		}
		in, t := new(e.tracking(g, e.pinShares)), g.Tracker
		t.Close(in)
		if g.Wake = never; !t.Due {
			continue
		}
		t.Due = false
		step := e.newStep()
		if step.Decide(t.Judge(in)); step.Outcome == rules.Breach {
			step.From, step.To = step.Leading().Regression.Onset, e.Now
		}
		e.advance(g, step, retake{}, func() rules.Evidence {
			evidence := t.Evidence(in, step, &g.Memory, nil)
			evidence.Coverage.Overall = e.overallResultsOn(g, e.calendar.Day(t.Latest))
			return evidence
		})
	}
}

// trackRun takes a step for each group of a regression rule that a completed run has results for.
func (e *Engine) trackRun(c *completion) {
	var groups []*group
	shares := map[*group]series.Parts{}
	for i, n := range c.nodes {
		for _, f := range n.feeds {
			if shares[f.group] == nil {
				groups = append(groups, f.group)
			}
			shares[f.group] = append(shares[f.group], c.parts[i])
		}
	}
	for _, g := range groups {
		if !c.Live {
			g.History = e.Now
		}
		e.stepTrackedRun(g, c, shares[g])
	}
}

func (e *Engine) stepTrackedRun(g *group, c *completion, parts series.Parts) {
	in, t, run, step := new(e.tracking(g, e.pinShares)), g.Tracker, &c.Run.Run, e.newStep()
	total, _ := parts.Total()
	measure, retaking := g.rule.Regression.Measure, t.Retakes(run)
	reading := measure.Measure.Read(&total.Counts)
	late := !retaking && (c.FirstTime < t.RunTime || c.again && c.FirstTime == t.RunTime || !c.Live && c.Time < t.Latest)
	step.Run, step.From, step.To = c.Name, c.Time, c.Time
	second := retake{again: c.again}
	switch {
	case reading.Samples == 0 && (reading.Errors == 0 || retaking):
		return
	case reading.Samples == 0:
		step.Decide(rules.Finding{Outcome: rules.Errored, Cause: rules.OnlyErrors, Measure: measure.Name, Errors: reading.Errors})
	case late:
		if step.OlderRun(c.Name, g.judgedName(c)); !c.again && !c.Live {
			t.BackfillRun(in, run, parts)
		}
	case reading.Errors > reading.Samples && g.Memory.Streak.State == rules.Firing && !retaking:
		f := t.Judge(in) // the cases that broke may be those that could not be judged
		if f.Regression != nil {
			f.Outcome, f.Cause, f.Errors, f.Samples = rules.InsufficientData, rules.ManyErrors, reading.Errors, reading.Samples
		}
		step.Decide(f)
	default:
		if retaking && g.Run != nil {
			second.breached, g.Memory = g.Run.Outcome == rules.Breach, g.Run.Before
		}
		t.AddRun(in, run, parts)
		step.Decide(t.Judge(in))
		g.Run = &judgedRun{Order: c.Ref.Order, Name: c.Name, Time: c.Time, Outcome: step.Outcome, Before: g.Memory.Clone()}
	}
	if c.Live {
		e.advance(g, step, second, func() rules.Evidence {
			evidence := t.Evidence(in, step, &g.Memory, parts)
			evidence.Coverage.Overall = c.overallResults(g)
			return evidence
		})
	}
}

// sameRegression is how long before a regression's onset another incident may have opened and be about the same.
const sameRegression = 24 * time.Hour

// openInScope opens an incident. It takes the notice of one that another rule or check has
// open about the same regression, which they seldom find in the same minute.
func (e *Engine) openInScope(g *group, in *incident.Incident) {
	if g.kind() != rules.KindRegression && g.kind() != rules.KindRun || len(g.members) == 0 {
		e.Book.Open(in, e.Now, e.Seq, incident.Automated)
		return
	}
	s := e.byScope[g.members[0].Scope]
	since, related, latest := e.Now, []incident.ID{s.Regressed}, &s.RunFailed
	if g.kind() == rules.KindRegression {
		since, related, latest = in.Evidence.Step.Leading().Regression.Onset, []incident.ID{s.RunFailed, s.Regressed}, &s.Regressed
	}
	for _, id := range related {
		if first := e.Book.Incidents[id]; first != nil && first.State != incident.Resolved && first.OpenedAt >= since.Add(-sameRegression) {
			in.JoinNotice(first)
		}
	}
	e.Book.Open(in, e.Now, e.Seq, incident.Automated)
	*latest = in.ID
}

func (e *Engine) whyUntracked(g *group, shares pinShares) string {
	if g.Tracker.Due {
		return fmt.Sprintf("its first step is due at %s", e.Minute.Add(time.Minute))
	}
	f := g.Tracker.Judge(new(e.tracking(g, shares)))
	return "no run has completed and no live result come since the rule was loaded; so far, " + f.Sentence()
}
