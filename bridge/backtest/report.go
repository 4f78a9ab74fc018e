package backtest

import (
	"fmt"
	"slices"
	"time"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/internal/usertext"
	"github.com/qualm/qualm/rules"
	"github.com/qualm/qualm/rules/event"
	"github.com/qualm/qualm/rules/query"
)

// MaxEvents is how many events a report lists.
const MaxEvents = 1000

// Report is what the rules would have done.
type Report struct {
	From, To      result.Time
	Results, Runs int
	// Events are the first MaxEvents; MoreEvents counts the others.
	Events     []engine.Event
	MoreEvents int
	Rules      []RuleReport
	// Total counts a page once, even if several rules share it.
	Total Counts
	// Notes are sentences about the results, where they had to be interpreted.
	Notes []string
}

// RuleReport is what one rule would have done.
type RuleReport struct {
	Name string
	Counts
	// Untried says why the rule, or a part of it, could not be tried. It is empty if all of it was.
	Untried string
}

// Counts say how often people would have been notified.
type Counts struct {
	// Pages counts notices: incidents that open together are one message.
	Pages, Incidents, Repeats int
	// Notes page nobody, and are in no other count.
	Notes int
	// StillFiring counts the incidents that had not recovered by the end.
	StillFiring int
	// PagesPerWeek is unset if the results span less than a day.
	PagesPerWeek result.Number

	notices map[incident.ID]struct{}
	firing  map[incident.ID]struct{}
}

func (c *Counts) count(e *engine.Event) {
	if c.notices == nil {
		c.notices, c.firing = map[incident.ID]struct{}{}, map[incident.ID]struct{}{}
	}
	switch {
	case e.Note:
		c.Notes++
	case e.Event == engine.Fired:
		c.Incidents++
		c.notices[e.Notice], c.firing[e.Incident] = struct{}{}, struct{}{}
	case e.Event == engine.Repeated:
		c.Repeats++
	default:
		delete(c.firing, e.Incident)
	}
}

func (c *Counts) finish(span time.Duration) {
	c.Pages, c.StillFiring, c.notices, c.firing = len(c.notices), len(c.firing), nil, nil
	if span >= day {
		c.PagesPerWeek = result.Some(float64(c.Pages) * float64(week) / float64(span))
	}
}

// reportBuilder builds a report.
type reportBuilder struct {
	Report
	byRule  map[string]*RuleReport
	skipped time.Duration
}

func newReportBuilder(statuses []engine.RuleStatus, start result.Time) *reportBuilder {
	b := &reportBuilder{Report: Report{From: start, Rules: make([]RuleReport, len(statuses))}, byRule: map[string]*RuleReport{}}
	for i, status := range statuses {
		b.Rules[i].Name, b.byRule[status.Name] = status.Name, &b.Rules[i]
	}
	return b
}

func (b *reportBuilder) count(e engine.Event) {
	b.Total.count(&e)
	b.byRule[e.Rule].count(&e)
	if len(b.Events) < MaxEvents {
		b.Events = append(b.Events, e)
	} else {
		b.MoreEvents++
	}
}

func (b *reportBuilder) skip(from, to result.Time) {
	b.skipped += to.Sub(from)
	b.note("No result is timed between %s and %s, which looks like a wrong clock. The gap counts as downtime, and is in no rate.", from, to)
}

func (b *reportBuilder) note(format string, args ...any) {
	b.Notes = append(b.Notes, fmt.Sprintf(format, args...))
}

func (p *replayer) finish() *Report {
	b := p.report
	b.To = p.sim.Clock()
	span := b.To.Sub(b.From) - b.skipped
	b.Total.finish(span)
	for _, status := range p.sim.Rules.All() {
		r := b.byRule[status.Name]
		r.finish(span)
		r.Untried = p.untried(status, r.Incidents > 0)
	}
	if p.buffer.untimed > 0 {
		b.note("%d of the results have no time. Each took that of the result before it, or else the time when its file was saved.", p.buffer.untimed)
	}
	for _, pin := range p.Pins {
		if !p.pins[pin] {
			b.note("The run %s is not among the results, so it was not pinned.", usertext.Quote(pin.Name))
		}
	}
	return &b.Report
}

// untried says why a rule was not fully tried. Otherwise one that never judged anything would look quiet.
func (p *replayer) untried(rule engine.RuleStatus, fired bool) string {
	decided := func(g *rules.Group) bool { return g.Streak.Count > 0 || g.Log.Last.Outcome == rules.OK }
	switch {
	case !rule.Enabled:
		return "it is disabled"
	case rule.Kind == query.Kind:
		return "its datasource is not asked about the past"
	case rule.Needs.RequiresPin && len(p.sim.Series.Baselines()) == 0:
		if rule.Needs.Fallback {
			return "no run was pinned, so it compared with its fallback alone"
		}
		return "no run was pinned, so it had none to compare with"
	case fired || slices.ContainsFunc(p.sim.Rules.Instance(rule.Name).Groups, decided):
		return ""
	}
	why := "no result matched it"
	for g := range p.sim.Rules.Groups(rule.Name) {
		if rule.Kind == event.Kind { // it takes no step until it fires
			return ""
		}
		why = "no step of it was due"
		if g.Last.At != 0 {
			return "it never came to a verdict; at last, " + g.Last.Sentence()
		}
	}
	return why
}
