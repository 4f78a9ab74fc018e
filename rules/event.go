package rules

import (
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/prometheus/alertmanager/pkg/labels"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
)

// EventSpec is the `event` block of a rule.
type EventSpec struct {
	Contains string `yaml:"contains,omitempty" json:"contains,omitempty"`
	Quiet    Text   `yaml:"quiet,omitempty" json:"quiet,omitempty"`
}

// Event alerts on a single result.
type Event struct {
	// Quiet is how long after the last match the alert ends.
	Quiet    time.Duration
	matchers labels.Matchers // on the outcome, and on labels that are no slices
	contains string
}

const outcomeLabel = "outcome"

func (r *Rule) compileEvent(s *settings) {
	r.Event.Quiet = s.duration("event.quiet", r.Spec.Event.Quiet, 5*time.Minute, time.Second, maxDuration)
	if r.Event.contains = r.Spec.Event.Contains; !utf8.ValidString(r.Event.contains) {
		s.fail("event.contains", "must be plain UTF-8 text")
	}
	var outcomes []string
	for o := range result.Outcomes {
		outcomes = append(outcomes, o.String())
	}
	for _, m := range r.Event.matchers {
		if m.Name == outcomeLabel && !slices.ContainsFunc(outcomes, m.Matches) {
			s.fail("match", "%s fits no outcome; they are %s", m, list(outcomes, "and"))
		}
	}
}

// Matches reports whether a result of a series that the rule watches is its event.
func (e *Event) Matches(o *series.Observation) bool {
	for _, m := range e.matchers {
		value := o.Facts.Outcome.String()
		if m.Name != outcomeLabel {
			value = o.Labels.Get(m.Name)
		}
		if !m.Matches(value) {
			return false
		}
	}
	return e.contains == "" || containsFold(o.Error, e.contains) || containsFold(o.Reason, e.contains)
}

// containsFold is strings.Contains in any letter case. A regular expression would cost as much as all the rest of ingest.
func containsFold(text, part string) bool {
	const lower = 'a' - 'A'
	first := rune(part[0])
	for i, letter := range text {
		if (letter|lower == first|lower || letter|first >= utf8.RuneSelf) && hasPrefixFold(text[i:], part) {
			return true
		}
	}
	return false
}

// hasPrefixFold goes letter by letter, since a letter's cases may differ in length, as ß and ẞ do.
func hasPrefixFold(text, prefix string) bool {
	for _, want := range prefix {
		got, size := utf8.DecodeRuneInString(text)
		if size == 0 || got != want && !strings.EqualFold(text[:size], string(want)) {
			return false
		}
		text = text[size:]
	}
	return true
}

// JudgeMatch is the step of a result that matched.
func (r *Rule) JudgeMatch(step *Step, o *series.Observation) {
	step.From, step.To = o.Time, o.Time
	step.Decide(Finding{Outcome: Breach, Cause: Matched, Measure: "event", Value: result.Some(o.Facts.Weight), Samples: o.Facts.Weight})
}

// JudgeQuiet is the step of a group that has had no match for the quiet time.
func (r *Rule) JudgeQuiet(step *Step) {
	step.Decide(Finding{Outcome: OK, Cause: Quiet, Measure: "event", Value: result.Some(0), Note: span(r.Event.Quiet)})
}
