package redisjournal

import (
	"context"

	"github.com/qualm/qualm/bridge/journal/internal/wire"
)

// upgradeScript raises the journal's format unless a replica of an older one has claimed the lease lately.
const upgradeScript = evenIfFull + `
local stored = redis.call('HGET', KEYS[2], 'format')
if not stored then return {0} end
if stored + 0 >= ARGV[2] + 0 then return {1} end
if redis.call('EXISTS', KEYS[3]) == 1 then return {0} end
redis.call('HSET', KEYS[2], 'format', ARGV[2])
return {1}`

// Upgrade marks the journal in Redis and this replica's directory as of the newest format. It
// reports false while a replica of an older version is running. Call Claim first.
func (r *Replica) Upgrade(ctx context.Context) (upgraded bool, err error) {
	var reply []int64
	upgrade := script{source: upgradeScript, keys: []string{"head", "older"}, args: []any{wire.FormatVersion}}
	if err := r.slot.call(ctx, 0, r.slot.eval(upgrade, &reply)); err != nil || reply[0] == 0 {
		return false, err
	}
	return r.disk.Upgrade(ctx)
}
