package rules

import (
	"slices"
	"strings"
	"time"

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

const maxStreak = 1000

// Pace says when breaches become an alert, and when it repeats and ends.
type Pace struct {
	Need, Of     int // M of N
	RecoverAfter int
	Cooldown     time.Duration
	Repeats      bool
	// RepeatEvery is the least time between notices. Zero leaves it to the kind of rule.
	RepeatEvery time.Duration
	// Manual leaves resolving to a person.
	Manual bool
}

func compilePace(s *settings, t *Tuning, kind Kind) Pace {
	need, of, windowed := strings.Cut(string(t.Streak), "of")
	p := Pace{
		Need:         s.count("streak", Text(strings.TrimSpace(need)), 1, 1, maxStreak),
		RecoverAfter: s.count("recover_after", t.RecoverAfter, 1, 1, maxStreak),
		Manual:       s.choice("resolve", t.Resolve, "auto", "manual") == "manual",
		Repeats:      t.Repeat != "" && t.Repeat != "never",
	}
	if p.Of = p.Need; windowed {
		p.Of = s.count("streak", Text(strings.TrimSpace(of)), 0, 1, maxStreak)
	}
	if p.Of < p.Need {
		s.fail("streak", "needs more breaches than it has steps; write it like `3` or `3 of 5`")
	}
	if kind == KindDrift {
		p.Cooldown = day
	}
	p.Cooldown = s.duration("cooldown", t.Cooldown, p.Cooldown, 0, maxDuration)
	if p.Repeats && t.Repeat != "each" {
		if strings.ContainsAny(string(t.Repeat[:1]), "0123456789") {
			p.RepeatEvery = s.duration("repeat", t.Repeat, 0, time.Second, maxDuration)
		} else {
			s.choice("repeat", t.Repeat, "never", "each", "a duration such as 4h")
		}
	}
	return p
}

// RepeatDue reports whether a further breach is to be announced, so long after the last notice.
func (r *Rule) RepeatDue(step *Step, sinceNotice time.Duration) bool {
	every := r.Pace.RepeatEvery
	switch {
	case every > 0:
	case r.Kind == KindWindow:
		every = r.Window.Over
	case r.Kind == KindAbsent:
		every = time.Duration(step.Leading().Limit.Value * float64(time.Second))
	case r.Kind == KindDrift || r.Kind == KindRegression && step.Run == "":
		every = day
	}
	return r.Pace.Repeats && sinceNotice >= every
}

// Streak is the state machine of one group.
type Streak struct {
	_     struct{} `cbor:",toarray"`
	State State
	OKs   uint16 // in a row
	// Steps numbers the ok-or-breach steps; Breaches lists those of the last N that breached.
	Steps    uint32
	Breaches []uint32
	FiredAt  result.Time
}

// Take applies an ok or a breach. With an incident still open, as after a
// recovery that waits for a person, no cooldown applies.
func (s *Streak) Take(p *Pace, outcome Outcome, now result.Time, open bool) {
	s.Steps++
	if old := slices.IndexFunc(s.Breaches, func(step uint32) bool { return s.Steps-step < uint32(p.Of) }); old != 0 {
		if old < 0 {
			old = len(s.Breaches)
		}
		s.Breaches = slices.Delete(s.Breaches, 0, old)
	}
	raised := s.State == Firing || s.State == Suppressed
	if outcome == OK {
		s.OKs = min(s.OKs+1, maxStreak)
		if !raised {
			s.State = StateOK
		} else if len(s.Breaches) < p.Need && int(s.OKs) >= p.RecoverAfter {
			s.Clear()
		}
		return
	}
	s.OKs, s.Breaches = 0, append(s.Breaches, s.Steps)
	switch {
	case raised:
	case len(s.Breaches) < p.Need:
		s.State = Pending
	case !open && s.FiredAt != 0 && now.Sub(s.FiredAt) < p.Cooldown:
		s.State = Cooldown
	default:
		s.State, s.FiredAt = Firing, now
	}
}

// Clear forgets the steps, but not when the group last fired.
func (s *Streak) Clear() { *s = Streak{FiredAt: s.FiredAt} }

// AtRest reports whether further ok steps would change nothing.
func (s *Streak) AtRest() bool { return s.State == StateOK && len(s.Breaches) == 0 }
