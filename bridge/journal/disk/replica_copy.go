package disk

import (
	"context"
	"encoding/binary"
	"errors"
	"slices"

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
	*log
	storedOrigin int64
}

// Copy returns the copy of a project's journal, or of journal.Shared.
func (d *Store) Copy(name string) *Copy { return &Copy{log: d.log(name)} }

// Append writes a commit, unless the copy already has it.
func (m *Copy) Append(origin int64, c wire.Commit) error {
	size := commitSize(c.Entries)
	if err := m.disk.room.admit(size); err != nil {
		return err
	}
	return m.change(origin, func(in *instance) error {
		if c.Seq <= m.head.Seq {
			return nil
		}
		if err := m.skipTo(in, c.Before()); err != nil {
			return err
		}
		m.head = c.Position
		return in.commit(commitKey(m.name, c.Position), c.Entries, size, pebble.NoSync)
	})
}

// change calls write when head is right and the origin is stored.
func (m *Copy) change(origin int64, write func(*instance) error) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.disk.write(func(in *instance) (err error) {
		if m.headFence != in.fence || m.storedOrigin != origin {
			if _, m.head, err = in.manifestAndHead(m.name); err == nil {
				err = in.setNumber(originTag, m.name, origin)
			}
		}
		if m.headFence = nil; err == nil {
			err = write(in)
		}
		if err == nil {
			m.headFence, m.storedOrigin = in.fence, origin
		}
		return err
	})
}

// skipTo ends the journal at a position, with a commit of no entries if the records up to there are missing.
func (m *Copy) skipTo(in *instance, at wire.Position) error {
	if at.Seq <= m.head.Seq {
		return nil
	}
	if err := in.setNumber(sinceTag, m.name, int64(at.Time)+1); err != nil {
		return err
	}
	m.head = at
	return in.commit(commitKey(m.name, at), nil, commitSize(nil), pebble.NoSync)
}

// Adopt makes the journal end at another replica's snapshot.
func (m *Copy) Adopt(ctx context.Context, origin int64, at wire.Position, snapshot journal.Snapshot) error {
	err := m.change(origin, func(in *instance) error {
		// Its segments may have other bytes under the same numbers.
		if err := in.check(in.db.Delete(nameKey(manifestTag, m.name), pebble.NoSync)); err != nil {
			return err
		}
		if err := m.removeAfter(in, at.Seq); err != nil {
			return err
		}
		return m.skipTo(in, at)
	})
	if err != nil || snapshot.Seq == 0 {
		return err
	}
	return m.SaveSnapshot(ctx, snapshot)
}

func (m *Copy) removeAfter(in *instance, seq uint64) error {
	all := nameKey(journalTag, m.name)
	span := pebble.KeyRange{Start: prefixEnd(all), End: prefixEnd(all)}
	err := in.view(func(v view) error {
		err := v.seekAfter(m.name, seq)
		if v.Valid() {
			span.Start = commitKey(m.name, keyPosition(v.Key()))
		}
		return err
	})
	if err == nil {
		err = in.remove(span)
	}
	if err == nil {
		_, m.head, err = in.manifestAndHead(m.name)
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
func (m *Copy) Extent() (extent Extent, err error) {
	err = m.disk.read(func(v view) error {
		saved, err := v.manifest(m.name)
		if err != nil {
			return err
		}
		extent.Snapshot = saved.Seq
		if extent.Last, err = v.head(m.name); err != nil {
			return err
		}
		extent.Origin, err = v.number(originTag, m.name)
		return err
	})
	return extent, err
}

// SetOrigin durably marks the journal as a copy of the one in Redis with that origin.
func (m *Copy) SetOrigin(origin int64) error { return m.change(origin, (*instance).sync) }

// Since returns the time from which the copy has every record. Zero is the journal's beginning.
func (m *Copy) Since() (since result.Time, err error) {
	err = m.disk.read(func(v view) error {
		number, err := v.number(sinceTag, m.name)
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

// names lists the journals that have a key with any of the tags.
func (v view) names(tags ...byte) (names []string) {
	for _, tag := range tags {
		for start := []byte{tag}; v.enter(start, []byte{tag + 1}, false); {
			name, _, _ := wire.CutField(v.Key()[1:])
			names, start = append(names, string(name)), prefixEnd(nameKey(tag, string(name)))
		}
		if v.err() != nil {
			return nil
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// CheckRole refuses to use a single machine's store as a replica's, or the reverse. Either would split its history.
func (d *Store) CheckRole(replica bool) error {
	return d.read(func(v view) error {
		switch copied := len(v.names(originTag)) > 0; {
		case copied && !replica:
			return errors.New("the store is a replica's copy of what is in Redis; pass --redis.url, or to leave Redis, use `qualm backup` and `qualm restore`")
		case !copied && replica && len(v.names(journalTag, manifestTag)) > 0:
			return errors.New("the store is a single machine's; move it into Redis with `qualm backup` and `qualm restore --redis.url`, or give an empty --storage.path")
		}
		return nil
	})
}

// LatestTimeOf returns a record's time, or if the record has been removed, the nearest
// time that it cannot be after. It returns 0 for a record beyond the copy's end.
func (m *Copy) LatestTimeOf(seq uint64) (t result.Time, err error) {
	err = m.disk.read(func(v view) error {
		saved, err := v.manifest(m.name)
		if err != nil {
			return err
		}
		if seq <= saved.Seq {
			t = saved.Time
		}
		if err := v.seekAfter(m.name, max(seq, 1)-1); err != nil || !v.Valid() {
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
func (d *Store) Copies() ([]string, error) { return d.list(originTag) }
