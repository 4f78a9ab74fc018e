// Package replica has what processes that share a project's journal need: the
// election of a leader, the checks on a follower, and the exchange of archived runs.
package replica

import (
	"context"
	"sync"

	redisjournal "github.com/qualm/qualm/bridge/journal/redis"
)

// Term is a period in which this process leads a project. On one machine that is
// the project's whole life. Among replicas it lasts while the lease is held.
type Term struct {
	// Lease is nil on one machine.
	Lease *redisjournal.Lease

	ctx     context.Context
	cancel  context.CancelFunc
	workers sync.WaitGroup
}

// NewTerm begins a term that ends with the context at the latest.
func NewTerm(ctx context.Context, lease *redisjournal.Lease) *Term {
	t := &Term{Lease: lease}
	t.ctx, t.cancel = context.WithCancel(t.WithLease(ctx))
	return t
}

type leaseKey struct{}

// WithLease returns a context whose entries are stored only while the term lasts.
// So the leader's tasks are fenced without knowing of replicas.
func (t *Term) WithLease(ctx context.Context) context.Context {
	return context.WithValue(ctx, leaseKey{}, t.Lease)
}

// LeaseOf returns the lease that a context's entries need, or nil.
func LeaseOf(ctx context.Context) *redisjournal.Lease {
	lease, _ := ctx.Value(leaseKey{}).(*redisjournal.Lease)
	return lease
}

// Context carries the lease, and ends with the term.
func (t *Term) Context() context.Context { return t.ctx }

// Active reports whether this process still leads. A nil term is not active.
func (t *Term) Active() bool { return t != nil && (t.Lease == nil || t.Lease.Held()) }

// Go runs a task with the term's context.
func (t *Term) Go(task func(context.Context)) { t.workers.Go(func() { task(t.ctx) }) }

// End cancels the term's tasks, and waits for them.
func (t *Term) End() {
	t.cancel()
	t.workers.Wait()
}
