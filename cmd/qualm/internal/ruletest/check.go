package ruletest

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/cmd/qualm/internal/strictyaml"
	"github.com/qualm/qualm/exporter/result"
)

// How far a number may be from the one expected, as a share of it.
const (
	tolerance        = 0.001
	latencyTolerance = 0.01
)

// actual is an event or a group as it really was.
type actual struct {
	rule, state, outcome, severity, why string
	labels                              result.Labels
	value, limit, z                     result.Number
	latency                             bool
}

func (p *player) check(s *step, _ strictyaml.Node) error {
	events := p.sim.Events
	p.sim.Events = nil
	return errors.Join(
		checkEvents(engine.Fired, s.Firing, events), checkEvents(engine.Repeated, s.Repeated, events),
		checkEvents(engine.Recovered, s.Recovered, events), checkEvents(engine.Cleared, s.Cleared, events),
		p.checkGroups(s.Groups),
	)
}

func checkEvents(kind engine.EventKind, expected []expectation, events []engine.Event) error {
	var actuals []actual
	for _, e := range events {
		if e.Event == kind {
			actuals = append(actuals, actual{
				rule: e.Rule, severity: e.Severity, why: e.Summary, labels: e.Labels, value: e.Value, limit: e.Limit, z: e.Z, latency: isLatency(e.Measure),
			})
		}
	}
	if pairUp(expected, actuals) {
		return nil
	}
	return mismatch(string(kind), describeAll(expected), describeAll(actuals))
}

func isLatency(measure string) bool { return strings.HasPrefix(measure, "latency") }

// pairUp reports whether each expectation can have an actual of its own, with none left over.
func pairUp(expected []expectation, actuals []actual) bool {
	taker := slices.Repeat([]int{-1}, len(actuals))
	// A vague expectation gives up its actual to a precise one, if it can find another.
	var place func(e int, tried []bool) bool
	place = func(e int, tried []bool) bool {
		for a := range actuals {
			if !tried[a] && expected[e].fits(&actuals[a]) {
				if tried[a] = true; taker[a] < 0 || place(taker[a], tried) {
					taker[a] = e
					return true
				}
			}
		}
		return false
	}
	for e := range expected {
		if !place(e, make([]bool, len(actuals))) {
			return false
		}
	}
	return len(expected) == len(actuals)
}

func (p *player) checkGroups(expected []expectation) error {
	for _, want := range expected {
		if want.Rule == "" {
			return errors.New("each entry of `groups` needs a `rule`")
		}
		answers, err := p.sim.Rules.Why(engine.Question{Rule: want.Rule, Limit: math.MaxInt})
		if err != nil {
			return err
		}
		var all, selected []actual
		for _, g := range answers.Groups {
			lead := g.Last.Leading()
			all = append(all, actual{
				rule: want.Rule, state: g.State.String(), outcome: g.Last.Outcome.String(), severity: g.Rule.Severity, why: g.Explanation,
				labels: g.Labels.Unpack(), value: lead.Value, limit: lead.Limit, z: lead.Z, latency: isLatency(lead.Measure),
			})
			if hasLabels(g.Labels.Unpack(), want.Labels) {
				selected = append(selected, all[len(all)-1])
			}
		}
		if len(selected) == 0 {
			return mismatch("groups", []string{want.String()}, slices.Concat([]string{"no such group"}, answers.Silent, describeAll(all)))
		}
		for _, got := range selected {
			if !want.fits(&got) {
				return mismatch("groups", []string{want.String()}, []string{got.String(), got.why})
			}
		}
	}
	return nil
}

func hasLabels(labels result.Labels, wanted map[string]string) bool {
	for name, value := range wanted {
		if labels.Get(name) != value {
			return false
		}
	}
	return true
}

func (e *expectation) fits(a *actual) bool {
	share := tolerance
	if a.latency {
		share = latencyTolerance
	}
	near := func(want *float64, got result.Number) bool {
		return want == nil || got.Valid && math.Abs(got.Value-*want) <= share*math.Abs(*want)+result.Epsilon
	}
	is := func(want, got string) bool { return want == "" || want == got }
	return is(e.Rule, a.rule) && hasLabels(a.labels, e.Labels) && is(e.State, a.state) && is(e.Outcome, a.outcome) && is(e.Severity, a.severity) &&
		near(e.Value, a.value) && near(e.Limit, a.limit) && near(e.Z, a.z) && strings.Contains(a.why, e.Why)
}

func (e expectation) String() string {
	a := actual{rule: e.Rule, state: e.State, outcome: e.Outcome, severity: e.Severity, value: number(e.Value), limit: number(e.Limit), z: number(e.Z)}
	for _, name := range slices.Sorted(maps.Keys(e.Labels)) {
		a.labels = append(a.labels, result.Label{Name: name, Value: e.Labels[name]})
	}
	if e.Why != "" {
		return a.String() + " why: " + e.Why
	}
	return a.String()
}

// String writes the actual as a test would, ready to paste.
func (a actual) String() string {
	fields := []string{"rule: " + a.rule}
	for _, l := range a.labels {
		fields = append(fields, fmt.Sprintf("%s: %q", l.Name, l.Value))
	}
	for _, l := range []result.Label{{Name: "state", Value: a.state}, {Name: "outcome", Value: a.outcome}, {Name: "severity", Value: a.severity}} {
		if l.Value != "" {
			fields = append(fields, l.Name+": "+l.Value)
		}
	}
	for i, n := range []result.Number{a.value, a.limit, a.z} {
		if n.Valid {
			fields = append(fields, fmt.Sprintf("%s: %.6g", []string{"value", "limit", "z"}[i], n.Value))
		}
	}
	return "{" + strings.Join(fields, ", ") + "}"
}

func describeAll[T fmt.Stringer](items []T) []string {
	if len(items) == 0 {
		return []string{"none"}
	}
	lines := make([]string, len(items))
	for i, item := range items {
		lines[i] = item.String()
	}
	return lines
}

// mismatch shows what was expected beside what there was.
func mismatch(what string, expected, actuals []string) error {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 3, ' ', 0)
	fmt.Fprint(table, "  expected\tactual")
	line := func(lines []string, i int) string {
		if i < len(lines) {
			return lines[i]
		}
		return ""
	}
	for i := range max(len(expected), len(actuals)) {
		fmt.Fprintf(table, "\n  %s\t%s", line(expected, i), line(actuals, i))
	}
	_ = table.Flush() // a strings.Builder takes every write
	return fmt.Errorf("%s:\n%s", what, text.String())
}
