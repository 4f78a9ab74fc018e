package runs

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
)

const (
	// A completed run stays in memory for a while, since more of it may come.
	keptInMemoryFor   = 10 * time.Minute
	maxCompletedBytes = 16 << 20
	// maxArchived is how many earlier runs can be reopened or pinned.
	maxArchived = 1_000_000
)

// EvictIdle moves the completed runs that no request has named lately to Evicted.
func (s *Store) EvictIdle(now result.Time) { s.evict(now.Add(-keptInMemoryFor)) }

// EvictIfLarge moves all completed runs to Evicted if they take too much memory.
func (s *Store) EvictIfLarge() {
	if s.completedBytes > maxCompletedBytes {
		s.evict(math.MaxInt64)
	}
}

func (s *Store) evict(idleSince result.Time) {
	s.InMemory = slices.DeleteFunc(s.InMemory, func(run *Run) bool {
		if run.Open || run.Touched >= idleSince {
			return false
		}
		delete(s.byKey, run.Key())
		s.account(run, -1)
		if run.Ref.Order != 0 {
			run.Ref.Revision++
			s.Archived[run.Key().hash()] = run.Ref
			s.Evicted = append(s.Evicted, run)
		}
		return true
	})
}

// Revive brings a run back from the archive, unless it has changed since it was read.
// One that comes with no name is no longer there, and is forgotten.
func (s *Store) Revive(run *Run, now result.Time) {
	if run.Name == "" {
		maps.DeleteFunc(s.Archived, func(_ series.ID, ref Ref) bool { return ref == run.Ref })
	} else if hash := run.Key().hash(); s.Archived[hash] == run.Ref {
		delete(s.Archived, hash)
		run.Touched = now
		s.InMemory = append(s.InMemory, run)
		s.index(run)
	}
}

// ToRevive returns where the archive has those of some runs that are not in memory.
// It leaves out those that began before oldest, which Expire will forget.
func (s *Store) ToRevive(keys []Key, oldest result.Time) (refs []Ref) {
	for _, key := range keys {
		if ref, ok := s.Archived[key.hash()]; ok && s.byKey[key] == nil && ref.Began >= oldest {
			refs = append(refs, ref)
		}
	}
	return refs
}

// StillArchived returns those of the runs that are in the archive, as they were.
func (s *Store) StillArchived(refs []Ref) []Ref {
	archived := make(map[Ref]bool, len(refs))
	for _, ref := range refs {
		archived[ref] = false
	}
	for _, ref := range s.Archived {
		if _, wanted := archived[ref]; wanted {
			archived[ref] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(refs), func(ref Ref) bool { return !archived[ref] })
}

// Expire forgets the archived runs that began before a time, and the oldest beyond the limit.
func (s *Store) Expire(before result.Time) {
	maps.DeleteFunc(s.Archived, func(_ series.ID, ref Ref) bool {
		return ref.Began < before || ref.Order+maxArchived <= s.Completed
	})
}
