package redisjournal

import (
	"context"
	"crypto/rand"
	"sync"
	"time"

	"github.com/qualm/qualm/bridge/journal/internal/wire"
)

// Lease is one term as the replica that acts for a journal. Once it has been
// held and has passed, it is never held again. It is safe for concurrent use.
type Lease struct {
	token string

	mu sync.Mutex
	// until is on our own clock, and counted from before Redis was asked. So it
	// comes before Redis lets anyone else in.
	until time.Time
}

// NewLease returns a lease that is yet to be claimed.
func NewLease() *Lease { return &Lease{token: rand.Text()} }

func (l *Lease) id() string {
	if l == nil {
		return ""
	}
	return l.token
}

// Left returns how much longer the lease is sure to be held.
func (l *Lease) Left() time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	return max(0, time.Until(l.until))
}

// Held reports whether no other replica can be the holder.
func (l *Lease) Held() bool { return l.Left() > 0 }

// End makes the lease pass, without telling Redis.
func (l *Lease) End() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.until = time.Now()
}

func (l *Lease) extend(until time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.until.IsZero() || time.Now().Before(l.until) {
		l.until = until
	}
}

// claimScript also notes that some replica is there to take results, and which
// format it knows. Each claim sees the one before it, so none of an older replica is missed.
const claimScript = evenIfFull + `
local attended = redis.call('SET', KEYS[2], ARGV[4], 'PX', ARGV[2], 'GET')
if attended and attended + 0 < ARGV[4] + 0 then redis.call('SET', KEYS[3], attended, 'PX', ARGV[5]) end
local holder = redis.call('GET', KEYS[1])
local held = holder == ARGV[1] or not holder and ARGV[3] == '0'
if held then redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2]) end
return {held and 1 or 0, attended and 1 or 0, (redis.call('HGET', KEYS[4], 'format') or 0) + 0}`

// olderTerms is for how many terms a replica of an older version counts as running, which lets it restart.
const olderTerms = 5

const releaseScript = evenIfFull + `
return deposed() and 0 or redis.call('DEL', KEYS[1])`

// Term is how long a lease lasts after each claim.
func (r *Replica) Term() time.Duration { return r.slot.redis.options.Lease }

// Claim is Redis's answer to a replica that wants the lease.
type Claim struct {
	Held bool
	// Deserted says that no replica has claimed it for a whole Term, so that none took results.
	Deserted bool
}

// Claim takes the lease if nobody has it, or renews it. Every replica claims several times in a Term.
func (r *Replica) Claim(ctx context.Context, lease *Lease) (Claim, error) {
	ctx, cancel := context.WithTimeout(ctx, r.Term()/3)
	defer cancel()
	asked, renewal := time.Now(), lease.Held()
	var reply []int64
	args := []any{r.Term().Milliseconds(), renewal, wire.FormatVersion, olderTerms * r.Term().Milliseconds()}
	if err := r.slot.call(ctx, 0, r.slot.running(script{claimScript, lease, []string{"attended", "older", "head"}, args}, &reply)); err != nil {
		return Claim{}, err
	}
	if reply[2] == wire.FormatVersion {
		_, _ = r.disk.Upgrade(ctx) // it is tried again with the next claim, and Redis refuses an older qualm meanwhile
	}
	claim := Claim{Held: reply[0] == 1, Deserted: reply[1] == 0}
	if claim.Held {
		lease.extend(asked.Add(r.Term()))
	} else if renewal {
		lease.End()
	}
	return claim, nil
}

// Release ends a lease, and lets another replica have it at once. If Redis
// cannot be told, it passes there by itself.
func (r *Replica) Release(lease *Lease) {
	lease.End()
	_ = r.slot.attempt(context.Background(), 0, r.slot.running(script{source: releaseScript, lease: lease}, nil))
}
