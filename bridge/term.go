package bridge

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/journal"
	redisjournal "github.com/qualm/qualm/bridge/journal/redis"
)

// term is a time for which this process acts for a project: its whole life on
// one machine, and among replicas while it holds the lease.
type term struct {
	lease   *redisjournal.Lease // nil on one machine
	ctx     context.Context
	end     context.CancelFunc
	workers sync.WaitGroup
}

// leaseKey is how a context carries its term's lease to Submit. So whatever
// acts is fenced without knowing of replicas.
type leaseKey struct{}

func leaseOf(ctx context.Context) *redisjournal.Lease {
	lease, _ := ctx.Value(leaseKey{}).(*redisjournal.Lease)
	return lease
}

func newTerm(life context.Context, lease *redisjournal.Lease) *term {
	t := &term{lease: lease}
	t.ctx, t.end = context.WithCancel(t.fence(life))
	return t
}

func (t *term) fence(ctx context.Context) context.Context {
	return context.WithValue(ctx, leaseKey{}, t.lease)
}

func (t *term) held() bool { return t != nil && (t.lease == nil || t.lease.Held()) }

func (t *term) run(act func(context.Context)) { t.workers.Go(func() { act(t.ctx) }) }

// acting is what each term begins with.
type acting struct {
	term atomic.Pointer[term]

	mu       sync.Mutex // orders changes of term with the rest
	acts     []func(context.Context)
	settings engine.Settings
	age      engine.ConfigAge
	// upgraded says that the opening entry turns the newest format on, though it may not be stored yet.
	upgraded bool
}

// Act runs something that acts for the project, such as asking a query or running
// a suite, whenever this process is the one to. Its context ends when that stops,
// and nothing submitted with it is stored afterwards. Call it after Start.
func (p *Project) Act(act func(context.Context)) {
	p.acting.mu.Lock()
	defer p.acting.mu.Unlock()
	p.acting.acts = append(p.acting.acts, act)
	if t := p.acting.term.Load(); t != nil {
		t.run(act)
	}
}

// Holds reports whether this process is the one to act for the project.
func (p *Project) Holds() bool { return p.acting.term.Load().held() }

// AsHolder is Submit, for an entry that only the process which acts may write.
func (p *Project) AsHolder(ctx context.Context, entry *engine.Entry) (*engine.Output, error) {
	t := p.acting.term.Load()
	if t == nil {
		return nil, journal.ErrNotHolder
	}
	return p.Submit(t.fence(ctx), entry)
}

// asHolder returns an entry of the loop's own, or none if another process is to write it.
func (p *Project) asHolder(entry *engine.Entry) []*submission {
	t := p.acting.term.Load()
	if !t.held() {
		return nil
	}
	s := newSubmission(entry)
	s.lease = t.lease
	return []*submission{s}
}

// endTerm returns once nothing acts any more.
func (p *Project) endTerm() {
	p.acting.mu.Lock()
	t := p.acting.term.Swap(nil)
	p.acting.mu.Unlock()
	if t != nil {
		t.end()
		t.workers.Wait()
	}
}
