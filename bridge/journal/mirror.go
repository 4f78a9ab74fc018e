package journal

import (
	"context"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"github.com/qualm/qualm/exporter/result"
)

// mirror copies a shared journal's commits to the disk. It never syncs, as what
// a crash loses is read from Redis again.
type mirror struct {
	*log
	origin, storedOrigin int64
	pending              []commit
	failed               bool
}

// queue takes commits for the next flush, which must follow at once.
func (m *mirror) queue(origin int64, commits []commit) {
	m.origin, m.pending = origin, append(m.pending, commits...)
}

// flush writes the commits that are pending.
func (m *mirror) flush() error {
	for len(m.pending) > 0 {
		if err := m.copy(m.pending[0]); err != nil {
			for i := 0; !m.failed && i < len(m.pending); i++ { // the caller will reuse its entries
				m.pending[i].entries = appendEntries(nil, sealEntries(nil, m.pending[i].entries)[sealPrefix:])
			}
			m.failed = true
			return err
		}
		m.pending[0], m.pending = commit{}, m.pending[1:]
	}
	m.failed = false
	return nil
}

func (m *mirror) copy(c commit) error {
	size := commitSize(c.entries)
	if err := m.disk.room.admit(size); err != nil {
		return err
	}
	return m.change(func(in *instance) error {
		if c.Seq <= m.head.Seq {
			return nil
		}
		if err := m.skipTo(in, c.before()); err != nil {
			return err
		}
		m.head = c.position
		return in.commit(c.key(m.name), c.entries, size, pebble.NoSync)
	})
}

// change calls write when head is right and the origin is stored.
func (m *mirror) change(write func(*instance) error) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.disk.write(func(in *instance) (err error) {
		if m.headFence != in.fence || m.storedOrigin != m.origin {
			if _, m.head, err = in.manifestAndHead(m.name); err == nil {
				err = in.setNumber(originTag, m.name, m.origin)
			}
		}
		if m.headFence = nil; err == nil {
			err = write(in)
		}
		if err == nil {
			m.headFence, m.storedOrigin = in.fence, m.origin
		}
		return err
	})
}

// skipTo ends the journal at a position, with a commit of no entries if the records up to there are missing.
func (m *mirror) skipTo(in *instance, at position) error {
	if at.Seq <= m.head.Seq {
		return nil
	}
	if err := in.setNumber(sinceTag, m.name, int64(at.Time)+1); err != nil {
		return err
	}
	m.head = at
	return in.commit(at.key(m.name), nil, commitSize(nil), pebble.NoSync)
}

// adopt makes the journal end at another replica's snapshot.
func (m *mirror) adopt(ctx context.Context, at place, snapshot Snapshot) error {
	m.origin, m.pending = at.origin, nil
	err := m.change(func(in *instance) error {
		// Its segments may have other bytes under the same numbers.
		if err := in.check(in.db.Delete(nameKey(manifestTag, m.name), pebble.NoSync)); err != nil {
			return err
		}
		if err := m.removeAfter(in, at.Seq); err != nil {
			return err
		}
		return m.skipTo(in, at.position)
	})
	if err != nil || snapshot.Seq == 0 {
		return err
	}
	return m.SaveSnapshot(ctx, snapshot)
}

func (m *mirror) removeAfter(in *instance, seq uint64) error {
	all := nameKey(journalTag, m.name)
	span := pebble.KeyRange{Start: prefixEnd(all), End: prefixEnd(all)}
	err := in.view(func(v view) error {
		err := v.seekAfter(m.name, seq)
		if v.Valid() {
			span.Start = keyPosition(v.Key()).key(m.name)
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

// find returns where the copy ends, and the record of its snapshot.
func (m *mirror) find() (last place, saved uint64, err error) {
	err = m.disk.read(func(v view) (err error) {
		manifest, err := v.manifest(m.name)
		if saved = manifest.Seq; err == nil {
			last.position, err = v.head(m.name)
		}
		if err == nil {
			last.origin, err = v.number(originTag, m.name)
		}
		return err
	})
	return last, saved, err
}

func (m *mirror) since() (since result.Time, err error) {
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
			name, _, _ := cutField(v.Key()[1:])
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
func (d *Disk) CheckRole(replica bool) error {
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
