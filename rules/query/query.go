// Package query is the kind of rule that alerts on the answer of another system.
// Each series or row of the answer is a group. Asking is the job of bridge/datasource.
package query

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/qualm/qualm/internal/usertext"
	"github.com/qualm/qualm/rules"
	"github.com/qualm/qualm/rules/words"
)

// Kind is the kind's name.
const Kind rules.Kind = "query"

// Spec is the `query` block of a rule.
type Spec struct {
	Datasource string     `yaml:"datasource" json:"datasource"`
	PromQL     string     `yaml:"promql,omitempty" json:"promql,omitempty"`
	SQL        string     `yaml:"sql,omitempty" json:"sql,omitempty"`
	When       string     `yaml:"when,omitempty" json:"when,omitempty"`
	Every      rules.Text `yaml:"every,omitempty" json:"every,omitempty"`
}

// Traits implements rules.Spec.
func (*Spec) Traits() rules.Traits {
	return rules.Traits{Kind: Kind, Key: "query", StateVersion: 1, Causes: []*rules.Cause{returned, notReturned, failed}, OwnGroups: true}
}

var (
	returned    = &rules.Cause{Code: 23, Explain: rules.Says("the query returned it")}
	notReturned = &rules.Cause{Code: 24, Explain: rules.Says("the query returned no value for it")}
	failed      = &rules.Cause{Code: 25, Explain: func(f *rules.Finding) string { return "the query failed: " + f.Note }}
)

type trigger struct {
	rules.BaseTrigger
	spec  Spec
	every time.Duration
	// when is nil if every row breaches.
	when *rules.Condition
}

func triggerOf(r *rules.Rule) *trigger { return r.Trigger.(*trigger) }

// Compile implements rules.Spec.
func (s *Spec) Compile(c *rules.Compiler, _ *rules.Rule) rules.Trigger {
	if s.Datasource == "" {
		c.Failf("query", "needs a `datasource`, one of those under `datasources`")
	}
	if (strings.TrimSpace(s.PromQL) == "") == (strings.TrimSpace(s.SQL) == "") {
		c.Failf("query", "needs either `promql` or `sql`")
	}
	everyKey := "query.every"
	if c.Every != "" {
		everyKey = "every"
		if s.Every != "" {
			c.Failf(everyKey, "is also set under `query`; remove one")
		}
	}
	t := &trigger{spec: *s}
	t.every = c.Duration(everyKey, cmp.Or(s.Every, c.Every), time.Minute, 30*time.Second, rules.MaxPeriod)
	if s.When == "" {
		return t
	}
	condition, err := rules.ParseCondition(s.When, []string{rules.ValueMeasure})
	if err != nil {
		c.Failf("query.when", "%s %v", usertext.Quote(s.When), err)
	} else if condition.Baseline != rules.Fixed || condition.Check != "" {
		c.Failf("query.when", "can only compare with a number; write it like `value > 100`")
	}
	t.when = &condition
	return t
}

func (t *trigger) Describe(r *rules.Rule) string {
	what := "returns a row"
	if t.when != nil {
		what = "returns " + t.when.Text
	}
	text := usertext.Quote(cmp.Or(t.spec.PromQL, t.spec.SQL))
	return fmt.Sprintf("the query %s on %s, run every %s, %s%s", text, t.spec.Datasource, words.Duration(t.every), what, r.Policy.StreakSuffix("answers"))
}

func (t *trigger) SameMeasures(other rules.Trigger) bool {
	mine, theirs := t.spec, other.(*trigger).spec
	mine.When = theirs.When
	return mine == theirs
}
