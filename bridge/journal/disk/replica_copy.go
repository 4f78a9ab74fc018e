package disk

import (
	"context"
	"encoding/binary"
	"errors"

	"github.com/cockroachdb/pebble/v2"

	"github.com/qualm/qualm/bridge/journal"
	"github.com/qualm/qualm/bridge/journal/internal/wire"
	"github.com/qualm/qualm/exporter/result"
)

// Copy is a replica's copy of a journal in Redis. It does not sync its commits,
// because those that a crash loses are read from Redis again.
//
// An origin identifies a journal in Redis: it is the time of its first commit.
type Copy struct {
	*journalState
	storedOrigin int64
}

// Copy returns the copy of a project's journal, or of journal.Shared.
func (s *Store) Copy(name string) *Copy { return &Copy{journalState: s.journalState(name)} }

// Append writes a commit, unless the copy already has it.
func (c *Copy) Append(origin int64, commit wire.Commit) error {
	size := commitSize(commit.Entries)
	send := func(write func(*instance) error) error { return c.writerFor(false)(size, write) }
	return c.update(origin, send, func(in *instance) error {
		if commit.Seq <= c.head.Seq {
			return nil
		}
		if err := c.skipTo(in, commit.Before()); err != nil {
			return err
		}
		c.head = commit.Position
		return in.writeCommit(commitKey(c.name, commit.Position), commit.Entries, size, pebble.NoSync)
	})
}

// update calls write, through send, after it has refreshed head and stored the origin.
func (c *Copy) update(origin int64, send func(func(*instance) error) error, write func(*instance) error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return send(func(in *instance) (err error) {
		if c.headFence != in.fence || c.storedOrigin != origin {
			_, c.head, err = in.manifestAndHead(c.name)
			if err == nil {
				err = in.setNumber(originTag, c.name, origin)
			}
		}
		c.headFence = nil
		if err == nil {
			err = write(in)
		}
		if err == nil {
			c.headFence, c.storedOrigin = in.fence, origin
		}
		return err
	})
}

// skipTo advances the journal to a position. A commit with no entries marks the records that are missing.
func (c *Copy) skipTo(in *instance, at wire.Position) error {
	if at.Seq <= c.head.Seq {
		return nil
	}
	if err := in.setNumber(sinceTag, c.name, int64(at.Time)+1); err != nil {
		return err
	}
	c.head = at
	return in.writeCommit(commitKey(c.name, at), nil, commitSize(nil), pebble.NoSync)
}

// Adopt makes the journal end at another replica's snapshot.
func (c *Copy) Adopt(ctx context.Context, origin int64, at wire.Position, snapshot journal.Snapshot) error {
	err := c.update(origin, c.store.write, func(in *instance) error {
		// Delete the old manifest: the new snapshot's segments may have the same numbers but
		// different bytes.
		if err := in.check(in.db.Delete(nameKey(manifestTag, c.name), pebble.NoSync)); err != nil {
			return err
		}
		if err := c.removeAfter(in, at.Seq); err != nil {
			return err
		}
		return c.skipTo(in, at)
	})
	if err != nil || snapshot.Seq == 0 {
		return err
	}
	return c.SaveSnapshot(ctx, snapshot)
}

func (c *Copy) removeAfter(in *instance, seq uint64) error {
	all := nameKey(journalTag, c.name)
	span := pebble.KeyRange{Start: prefixEnd(all), End: prefixEnd(all)}
	err := in.view(func(v view) error {
		err := v.seekAfter(c.name, seq)
		if v.Valid() {
			span.Start = commitKey(c.name, keyPosition(v.Key()))
		}
		return err
	})
	if err == nil {
		err = in.remove(span)
	}
	if err == nil {
		_, c.head, err = in.manifestAndHead(c.name)
	}
	return err
}

// Extent says how much of a journal a Copy has.
type Extent struct {
	Origin   int64
	Last     wire.Position
	Snapshot uint64 // the record that its snapshot is at
}

// Extent returns how much of the journal is on disk.
func (c *Copy) Extent() (extent Extent, err error) {
	err = c.store.read(func(v view) error {
		saved, err := v.manifest(c.name)
		if err != nil {
			return err
		}
		extent.Snapshot = saved.Seq
		if extent.Last, err = v.head(c.name); err != nil {
			return err
		}
		extent.Origin, err = v.number(originTag, c.name)
		return err
	})
	return extent, err
}

// SetOrigin durably marks the journal as a copy of the one in Redis with that origin.
func (c *Copy) SetOrigin(origin int64) error {
	return c.update(origin, c.store.write, (*instance).sync)
}

// Since returns the time from which the copy has every record. Zero is the journal's beginning.
func (c *Copy) Since() (since result.Time, err error) {
	err = c.store.read(func(v view) error {
		number, err := v.number(sinceTag, c.name)
		since = result.Time(number)
		return err
	})
	return since, err
}

func (in *instance) setNumber(tag byte, name string, number int64) error {
	return in.set(nameKey(tag, name), binary.BigEndian.AppendUint64(nil, uint64(number)), pebble.NoSync)
}

// number returns what setNumber stored, or 0.
func (v view) number(tag byte, name string) (int64, error) {
	value, err := v.get(nameKey(tag, name))
	if len(value) != 8 {
		return 0, err
	}
	return int64(binary.BigEndian.Uint64(value)), err
}

// CheckRole refuses to use a single machine's store as a replica's, or the reverse. Either would split its history.
func (s *Store) CheckRole(replica bool) error {
	return s.read(func(v view) error {
		switch copied := len(v.names(originTag)) > 0; {
		case copied && !replica:
			return errors.New("the store is a replica's copy of what is in Redis; pass --redis.url, or to leave Redis, use `qualm backup` and `qualm restore`")
		case !copied && replica && len(v.names(journalTag, manifestTag)) > 0:
			return errors.New("the store is a single machine's; move it into Redis with `qualm backup` and `qualm restore --redis.url`, or give an empty --storage.path")
		}
		return nil
	})
}

// LatestTimeOf returns a record's time, or the closest upper bound if the record has been removed.
// It returns 0 for a record past the end of the copy.
func (c *Copy) LatestTimeOf(seq uint64) (t result.Time, err error) {
	err = c.store.read(func(v view) error {
		saved, err := v.manifest(c.name)
		if err != nil {
			return err
		}
		if seq <= saved.Seq {
			t = saved.Time
		}
		if err := v.seekAfter(c.name, max(seq, 1)-1); err != nil || !v.Valid() {
			return err
		}
		if next := keyPosition(v.Key()).Time; t == 0 || next < t {
			t = next
		}
		return nil
	})
	return t, err
}

// Copies lists the journals that are copies of one in Redis.
func (s *Store) Copies() ([]string, error) { return s.list(originTag) }
