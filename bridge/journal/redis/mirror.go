package redisjournal

import (
	"context"
	"slices"

	"github.com/qualm/qualm/bridge/journal"
	"github.com/qualm/qualm/bridge/journal/disk"
	"github.com/qualm/qualm/bridge/journal/internal/wire"
)

// mirror queues a shared journal's commits and writes them to this replica's disk.
type mirror struct {
	*disk.Copy
	origin  int64
	pending []wire.Commit
	failed  bool
}

// queue takes commits for the next flush, which must follow at once.
func (m *mirror) queue(origin int64, commits []wire.Commit) {
	m.origin = origin
	m.pending = append(m.pending, commits...)
}

// flush writes the commits that are pending.
func (m *mirror) flush() error {
	for len(m.pending) > 0 {
		if err := m.Append(m.origin, m.pending[0]); err != nil {
			for i := 0; !m.failed && i < len(m.pending); i++ { // the caller will reuse its entries
				m.pending[i].Entries = cloneEntries(m.pending[i].Entries)
			}
			m.failed = true
			return err
		}
		m.pending[0] = wire.Commit{} // so that its entries can be freed
		m.pending = m.pending[1:]
	}
	m.failed = false
	return nil
}

func cloneEntries(entries [][]byte) [][]byte {
	clones := make([][]byte, len(entries))
	for i, entry := range entries {
		clones[i] = slices.Clone(entry)
	}
	return clones
}

// adopt makes the journal end at another replica's snapshot.
func (m *mirror) adopt(ctx context.Context, at readerPosition, snapshot journal.Snapshot) error {
	m.origin, m.pending = at.origin, nil
	return m.Adopt(ctx, at.origin, at.Position, snapshot)
}

// extent returns where the copy ends, and the record number of its snapshot.
func (m *mirror) extent() (last readerPosition, saved uint64, err error) {
	extent, err := m.Extent()
	return readerPosition{extent.Last, extent.Origin}, extent.Snapshot, err
}

// covers reports whether a record is in the copy, or is older than all that the copy still has.
func (m *mirror) covers(at wire.Position) (bool, error) {
	since, err := m.Since()
	if err != nil {
		return false, err
	}
	oldest, err := m.LatestTimeOf(1)
	if err != nil {
		return false, err
	}
	stored, err := m.LatestTimeOf(at.Seq)
	return stored == at.Time || stored != 0 && at.Time < max(since, oldest), err
}
