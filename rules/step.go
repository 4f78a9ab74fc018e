package rules

import (
	"slices"

	"github.com/qualm/qualm/exporter/result"
)

// Outcome is what one judgement of one group comes to. All but OK and Breach
// hold: they neither extend nor end a streak, and never recover an alert.
type Outcome uint8

// The outcomes. The numbers are stored, so new ones go last.
const (
	NoStep Outcome = iota
	OK
	Breach
	InsufficientData
	BaselineUnavailable
	Errored
	Missing
	Late
	Blocked
)

var outcomeNames = []string{"", "ok", "breach", "insufficient_data", "baseline_unavailable", "error", "missing", "late", "blocked"}

func (o Outcome) String() string { return outcomeNames[o] }

// MarshalText writes the outcome's name.
func (o Outcome) MarshalText() ([]byte, error) { return []byte(o.String()), nil }

// UnmarshalText reads an outcome's name.
func (o *Outcome) UnmarshalText(name []byte) error {
	*o = Outcome(max(0, slices.Index(outcomeNames, string(name))))
	return nil
}

// Holds reports whether the step changes nothing.
func (o Outcome) Holds() bool { return o != OK && o != Breach }

// Cause is why a finding did not come from comparing a value with its limit.
type Cause uint8

// The causes. The numbers are stored, so new ones go last.
const (
	Compared Cause = iota
	FewSamples
	OnlyErrors
	ManyErrors
	NoPin
	NotInPin
	NoPrevious
	FewInPrevious
	OtherJudge
	TooManyCases
	LeftOut
	OlderRun
	OlderResult
	OnlyHistory
	Downtime
	BeforeFirst
	FewDays
	ThinDay
	PartDay
	SameDay
	LearningGaps
	Matched
	Quiet
	Returned
	NotReturned
	QueryFailed
	Learning
)

// Origin is where a baseline came from.
type Origin uint8

// The origins. The numbers are stored, so new ones go last.
const (
	Fixed Origin = iota // the limit is a plain number
	Pinned
	PreviousRun
	PreviousWindow
	Fallback
	DaysBefore
	Learned
)

var originNames = []string{"", "pinned", "previous", "previous", "fallback", "days", "learned"}

func (o Origin) String() string { return originNames[o] }

// Finding is one condition's result, with the numbers behind it.
type Finding struct {
	_       struct{} `cbor:",toarray"`
	Outcome Outcome
	Cause   Cause
	Origin  Origin
	Unit    Unit
	Op      Op
	Measure string // as written: score(tone)

	Value, Limit, Baseline, Z result.Number
	Samples, BaselineSamples  float64
	Errors                    float64
	// Need is the count that was not reached, where that is the cause.
	Need float64
	// Source names the baseline's run, or the day that was judged.
	Source string
	// Note is the text that the cause needs, such as the two judges.
	Note string
	// Regression is set by that kind of rule, once it has a baseline. It never changes.
	Regression *Change
}

// Step is one judgement of one group, or a span of several alike.
type Step struct {
	_         struct{} `cbor:",toarray"`
	Since, At result.Time
	Outcome   Outcome
	// The group's state and its number of breaches after the step.
	State    State
	Breaches int
	// Marked says that a person or an edit changed the state; the rest is the step before's.
	Marked bool
	// What was judged: a run, or the results timed in [From, To).
	Run      string
	From, To result.Time
	// Findings has one for each condition; Lead is the one that decided.
	Findings []Finding
	Lead     int
}

// Reset empties the step for another judgement, keeping its memory.
func (s *Step) Reset() {
	findings := s.Findings[:0]
	*s = Step{}
	s.Findings = findings
}

// Leading returns the finding that decided the step.
func (s *Step) Leading() *Finding {
	if len(s.Findings) == 0 {
		return &Finding{}
	}
	return &s.Findings[s.Lead]
}

// Decide makes one finding the whole step.
func (s *Step) Decide(f Finding) {
	s.Findings, s.Lead, s.Outcome = append(s.Findings[:0], f), 0, f.Outcome
}

// Gist is as much of a step as the next one needs to know.
type Gist struct {
	_             struct{} `cbor:",toarray"`
	Since, At     result.Time
	Breaches      uint16
	Outcome       Outcome
	State         State
	Cause         Cause
	Marked, OfRun bool
}

// Set makes g the gist of a step.
func (g *Gist) Set(s *Step) {
	g.Since, g.At, g.Breaches, g.Outcome, g.State = s.Since, s.At, uint16(s.Breaches), s.Outcome, s.State
	g.Cause, g.Marked, g.OfRun = s.Leading().Cause, s.Marked, s.Run != ""
}

// Continues reports whether s says nothing that the step before did not, so
// that both can be kept as one span. Each run that has results
// for the group keeps a step of its own.
func (s *Step) Continues(before *Gist) bool {
	return (s.Run == "" && !before.OfRun || s.Outcome == Missing) && s.Outcome == before.Outcome && s.State == before.State &&
		s.Marked == before.Marked && (s.Breaches == int(before.Breaches) || s.State != Pending) && s.Leading().Cause == before.Cause
}

func (f *Finding) hold(outcome Outcome, cause Cause) { f.Outcome, f.Cause = outcome, cause }

// compare decides the finding by its value and limit.
func (f *Finding) compare() {
	if f.Outcome = OK; f.Op.Holds(f.Value.Value, f.Limit.Value) {
		f.Outcome = Breach
	}
}

// Op compares a value with a limit.
type Op uint8

// The operators.
const (
	Below Op = iota
	AtMost
	Above
	AtLeast
	Equal
)

var opNames = []string{"<", "<=", ">", ">=", "=="}

func (o Op) String() string { return opNames[o] }

// Holds reports whether "value o limit" is so. Rounding errors make no difference.
func (o Op) Holds(value, limit float64) bool {
	below, above := value < limit-result.Epsilon, value > limit+result.Epsilon
	switch o {
	case Below:
		return below
	case AtMost:
		return !above
	case Above:
		return above
	case AtLeast:
		return !below
	}
	return !below && !above
}

// High reports whether large values breach.
func (o Op) High() bool { return o == Above || o == AtLeast }
