// Package event is the kind of rule that fires on a single result.
package event

import (
	"slices"
	"time"
	"unicode/utf8"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/internal/usertext"
	"github.com/qualm/qualm/rules"
	"github.com/qualm/qualm/rules/words"
)

// Kind is the kind's name.
const Kind rules.Kind = "event"

// Spec is the `event` block of a rule.
type Spec struct {
	Contains string     `yaml:"contains,omitempty" json:"contains,omitempty"`
	Quiet    rules.Text `yaml:"quiet,omitempty" json:"quiet,omitempty"`
}

// Traits implements rules.Spec.
func (*Spec) Traits() rules.Traits {
	return rules.Traits{Kind: Kind, Key: "event", StateVersion: 1, Causes: []*rules.Cause{matched, quiet}, MatchesResults: true}
}

var (
	matched = &rules.Cause{Code: 21, Explain: rules.Says("a result matched")}
	quiet   = &rules.Cause{Code: 22, Explain: func(f *rules.Finding) string { return "no result has matched for " + f.Note }}
)

type trigger struct {
	rules.BaseTrigger
	// quiet is how long after the last match the alert ends.
	quiet    time.Duration
	contains string
}

func triggerOf(r *rules.Rule) *trigger { return r.Trigger.(*trigger) }

// Compile implements rules.Spec.
func (s *Spec) Compile(c *rules.Compiler, r *rules.Rule) rules.Trigger {
	t := &trigger{contains: s.Contains}
	t.quiet = c.Duration("event.quiet", s.Quiet, 5*time.Minute, time.Second, rules.MaxDuration)
	if !utf8.ValidString(s.Contains) {
		c.Failf("event.contains", "must be plain UTF-8 text")
	}
	var outcomes []string
	for o := range result.Outcomes {
		outcomes = append(outcomes, o.String())
	}
	for _, m := range r.ResultMatchers {
		if m.Name == outcomeLabel && !slices.ContainsFunc(outcomes, m.Matches) {
			c.Failf("match", "%s fits no outcome; they are %s", m, words.List(outcomes, "and"))
		}
	}
	r.Needs.Text = s.Contains != ""
	return t
}

func (t *trigger) Describe(r *rules.Rule) string {
	what := "any result matches"
	if t.contains != "" {
		what = "a result's error or reason contains " + usertext.Quote(t.contains)
	}
	return what + r.Policy.StreakSuffix("steps") + ", until none has for " + words.Duration(t.quiet)
}

func (t *trigger) SameMeasures(other rules.Trigger) bool {
	return t.contains == other.(*trigger).contains
}
