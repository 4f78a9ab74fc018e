package engine

import (
	"cmp"
	"slices"
	"time"

	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/rules"
)

// alerter turns what rules decide into incidents. It implements rules.Sink.
type alerter struct{ *RuleSet }

func (set *RuleSet) incidentOf(g *rules.Group) *incident.Incident {
	return set.incidents.ByID[incident.ID(g.Incident)]
}

func (a alerter) Archive(g *rules.Group, evaluations []byte) {
	a.out.Logs = append(a.out.Logs, EvaluationLog{Rule: g.Instance.Rule.Name, Labels: g.Labels.Unpack(), Encoded: evaluations})
}

func (a alerter) Evidence(g *rules.Group) *rules.Evidence { return &a.incidentOf(g).Evidence }

func (a alerter) Breached(g *rules.Group, ev *rules.Evaluation) {
	if lead := ev.Leading(); lead.Origin == rules.DaysBefore {
		a.public.add(g.Labels.Get("subject"), a.env.Calendar.Day(ev.From), lead)
	}
}

func (a alerter) Fire(g *rules.Group, evidence rules.Evidence, redo rules.Redo) {
	in, held := a.incidentOf(g), g.Instance.HeldUntil != 0
	if in == nil && (held || a.isGateOnly(g.Rule.Name)) {
		return
	}
	a.completeEvidence(g, in, &evidence)
	if a.Format < 2 {
		evidence.Critical, evidence.Worsened = false, false
	}
	if in == nil {
		a.open(g, &evidence)
		return
	}
	toldOfThisRun := redo.Again && in.Evidence.Worsened
	in.Breach(a.env.Now, evidence, !redo.Breached)
	in.Annotations = g.Rule.Annotations
	switch ev := &evidence.Evaluation; {
	case held:
	case evidence.Critical && in.Severity != incident.Critical, evidence.Worsened && !toldOfThisRun:
		a.incidents.Worsen(in)
		a.report(Repeated, in, ev).Summary = in.WorseSummary()
	case !redo.Again && in.State == incident.Open && g.Rule.RepeatDue(ev, a.env.Now.Sub(in.NoticedAt)):
		a.incidents.Repeat(in)
		a.report(Repeated, in, ev)
	}
	a.incidents.Touch(in)
}

func (a alerter) Note(g *rules.Group, topic, text string) {
	if a.Format < 2 || g.Instance.HeldUntil != 0 {
		return
	}
	in := &incident.Incident{Rule: g.Rule.Name, Group: g.Labels.Unpack(), Labels: g.Rule.Labels, Topic: topic}
	if a.incidents.OpenNote(in, text, a.Settings.SendNotes) {
		event := a.report(Fired, in, &in.Evidence.Evaluation)
		event.Note, event.Summary = true, in.Summary()
	}
}

// suspectAge is how recent a change of version must be to be named, for a group that has never been ok.
const suspectAge = 48 * time.Hour

// completeEvidence adds the change of version and the slices, which do not depend on the kind of rule.
func (a alerter) completeEvidence(g *rules.Group, in *incident.Incident, evidence *rules.Evidence) {
	// A finding with an onset has been checked for a change there. An incident keeps the change that it has found.
	hasOnset := evidence.Evaluation.Leading().Regression != nil
	if !hasOnset && evidence.Version != "" && (in == nil || in.Evidence.Version != evidence.Version) {
		evidence.FindChange(g.Members, cmp.Or(g.GoodAt, evidence.Evaluation.From.Add(-suspectAge)))
	}
	for name, value := range g.Labels.All() {
		if slices.Contains(a.Settings.Slices, name) && !g.Rule.OwnGroups {
			evidence.Slice.Set(name, value)
		}
	}
}

func (a alerter) open(g *rules.Group, evidence *rules.Evidence) {
	rule := g.Rule
	in := &incident.Incident{
		Rule: rule.Name, Kind: rule.Kind, Severity: rule.Severity, Group: g.Labels.Unpack(),
		Labels: rule.Labels, Annotations: rule.Annotations, Evidence: *evidence,
	}
	if evidence.Critical {
		in.Severity = incident.Critical
	}
	if rule.JudgesRuns && len(g.Members) > 0 {
		a.openInScope(a.series.byScope[g.Members[0].Scope], in)
	} else {
		a.incidents.Open(in, incident.Automated)
	}
	g.Incident = uint64(in.ID)
	a.report(Fired, in, &evidence.Evaluation)
}

// sameRegression is how long before a regression's onset another incident may have opened and be about the same.
// It is long, since the onset of a slight fall is hard to place.
const sameRegression = 72 * time.Hour

// openInScope gives an incident the notice of one that another rule or check has
// open about the same regression, since they seldom find it in the same minute.
func (a alerter) openInScope(scope *scopeState, in *incident.Incident) {
	onset, related, latest := a.env.Now, []incident.ID{scope.regressionIncident}, &scope.runIncident
	if change := in.Evidence.Evaluation.Leading().Regression; change != nil {
		onset, related, latest = change.Onset, []incident.ID{scope.runIncident, scope.regressionIncident}, &scope.regressionIncident
	}
	for _, id := range related {
		if other := a.incidents.ByID[id]; other != nil && other.State != incident.Resolved && other.OpenedAt >= onset.Add(-sameRegression) {
			in.JoinNotice(other)
		}
	}
	a.incidents.Open(in, incident.Automated)
	*latest = in.ID
}

func (a alerter) Recover(g *rules.Group, ev *rules.Evaluation) {
	in, manual := a.incidentOf(g), g.Rule.Policy.Manual
	if manual && in.ClearedAt != 0 {
		return
	}
	note := ev.Subject() + ", " + ev.Sentence()
	if manual {
		in.Clear(a.env.Now, note)
		a.incidents.Touch(in)
		a.report(Cleared, in, ev)
		return
	}
	a.end(g, incident.Recovered, note)
	a.report(Recovered, in, ev)
}

func (a alerter) End(g *rules.Group, note string) { a.end(g, incident.RuleRemoved, note) }

// end resolves a group's incident, if it has one, without a person.
func (a alerter) end(g *rules.Group, why incident.Resolution, note string) {
	if g.Incident != 0 {
		a.incidents.Resolve(a.incidentOf(g), why, incident.Automated, note)
		g.Incident = 0
	}
}

// report adds an event to the output, and returns it.
func (a alerter) report(kind EventKind, in *incident.Incident, ev *rules.Evaluation) *Event {
	lead := ev.Leading()
	a.out.Events = append(a.out.Events, Event{
		Time: a.env.Now, Event: kind, Rule: in.Rule, Labels: in.Group,
		Measure: lead.Measure, Value: lead.Value, Limit: lead.Limit, Z: lead.Z,
		Severity: in.Severity, Incident: in.ID, Notice: in.Notice, Summary: in.Describe(lead.Headline()),
	})
	return &a.out.Events[len(a.out.Events)-1]
}
