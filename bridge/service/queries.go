package service

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/rules/query"
)

// QueryFunc sends a query to its datasource, within a time limit of its own. Its errors hold no secret.
type QueryFunc func(context.Context, query.Spec) ([]query.Row, error)

// A failed query is retried after 1, 2, 4, 8 and 16 seconds, and then at its usual interval.
const (
	queryRetries    = 5
	firstQueryRetry = time.Second
	lastQueryRetry  = 16 * time.Second
)

// queryLoop is the goroutine of one query rule.
type queryLoop struct {
	query.Request
	stop context.CancelFunc
}

// RunQueries runs each query rule's query on its schedule, until the context
// ends. Each rule has a goroutine, so that one datasource holds up no other.
func (s Rules) RunQueries(ctx context.Context, send QueryFunc) {
	var workers sync.WaitGroup
	defer workers.Wait()
	running := map[string]queryLoop{}
	for {
		reconfigured, before := s.project.Reconfigured(), running
		running = map[string]queryLoop{}
		for _, q := range s.queries() {
			old, known := before[q.Rule]
			if known && old.Spec == q.Spec && old.Every == q.Every {
				running[q.Rule] = old
				delete(before, q.Rule)
				continue
			}
			due := q.Answered.Add(q.Every)
			if known { // the query has been edited
				due = 0
			}
			life, stop := context.WithCancel(ctx)
			running[q.Rule] = queryLoop{q, stop}
			workers.Go(func() { s.runQueryLoop(life, q, due, send) })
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

func (s Rules) queries() []query.Request {
	return read(s.project, func(e *engine.Engine) []query.Request { return e.Rules.Queries() })
}

// query returns where a rule's query stands, if it has one and is enabled.
func (s Rules) query(rule string) (query.Request, bool) {
	queries := s.queries()
	if i := slices.IndexFunc(queries, func(q query.Request) bool { return q.Rule == rule }); i >= 0 {
		return queries[i], true
	}
	return query.Request{}, false
}

// runQueryLoop keeps a rule's evaluations `every` apart, also across a restart or an
// evaluation on demand. Otherwise those would complete a streak early.
func (s Rules) runQueryLoop(ctx context.Context, q query.Request, due result.Time, send QueryFunc) {
	pauses := backoff.ExponentialBackOff{InitialInterval: firstQueryRetry, Multiplier: 2, MaxInterval: lastQueryRetry}
	for known, failures := q.Answered, 0; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(min(due.Sub(s.project.Time()), q.Every)):
		}
		began := s.project.Time()
		if latest, _ := s.query(q.Rule); latest.Answered > known { // it was evaluated on demand meanwhile
			known, due = latest.Answered, latest.Answered.Add(q.Every)
			continue
		}
		failure := cmp.Or(s.runQuery(ctx, q, send))
		latest, _ := s.query(q.Rule)
		known = latest.Answered
		due = began.Add(q.Every)
		if failure == nil {
			failures = 0
			pauses.Reset()
			continue
		}
		if failures == 0 && ctx.Err() == nil {
			s.project.Logger.Warn("A rule is blocked, since its query failed; it is tried again", "rule", q.Rule, "err", failure)
		}
		if failures < queryRetries {
			due = s.project.Time().Add(pauses.NextBackOff())
		}
		failures++
	}
}

// Evaluate judges a rule on demand. For a query rule it asks the query, and
// returns once the answer or the failure has been judged.
func (s Rules) Evaluate(ctx context.Context, rule string, send QueryFunc) error {
	err := submit(ctx, s.project, &engine.Entry{Rule: &engine.RuleChange{Verb: engine.EvaluateRule, Name: rule}})
	if err != nil {
		return err
	}
	if q, ok := s.query(rule); ok {
		_, err = s.runQuery(ctx, q, send)
	}
	return err
}

// runQuery returns the query's error, and the error of storing its outcome.
func (s Rules) runQuery(ctx context.Context, q query.Request, send QueryFunc) (failure, err error) {
	began := s.project.Time()
	rows, failure := send(ctx, q.Spec)
	if ctx.Err() != nil { // this is not the datasource's failure
		return nil, ctx.Err()
	}
	if latest, _ := s.query(q.Rule); latest.Answered > began { // a later answer has been stored
		return nil, nil
	}
	answer := &query.Answer{Rule: q.Rule, Query: q.Spec, Rows: rows}
	if failure != nil {
		answer.Rows, answer.Problem = nil, failure.Error()
	}
	return failure, submit(ctx, s.project, &engine.Entry{Answer: answer})
}
