package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/internal/usertext"
	"github.com/qualm/qualm/rules"
)

// retake says whether a step is a run's, taken again.
type retake struct {
	again    bool
	breached bool // the first time
}

// advance applies a step to a group's streak and records it. The incident then
// follows the state, which is why a step that is taken again can open or end one.
func (e *Engine) advance(g *group, step *rules.Step, second retake, evidence func() rules.Evidence) {
	g.Memory.Take(&g.rule.Pace, step, e.Now, g.Incident != 0)
	e.record(g, step, second.again)
	if step.Outcome.Holds() || g.Incident == 0 && step.State != rules.Firing {
		return
	}
	switch in := e.Book.Incidents[g.Incident]; {
	case step.State != rules.Firing:
		e.recover(g, in, step)
	case step.Outcome != rules.Breach:
	case in == nil:
		e.open(g, e.explain(g, evidence()))
	default:
		in.Breach(e.Now, e.explain(g, evidence()), !second.breached)
		in.Annotations = g.rule.Annotations
		if !second.again && in.State == incident.Open && g.rule.RepeatDue(step, e.Now.Sub(in.NoticedAt)) {
			if in.Repeat(e.Now, e.Seq); !e.Settings.Alerting {
				in.Repeats = nil
			}
			e.report(Repeated, in, step)
		}
		e.changed(in)
	}
}

// suspectAge is how recent a change of version must be to be named, for a group that has never been ok.
const suspectAge = 48 * time.Hour

// explain adds to the evidence what the group's series know.
func (e *Engine) explain(g *group, evidence rules.Evidence) rules.Evidence {
	// A tracker knows the onset, and has looked there. An incident keeps the change that it has found.
	if in := e.Book.Incidents[g.Incident]; g.Tracker == nil && evidence.Version != "" && (in == nil || in.Evidence.Version != evidence.Version) {
		evidence.FindChange(g.members, cmp.Or(g.Memory.GoodAt, evidence.Step.From.Add(-suspectAge)))
	}
	for name, value := range g.Labels.All() {
		if slices.Contains(e.Settings.Slices, name) && g.kind() != rules.KindQuery {
			evidence.Slice.Set(name, value)
		}
	}
	return evidence
}

func (e *Engine) open(g *group, evidence rules.Evidence) {
	in := &incident.Incident{
		Rule: g.rule.Name, Kind: g.kind(), Severity: g.rule.Severity, Group: g.Labels.Unpack(),
		Labels: g.rule.Labels, Annotations: g.rule.Annotations, Evidence: evidence,
	}
	e.openInScope(g, in)
	g.Incident = in.ID
	e.report(Fired, in, &evidence.Step)
	e.changed(in)
}

func (e *Engine) recover(g *group, in *incident.Incident, step *rules.Step) {
	if g.rule.Pace.Manual && in.ClearedAt != 0 {
		return
	}
	finding := step.Subject() + ", " + step.Sentence()
	if g.rule.Pace.Manual {
		in.Clear(e.Now, finding)
		e.report(Cleared, in, step)
		e.changed(in)
		return
	}
	e.end(g, incident.Recovered, finding)
	e.report(Recovered, in, step)
}

// end resolves a group's incident, if it has one, without a person.
func (e *Engine) end(g *group, why incident.Resolution, note string) {
	if g.Incident != 0 {
		e.resolve(e.Book.Incidents[g.Incident], why, incident.Automated, note)
		g.Incident = 0
	}
}

func (e *Engine) resolve(in *incident.Incident, why incident.Resolution, author, note string) {
	e.Book.Resolve(in, e.Now, why, author, note, e.Settings.Alerting)
	e.out.Resolved = append(e.out.Resolved, in)
	e.changed(in)
}

func (e *Engine) changed(in *incident.Incident) {
	if n := len(e.out.Changed); e.Settings.Alerting && (n == 0 || e.out.Changed[n-1] != in.ID) {
		e.out.Changed = append(e.out.Changed, in.ID)
	}
}

func (e *Engine) report(kind EventKind, in *incident.Incident, step *rules.Step) {
	lead := step.Leading()
	e.out.Events = append(e.out.Events, Event{
		Time: e.Now, Event: kind, Rule: in.Rule, Labels: in.Group, Measure: lead.Measure, Value: lead.Value, Limit: lead.Limit, Z: lead.Z,
		Severity: in.Severity, Incident: in.ID, Notice: in.Notice, Summary: in.Describe(lead.Headline()),
	})
}

func (e *Engine) act(a *incident.Action) *Refusal {
	in := e.Book.Incidents[a.Incident]
	switch {
	case a.Incident == 0 || a.Incident > e.Book.Last:
		return refuse(NotFound, "there is no incident %s in this project", a.Incident)
	case in == nil || in.State == incident.Resolved:
		return refuse(Conflict, "incident %s is resolved, which is final", a.Incident)
	case a.Verb == incident.Resolve:
		e.resolve(in, incident.ByOperator, a.Author, a.Text)
		e.release(in, a.Rearm)
	default:
		if err := in.Act(e.Now, a); err != nil {
			return refuse(Conflict, "%v", err)
		}
		e.changed(in)
	}
	e.out.Incident = in.ID
	return nil
}

// release lets the group go on after a person has resolved its incident.
func (e *Engine) release(in *incident.Incident, rearm bool) {
	w := e.byRule[in.Rule]
	if w == nil {
		return
	}
	g := w.byGroup[in.Group.Pack()]
	if g == nil || g.Incident != in.ID {
		return
	}
	g.Incident, g.Wake = 0, 0
	if g.Tracker != nil {
		g.Tracker.Accept()
	}
	// More of the same run must neither undo what the person decided nor count twice.
	switch afresh := g.Memory.Resolve(rearm || g.Tracker != nil, g.Memory.Streak.State == rules.Firing); {
	case g.Run == nil:
	case afresh:
		g.Run.Before = g.Memory.Clone()
	case g.Memory.Streak.State == rules.Suppressed:
		g.Run.Before.Streak.State, g.Run.Before.Streak.FiredAt = rules.Suppressed, g.Memory.Streak.FiredAt
	}
	e.mark(g)
}

// Opening is an incident that a person opens.
type Opening struct {
	Title    string        `json:"summary"`
	Detail   string        `json:"detail,omitzero"`
	Severity string        `json:"severity,omitzero"`
	Labels   result.Labels `json:"labels,omitempty"`
	Author   string        `json:"author,omitzero"`
}

// Validate checks what needs no state.
func (o *Opening) Validate() error {
	switch {
	case strings.TrimSpace(o.Title) == "" || len(o.Title) > result.MaxName || strings.ContainsFunc(o.Title, unicode.IsControl):
		return fmt.Errorf(`an incident needs a "summary": one line of at most %d bytes`, result.MaxName)
	case !slices.Contains(rules.Severities, o.Severity):
		return fmt.Errorf("the severity %s is unknown; write one of %v", usertext.Quote(o.Severity), rules.Severities)
	case len(o.Labels) > result.MaxLabels:
		return fmt.Errorf("there are more than %d labels; drop some", result.MaxLabels)
	}
	for _, l := range o.Labels {
		reserved := slices.Contains(rules.AlertLabels, l.Name) && l.Name != "owner"
		if reserved || !rules.ValidLabelName(l.Name) || len(l.Name) > result.MaxName || len(l.Value) > result.MaxName {
			return fmt.Errorf("the label %s cannot go on an alert; use a name of letters, digits and _ that qualm does not set itself, and at most %d bytes", usertext.Quote(l.Name), result.MaxName)
		}
	}
	return (&incident.Action{Author: o.Author, Text: o.Detail}).Validate()
}

// ManualRule stands for the rule in an incident that a person opened.
const ManualRule = "Manual"

func (e *Engine) openByHand(o *Opening) {
	in := &incident.Incident{Rule: ManualRule, Kind: incident.ByHand, Severity: o.Severity, Title: o.Title, Detail: o.Detail}
	for _, l := range o.Labels {
		if slices.Contains(series.OwnLabels, l.Name) {
			in.Group = append(in.Group, l)
		} else {
			in.Labels = append(in.Labels, l)
		}
	}
	e.Book.Open(in, e.Now, e.Seq, o.Author)
	e.out.Incident = in.ID
	e.changed(in)
}

// Announcement is a message that is no incident: a test or a digest.
type Announcement struct {
	Labels, Annotations result.Labels
	// Digest is the day that a digest is for. One with no labels only marks that day as done.
	Digest series.Day
}

// maxNotices bounds what piles up while nothing can be delivered; the latest stay.
const maxNotices = 100

func (e *Engine) announce(a *Announcement) {
	if a.Digest != 0 && a.Digest <= e.Digested {
		return
	}
	if e.Digested = max(e.Digested, a.Digest); e.Settings.Alerting && len(a.Labels) > 0 {
		n := incident.Notice{
			ID: a.Labels.Get("kind") + "-" + strconv.FormatUint(e.Seq, 10), At: e.Now,
			Labels: incident.WithOrigin(a.Labels, e.Book.Origin, e.Book.ExternalLabels), Annotations: a.Annotations,
		}
		e.Book.Notices = append(e.Book.Notices[max(0, len(e.Book.Notices)+1-maxNotices):], n)
		e.out.Announced = true
	}
}

// endOpenedByHand is for a project that is removed, where nobody could resolve them.
func (e *Engine) endOpenedByHand() {
	for _, in := range e.Book.All() {
		if in.Kind == incident.ByHand && in.State != incident.Resolved {
			e.resolve(in, incident.RuleDisabled, incident.Automated, "the project was removed")
		}
	}
}
