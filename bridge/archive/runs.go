package archive

import (
	"bytes"
	"cmp"
	"fmt"
	"iter"
	"slices"

	"github.com/fxamacker/cbor/v2"
	"github.com/klauspost/compress/s2"

	"github.com/qualm/qualm/bridge/journal"
	"github.com/qualm/qualm/bridge/runs"
	"github.com/qualm/qualm/bridge/stored"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/internal/codec"
)

// maxBuffer keeps one huge run from holding on to its encoding buffers.
const maxBuffer = 4 << 20

func (a *Archive) addRun(run *runs.Run) {
	day, key := journal.DayOf(run.Ref.Began), number(run.Ref.Order)
	checks := run.ByCheck() // first, so that the rows are not needed once they are encoded
	add(a, checksTable, day, key, &checks)

	saved := stored.FromRun(run)
	a.run.Reset()
	a.run.Grow(saved.Size()) // or the encoder would make a copy of its own, and grow that
	codec.Append(&a.run, saved)
	a.pending = append(a.pending, journal.Item{Table: runsTable, Day: day, Key: key, Value: a.compress(a.run.Bytes())})
	if a.run.Cap() > maxBuffer {
		a.run, a.block = bytes.Buffer{}, nil
	}
}

// compress returns an S2 block. It works in pieces, since S2 needs as much room as its input takes.
func (a *Archive) compress(data []byte) []byte {
	var blocks [][]byte
	for piece := range slices.Chunk(data, maxBuffer) {
		a.block = s2.Encode(a.block[:cap(a.block)], piece)
		blocks = append(blocks, bytes.Clone(a.block))
	}
	if len(blocks) == 1 {
		return blocks[0]
	}
	block, _ := s2.ConcatBlocks(nil, blocks...) // the blocks are valid
	return block
}

// Run returns a run, or nil if the archive lacks that revision of it.
func (a *Archive) Run(ref runs.Ref) (*stored.Run, error) {
	if a.Failing() {
		return nil, fmt.Errorf("%w: an earlier run is waiting to be archived", journal.ErrUnavailable)
	}
	value, err := a.store.Get(runsTable, journal.DayOf(ref.Began), number(ref.Order))
	if err != nil || value == nil {
		return nil, err
	}
	if value, err = s2.Decode(nil, value); err != nil {
		return nil, err
	}
	run, err := codec.Decode[stored.Run](value)
	if err != nil || run.Ref.Revision < ref.Revision {
		return nil, err
	}
	return run, nil
}

// Runs returns the runs that the archive has, and lists those that it lacks.
func (a *Archive) Runs(refs []runs.Ref) (found []*stored.Run, missing []runs.Ref, err error) {
	for _, ref := range refs {
		run, err := a.Run(ref)
		switch {
		case err != nil:
			return nil, nil, err
		case run == nil:
			missing = append(missing, ref)
		default:
			found = append(found, run)
		}
	}
	return found, missing, nil
}

// RunSummaries yields the completed runs whose order is less than before, the latest first.
func (a *Archive) RunSummaries(before uint64, now result.Time) iter.Seq2[*runs.Summary, error] {
	query := latestFirst(summariesTable, 0, now)
	query.Before = number(before)
	return scan(a, query, decodeValue[runs.Summary])
}

// RunFigures returns the figures of some checks in a run. Those of a check or a run that is not there are zero.
func (a *Archive) RunFigures(ref runs.Ref, checks []string) ([]runs.Figures, error) {
	figures := make([]runs.Figures, len(checks))
	sorted, err := get[[]cbor.RawMessage](a, checksTable, journal.DayOf(ref.Began), number(ref.Order))
	if sorted == nil {
		return figures, err
	}
	// A run may have thousands of checks, so only those that the search visits are decoded.
	for i, check := range checks {
		_, _ = slices.BinarySearchFunc(*sorted, check, func(raw cbor.RawMessage, check string) int {
			c, decodeErr := codec.Decode[runs.CheckFigures](raw)
			if decodeErr != nil {
				err = decodeErr
				return 0
			}
			if c.Check == check {
				figures[i] = c.Figures
			}
			return cmp.Compare(c.Check, check)
		})
	}
	return figures, err
}
