package rules

import (
	"slices"

	"github.com/qualm/qualm/exporter/result"
)

// State is where a group stands.
type State uint8

// The states. The numbers are stored, so new ones go last.
const (
	StateOK State = iota
	Pending
	Firing
	Cooldown
	Suppressed
	Disabled
)

var stateNames = []string{"ok", "pending", "firing", "cooldown", "suppressed", "disabled"}

func (s State) String() string { return stateNames[s] }

// ByUrgency lists the states by how close they are to waking somebody.
var ByUrgency = []State{Firing, Suppressed, Cooldown, Pending, StateOK, Disabled}

// Urgency is the state's place in ByUrgency.
func (s State) Urgency() int { return slices.Index(ByUrgency, s) }

// MarshalText writes the state's name.
func (s State) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText reads a state's name.
func (s *State) UnmarshalText(name []byte) error {
	*s = State(max(0, slices.Index(stateNames, string(name))))
	return nil
}

// Streak counts a group's breaches, and decides its state from them.
type Streak struct {
	State State
	// OKs counts the latest evaluations in a row that were ok.
	OKs uint16
	// Count numbers the evaluations that were ok or a breach.
	// Breaches has the numbers of those that breached, among the last AlertPolicy.Of.
	Count    uint32
	Breaches []uint32
	FiredAt  result.Time
}

// Add counts an ok or a breach. No cooldown applies while an incident is still
// open, as it is after a recovery that waits for a person.
func (s *Streak) Add(p *AlertPolicy, outcome Outcome, now result.Time, incidentOpen bool) {
	s.Count++
	expired := 0
	for expired < len(s.Breaches) && s.Count-s.Breaches[expired] >= uint32(p.Of) {
		expired++
	}
	s.Breaches = slices.Delete(s.Breaches, 0, expired)

	raised := s.State == Firing || s.State == Suppressed
	if outcome == OK {
		s.OKs = min(s.OKs+1, MaxStreak)
		if !raised {
			s.State = StateOK
		} else if len(s.Breaches) < p.Need && int(s.OKs) >= p.RecoverAfter {
			s.Clear()
		}
		return
	}

	s.OKs = 0
	s.Breaches = append(s.Breaches, s.Count)
	switch {
	case raised:
	case len(s.Breaches) < p.Need:
		s.State = Pending
	case !incidentOpen && s.FiredAt != 0 && now.Sub(s.FiredAt) < p.Cooldown:
		s.State = Cooldown
	default:
		s.State, s.FiredAt = Firing, now
	}
}

// Clear forgets the evaluations, but not when the group last fired.
func (s *Streak) Clear() { *s = Streak{FiredAt: s.FiredAt} }

// Clean reports whether further ok evaluations would change nothing.
func (s *Streak) Clean() bool { return s.State == StateOK && len(s.Breaches) == 0 }
