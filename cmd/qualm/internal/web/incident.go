package web

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/qualm/qualm/bridge/alertmanager"
	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/bridge/service"
	"github.com/qualm/qualm/cmd/qualm/internal/access"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/internal/usertext"
	"github.com/qualm/qualm/rules"
	"github.com/qualm/qualm/rules/query"
	"github.com/qualm/qualm/rules/when"
)

type incidentPage struct {
	service.IncidentDetail
	// Rule's sentence, Chart and Scope are for callers who may read rules and series.
	Sentence string
	Chart    *chart
	Scope    result.Labels

	Lasted     string
	Subscribed bool
	// Skipped counts the timeline's entries that are left out.
	Skipped    int
	Deliveries []incident.Delivery
	Status     alertmanager.Status
	Silences   []alertmanager.Silence
	// NoSilence says why the incident cannot be silenced here.
	NoSilence string
}

const (
	shownChanges    = 100
	shownDeliveries = 20
)

// headline says what is wrong, without the group, and with the measure's name in plain words.
func headline(in incident.View) string {
	if in.Kind == incident.Note {
		return capitalize(strings.TrimPrefix(in.Summary, incident.Place(in.Group)+": "))
	}
	finding := in.Finding
	if finding.Outcome != rules.Breach {
		return in.Summary
	}
	name, check := finding.MeasureParts()
	if name == series.PWorse.String() {
		return "More cases broke than chance explains"
	}
	finding.Measure = humanize(name)
	if check != "" {
		finding.Measure += "(" + check + ")"
	}
	if in.State == incident.Resolved {
		return capitalize(finding.PastHeadline())
	}
	return capitalize(finding.Headline())
}

// Usage returns the cost or the latency that makes a case one of the worst, where the incident is about those.
func (p *incidentPage) Usage(e series.Example) string {
	if unit := p.Finding.Unit; unit == rules.Dollars || unit == rules.Seconds {
		return unit.Format(result.Some(math.Abs(e.Badness)))
	}
	return ""
}

func (v *Visit) incident() (service.IncidentDetail, error) {
	id := incident.ParseID(v.variable("id"))
	if id == 0 {
		return service.IncidentDetail{}, notFound("there is no incident %s in this project", usertext.Quote(v.variable("id")))
	}
	return v.Project.Incidents.Get(id)
}

// Incident shows what broke, since when and why, and what can be done.
func (v *Visit) Incident() error {
	in, err := v.incident()
	if err != nil {
		return err
	}
	p := &incidentPage{
		IncidentDetail: in, Lasted: approximate(cmp.Or(in.ResolvedAt, v.now).Sub(in.OpenedAt)),
		Subscribed: slices.Contains(in.Subscribers, v.author()), NoSilence: v.whyNoSilence(),
	}
	if v.text("timeline") != "all" {
		p.Skipped = max(0, len(p.Timeline)-shownChanges)
		p.Timeline = p.Timeline[p.Skipped:]
	}
	id := in.ID.String()
	p.Status, _ = v.Notifier.Status(v.Project.Name, id)
	if p.Silences, err = v.Notifier.Silences(v.Context(), v.Project.Name, id); err != nil {
		return err
	}
	if p.Deliveries, err = v.Project.Incidents.Deliveries(service.DeliveryFilter{Incident: id, Since: in.OpenedAt, Limit: shownDeliveries}); err != nil {
		return err
	}
	if v.Caller.HasScope(access.AlertsRead) && len(in.Evidence.Conditions) > 0 {
		if err := v.addContext(p); err != nil {
			return err
		}
	}
	return v.render("incident", "Incident "+id+": "+in.Summary, p)
}

// How much an incident's chart shows.
const (
	chartDays  = 30
	chartSteps = 30
	// With fewer runs than this, the chart is by day.
	leastSteps = 5
)

// addContext adds the rule, and a chart of the measure around the incident.
func (v *Visit) addContext(p *incidentPage) error {
	name, check := p.Finding.MeasureParts()
	measure, exact := chartedMeasure(name)
	last := min(v.today(), v.calendar.Day(cmp.Or(p.ResolvedAt, v.now))+3)
	if rule, err := v.Project.Rules.Get(p.Rule); err == nil {
		p.Sentence = rule.Sentence()
	}
	charted := slices.Clone(p.Evidence.Slice) // the finding's numbers are the slice's
	if check != "" {
		charted.Set("check", check)
	}
	history := v.Project.Series.GroupHistory(p.Rule, p.Group, charted, last-chartDays+1, last)
	if history.Scope != nil {
		p.Scope = history.Scope.Labels()
	}
	// Days keep no count of skips or grades.
	if p.Kind == query.Kind || name == rules.SkipRate || p.Finding.Grade() != "" {
		return nil
	}
	if p.Kind == when.KindRun && exact {
		steps, err := v.runSteps(p)
		if err != nil {
			return err
		}
		if len(steps) >= leastSteps {
			p.Chart = v.stepChart(p, steps).layout()
			return nil
		}
	}
	m := marker{Visit: v, days: history.Days}
	m.addVersions(history.Versions)
	if change := p.Finding.Regression; change != nil {
		m.add(change.Onset, mark{Kind: "onset", Title: "Began"})
	}
	m.add(p.OpenedAt, mark{Kind: p.Severity, Title: "Opened"})
	c := v.dailyChart(capitalize(humanize(measure.String()))+" by day", m.days, measure)
	// A run's or a window's total is no limit for a day's.
	c.Marks = m.marks
	if exact && !measure.IsTotal() && measure != series.Failures {
		addLimits(c, &p.Finding)
	}
	p.Chart = c.layout()
	return nil
}

func addLimits(c *chart, f *rules.Finding) {
	if f.Baseline != f.Limit || f.Regression != nil {
		c.addLevel("baseline", "baseline", f.Baseline)
	}
	if f.Regression == nil { // a regression's limit applies to its evidence, not to a day's value
		c.addLevel("limit", "limit", f.Limit)
	}
}

// chartedMeasure returns what to chart for a finding's measure, and whether that is the measure itself.
func chartedMeasure(name string) (m series.Measure, exact bool) {
	if i := slices.IndexFunc(series.DriftMeasures, func(m series.DriftMeasure) bool { return m.Name == name }); i >= 0 {
		return series.DriftMeasures[i].Measure, true
	}
	switch m, known := series.ParseMeasure(name); {
	case !known:
		return series.Count, false
	case m.IsPaired():
		return series.PassRate, false
	default:
		return m, true
	}
}

// runSteps returns the steps that runs gave the incident's group, up to its end.
func (v *Visit) runSteps(p *incidentPage) ([]rules.StepView, error) {
	why, err := v.Project.Rules.Why(service.Question{
		Question: engine.Question{Rule: p.Rule, Labels: p.Group, Limit: pageSize}, At: p.ResolvedAt, Steps: chartSteps,
	})
	if isNotFound(err) { // the rule has been deleted
		return nil, nil
	}
	var steps []rules.StepView
	for _, group := range why.Groups {
		for _, step := range group.Steps {
			i := slices.IndexFunc(step.Conditions, func(f rules.FindingView) bool { return f.Measure == p.Finding.Measure })
			if i >= 0 && step.Run != "" && step.Conditions[i].Value.Valid && slices.Equal(group.Labels, p.Group) {
				step.Value = step.Conditions[i].Value
				steps = append(steps, step)
			}
		}
	}
	return slices.CompactFunc(steps, func(a, b rules.StepView) bool { return a.Run == b.Run && a.Value == b.Value }), err
}

func (v *Visit) stepChart(p *incidentPage, steps []rules.StepView) *chart {
	c := &chart{Title: capitalize(humanize(p.Finding.Measure)) + " by run", Unit: p.Finding.Unit}
	c.addPoints(len(steps), func(i int) (string, result.Number) { return "run " + steps[i].Run, steps[i].Value })
	addLimits(c, &p.Finding)
	if change := p.Evidence.VersionChange; change != nil {
		if i := slices.IndexFunc(steps, func(s rules.StepView) bool { return s.Time >= change.At }); i > 0 {
			k := versionMark(*change)
			k.X = c.Points[i].X
			c.Marks = append(c.Marks, k)
		}
	}
	if i := slices.IndexFunc(steps, func(s rules.StepView) bool { return s.Time >= p.OpenedAt }); i >= 0 {
		c.Marks = append(c.Marks, mark{X: c.Points[i].X, Kind: p.Severity, Title: "Opened by run " + steps[i].Run + ", " + v.when(p.OpenedAt)})
	}
	return c
}
