package redisjournal

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/qualm/qualm/bridge/journal"
	"github.com/qualm/qualm/bridge/journal/internal/wire"
	"github.com/qualm/qualm/exporter/result"
)

// head is a journal's hash.
type head struct {
	Format   int    `redis:"format"`
	Origin   int64  `redis:"origin"` // the time of its first commit, which tells it from any other
	Seq      uint64 `redis:"seq"`
	Time     int64  `redis:"time"`
	Bytes    int    `redis:"bytes"`   // of all commits so far
	Trimmed  uint64 `redis:"trimmed"` // the last record that may be gone
	Snapshot uint64 `redis:"snapshot"`
	Digest   uint64 `redis:"digest"`
}

var headFields = []string{"format", "origin", "seq", "time", "bytes", "trimmed", "snapshot", "digest"}

// place is how far a reader has come. Its time tells a record from another that
// took its number after Redis had lost it. Zeros are what it does not know.
type place struct {
	wire.Position
	origin int64
}

func (h head) checkFormat(name string) error {
	if h.Format > wire.FormatVersion {
		return fmt.Errorf("journal %q in Redis has format %d, and this qualm reads only up to %d; use a newer qualm", name, h.Format, wire.FormatVersion)
	}
	return nil
}

// admits says why the reader cannot go on from where it is, if it cannot.
func (h head) admits(name string, at place) error {
	switch err := h.checkFormat(name); {
	case err != nil:
		return err
	case at.origin != 0 && h.Origin != at.origin, at.Seq > h.Seq, at.Seq == h.Seq && at.Time != 0 && at.Time != result.Time(h.Time):
		return errRewound
	case at.Seq < h.Trimmed:
		return journal.ErrBehind
	}
	return nil
}

func (s *slot) readHead(how reading, h *head, now *time.Time) request {
	return func(ctx context.Context, node *redis.Client) error {
		var fields *redis.SliceCmd
		var clock *redis.TimeCmd
		err := how(func(ctx context.Context, pipe redis.Pipeliner) {
			fields, clock = pipe.HMGet(ctx, s.key("head"), headFields...), pipe.Time(ctx)
		})(ctx, node)
		if err != nil {
			return err
		}
		*now = clock.Val()
		return fields.Scan(h)
	}
}

// appendScript adds a commit unless the writer's key shows that it has. With no
// entries it only writes that key, so that WAIT vouches for the head. Times stay
// text, as Lua's numbers would round them.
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

// writer makes each of its commits count once, however often Redis gets it.
type writer struct {
	key    string
	number int64
	buffer []byte
	// steady says that it has committed since it started or last failed. See pausedAt.
	steady bool
}

const maxKeptBuffer = 16 << 20

// append returns the commit that it made, which with no entries is the head, and the journal's origin.
func (s *slot) append(ctx context.Context, w *writer, lease *Lease, at place, entries [][]byte) (wire.Commit, int64, error) {
	source, data := unlessFull+appendScript, wire.SealEntries(w.buffer[:0], entries)
	if len(entries) == 0 {
		source = evenIfFull + appendScript
	}
	if w.number++; cap(data) <= maxKeptBuffer {
		w.buffer = data
	}
	var reply []int64
	err := s.call(ctx, len(data), s.running(script{
		source, lease, []string{"head", "log", w.key, "pauses"},
		[]any{wire.FormatVersion, w.number, at.origin, at.Seq, int64(at.Time), len(entries), data, w.steady},
	}, &reply))
	if redis.HasErrorPrefix(err, replyRefused) {
		err = s.explain(ctx, at, err)
	}
	if err != nil {
		return wire.Commit{}, 0, err
	}
	w.steady = w.steady || len(entries) > 0
	return wire.Commit{Position: wire.Position{Seq: uint64(reply[2]), Time: result.Time(reply[3])}, Previous: result.Time(reply[4]), Entries: entries}, reply[1], nil
}

// explain returns why a reader cannot go on, if the head tells, or else the finding.
func (s *slot) explain(ctx context.Context, at place, finding error) error {
	var h head
	err := s.call(ctx, 0, s.readHead(s.surely, &h, new(time.Time)))
	if err == nil {
		err = h.admits(s.name, at)
	}
	if err == nil {
		return finding
	}
	return err
}

const (
	pageCommits = 128
	pageBytes   = 64 << 20 // a guess, for the timeout
)

// page returns the first few commits that end after one record, and not after another.
func (s *slot) page(ctx context.Context, how reading, after, last uint64, count int64) ([]wire.Commit, error) {
	var reply *redis.XMessageSliceCmd
	err := s.call(ctx, pageBytes, how(func(ctx context.Context, pipe redis.Pipeliner) {
		reply = pipe.XRangeN(ctx, s.key("log"), fmt.Sprint(after+1), fmt.Sprint(last), count)
	}))
	if err != nil {
		return nil, err
	}
	messages := reply.Val()
	commits := make([]wire.Commit, len(messages))
	for i, message := range messages {
		var ok bool
		if commits[i], ok = parseCommit(message); !ok {
			return nil, journal.Damagedf("the entry %s of the stream %s in Redis fails its checksum", message.ID, s.key("log"))
		}
	}
	return commits, nil
}

func parseCommit(message redis.XMessage) (c wire.Commit, ok bool) {
	field := func(name string) string { value, _ := message.Values[name].(string); return value }
	seq, seqErr := strconv.ParseUint(message.ID[:len(message.ID)-len("-0")], 10, 64)
	now, timeErr := strconv.ParseInt(field("time"), 10, 64)
	previous, previousErr := strconv.ParseInt(field("previous"), 10, 64)
	data, ok := wire.Unseal([]byte(field("data")))
	c = wire.Commit{Position: wire.Position{Seq: seq, Time: result.Time(now)}, Previous: result.Time(previous), Entries: wire.AppendEntries(nil, data)}
	return c, ok && seqErr == nil && timeErr == nil && previousErr == nil && len(c.Entries) > 0 && uint64(len(c.Entries)) <= seq
}

// read yields, some at a time, the commits from where a reader is to a later
// position, having checked that each follows the last.
func (s *slot) read(ctx context.Context, at place, until wire.Position) iter.Seq2[[]wire.Commit, error] {
	return func(yield func([]wire.Commit, error) bool) {
		for at.Seq < until.Seq {
			commits, err := s.next(ctx, plainly, at, until)
			if errors.Is(err, journal.ErrBehind) || errors.Is(err, journal.ErrDamaged) {
				commits, err = s.next(ctx, s.surely, at, until)
			}
			if !yield(commits, err) || err != nil {
				return
			}
			at.Position = commits[len(commits)-1].Position
		}
	}
}

func (s *slot) next(ctx context.Context, how reading, at place, until wire.Position) ([]wire.Commit, error) {
	commits, err := s.page(ctx, how, at.Seq, until.Seq, pageCommits)
	if err == nil && len(commits) == 0 {
		return nil, s.explain(ctx, at, journal.MissingRecords(s.name, at.Seq+1, until.Seq))
	}
	for _, c := range commits {
		switch {
		case c.Before().Seq > at.Seq:
			return nil, s.explain(ctx, at, journal.MissingRecords(s.name, at.Seq+1, c.Before().Seq))
		case at.Time != 0 && c.TimeOf(at.Seq) != at.Time, c.Seq == until.Seq && c.Time != until.Time:
			return nil, errRewound
		}
		at.Position = c.Position
	}
	return commits, err
}

// timeOf returns the time of a record that the head admits a reader at.
func (s *slot) timeOf(ctx context.Context, h head, seq uint64) (result.Time, error) {
	if seq == h.Seq {
		return result.Time(h.Time), nil
	}
	commits, err := s.page(ctx, s.surely, seq, h.Seq, 1)
	if err != nil {
		return 0, err
	}
	if len(commits) == 0 || commits[0].Before().Seq > seq {
		return 0, s.explain(ctx, place{Position: wire.Position{Seq: seq}}, journal.Damagedf("journal %q lacks record %d", s.name, seq+1))
	}
	return commits[0].TimeOf(seq), nil
}
