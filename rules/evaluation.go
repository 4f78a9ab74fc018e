package rules

import (
	"slices"
	"strings"
	"time"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/internal/usertext"
	"github.com/qualm/qualm/rules/words"
)

// Outcome is what one evaluation of one group comes to.
type Outcome uint8

// The outcomes. The numbers are stored, so new ones go last.
const (
	NotEvaluated Outcome = iota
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

// Inconclusive reports whether the outcome is neither ok nor a breach. Such an
// evaluation neither extends nor ends a streak, and never recovers an alert.
func (o Outcome) Inconclusive() bool { return o != OK && o != Breach }

// MaxLateness is how much older than a group's newest result a lone result may be and still be evaluated.
const MaxLateness = time.Hour

// Evaluation is one judgement of one group, or a span of several alike. The API and the manual call it a step.
type Evaluation struct {
	// Since and At are when the first and the last of the span were made.
	Since, At result.Time
	Outcome   Outcome
	// State and Breaches are the group's, afterwards.
	State    State
	Breaches int
	// Marked says that a person or an edit changed the state. The rest is then the previous evaluation's.
	Marked bool

	// What was judged: a run, or the results timed in [From, To).
	Run      string
	From, To result.Time

	// Findings has one for each condition. Lead is the index of the one that decided.
	Findings []Finding
	Lead     int
}

// Reset empties the evaluation, keeping its memory.
func (ev *Evaluation) Reset() {
	findings := ev.Findings[:0]
	*ev = Evaluation{}
	ev.Findings = findings
}

// Leading returns the finding that decided.
func (ev *Evaluation) Leading() *Finding {
	if len(ev.Findings) == 0 {
		return &Finding{}
	}
	return &ev.Findings[ev.Lead]
}

// Decide makes one finding the whole evaluation.
func (ev *Evaluation) Decide(f Finding) {
	ev.Findings = append(ev.Findings[:0], f)
	ev.Lead, ev.Outcome = 0, f.Outcome
}

// Sentence says what the evaluation came to, by each condition that had a part in it.
func (ev *Evaluation) Sentence() string { return ev.join((*Finding).Sentence) }

// DryRunSentence is Sentence for results that are not kept, and so will be no baseline.
func (ev *Evaluation) DryRunSentence() string { return ev.join((*Finding).statement) }

func (ev *Evaluation) join(sentence func(*Finding) string) string {
	var parts []string
	for i := range ev.Findings {
		if f := &ev.Findings[i]; ev.Outcome != Breach || f.Outcome == Breach {
			parts = append(parts, sentence(f))
		}
	}
	return strings.Join(parts, ", and ")
}

// Subject names what was judged, to begin a sentence about it.
func (ev *Evaluation) Subject() string {
	switch {
	case ev.Run != "":
		return "in run " + usertext.Quote(ev.Run)
	case ev.Leading().Origin == DaysBefore:
		return "on the day that began " + ev.From.String()
	case ev.To > ev.From:
		return "in the " + words.Duration(ev.To.Sub(ev.From)) + " up to " + ev.To.String()
	case ev.From != 0:
		return "in the result of " + ev.From.String()
	}
	return "at " + ev.At.String()
}
