package bridge

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/rules"
)

// Asker puts a query to its datasource, within a time limit of its own. Its errors hold no secret.
type Asker func(context.Context, rules.QuerySpec) ([]rules.Row, error)

// A query that failed is asked again after 1, 2, 4, 8 and 16 seconds, then at its usual pace.
const (
	queryRetries    = 5
	firstQueryRetry = time.Second
)

// asking is the goroutine of one query rule.
type asking struct {
	engine.Query
	stop context.CancelFunc
}

// AskQueries asks each query rule's query on its schedule, until the context
// ends. Each rule has a goroutine, so that one datasource holds up no other.
func (p *Project) AskQueries(ctx context.Context, ask Asker) {
	var workers sync.WaitGroup
	defer workers.Wait()
	running := map[string]asking{}
	for {
		reconfigured, before := p.Reconfigured(), running
		running = map[string]asking{}
		for _, q := range p.queries() {
			old, known := before[q.Rule]
			if known && old.Spec == q.Spec && old.Every == q.Every {
				running[q.Rule] = old
				delete(before, q.Rule)
				continue
			}
			due := q.Answered.Add(q.Every)
			if known { // the last answer was to another question
				due = 0
			}
			life, stop := context.WithCancel(ctx)
			running[q.Rule] = asking{q, stop}
			workers.Go(func() { p.keepAsking(life, q, due, ask) })
		}
		for _, old := range before {
			old.stop()
		}
		select {
		case <-ctx.Done():
			return
		case <-reconfigured:
		}
	}
}

func (p *Project) queries() (queries []engine.Query) {
	p.Read(func(e *engine.Engine) { queries = e.Queries() })
	return queries
}

// query returns where a rule's query stands, if it has one and is enabled.
func (p *Project) query(rule string) (engine.Query, bool) {
	queries := p.queries()
	if i := slices.IndexFunc(queries, func(q engine.Query) bool { return q.Rule == rule }); i >= 0 {
		return queries[i], true
	}
	return engine.Query{}, false
}

// keepAsking keeps a rule's steps `every` apart, across a restart or an
// evaluation on demand too, so that neither hastens a streak.
func (p *Project) keepAsking(ctx context.Context, q engine.Query, due result.Time, ask Asker) {
	for known, failures := q.Answered, 0; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(min(due.Sub(p.now()), q.Every)):
		}
		began := p.now()
		if latest, _ := p.query(q.Rule); latest.Answered > known { // on demand
			known, due = latest.Answered, latest.Answered.Add(q.Every)
			continue
		}
		failure := cmp.Or(p.askOnce(ctx, q, ask))
		latest, _ := p.query(q.Rule)
		known = latest.Answered
		if due = began.Add(q.Every); failure == nil {
			failures = 0
			continue
		}
		if failures == 0 && ctx.Err() == nil {
			p.Logger.Warn("A rule is blocked, since its query failed; it is tried again", "rule", q.Rule, "err", failure)
		}
		if failures < queryRetries {
			due = p.now().Add(firstQueryRetry << failures)
		}
		failures++
	}
}

// EvaluateNow judges a rule on demand. For a query rule it asks the query, and
// returns once the answer or the failure has been judged.
func (p *Project) EvaluateNow(ctx context.Context, rule string, ask Asker) error {
	_, err := p.Submit(ctx, &engine.Entry{Rule: &engine.RuleChange{Verb: engine.EvaluateRule, Name: rule}})
	if err != nil {
		return err
	}
	if q, ok := p.query(rule); ok {
		_, err = p.askOnce(ctx, q, ask)
	}
	return err
}

// askOnce returns what went wrong with the query, and with storing what came of it.
func (p *Project) askOnce(ctx context.Context, q engine.Query, ask Asker) (failure, err error) {
	began := p.now()
	rows, failure := ask(ctx, q.Spec)
	if ctx.Err() != nil { // no fault of the datasource's
		return nil, ctx.Err()
	}
	if latest, _ := p.query(q.Rule); latest.Answered > began { // overtaken
		return nil, nil
	}
	answer := &engine.Answer{Rule: q.Rule, Query: q.Spec, Rows: rows}
	if failure != nil {
		answer.Rows, answer.Problem = nil, failure.Error()
	}
	_, err = p.Submit(ctx, &engine.Entry{Answer: answer})
	return failure, err
}
