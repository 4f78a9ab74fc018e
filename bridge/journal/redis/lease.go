package redisjournal

import (
	"context"
	"crypto/rand"
	"sync"
	"time"

	"github.com/qualm/qualm/bridge/journal/internal/wire"
)

// Lease is one replica's leadership of a journal. Once it has expired, it cannot be held again. It
// is safe for concurrent use.
type Lease struct {
	token string

	mu sync.Mutex
	// until is measured on the local clock from before the request was sent. So it is earlier than
	// the expiry in Redis.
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

// Left returns how much longer the lease is certain to be held.
func (l *Lease) Left() time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	return max(0, time.Until(l.until))
}

// Held reports whether the lease is certain to be held.
func (l *Lease) Held() bool { return l.Left() > 0 }

// End expires the lease locally, without telling Redis.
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

// claimScript takes or renews the lease. It also records that a replica is running, and which
// format it knows. Each claim reads what the previous one recorded, so an older replica is always
// noticed.
const claimScript = evenIfFull + `
local attended = redis.call('SET', KEYS[2], ARGV[4], 'PX', ARGV[2], 'GET')
if attended and attended + 0 < ARGV[4] + 0 then redis.call('SET', KEYS[3], attended, 'PX', ARGV[5]) end
local holder = redis.call('GET', KEYS[1])
local held = holder == ARGV[1] or not holder and ARGV[3] == '0'
if held then redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2]) end
return {held and 1 or 0, attended and 1 or 0, (redis.call('HGET', KEYS[4], 'format') or 0) + 0}`

// olderTerms is how many terms a replica of an older version counts as running after its last
// claim. That gives it time to restart.
const olderTerms = 5

const releaseScript = evenIfFull + `
return deposed() and 0 or redis.call('DEL', KEYS[1])`

// Term is how long a lease lasts after each claim.
func (r *Replica) Term() time.Duration { return r.slot.store.options.Lease }

// Claim is Redis's answer to a replica that wants the lease.
type Claim struct {
	Held bool
	// Deserted means that no replica has claimed the lease for a whole Term, so none was accepting
	// results.
	Deserted bool
}

// Claim takes the lease if nobody has it, or renews it. Every replica claims several times in a Term.
func (r *Replica) Claim(ctx context.Context, lease *Lease) (Claim, error) {
	ctx, cancel := context.WithTimeout(ctx, r.Term()/3)
	defer cancel()
	asked, renewal := time.Now(), lease.Held()
	var reply []int64
	args := []any{r.Term().Milliseconds(), renewal, wire.FormatVersion, olderTerms * r.Term().Milliseconds()}
	if err := r.slot.call(ctx, 0, r.slot.eval(script{claimScript, lease, []string{"attended", "older", "head"}, args}, &reply)); err != nil {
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

// Release ends a lease, so that another replica can take it at once. If Redis is unreachable, the
// lease expires there by itself.
func (r *Replica) Release(lease *Lease) {
	lease.End()
	_ = r.slot.attempt(context.Background(), 0, r.slot.eval(script{source: releaseScript, lease: lease}, nil))
}
