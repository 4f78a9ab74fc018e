package redisjournal

import (
	"cmp"
	"context"
	"errors"

	"github.com/redis/go-redis/v9"

	"github.com/qualm/qualm/bridge/journal"
	"github.com/qualm/qualm/bridge/journal/internal/wire"
	"github.com/qualm/qualm/exporter/result"
)

// Commit implements journal.Journal.
func (r *Replica) Commit(ctx context.Context, entries [][]byte) ([]journal.Record, error) {
	return r.CommitAs(ctx, nil, entries)
}

// CommitAs is Commit under a lease: Redis refuses the entries unless the lease is still held. A
// nil lease is not checked.
func (r *Replica) CommitAs(ctx context.Context, lease *Lease, entries [][]byte) ([]journal.Record, error) {
	if err := r.mirror.flush(); err != nil {
		return nil, err
	}
	if r.Ahead() != nil {
		if err := r.checkAhead(ctx); err != nil {
			return nil, err
		}
	}
	commits, err := r.appendAndCatchUp(ctx, lease, entries)
	if errors.Is(err, journal.ErrBehind) {
		err = cmp.Or(r.checkAhead(ctx), err)
	}
	r.failed = err != nil && !errors.Is(err, journal.ErrNotHolder)
	r.writer.steady = r.writer.steady && !r.failed
	if err != nil || len(commits) == 0 {
		return nil, err
	}
	records := recordsOf(commits, r.returned.Seq)
	r.returned.Position = commits[len(commits)-1].Position
	r.mirror.queue(r.returned.origin, commits)
	_ = r.mirror.flush() // Redis has the commits, so a disk error is left for the next call
	return records, nil
}

// appendAndCatchUp appends the entries, and returns the commits that the caller has not seen,
// ending with the new one.
func (r *Replica) appendAndCatchUp(ctx context.Context, lease *Lease, entries [][]byte) (commits []wire.Commit, err error) {
	if r.failed || len(entries) == 0 {
		h, err := r.fetchHead(ctx, read, r.slot.attempt)
		if err == nil && h.checkReader(r.slot.name, r.returned) != nil {
			err = r.slot.diagnose(ctx, r.returned, nil)
		}
		if err != nil || (len(entries) == 0 && h.Seq == r.returned.Seq) {
			return nil, err
		}
	}
	own, origin, err := r.slot.append(ctx, &r.writer, lease, r.returned, entries)
	if err != nil {
		return nil, err
	}
	r.returned.origin = origin
	for missed, err := range r.slot.readCommits(ctx, r.returned, own.Before()) {
		if err != nil {
			return nil, err
		}
		commits = append(commits, missed...)
	}
	if len(entries) > 0 {
		commits = append(commits, own)
	}
	return commits, nil
}

// appendScript adds a commit, unless the writer's key shows that it was already added. With no
// entries it writes only that key, so that WAIT confirms the head. Times stay strings, because
// Lua's numbers would round them.
const appendScript = `
local head, log, writer, pauses = KEYS[2], KEYS[3], KEYS[4], KEYS[5]
local format, number, atOrigin, atSeq, atTime, count, data = ARGV[2], ARGV[3] + 0, ARGV[4], ARGV[5] + 0, ARGV[6], ARGV[7] + 0, ARGV[8]
local steady, keptPauses = ARGV[9] == '1', 1000
local done = redis.call('GET', writer)
done = done and cmsgpack.unpack(done)
if done and done[1] > number then return refused('the writer has gone on') end
if not done or done[1] < number then
  if deposed() then return notHolder end
  local h = redis.call('HMGET', head, 'format', 'origin', 'seq', 'time', 'trimmed')
  local stored, origin, seq, time, trimmed = (h[1] or 0) + 0, h[2] or '0', (h[3] or 0) + 0, h[4] or '0', (h[5] or 0) + 0
  if stored > format + 0 or atOrigin ~= '0' and atOrigin ~= origin or atSeq > seq or atSeq < trimmed or atSeq == seq and atTime ~= '0' and atTime ~= time then
    return refused('the writer cannot follow the journal')
  end
  done = {number, origin, seq, time, time}
  if count > 0 then
    local clock = redis.call('TIME')
    local now = string.format('%d%06d000', clock[1], clock[2])
    if #now == #time and now < time then now = time end
    done = {number, h[2] or now, seq + count, now, time}
    redis.call('XADD', log, string.format('%d-0', seq + count), 'time', now, 'previous', time, 'data', data)
    redis.call('HSET', head, 'format', h[1] or 1, 'origin', done[2], 'seq', seq + count, 'time', now)
    redis.call('HINCRBY', head, 'bytes', #data)
    if not steady then
      redis.call('LPUSH', pauses, time .. ' ' .. now)
      redis.call('LTRIM', pauses, 0, keptPauses - 1)
    end
  end
end
redis.call('SET', writer, cmsgpack.pack(done), 'PX', 3600000)
return done`

// writer numbers its commits, so that one which Redis receives twice is stored once.
type writer struct {
	key    string
	number int64
	buffer []byte
	// steady is set if it has committed since it started or last failed. See pausedAt.
	steady bool
}

const maxKeptBuffer = 16 << 20

// append returns the new commit and the journal's origin. With no entries, the commit is the head.
func (s *slot) append(ctx context.Context, w *writer, lease *Lease, at readerPosition, entries [][]byte) (wire.Commit, int64, error) {
	source, data := unlessFull+appendScript, wire.SealEntries(w.buffer[:0], entries)
	if len(entries) == 0 {
		source = evenIfFull + appendScript
	}
	w.number++
	if cap(data) <= maxKeptBuffer {
		w.buffer = data
	}
	var reply []int64
	err := s.call(ctx, len(data), s.eval(script{
		source: source,
		lease:  lease,
		keys:   []string{"head", "log", w.key, "pauses"},
		args:   []any{wire.FormatVersion, w.number, at.origin, at.Seq, int64(at.Time), len(entries), data, w.steady},
	}, &reply))
	if redis.HasErrorPrefix(err, replyRefused) {
		err = s.diagnose(ctx, at, err)
	}
	if err != nil {
		return wire.Commit{}, 0, err
	}
	w.steady = w.steady || len(entries) > 0
	origin := reply[1]
	last := wire.Position{Seq: uint64(reply[2]), Time: result.Time(reply[3])}
	return wire.Commit{Position: last, Previous: result.Time(reply[4]), Entries: entries}, origin, nil
}
