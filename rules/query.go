package rules

import (
	"cmp"
	"strings"
	"time"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/internal/usertext"
)

// QuerySpec is the `query` block of a rule.
type QuerySpec struct {
	Datasource string `yaml:"datasource" json:"datasource"`
	PromQL     string `yaml:"promql,omitempty" json:"promql,omitempty"`
	SQL        string `yaml:"sql,omitempty" json:"sql,omitempty"`
	When       string `yaml:"when,omitempty" json:"when,omitempty"`
	Every      Text   `yaml:"every,omitempty" json:"every,omitempty"`
}

// Query alerts on the answer of another system. Each series or row is a group.
type Query struct {
	Every time.Duration
	// When is nil if every row breaches.
	When *Condition
}

const queryValue = "value"

func (r *Rule) compileQuery(s *settings) {
	spec := r.Spec.Query
	if spec.Datasource == "" {
		s.fail("query", "needs a `datasource`, one of those under `datasources`")
	}
	if (strings.TrimSpace(spec.PromQL) == "") == (strings.TrimSpace(spec.SQL) == "") {
		s.fail("query", "needs either `promql` or `sql`")
	}
	key := "query.every"
	if r.Spec.Every != "" {
		if key = "every"; spec.Every != "" {
			s.fail(key, "is also set under `query`; remove one")
		}
	}
	r.Query.Every = s.duration(key, cmp.Or(spec.Every, r.Spec.Every), time.Minute, 30*time.Second, maxWindow)
	if spec.When == "" {
		return
	}
	c, err := parseCondition(spec.When, []string{queryValue})
	if err != nil {
		s.fail("query.when", "%s %v", usertext.Quote(spec.When), err)
	} else if c.Baseline != Fixed || c.Check != "" {
		s.fail("query.when", "can only compare with a number; write it like `value > 100`")
	}
	r.Query.When = &c
}

// Row is one series or row of a query's answer.
type Row struct {
	Labels result.Labels
	Value  result.Number
}

// JudgeRow judges a group by its row, or by there being none if row is nil.
func (r *Rule) JudgeRow(step *Step, row *Row) {
	f, c := Finding{Measure: queryValue}, r.Query.When
	if row != nil {
		f.Value, f.Samples = row.Value, 1
	}
	switch {
	case c == nil && row == nil:
		f.hold(OK, NotReturned)
	case c == nil:
		f.hold(Breach, Returned)
	case !f.Value.Valid:
		f.hold(InsufficientData, NotReturned)
	default:
		f.Op, f.Limit = c.Op, result.Some(c.Offset)
		f.compare()
	}
	step.Decide(f)
}

// JudgeFailure is the step of every group when the query could not be answered.
func (r *Rule) JudgeFailure(step *Step, problem string) {
	step.Decide(Finding{Outcome: Blocked, Cause: QueryFailed, Measure: queryValue, Note: problem})
}
