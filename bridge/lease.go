package bridge

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/incident"
	redisjournal "github.com/qualm/qualm/bridge/journal/redis"
)

const (
	claimsPerTerm = 6
	// stuckAfter is how long a replica may fail to get round to the journal, and still act.
	stuckAfter = 30 * time.Second
)

var errLeasePassed = errors.New("it was not renewed in time, or the replica cannot follow the journal")

// startReplica returns once the replica holds the lease or has found that it cannot.
func (p *Project) startReplica() {
	if _, configured := p.engine.Configured(); !configured { // no result may come before the first rules
		p.opening = newSubmission(p.settingsEntry(nil))
	}
	p.commit(p.life, nil)
	go p.run(p.life)
	settled := make(chan struct{})
	p.workers.Go(func() { p.campaign(sync.OnceFunc(func() { close(settled) })) })
	p.workers.Go(func() { p.lendRuns(p.life) })
	<-settled
}

// campaign tries for the lease until the project is closed, and acts while it has it.
func (p *Project) campaign(settled func()) {
	lease := redisjournal.NewLease()
	for watching := false; ; {
		if p.fit(0) && p.claim(p.life, lease) {
			p.hold(lease, settled)
			lease, watching = redisjournal.NewLease(), false
		}
		if p.life.Err() == nil && (p.announcer.woken() || !watching) && p.Sender != nil {
			p.Sender.Watch(p.Name, p.allAlerts())
		}
		settled()
		if watching = true; !sleep(p.life, p.Replica.Term()/claimsPerTerm) {
			return
		}
	}
}

func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// fit reports whether the replica can act, forgiving failures that began lately.
func (p *Project) fit(forgiven time.Duration) bool {
	lag := p.lag()
	return p.Halted() == nil && lag < stuckAfter && (!p.following.failing.Load() || lag < forgiven)
}

func (p *Project) claim(ctx context.Context, lease *redisjournal.Lease) bool {
	claim, err := p.Replica.Claim(ctx, lease)
	if claim.Deserted {
		// If this fails, the gap grows until the fold takes it for downtime by itself.
		_, _ = p.Submit(p.life, &engine.Entry{Started: true})
	}
	return err == nil && claim.Held
}

// hold acts for the project until the lease passes.
func (p *Project) hold(lease *redisjournal.Lease, settled func()) {
	t, pause := newTerm(p.life, lease), p.Replica.Term()/claimsPerTerm
	t.run(func(ctx context.Context) {
		for sleep(ctx, pause) && p.fit(p.Replica.Term()) {
			p.claim(ctx, lease)
		}
		lease.End()
	})
	err := p.takeOver(t)
	if settled(); err == nil {
		p.Logger.Info("This replica holds the project's lease, and acts for it")
		for lease.Held() && sleep(t.ctx, min(lease.Left(), followInterval)) {
		}
	}
	if p.life.Err() == nil {
		p.Logger.Warn("This replica no longer holds the project's lease", "err", cmp.Or(err, errLeasePassed))
	}
	p.endTerm()
	p.Replica.Release(lease)
}

// takeOver puts this replica's settings in force, and goes on where the last holder stopped.
func (p *Project) takeOver(t *term) error {
	p.acting.mu.Lock()
	defer p.acting.mu.Unlock()
	term, err := p.newTermEntry(t.ctx)
	var out *engine.Output
	if err == nil {
		out, err = p.Submit(t.ctx, p.settingsEntry(term))
	}
	p.acting.term.Store(t)
	if err != nil {
		return err
	}
	p.logWarnings(out)
	if term == nil {
		t.run(p.awaitUpgrade)
	}
	if p.Sender != nil {
		if err := p.Sender.Take(t.ctx, p.Name, p.allAlerts(), t.held); err != nil {
			return err
		}
	}
	p.following.terms.Add(1)
	for _, act := range p.acting.acts {
		t.run(act)
	}
	return nil
}

// allAlerts returns every alert that is wanted, which covers the changes so far.
func (p *Project) allAlerts() (alerts []incident.Alert) {
	p.Read(func(e *engine.Engine) {
		p.announcer.take()
		alerts = p.owed(e)
	})
	return alerts
}
