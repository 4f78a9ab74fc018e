// Package absent is the kind of rule that fires when results stop arriving.
package absent

import (
	"fmt"
	"slices"
	"time"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/internal/usertext"
	"github.com/qualm/qualm/rules"
	"github.com/qualm/qualm/rules/words"
)

// Kind is the kind's name.
const Kind rules.Kind = "absent"

// Spec is the keys `absent` and `expect`.
type Spec struct {
	After  rules.Text
	Expect []map[string]string
}

// Traits implements rules.Spec.
func (*Spec) Traits() rules.Traits {
	return rules.Traits{Kind: Kind, Key: "absent", StateVersion: 1, Causes: []*rules.Cause{learningGaps, othersQuiet, excused}, AnyResultRecovers: true}
}

type trigger struct {
	rules.BaseTrigger
	// after is how long a group may be silent. Zero learns that from the group's gaps.
	after time.Duration
	// alone watches for a check that is silent while the others of its subject go on.
	alone  bool
	expect []result.Labels
}

func (t *trigger) peerLabel() string {
	if t.alone {
		return "check"
	}
	return "subject"
}

// SameGroups is false for an edit to or from `alone`, whose groups learn other things.
func (t *trigger) SameGroups(other rules.Trigger) bool { return t.alone == other.(*trigger).alone }

func triggerOf(r *rules.Rule) *trigger { return r.Trigger.(*trigger) }

// Compile implements rules.Spec.
func (s *Spec) Compile(c *rules.Compiler, r *rules.Rule) rules.Trigger {
	t := &trigger{alone: s.After == "alone"}
	if t.alone && !slices.Contains(r.By, "check") {
		c.Failf("absent", "`alone` compares a check with the others, so `by` must have check")
	}
	if s.After != "auto" && !t.alone {
		t.after = c.Duration("absent", s.After, 0, time.Minute, rules.MaxDuration)
	} else if s.Expect != nil {
		c.Failf("expect", "needs a fixed period such as `absent: 26h`: a group that never reports has no gaps to learn from")
	}
	for _, values := range s.Expect {
		expected := result.LabelsOf(values)
		checkExpected(c, r, expected)
		t.expect = append(t.expect, expected)
		if check := expected.Get("check"); check != "" {
			r.Needs.Checks = append(r.Needs.Checks, check)
		}
	}
	return t
}

func checkExpected(c *rules.Compiler, r *rules.Rule, expected result.Labels) {
	if len(expected) == 0 {
		c.Failf("expect", "has an entry with no labels; write it like {subject: bot, check: tone}")
	}
	for _, l := range expected {
		if !slices.Contains(r.By, l.Name) {
			c.Failf("expect", "names %s, which is not in `by`; use %s", usertext.Quote(l.Name), words.List(r.By, "or"))
		}
	}
	for _, m := range r.SeriesMatchers {
		if value := expected.Get(m.Name); value != "" && !m.Matches(value) {
			c.Failf("expect", "{%s} can never appear, since it fails the matcher %s; change one of them", expected, m)
		}
	}
}

func (t *trigger) Describe(r *rules.Rule) string {
	silence := words.Duration(t.after)
	if t.alone {
		silence = "far longer than usual, while other checks go on"
	} else if t.after == 0 {
		silence = "twice the longest usual gap"
	} else if count := len(t.expect); count > 0 {
		silence += " (with " + words.Plural(float64(count), "group") + " expected from the start)"
	}
	return "no result has arrived for " + silence + r.Policy.StreakSuffix("minutes")
}

// RepeatInterval is the silence that the group is allowed.
func (*trigger) RepeatInterval(ev *rules.Evaluation) time.Duration {
	return time.Duration(ev.Leading().Limit.Value * float64(time.Second))
}

var (
	learningGaps = &rules.Cause{Code: 20, Explain: func(f *rules.Finding) string {
		need := words.Number(f.Need)
		if f.Need == 0 { // as format 1 judged it
			need = "5 that span a week"
		}
		return fmt.Sprintf("it is still learning the usual gaps: it has results on %s, and needs %s", words.Plural(f.Samples, "day"), need)
	}}
	othersQuiet = &rules.Cause{Code: 50, Explain: func(f *rules.Finding) string {
		return f.Headline() + ", but the other checks have had too few results meanwhile to tell"
	}}
	excused = &rules.Cause{Code: 51, Explain: func(f *rules.Finding) string { return f.Headline() + ", but " + f.Note }}
)
