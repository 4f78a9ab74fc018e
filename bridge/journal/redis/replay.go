package redisjournal

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"

	"github.com/redis/go-redis/v9"

	"github.com/qualm/qualm/bridge/journal"
	"github.com/qualm/qualm/bridge/journal/internal/wire"
	"github.com/qualm/qualm/exporter/result"
)

const (
	pageCommits = 128
	pageBytes   = 64 << 20 // a guess, for the timeout
)

// page returns up to count commits whose last record is in (after, last].
func (s *slot) page(ctx context.Context, mode readMode, after, last uint64, count int64) ([]wire.Commit, error) {
	var reply *redis.XMessageSliceCmd
	err := s.call(ctx, pageBytes, mode(func(ctx context.Context, pipe redis.Pipeliner) {
		reply = pipe.XRangeN(ctx, s.key("log"), fmt.Sprint(after+1), fmt.Sprint(last), count)
	}))
	if err != nil {
		return nil, err
	}
	messages := reply.Val()
	commits := make([]wire.Commit, len(messages))
	for i, message := range messages {
		var ok bool
		commits[i], ok = parseCommit(message)
		if !ok {
			return nil, journal.Damagedf("the entry %s of the stream %s in Redis fails its checksum", message.ID, s.key("log"))
		}
	}
	return commits, nil
}

func parseCommit(message redis.XMessage) (c wire.Commit, ok bool) {
	field := func(name string) string {
		value, _ := message.Values[name].(string)
		return value
	}
	seq, seqErr := strconv.ParseUint(message.ID[:len(message.ID)-len("-0")], 10, 64)
	now, timeErr := strconv.ParseInt(field("time"), 10, 64)
	previous, previousErr := strconv.ParseInt(field("previous"), 10, 64)
	data, ok := wire.Unseal([]byte(field("data")))
	c = wire.Commit{Position: wire.Position{Seq: seq, Time: result.Time(now)}, Previous: result.Time(previous), Entries: wire.AppendEntries(nil, data)}
	return c, ok && seqErr == nil && timeErr == nil && previousErr == nil && len(c.Entries) > 0 && uint64(len(c.Entries)) <= seq
}

// readCommits yields the commits from a reader's position to a later one, in pages. It checks that
// there is no gap.
func (s *slot) readCommits(ctx context.Context, at readerPosition, until wire.Position) iter.Seq2[[]wire.Commit, error] {
	return func(yield func([]wire.Commit, error) bool) {
		for at.Seq < until.Seq {
			commits, err := s.nextPage(ctx, read, at, until)
			if errors.Is(err, journal.ErrBehind) || errors.Is(err, journal.ErrDamaged) {
				commits, err = s.nextPage(ctx, s.confirmedRead, at, until)
			}
			if !yield(commits, err) || err != nil {
				return
			}
			at.Position = commits[len(commits)-1].Position
		}
	}
}

func (s *slot) nextPage(ctx context.Context, mode readMode, at readerPosition, until wire.Position) ([]wire.Commit, error) {
	commits, err := s.page(ctx, mode, at.Seq, until.Seq, pageCommits)
	if err == nil && len(commits) == 0 {
		return nil, s.diagnose(ctx, at, journal.MissingRecords(s.name, at.Seq+1, until.Seq))
	}
	for _, c := range commits {
		switch {
		case c.Before().Seq > at.Seq:
			return nil, s.diagnose(ctx, at, journal.MissingRecords(s.name, at.Seq+1, c.Before().Seq))
		case at.Time != 0 && c.TimeOf(at.Seq) != at.Time, c.Seq == until.Seq && c.Time != until.Time:
			return nil, errRewound
		}
		at.Position = c.Position
	}
	return commits, err
}

// timeOf returns the time of a record. checkReader must accept that position.
func (s *slot) timeOf(ctx context.Context, h head, seq uint64) (result.Time, error) {
	if seq == h.Seq {
		return result.Time(h.Time), nil
	}
	commits, err := s.page(ctx, s.confirmedRead, seq, h.Seq, 1)
	if err != nil {
		return 0, err
	}
	if len(commits) == 0 || commits[0].Before().Seq > seq {
		return 0, s.diagnose(ctx, readerPosition{Position: wire.Position{Seq: seq}}, journal.Damagedf("journal %q lacks record %d", s.name, seq+1))
	}
	return commits[0].TimeOf(seq), nil
}

// Replay implements journal.Journal.
func (r *Replica) Replay(ctx context.Context, after uint64) iter.Seq2[journal.Record, error] {
	return func(yield func(journal.Record, error) bool) {
		r.returned.Position = wire.Position{Seq: after}
		last, origin, err := r.slot.append(ctx, &r.writer, nil, r.returned, nil)
		if err != nil {
			yield(journal.Record{}, err)
			return
		}
		r.returned.origin = origin
		if last.Seq == after {
			r.returned.Time = last.Time
		}
		for commits, err := range r.slot.readCommits(ctx, r.returned, last.Position) {
			if err == nil {
				r.mirror.queue(origin, commits)
				err = r.mirror.flush()
			}
			if err != nil {
				yield(journal.Record{}, err)
				return
			}
			for _, record := range recordsOf(commits, r.returned.Seq) {
				r.returned.Position = wire.Position{Seq: record.Seq, Time: record.Time}
				if !yield(record, nil) {
					return
				}
			}
		}
	}
}

func recordsOf(commits []wire.Commit, after uint64) (records []journal.Record) {
	for _, c := range commits {
		records = slices.Grow(records, len(c.Entries))
		for i, entry := range c.Entries {
			if seq := c.Before().Seq + 1 + uint64(i); seq > after {
				records = append(records, journal.Record{Seq: seq, Time: c.Time, Data: entry})
			}
		}
	}
	return records
}
