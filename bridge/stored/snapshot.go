package stored

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/klauspost/compress/s2"
	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"

	"github.com/qualm/qualm/internal/codec"
)

// A snapshot is its 8-byte digest and then a sequence of CBOR values: the number
// of its format, and its sections. A section is a header and then chunks of items.
// The chunks are in any order, since they are encoded on all processors at once.
const (
	digestSize     = 8
	snapshotFormat = 2
	chunkItems     = 512
)

// Section names a list of items of one type, with the version of that type. Adding
// an optional field needs no new version. Any other change does, and a migration.
type Section[Item any] struct {
	name    string
	version int
}

// The sections. A snapshot has one of groups for each rule, in the order of the rules, and one of each other.
var (
	ProjectSection   = Section[Project]{"project", 1}
	IncidentsSection = Section[Incident]{"incidents", 1}
	ScopesSection    = Section[Scope]{"scopes", 1}
	SeriesSection    = Section[Series]{"series", 1}
	RunsSection      = Section[Run]{"runs", 1}
	RulesSection     = Section[Rule]{"rules", 1}
	GroupsSection    = Section[Group]{"groups", 1}
)

type sectionHeader struct {
	Name    string `cbor:"1,keyasint"`
	Version int    `cbor:"2,keyasint"`
	Chunks  int    `cbor:"3,keyasint"`
}

type chunk struct {
	_      struct{} `cbor:",toarray"`
	Number int
	Items  []byte // an S2 block of them, one after another
}

// Digest returns a number that is the same for snapshots of the same state, on
// any machine. The compressed bytes need not be.
func Digest(snapshot []byte) uint64 { return binary.BigEndian.Uint64(snapshot) }

// SnapshotWriter puts a snapshot together.
type SnapshotWriter struct {
	buf    *bytes.Buffer
	digest uint64
}

// NewSnapshotWriter begins a snapshot of about so many bytes.
func NewSnapshotWriter(size int) *SnapshotWriter {
	w := &SnapshotWriter{buf: bytes.NewBuffer(make([]byte, digestSize, digestSize+size))}
	codec.Append(w.buf, new(snapshotFormat))
	return w
}

// WriteSection adds a section of count items. It calls item on all processors at once, each with its own scratch.
func WriteSection[Item any](w *SnapshotWriter, section Section[Item], count int, item func(i int, scratch *bytes.Buffer) Item) {
	hashes := make([]uint64, (count+chunkItems-1)/chunkItems)
	codec.Append(w.buf, &sectionHeader{Name: section.name, Version: section.version, Chunks: len(hashes)})
	var writing sync.Mutex
	_ = eachChunk(len(hashes), func(number int, s *chunkScratch) error { // which never fails
		s.items.Reset()
		var one Item
		for i := number * chunkItems; i < min(count, (number+1)*chunkItems); i++ {
			one = item(i, &s.item)
			codec.Append(&s.items, &one)
		}
		hashes[number] = xxh3.Hash(s.items.Bytes())
		s.block = s2.Encode(s.block[:cap(s.block)], s.items.Bytes())
		writing.Lock()
		defer writing.Unlock()
		codec.Append(w.buf, &chunk{Number: number, Items: s.block})
		return nil
	})
	w.digest = xxh3.HashSeed(codec.Encode(hashes), w.digest)
}

// Bytes returns the snapshot.
func (w *SnapshotWriter) Bytes() []byte {
	binary.BigEndian.PutUint64(w.buf.Bytes(), w.digest)
	return w.buf.Bytes()
}

// Snapshot is a snapshot that has been read.
type Snapshot struct {
	Project   *Project
	Incidents []*Incident
	Scopes    []*Scope
	Series    []*Series
	Runs      []*Run
	Rules     []*Rule
	// Groups has a list for each of Rules.
	Groups [][]*Group
}

// ReadSnapshot reads a snapshot of any format up to this version's.
func ReadSnapshot(data []byte) (*Snapshot, error) {
	r := &snapshotReader{rest: data[min(digestSize, len(data)):]}
	if isFormat1(r.rest) {
		return readFormat1(r)
	}
	var format int
	if readValue(r, &format); r.err == nil && format != snapshotFormat {
		return nil, fmt.Errorf("it is of format %d, and this qualm reads only up to %d; use a newer qualm", format, snapshotFormat)
	}
	projects := readSection(r, ProjectSection)
	s := &Snapshot{
		Incidents: readSection(r, IncidentsSection), Scopes: readSection(r, ScopesSection), Series: readSection(r, SeriesSection),
		Runs: readSection(r, RunsSection), Rules: readSection(r, RulesSection),
	}
	for range s.Rules {
		s.Groups = append(s.Groups, readSection(r, GroupsSection))
	}
	if r.err != nil {
		return nil, r.err
	}
	if len(projects) != 1 || len(r.rest) > 0 {
		return nil, errors.New("it has sections that this qualm does not know; use a newer qualm")
	}
	s.Project = projects[0]
	return s, nil
}

// snapshotReader keeps its first error, and then reads nothing more.
type snapshotReader struct {
	rest []byte
	err  error
}

func readValue[T any](r *snapshotReader, value *T) {
	if r.err == nil {
		r.rest, r.err = codec.DecodeNext(r.rest, value)
	}
}

func readSection[Item any](r *snapshotReader, section Section[Item]) []*Item {
	var header sectionHeader
	if readValue(r, &header); r.err == nil && (header.Name != section.name || header.Version != section.version) {
		r.err = fmt.Errorf("it has version %d of the section %q, where this qualm reads version %d of %q; use a newer qualm",
			header.Version, header.Name, section.version, section.name)
	}
	return readChunks[Item](r, header.Chunks)
}

func readChunks[Item any](r *snapshotReader, count int) []*Item {
	if r.err != nil {
		return nil
	}
	chunks := make([][]*Item, count)
	var reading sync.Mutex
	err := eachChunk(count, func(_ int, s *chunkScratch) (err error) {
		var c chunk
		reading.Lock()
		readValue(r, &c)
		err = r.err
		reading.Unlock()
		if err != nil {
			return err
		}
		s.block, err = s2.Decode(s.block[:cap(s.block)], c.Items)
		for rest := s.block; len(rest) > 0 && err == nil; {
			item := new(Item)
			rest, err = codec.DecodeNext(rest, item)
			chunks[c.Number] = append(chunks[c.Number], item)
		}
		return err
	})
	r.err = cmp.Or(r.err, err)
	return slices.Concat(chunks...)
}

// chunkScratch is the memory for one chunk.
type chunkScratch struct {
	item, items bytes.Buffer
	block       []byte
}

// eachChunk calls do for so many chunks, on all processors.
func eachChunk(count int, do func(number int, s *chunkScratch) error) error {
	var workers errgroup.Group
	var next atomic.Int64
	for range min(count, runtime.GOMAXPROCS(0)) {
		workers.Go(func() error {
			var s chunkScratch
			for number := int(next.Add(1) - 1); number < count; number = int(next.Add(1) - 1) {
				if err := do(number, &s); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return workers.Wait()
}
