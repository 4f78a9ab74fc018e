package incident

import (
	"cmp"
	"slices"
	"time"

	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/internal/usertext"
)

const (
	noteLife = 3 * 24 * time.Hour
	// maxNotes bounds the open notes of a project, since a topic may come from users' labels.
	maxNotes = 1000
)

type noteKey struct{ rule, group, topic string }

func (in *Incident) noteKey() noteKey { return noteKey{in.Rule, in.Group.Key(), in.Topic} }

func (s *Store) indexNote(in *Incident, open bool) {
	if open {
		s.notes[in.noteKey()] = in
	} else {
		delete(s.notes, in.noteKey())
	}
}

// OpenNote opens an incident that has its rule, labels and topic as a note, unless one like
// it is open. It reports whether it did. Alertmanager hears of it only if send is set.
func (s *Store) OpenNote(in *Incident, text string, send bool) bool {
	if s.notes[in.noteKey()] != nil || len(s.notes) >= maxNotes {
		return false
	}
	in.Kind, in.Severity, in.Paged = Note, "info", !send
	in.Title = in.Describe(oneLine(usertext.Cut(text, series.MaxReason)))
	s.Open(in, Automated)
	return true
}

// NotesOf returns a rule's open notes, oldest first.
func (s *Store) NotesOf(rule string) []*Incident {
	return s.openNotes(func(in *Incident) bool { return in.Rule == rule })
}

// ExpireNotes ends the notes whose time is up.
func (s *Store) ExpireNotes() {
	for _, in := range s.openNotes(func(in *Incident) bool { return s.now.Sub(in.OpenedAt) >= noteLife }) {
		s.Resolve(in, Expired, Automated, "a note stays open for three days")
	}
}

func (s *Store) openNotes(keep func(*Incident) bool) (notes []*Incident) {
	for _, in := range s.notes {
		if keep(in) {
			notes = append(notes, in)
		}
	}
	slices.SortFunc(notes, func(a, b *Incident) int { return cmp.Compare(a.ID, b.ID) })
	return notes
}
