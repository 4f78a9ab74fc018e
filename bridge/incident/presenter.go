package incident

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
)

// DefaultProject is the project of a request that names none.
const DefaultProject = "default"

// Presenter puts one project's incidents into words, as alerts and views.
type Presenter struct {
	Project     string
	ExternalURL string
	// HideReasons keeps judges' text out of alerts; Redact masks parts of it.
	HideReasons bool
	Redact      []*regexp.Regexp
}

// The ids of an incident's further alerts begin with its own.
const (
	repeatInfix      = "-repeat-"
	escalationSuffix = "-critical"
)

// URL returns the address of an incident's page.
func (p *Presenter) URL(id ID) string { return p.page("/incidents/" + id.String()) }

// Home returns the address of the project's first page.
func (p *Presenter) Home() string { return p.page("/") }

func (p *Presenter) page(path string) string {
	address := strings.TrimSuffix(p.ExternalURL, "/") + path
	if p.Project != DefaultProject {
		address += "?project=" + url.QueryEscape(p.Project)
	}
	return address
}

// Alerts returns those of an incident's alerts that are still wanted: the one
// that it opened with, the critical one if it has become so, and its repeats.
func (p *Presenter) Alerts(in *Incident) (alerts []Alert) {
	first := p.firstAlert(in)
	if !in.Escalation.FirstClosed {
		alerts = append(alerts, first)
	}
	latest := first
	if in.Escalation.At != 0 && !in.Escalation.Closed {
		latest = escalatedAlert(in, first)
		alerts = append(alerts, latest)
	}
	for _, r := range in.Repeats {
		alerts = append(alerts, repeatAlert(in, latest, r))
	}
	return alerts
}

// Alert returns the incident's first or critical alert by its id, whether or not it is still wanted.
func (p *Presenter) Alert(in *Incident, id string) (alert Alert, found bool) {
	alert = p.firstAlert(in)
	if alert.ID != id && in.Escalation.At != 0 {
		alert = escalatedAlert(in, alert)
	}
	return alert, alert.ID == id
}

// AlertID returns the id of the first or critical alert that has these `incident` and `notice` labels.
func AlertID(incident, notice string) string {
	if strings.HasSuffix(notice, escalationSuffix) {
		return CriticalAlertID(incident)
	}
	return incident
}

// CriticalAlertID returns the id of the alert that an open incident gets by becoming critical.
func CriticalAlertID(incident string) string { return incident + escalationSuffix }

func (p *Presenter) firstAlert(in *Incident) Alert {
	labels := WithOrigin(in.AllLabels(), in.Origin, in.ExternalLabels)
	for _, l := range (result.Labels{
		{Name: "alertname", Value: cmp.Or(in.AlertName, in.Rule)}, {Name: "project", Value: p.Project},
		{Name: "severity", Value: cmp.Or(in.Escalation.From, in.Severity)},
		{Name: "incident", Value: in.ID.String()}, {Name: "notice", Value: in.Notice.String()},
	}) {
		labels.Set(l.Name, l.Value)
	}
	if in.Kind == Note {
		labels.Set("kind", string(Note))
	}
	return Alert{
		ID: in.ID.String(), Incident: in.ID.String(), Labels: labels, Annotations: p.annotations(in),
		StartsAt: in.OpenedAt, EndedAt: in.ResolvedAt, Short: in.Kind == Note, Paged: in.Paged, Acknowledged: in.State == Acknowledged,
	}
}

// escalatedAlert has a notice of its own. In the first alert's it would wait for the next
// group_interval, and only update a ticket that may have been acknowledged.
func escalatedAlert(in *Incident, first Alert) Alert {
	a := sayWorse(first, in)
	a.ID, a.StartsAt, a.Paged = CriticalAlertID(a.ID), in.Escalation.At, in.Escalation.Paged
	a.Labels = slices.Clone(a.Labels)
	a.Labels.Set("severity", Critical)
	a.Labels.Set("notice", in.Notice.String()+escalationSuffix)
	return a
}

func repeatAlert(in *Incident, of Alert, r Repeat) Alert {
	a, suffix := of, repeatInfix+strconv.FormatUint(r.Entry, 10)
	if r.Worse {
		a = sayWorse(a, in)
	}
	a.ID, a.RepeatOf, a.StartsAt = in.ID.String()+suffix, of.ID, r.At
	a.Short, a.Paged, a.Worse = true, false, r.Worse
	a.Labels = slices.Clone(a.Labels)
	a.Labels.Set("kind", "repeat")
	a.Labels.Set("notice", in.Notice.String()+suffix)
	return a
}

// sayWorse returns the alert with a summary that says that its open incident has got worse.
func sayWorse(a Alert, in *Incident) Alert {
	if in.State != Resolved {
		a.Annotations = slices.Clone(a.Annotations)
		a.Annotations.Set("summary", worse+cmp.Or(in.Annotations.Get("summary"), in.Summary()))
	}
	return a
}

// MessageAlert returns the short alert of a test or a digest.
func (p *Presenter) MessageAlert(n *Message) Alert {
	labels := slices.Clone(n.Labels)
	labels.Set("project", p.Project)
	labels.Set("notice", n.ID)
	return Alert{ID: n.ID, Labels: labels, Annotations: n.Annotations, StartsAt: n.At, Short: true}
}

func (p *Presenter) annotations(in *Incident) result.Labels {
	lead, worst := in.Evidence.Evaluation.Leading(), p.redactExamples(in.Evidence.Worst)
	var notes result.Labels
	notes.Set("summary", in.Summary())
	notes.Set("description", p.description(in, worst))
	for _, l := range in.Annotations { // the rule's own summary replaces ours; its description comes first
		if l.Name == "description" {
			l.Value += "\n" + notes.Get(l.Name)
		}
		notes.Set(l.Name, l.Value)
	}
	if len(worst) > 0 {
		notes.Set("reason", worst[0].Reason)
	}
	notes.Set("value", formatNumber(lead.Value))
	notes.Set("limit", formatNumber(lead.Limit))
	notes.Set("url", p.URL(in.ID))
	notes.Set("assignee", in.Assignee)
	notes.Set("subscribers", strings.Join(in.Subscribers, ","))
	notes.Set("resolution", string(in.Resolution))
	return notes
}

func formatNumber(n result.Number) string {
	if !n.Valid {
		return ""
	}
	return strconv.FormatFloat(n.Value, 'g', 6, 64)
}

// Place names a group for people: support-bot / nightly / tone (env prod, language de).
func Place(group result.Labels) string {
	path := []string{group.Get("subject"), group.Get("suite"), group.Get("check")}
	place := strings.Join(slices.DeleteFunc(path, func(part string) bool { return part == "" }), " / ")
	var others []string
	for _, l := range group {
		if !slices.Contains([]string{"subject", "suite", "check", "measure"}, l.Name) {
			others = append(others, l.Name+" "+l.Value)
		}
	}
	rest := strings.Join(others, ", ")
	if place == "" || rest == "" {
		return oneLine(place + rest)
	}
	return oneLine(place + " (" + rest + ")")
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

func (p *Presenter) description(in *Incident, worst []series.Example) string {
	var lines []string
	if in.State == Resolved {
		lines = append(lines, endings[in.Resolution]+": "+strings.TrimSuffix(oneLine(p.masked(in.Note)), ".")+".")
	}
	e := &in.Evidence
	if e.Evaluation.Outcome != rules.Breach {
		return strings.TrimSpace(strings.Join(append(lines, p.masked(in.Detail)), "\n"))
	}
	if subject := e.Evaluation.Subject(); in.State == Resolved {
		lines = append(lines, "It last breached "+subject+": "+e.Evaluation.Sentence()+".")
	} else {
		lines = append(lines, strings.ToUpper(subject[:1])+subject[1:]+", "+e.Evaluation.Sentence()+".")
	}
	if in.State == Resolved && in.Paged { // the page has already given the details
		return strings.Join(lines, "\n")
	}
	if e.Need > 1 && e.Need == e.Of {
		lines = append(lines, fmt.Sprintf("It has breached %d times in a row.", e.Need))
	} else if e.Need > 1 {
		lines = append(lines, fmt.Sprintf("It has breached in %d of the last %d steps.", e.Evaluation.Breaches, e.Of))
	}
	if c := e.Change; c != nil {
		lines = append(lines, fmt.Sprintf("The version changed from %s to %s at %s.", oneLine(c.From), oneLine(c.To), c.At))
	}
	if len(worst) > 0 {
		lines = append(lines, "Worst cases:")
	}
	for _, example := range worst {
		lines = append(lines, "• "+exampleLine(&example, in.Group.Get("check")))
	}
	return strings.Join(lines, "\n")
}

var endings = map[Resolution]string{
	Recovered: "Recovered", ByOperator: "Resolved by hand", RuleDisabled: "Ended without a recovery", RuleRemoved: "Ended without a recovery", Expired: "Expired",
}

func exampleLine(e *series.Example, groupCheck string) string {
	facts := []string{e.Outcome}
	if e.Check != groupCheck {
		facts = []string{e.Check, e.Outcome}
	}
	if e.Score.Valid {
		facts = append(slices.DeleteFunc(facts, func(f string) bool { return f == result.Scored.String() }), "score "+rules.Plain.Format(e.Score))
	}
	line := cmp.Or(e.Case, "a result") + " (" + strings.Join(facts, ", ") + ")"
	if e.Reason != "" {
		line += ": " + e.Reason
	}
	if link, err := url.Parse(e.URL); err == nil && (link.Scheme == "http" || link.Scheme == "https") && len(e.URL) <= series.MaxReason {
		line += " " + link.String()
	}
	return oneLine(line)
}
