package redisjournal

import (
	"context"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/qualm/qualm/bridge/journal"
	"github.com/qualm/qualm/bridge/journal/internal/wire"
	"github.com/qualm/qualm/exporter/result"
)

// head is a journal's hash.
type head struct {
	Format   int    `redis:"format"`
	Origin   int64  `redis:"origin"` // the time of its first commit, which identifies the journal
	Seq      uint64 `redis:"seq"`
	Time     int64  `redis:"time"`
	Bytes    int    `redis:"bytes"`   // of all commits so far
	Trimmed  uint64 `redis:"trimmed"` // the last record that may be gone
	Snapshot uint64 `redis:"snapshot"`
	Digest   uint64 `redis:"digest"`
}

var headFields = []string{"format", "origin", "seq", "time", "bytes", "trimmed", "snapshot", "digest"}

// readerPosition is how far a reader has read. The time distinguishes a record from one that
// reused its number after Redis lost it. Zero fields are unknown.
type readerPosition struct {
	wire.Position
	origin int64
}

func (h head) checkFormat(name string) error {
	if h.Format > wire.FormatVersion {
		return fmt.Errorf("journal %q in Redis has format %d, and this qualm reads only up to %d; use a newer qualm", name, h.Format, wire.FormatVersion)
	}
	return nil
}

// checkReader returns an error if a reader cannot continue from its position.
func (h head) checkReader(name string, at readerPosition) error {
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

func (s *slot) readHead(mode readMode, h *head, now *time.Time) request {
	return func(ctx context.Context, node *redis.Client) error {
		var fields *redis.SliceCmd
		var clock *redis.TimeCmd
		err := mode(func(ctx context.Context, pipe redis.Pipeliner) {
			fields, clock = pipe.HMGet(ctx, s.key("head"), headFields...), pipe.Time(ctx)
		})(ctx, node)
		if err != nil {
			return err
		}
		*now = clock.Val()
		return fields.Scan(h)
	}
}

// diagnose returns the reason why a reader cannot continue, if the head shows one, and otherwise fallback.
func (s *slot) diagnose(ctx context.Context, at readerPosition, fallback error) error {
	var h head
	err := s.call(ctx, 0, s.readHead(s.confirmedRead, &h, new(time.Time)))
	if err == nil {
		err = h.checkReader(s.name, at)
	}
	if err == nil {
		return fallback
	}
	return err
}

func (h head) last() wire.Position { return wire.Position{Seq: h.Seq, Time: result.Time(h.Time)} }
