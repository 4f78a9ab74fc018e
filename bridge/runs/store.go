package runs

import (
	"cmp"
	"slices"
	"time"

	"github.com/qualm/qualm/bridge/refusal"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
)

const (
	// MaxOpen and maxOpenBytes limit the runs that are open at one time.
	MaxOpen      = 100_000
	maxOpenBytes = 2 << 30
	// shardWait is how long a run waits for a missing shard.
	shardWait = 6 * time.Hour
	// emptyRunBytes is about what a run with no results takes.
	emptyRunBytes = 512
)

// Store is a project's runs.
type Store struct {
	// InMemory has the runs that are open or have lately completed.
	InMemory []*Run
	// Archived finds the others by the hash of their key.
	Archived map[series.ID]Ref
	// Completed counts the runs that have ever completed.
	Completed uint64
	// NextDue is a time on the uptime clock before which no open run is due, or 0.
	NextDue result.Time
	// Evicted gathers the runs that have left memory, until the caller takes them to the archive.
	Evicted []*Run

	byKey                           map[Key]*Run
	open, openBytes, completedBytes int
}

// Init readies a store that is new or has been restored.
func (s *Store) Init() {
	if s.Archived == nil {
		s.Archived = map[series.ID]Ref{}
	}
	s.byKey = make(map[Key]*Run, len(s.InMemory))
	s.open, s.openBytes, s.completedBytes = 0, 0, 0
	for _, run := range s.InMemory {
		s.index(run)
	}
}

func (s *Store) index(run *Run) {
	run.Reindex()
	s.byKey[run.Key()] = run
	s.account(run, 1)
}

// account adds a run to the totals, or takes it out if sign is -1.
func (s *Store) account(run *Run, sign int) {
	if run.Open {
		s.open += sign
		s.openBytes += sign * run.Bytes
	} else {
		s.completedBytes += sign * (run.Bytes + emptyRunBytes)
	}
}

// Update calls change, which may open or close a run or alter its size.
func (s *Store) Update(run *Run, change func()) {
	s.account(run, -1)
	change()
	s.account(run, 1)
}

// Get returns a run that is in memory, or nil.
func (s *Store) Get(key Key) *Run { return s.byKey[key] }

// Find returns a run that is in memory, or else where the archive has it, if anywhere.
func (s *Store) Find(key Key) (*Run, Ref) { return s.byKey[key], s.Archived[key.hash()] }

// CountOpen returns how many runs are open.
func (s *Store) CountOpen() int { return s.open }

// ListOpen sums up the open runs that a filter accepts, the latest first.
func (s *Store) ListOpen(accept func(Key) bool, limit int) (summaries []Summary) {
	for _, run := range slices.Backward(s.InMemory) {
		if run.Open && len(summaries) < limit && accept(run.Key()) {
			summaries = append(summaries, run.Summary())
		}
	}
	return summaries
}

// SeriesOf returns the keys of the series in the runs with a name, in any scope, that were in memory during this entry.
func (s *Store) SeriesOf(name string) (keys []string) {
	for _, run := range slices.Concat(s.InMemory, s.Evicted) {
		for i := 0; run.Name == name && i < len(run.Parts); i++ {
			keys = append(keys, run.Parts[i].Key)
		}
	}
	return keys
}

// CheckRoom refuses to open these runs if that would pass a limit.
func (s *Store) CheckRoom(keys []Key) *refusal.Error {
	fresh := 0
	for _, key := range keys {
		if run := s.byKey[key]; run == nil || !run.Open {
			fresh++
		}
	}
	if fresh == 0 || s.open+fresh <= MaxOpen && s.openBytes <= maxOpenBytes {
		return nil
	}
	err := refusal.New(refusal.TooMany, "the project would pass its limit of %d open runs, or %d GiB of them; open ones go on. "+
		"Complete runs with complete=true, and leave `run` out for live traffic", MaxOpen, maxOpenBytes>>30)
	err.RetryAfter = time.Minute
	return err
}

// Open starts a run that is not in memory.
func (s *Store) Open(key Key) *Run {
	run := &Run{Run: series.Run{Scope: key.Scope, Name: key.Name}, Open: true}
	delete(s.Archived, key.hash())
	s.InMemory = append(s.InMemory, run)
	s.index(run)
	return run
}

// DropOpen forgets the open runs with a name, in any scope.
func (s *Store) DropOpen(name string) {
	s.InMemory = slices.DeleteFunc(s.InMemory, func(run *Run) bool { return run.Open && run.Name == name })
	s.Init()
}

// Await has an open run complete after settle, or longer if it lacks shards, unless more of it comes.
func (s *Store) Await(run *Run, uptime result.Time, settle time.Duration) {
	if run.ShardsMissing() > 0 {
		settle = shardWait
	}
	run.Due = uptime.Add(settle)
	s.NextDue = min(cmp.Or(s.NextDue, run.Due), run.Due)
}

// TakeDue returns the open runs for which nothing has come for long enough.
func (s *Store) TakeDue(uptime result.Time) (due []*Run) {
	if s.NextDue == 0 || uptime < s.NextDue {
		return nil
	}
	s.NextDue = 0
	for _, run := range s.InMemory {
		if run.Open && run.Due <= uptime {
			due = append(due, run)
		} else if run.Open {
			s.NextDue = min(cmp.Or(s.NextDue, run.Due), run.Due)
		}
	}
	return due
}
