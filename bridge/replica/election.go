package replica

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/qualm/qualm/bridge/engine"
	redisjournal "github.com/qualm/qualm/bridge/journal/redis"
	"github.com/qualm/qualm/internal/pause"
)

const (
	// claimsPerTerm is how often the lease is claimed or renewed within its duration.
	claimsPerTerm = 6
	// maxLeaderLag is how far behind the journal a replica may be, and still lead.
	maxLeaderLag = 30 * time.Second
)

var errLeaseLost = errors.New("it was not renewed in time, or the replica cannot follow the journal")

// Project is what a replica needs of the project that it runs.
type Project interface {
	Submit(ctx context.Context, entry *engine.Entry) (*engine.Output, error)
	Read(read func(*engine.Engine))
	// Halted returns why the project takes no entries, or nil.
	Halted() error
}

// Election competes for a project's lease.
type Election struct {
	Project  Project
	Follower *Follower

	// OnElected begins a term. After an error the lease is given up.
	OnElected func(*Term) error
	// OnDeposed must end the term. It follows every OnElected, also one that failed.
	OnDeposed func()
	// OnFollowing is called at intervals while another replica leads. First is
	// set on the first call after the start or after a term.
	OnFollowing func(first bool)

	terms atomic.Uint64
	// steppedDown makes the replica leave the next claims to the others.
	steppedDown atomic.Bool
}

// Terms returns how often this replica has become the leader.
func (e *Election) Terms() uint64 { return e.terms.Load() }

// StepDown ends a term, so that another replica may lead. If none does, this one soon leads again.
func (e *Election) StepDown(term *Term) {
	if term != nil {
		e.Follower.logger.Info("This replica hands the lease to one of the older version, which can trim the journal")
		e.steppedDown.Store(true)
		term.Lease.End()
	}
}

func (e *Election) leaseDuration() time.Duration { return e.Follower.journal.Term() }

// Run competes until the context ends. It calls decided whenever this replica has
// become the leader, or has found that it cannot.
func (e *Election) Run(ctx context.Context, decided func()) {
	lease, first := redisjournal.NewLease(), true
	for {
		if e.canLead(0) && e.claim(ctx, ctx, lease) {
			e.lead(ctx, lease, decided)
			lease, first = redisjournal.NewLease(), true
		}
		if ctx.Err() == nil {
			e.OnFollowing(first)
		}
		first = false
		decided()
		wait := e.leaseDuration() / claimsPerTerm
		if e.steppedDown.Swap(false) {
			wait *= 3
		}
		if !pause.For(ctx, wait) {
			return
		}
	}
}

// canLead ignores a failure to read the journal that is younger than grace.
func (e *Election) canLead(grace time.Duration) bool {
	lag := e.Follower.Lag()
	return e.Project.Halted() == nil && lag < maxLeaderLag && (!e.Follower.Failing() || lag < grace)
}

// claim takes or renews the lease. If no replica has been running, it records
// the downtime under unfenced, a context that carries no lease.
func (e *Election) claim(ctx, unfenced context.Context, lease *redisjournal.Lease) bool {
	claim, err := e.Follower.journal.Claim(ctx, lease)
	if claim.Deserted {
		// If this fails, the gap between entries grows until the engine takes it for downtime.
		_, _ = e.Project.Submit(unfenced, &engine.Entry{Started: true})
	}
	return err == nil && claim.Held
}

// lead runs one term, until the lease is lost.
func (e *Election) lead(ctx context.Context, lease *redisjournal.Lease, decided func()) {
	term, logger := NewTerm(ctx, lease), e.Follower.logger
	term.Go(func(termCtx context.Context) {
		for pause.For(termCtx, e.leaseDuration()/claimsPerTerm) && e.canLead(e.leaseDuration()) {
			e.claim(termCtx, ctx, lease)
		}
		lease.End()
	})
	err := e.OnElected(term)
	if err == nil {
		e.terms.Add(1)
		logger.Info("This replica holds the project's lease, and acts for it")
	}
	decided()
	for leading := err == nil; leading && lease.Held(); {
		leading = pause.For(term.Context(), min(lease.Left(), FollowInterval))
	}
	if ctx.Err() == nil && !e.steppedDown.Load() {
		logger.Warn("This replica no longer holds the project's lease", "err", cmp.Or(err, errLeaseLost))
	}
	e.OnDeposed()
	e.Follower.journal.Release(lease)
}
