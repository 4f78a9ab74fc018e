package monitor

import (
	"slices"

	"github.com/qualm/qualm/bridge/refusal"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/internal/usertext"
)

// Verb is what is done to a monitor.
type Verb string

// The verbs.
const (
	Create Verb = "create"
	Edit   Verb = "edit"
	Delete Verb = "delete"
	Pause  Verb = "pause"
	Resume Verb = "resume"
	RunNow Verb = "run"
)

// Known reports whether this version has the verb.
func (v Verb) Known() bool {
	return slices.Contains([]Verb{Create, Edit, Delete, Pause, Resume, RunNow}, v)
}

// Change is one call of the monitors API. It is stored in the journal.
// Only a creation or an edit needs more of the spec than its name.
type Change struct {
	Verb   Verb   `cbor:"Verb"`
	Spec   Spec   `cbor:"Spec"`
	Author string `cbor:"Author"`
}

// Apply makes a change, or refuses it.
func (s *Set) Apply(now result.Time, c *Change) *refusal.Error {
	m, err := s.find(c.Spec.Name)
	if err != nil && c.Verb != Create {
		return err
	}
	if m != nil && m.HeldUntil != 0 {
		return s.changeHeld(now, c, m)
	}
	switch c.Verb {
	case RunNow:
		if run := m.running(); run != nil {
			return refusal.New(refusal.Conflict, "run %d of the monitor %q is still running, and runs never overlap", run.Number, m.Spec.Name)
		}
		s.startRun(m, now, c.Author)
		return nil
	case Pause, Resume:
		s.setPaused(m, now, c.Verb == Pause)
		return nil
	}
	return s.write(now, c, m)
}

func (s *Set) changeHeld(now result.Time, c *Change, m *Monitor) *refusal.Error {
	switch c.Verb {
	case Create:
		return s.write(now, c, nil)
	case Delete:
		m.HeldUntil = now
		s.load(now)
		return nil
	}
	return refusal.New(refusal.Conflict, "the monitor %q has left the configuration; put it back, create it here, or delete it", m.Spec.Name)
}

func (s *Set) write(now result.Time, c *Change, m *Monitor) *refusal.Error {
	name := usertext.Quote(c.Spec.Name)
	i := slices.IndexFunc(s.FromAPI, func(spec Spec) bool { return spec.Name == c.Spec.Name })
	switch mistake := c.Spec.Validate(s.config.Suites); {
	case c.Verb == Create && m != nil:
		return refusal.New(refusal.Conflict, "there is already a monitor %s; edit it, or choose another name", name)
	case c.Verb == Create && len(s.FromAPI) >= maxFromAPI:
		return refusal.New(refusal.TooMany, "the project is at its limit of %d monitors made through the API; delete some", maxFromAPI)
	case c.Verb != Create && (i < 0 || c.Verb == Edit && !m.FromAPI):
		return refusal.New(refusal.Conflict, "the monitor %s comes from a file; change it there and reload, or pause it here", name)
	case c.Verb == Delete:
		s.FromAPI = slices.Delete(s.FromAPI, i, i+1)
	case mistake != nil:
		return refusal.New(refusal.Invalid, "%s: %s", mistake.Field, mistake.Problem)
	case c.Verb == Create:
		s.FromAPI = append(s.FromAPI, c.Spec)
	default:
		s.FromAPI[i] = c.Spec
		s.setPaused(m, now, c.Spec.Paused)
	}
	s.load(now)
	return nil
}
