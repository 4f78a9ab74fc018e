package disk

import (
	"slices"
	"sync"

	"github.com/qualm/qualm/bridge/journal"
	"github.com/qualm/qualm/bridge/journal/internal/wire"
)

// journalState is shared by all cursors of one journal.
type journalState struct {
	store *Store
	name  string

	saving sync.Mutex // held while the manifest may be visible and not yet durable

	mu        sync.Mutex
	head      wire.Position
	headFence *fence // head is valid only for the instance with this fence
}

func (s *Store) journalState(name string) *journalState {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.journals[name] == nil {
		s.journals[name] = &journalState{store: s, name: name}
	}
	return s.journals[name]
}

// cursor implements journal.Journal for one caller.
type cursor struct {
	*journalState
	returned uint64 // the last record returned to the caller
}

// Journals lists all journals, including journal.Shared.
func (s *Store) Journals() ([]string, error) { return s.list(journalTag, manifestTag) }

// Projects lists the projects that have a journal.
func (s *Store) Projects() ([]string, error) {
	names, err := s.Journals()
	return slices.DeleteFunc(names, func(name string) bool { return name == journal.Shared }), err
}

func (s *Store) list(tags ...byte) (names []string, err error) {
	err = s.read(func(v view) error {
		names = v.names(tags...)
		return nil
	})
	return names, err
}

// Journal returns a project's journal, or the one named journal.Shared. Keep the result: it tracks
// which records it has returned, and each call creates a new one.
func (s *Store) Journal(name string) journal.Journal {
	return &cursor{journalState: s.journalState(name)}
}
