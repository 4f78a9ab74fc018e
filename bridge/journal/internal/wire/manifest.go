package wire

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"

	"github.com/zeebo/xxh3"

	"github.com/qualm/qualm/bridge/journal"
	"github.com/qualm/qualm/exporter/result"
)

// Manifest lists what a snapshot is made of. Writing it is what replaces one
// snapshot with the next.
type Manifest struct {
	Position        // Time is that of the journal's last commit when saving began
	Parts    []Part // the state, then the segments; none if there is no snapshot
}

// Part describes the state or one segment.
type Part struct {
	ID         PartID
	Size, Hash uint64
}

// PartID identifies a part. States are numbered too, so that a new one never overwrites the previous one.
type PartID struct {
	Segment bool
	Number  uint64
}

func (id PartID) String() string {
	if id.Segment {
		return fmt.Sprintf("segment %d", id.Number)
	}
	return "the state"
}

// The sizes of a manifest's header and of each part in it.
const (
	headerSize = 8 + 8
	partSize   = 1 + 8 + 8 + 8
)

// Append appends the id as kind(1) number(8).
func (id PartID) Append(data []byte) []byte {
	var kind byte
	if id.Segment {
		kind = 1
	}
	return binary.BigEndian.AppendUint64(append(data, kind), id.Number)
}

// Sealed encodes the manifest as seq(8) time(8), and then id(9) size(8) XXH3(8) for each part.
func (m Manifest) Sealed() []byte {
	data := binary.BigEndian.AppendUint64(nil, m.Seq)
	data = binary.BigEndian.AppendUint64(data, uint64(m.Time))
	for _, p := range m.Parts {
		data = p.ID.Append(data)
		data = binary.BigEndian.AppendUint64(data, p.Size)
		data = binary.BigEndian.AppendUint64(data, p.Hash)
	}
	return Seal(data)
}

// ParseManifest decodes what Sealed wrote. The journal's name is for the error.
func ParseManifest(name string, sealed []byte) (Manifest, error) {
	data, ok := Unseal(sealed)
	if !ok || len(data) < headerSize {
		return Manifest{}, journal.Damagedf("the manifest of the snapshot of %q fails its checksum", name)
	}
	number := binary.BigEndian.Uint64
	m := Manifest{Position: Position{Seq: number(data), Time: result.Time(number(data[8:]))}}
	for data = data[headerSize:]; len(data) >= partSize; data = data[partSize:] {
		id := PartID{Segment: data[0] != 0, Number: number(data[1:])}
		m.Parts = append(m.Parts, Part{ID: id, Size: number(data[9:]), Hash: number(data[17:])})
	}
	return m, nil
}

// Load reads each part and assembles the snapshot.
func (m Manifest) Load(ctx context.Context, read func(Part) ([]byte, error)) (journal.Snapshot, error) {
	snapshot := journal.Snapshot{Seq: m.Seq}
	for _, p := range m.Parts {
		data, err := read(p)
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return journal.Snapshot{}, err
		}
		if p.ID.Segment {
			snapshot.Segments = append(snapshot.Segments, journal.Segment{Number: p.ID.Number, Data: data})
		} else {
			snapshot.State = data
		}
	}
	return snapshot, nil
}

// Verify checks data against the part's checksum.
func (p Part) Verify(name string, data []byte) error {
	if xxh3.Hash(data) != p.Hash {
		return journal.Damagedf("%v of the snapshot of %q fails its checksum, with %d of %d bytes", p.ID, name, len(data), p.Size)
	}
	return nil
}

// PartData is a part that has yet to be written.
type PartData struct {
	ID   PartID
	Data []byte
}

// Plan returns the snapshot's parts, and the bytes of those that old lacks.
func Plan(old Manifest, snapshot journal.Snapshot) (parts []Part, unstored []PartData, err error) {
	known := make(map[PartID]Part, len(old.Parts))
	for _, p := range old.Parts {
		known[p.ID] = p
	}
	wanted := []PartData{{Data: snapshot.State}}
	if len(old.Parts) > 0 {
		wanted[0].ID.Number = old.Parts[0].ID.Number + 1
	}
	for _, segment := range snapshot.Segments {
		wanted = append(wanted, PartData{PartID{Segment: true, Number: segment.Number}, segment.Data})
	}
	for _, w := range wanted {
		if _, ok := known[w.ID]; !ok {
			if w.ID.Segment && w.Data == nil {
				return nil, nil, fmt.Errorf("%v has no data and is not in the stored snapshot", w.ID)
			}
			known[w.ID] = Part{ID: w.ID, Size: uint64(len(w.Data)), Hash: xxh3.Hash(w.Data)}
			unstored = append(unstored, w)
		}
		parts = append(parts, known[w.ID])
	}
	return parts, unstored, nil
}
