package journal

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/cockroachdb/pebble/v2"
	"github.com/zeebo/xxh3"
)

// manifest lists what a snapshot is made of. Writing it is what replaces one
// snapshot with the next.
type manifest struct {
	position        // Time is that of the journal's last commit when saving began
	parts    []part // the state, then the segments; none if there is no snapshot
}

type part struct {
	ID         partID
	Size, Hash uint64
}

// partID numbers states too, so that a new one never overwrites the last.
type partID struct {
	Segment bool
	Number  uint64
}

func (id partID) String() string {
	if id.Segment {
		return fmt.Sprintf("segment %d", id.Number)
	}
	return "the state"
}

// key is what the keys of the part's chunks start with.
func (id partID) key(name string) []byte { return appendFixed(nameKey(snapshotTag, name), id) }

// appendFixed appends a value of fixed size, which cannot fail.
func appendFixed[T partID | position | []part](data []byte, value T) []byte {
	data, _ = binary.Append(data, binary.BigEndian, value)
	return data
}

func (v view) manifest(name string) (m manifest, err error) {
	sealed, err := v.get(nameKey(manifestTag, name))
	if sealed == nil || err != nil {
		return m, err
	}
	return parseManifest(name, sealed)
}

func (m manifest) sealed() []byte { return seal(appendFixed(appendFixed(nil, m.position), m.parts)) }

func parseManifest(name string, sealed []byte) (m manifest, err error) {
	if data, ok := unseal(sealed); ok {
		if n, err := binary.Decode(data, binary.BigEndian, &m.position); err == nil {
			m.parts = make([]part, (len(data)-n)/binary.Size(part{}))
			_, err = binary.Decode(data[n:], binary.BigEndian, m.parts)
			return m, err
		}
	}
	return m, damaged("the manifest of the snapshot of %q fails its checksum", name)
}

func (l *log) LoadSnapshot(ctx context.Context) (snapshot Snapshot, err error) {
	err = l.disk.read(func(v view) error {
		m, err := v.manifest(l.name)
		if err == nil {
			snapshot, err = m.load(ctx, func(p part) ([]byte, error) { return v.part(l.name, p) })
		}
		return err
	})
	if err != nil {
		return Snapshot{}, err
	}
	return snapshot, nil
}

func (m manifest) load(ctx context.Context, read func(part) ([]byte, error)) (Snapshot, error) {
	snapshot := Snapshot{Seq: m.Seq}
	for _, p := range m.parts {
		data, err := read(p)
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return Snapshot{}, err
		}
		if p.ID.Segment {
			snapshot.Segments = append(snapshot.Segments, Segment{Number: p.ID.Number, Data: data})
		} else {
			snapshot.State = data
		}
	}
	return snapshot, nil
}

func (v view) part(name string, p part) ([]byte, error) {
	key := p.ID.key(name)
	v.within(key)
	v.First()
	data, err := v.appendChunks(make([]byte, 0, p.Size), key)
	return data, cmp.Or(err, p.verify(name, data))
}

func (p part) verify(name string, data []byte) error {
	if xxh3.Hash(data) != p.Hash {
		return damaged("%v of the snapshot of %q fails its checksum, with %d of %d bytes", p.ID, name, len(data), p.Size)
	}
	return nil
}

func (l *log) SaveSnapshot(ctx context.Context, snapshot Snapshot) error {
	l.saving.Lock()
	defer l.saving.Unlock()
	return l.disk.write(func(in *instance) error {
		old, head, err := in.manifestAndHead(l.name)
		if err != nil {
			return err
		}
		// Retention may have removed the records that an older one would need.
		if snapshot.Seq < old.Seq || snapshot.Seq > head.Seq {
			return fmt.Errorf("a snapshot of %q must be at a record from %d to %d, not %d", l.name, old.Seq, head.Seq, snapshot.Seq)
		}
		parts, unstored, err := plan(old, snapshot)
		if err != nil {
			return err
		}
		// An interrupted save leaves chunks behind.
		if err := in.removeOtherParts(l.name, old.parts); err != nil {
			return err
		}
		if err := l.writeParts(ctx, in, unstored); err != nil {
			return err
		}
		// This sync also covers the chunks and the archive, which share the write-ahead log.
		m := manifest{position{Seq: snapshot.Seq, Time: head.Time}, parts}
		if err := in.set(nameKey(manifestTag, l.name), m.sealed(), pebble.Sync); err != nil {
			return err
		}
		return in.removeOtherParts(l.name, parts)
	})
}

func (in *instance) manifestAndHead(name string) (m manifest, head position, err error) {
	err = in.view(func(v view) (err error) {
		if m, err = v.manifest(name); err == nil {
			head, err = v.head(name)
		}
		return err
	})
	return m, head, err
}

type partData struct {
	id   partID
	data []byte
}

// plan returns the snapshot's parts, and the bytes of those that old lacks.
func plan(old manifest, snapshot Snapshot) (parts []part, unstored []partData, err error) {
	known := make(map[partID]part, len(old.parts))
	for _, p := range old.parts {
		known[p.ID] = p
	}
	wanted := []partData{{data: snapshot.State}}
	if len(old.parts) > 0 {
		wanted[0].id.Number = old.parts[0].ID.Number + 1
	}
	for _, segment := range snapshot.Segments {
		wanted = append(wanted, partData{partID{Segment: true, Number: segment.Number}, segment.Data})
	}
	for _, w := range wanted {
		if _, ok := known[w.id]; !ok {
			if w.id.Segment && w.data == nil {
				return nil, nil, fmt.Errorf("%v has no data and is not in the stored snapshot", w.id)
			}
			known[w.id] = part{ID: w.id, Size: uint64(len(w.data)), Hash: xxh3.Hash(w.data)}
			unstored = append(unstored, w)
		}
		parts = append(parts, known[w.id])
	}
	return parts, unstored, nil
}

// writeParts writes a chunk at a time, so that commits get in between.
func (l *log) writeParts(ctx context.Context, in *instance, parts []partData) error {
	size := 0
	for _, p := range parts {
		size += len(p.data)
	}
	if err := l.disk.room.admitDerived(size); err != nil {
		return err
	}
	for _, p := range parts {
		key, n := p.id.key(l.name), uint32(0)
		for chunk := range slices.Chunk(p.data, chunkSize) {
			if err := ctx.Err(); err != nil {
				return err
			}
			if err := in.set(binary.BigEndian.AppendUint32(key, n), chunk, pebble.NoSync); err != nil {
				return err
			}
			n++
		}
	}
	return nil
}

// removeOtherParts removes all that lies between the parts to keep.
func (in *instance) removeOtherParts(name string, keep []part) error {
	all := nameKey(snapshotTag, name)
	kept := [][]byte{prefixEnd(all)}
	for _, p := range keep {
		kept = append(kept, p.ID.key(name))
	}
	slices.SortFunc(kept, bytes.Compare)
	start := all
	for _, key := range kept {
		if err := in.remove(pebble.KeyRange{Start: start, End: key}); err != nil {
			return err
		}
		start = prefixEnd(key)
	}
	return nil
}
