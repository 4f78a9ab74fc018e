package disk

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"github.com/qualm/qualm/bridge/journal"
	"github.com/qualm/qualm/bridge/journal/internal/wire"
)

// key is what the keys of the part's chunks start with.
func partKey(name string, id wire.PartID) []byte {
	return id.Append(nameKey(snapshotTag, name))
}

func (v view) manifest(name string) (m wire.Manifest, err error) {
	sealed, err := v.get(nameKey(manifestTag, name))
	if sealed == nil || err != nil {
		return m, err
	}
	return wire.ParseManifest(name, sealed)
}

func (j *journalState) LoadSnapshot(ctx context.Context) (snapshot journal.Snapshot, err error) {
	err = j.store.read(func(v view) error {
		m, err := v.manifest(j.name)
		if err == nil {
			snapshot, err = m.Load(ctx, func(p wire.Part) ([]byte, error) { return v.part(j.name, p) })
		}
		return err
	})
	if err != nil {
		return journal.Snapshot{}, err
	}
	return snapshot, nil
}

func (v view) part(name string, p wire.Part) ([]byte, error) {
	key := partKey(name, p.ID)
	v.within(key)
	v.First()
	data, err := v.appendChunks(make([]byte, 0, p.Size), key)
	return data, cmp.Or(err, p.Verify(name, data))
}

func (j *journalState) SaveSnapshot(ctx context.Context, snapshot journal.Snapshot) error {
	j.saving.Lock()
	defer j.saving.Unlock()
	return j.store.write(func(in *instance) error {
		old, head, err := in.manifestAndHead(j.name)
		if err != nil {
			return err
		}
		// Retention may have removed the records that an older snapshot would need.
		if snapshot.Seq < old.Seq || snapshot.Seq > head.Seq {
			return fmt.Errorf("a snapshot of %q must be at a record from %d to %d, not %d", j.name, old.Seq, head.Seq, snapshot.Seq)
		}
		parts, unstored, err := wire.Plan(old, snapshot)
		if err != nil {
			return err
		}
		// An interrupted save leaves chunks behind.
		if err := in.removeOtherParts(j.name, old.Parts); err != nil {
			return err
		}
		if err := j.writeParts(ctx, in, unstored); err != nil {
			return err
		}
		// This sync also covers the chunks and the archive, which share the write-ahead log.
		m := wire.Manifest{Position: wire.Position{Seq: snapshot.Seq, Time: head.Time}, Parts: parts}
		if err := in.set(nameKey(manifestTag, j.name), m.Sealed(), pebble.Sync); err != nil {
			return err
		}
		return in.removeOtherParts(j.name, parts)
	})
}

func (in *instance) manifestAndHead(name string) (m wire.Manifest, head wire.Position, err error) {
	err = in.view(func(v view) (err error) {
		if m, err = v.manifest(name); err == nil {
			head, err = v.head(name)
		}
		return err
	})
	return m, head, err
}

// writeParts writes one chunk at a time, so that commits can run in between.
func (j *journalState) writeParts(ctx context.Context, in *instance, parts []wire.PartData) error {
	size := 0
	for _, p := range parts {
		size += len(p.Data)
	}
	if err := j.store.space.admitDerived(size); err != nil {
		return err
	}
	for _, p := range parts {
		key, n := partKey(j.name, p.ID), uint32(0)
		for chunk := range slices.Chunk(p.Data, chunkSize) {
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

// removeOtherParts removes every part of the journal's snapshots that is not in keep.
func (in *instance) removeOtherParts(name string, keep []wire.Part) error {
	all := nameKey(snapshotTag, name)
	kept := [][]byte{prefixEnd(all)}
	for _, p := range keep {
		kept = append(kept, partKey(name, p.ID))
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
