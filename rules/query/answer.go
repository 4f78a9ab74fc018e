package query

import (
	"fmt"
	"strings"
	"time"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/rules"
)

const (
	// MaxRows is the most that a query may return.
	MaxRows = 10_000
	// A group that a query no longer returns is forgotten after this long, unless it fires.
	unreturnedFor = 24 * time.Hour
)

// Request is a query that an enabled rule wants asked.
type Request struct {
	Rule  string
	Spec  Spec
	Every time.Duration
	// Answered is when it last had an answer.
	Answered result.Time
}

// Answer is what a datasource said to a rule's query. It is stored in the journal.
type Answer struct {
	Rule string `cbor:"Rule"`
	// Query is the one that was asked, which an edit may have replaced since.
	Query Spec  `cbor:"Query"`
	Rows  []Row `cbor:"Rows"`
	// Problem says why there are no rows.
	Problem string `cbor:"Problem"`
}

// Row is one series or row of an answer.
type Row struct {
	Labels result.Labels `cbor:"Labels"`
	Value  result.Number `cbor:"Value"`
}

// ruleState is what is stored of a rule.
type ruleState struct {
	Answered result.Time `cbor:"4,keyasint,omitempty"`
}

// groupState is what is stored of a group.
type groupState struct {
	Returned result.Time `cbor:"8,keyasint,omitempty"`
}

type evaluator struct{ rules.BaseEvaluator[ruleState] }

type detector struct{ rules.BaseDetector[groupState] }

func stateOf(g *rules.Group) *groupState { return &g.Detector.(*detector).State }

func (*trigger) NewEvaluator(in *rules.Instance) rules.Evaluator {
	e := &evaluator{}
	e.Instance = in
	return e
}

func (*evaluator) NewDetector(g *rules.Group) rules.Detector {
	d := &detector{}
	d.Group = g
	return d
}

// RequestOf returns what a rule wants asked, if it is an enabled query rule.
func RequestOf(in *rules.Instance) (Request, bool) {
	e, ok := in.Evaluator.(*evaluator)
	if !ok || !in.Enabled {
		return Request{}, false
	}
	t := triggerOf(in.Rule)
	return Request{Rule: in.Rule.Name, Spec: t.spec, Every: t.every, Answered: e.State.Answered}, true
}

// Judge evaluates each of a rule's groups by an answer, unless the rule no longer asks that query.
func Judge(in *rules.Instance, a *Answer) {
	if request, ok := RequestOf(in); !ok || request.Spec != a.Query {
		return
	}
	now := in.Env.Now
	rows := make(map[*rules.Group]*Row, len(a.Rows))
	for i := range a.Rows {
		g := in.Group(a.Rows[i].Labels)
		stateOf(g).Returned, rows[g] = now, &a.Rows[i]
	}
	for _, g := range in.Groups {
		ev := in.Env.NewEvaluation()
		ev.Decide(triggerOf(g.Rule).find(rows[g], a.Problem))
		g.Apply(ev, rules.Redo{}, func() rules.Evidence { return g.Evidence(ev) })
	}
	in.Problem = a.Problem
	if a.Problem == "" {
		in.Evaluator.(*evaluator).State.Answered = now
		dropUnreturned(in)
	}
}

// find judges a group by its row, or by there being none if row is nil.
func (t *trigger) find(row *Row, problem string) rules.Finding {
	f := rules.Finding{Measure: rules.ValueMeasure}
	if problem != "" {
		f.Conclude(rules.Blocked, failed)
		f.Note = problem
		return f
	}
	if row != nil {
		f.Value, f.Samples = row.Value, 1
	}
	switch {
	case t.when == nil && row == nil:
		f.Conclude(rules.OK, notReturned)
	case t.when == nil:
		f.Conclude(rules.Breach, returned)
	case !f.Value.Valid:
		f.Conclude(rules.InsufficientData, notReturned)
	default:
		f.Op, f.Limit = t.when.Op, result.Some(t.when.Offset)
		f.Compare()
	}
	return f
}

// dropUnreturned keeps a query whose labels are ever new from filling the memory.
func dropUnreturned(in *rules.Instance) {
	crowded, keepFor := len(in.Groups) > 2*MaxRows, max(unreturnedFor, in.Rule.Policy.Cooldown)
	in.DropGroups(func(g *rules.Group) bool {
		absence := in.Env.Now.Sub(stateOf(g).Returned)
		return g.Incident == 0 && absence > 0 && (crowded || absence > keepFor)
	})
}

func (e *evaluator) WhyNoGroups() string {
	name := e.Instance.Rule.Name
	switch {
	case e.Instance.Problem != "":
		return name + " is blocked, since its query failed: " + strings.TrimSuffix(e.Instance.Problem, ".") + "."
	case e.State.Answered == 0:
		return name + " has not had an answer to its query yet."
	}
	return fmt.Sprintf("%s has no such group: its query returned none at %s.", name, e.State.Answered)
}
