package rules

import (
	"fmt"
	"strings"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/internal/usertext"
	"github.com/qualm/qualm/rules/words"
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

// Finding is one condition's outcome, with the numbers behind it.
type Finding struct {
	Outcome Outcome
	// Cause is nil if the outcome came from comparing the value with its limit.
	Cause   *Cause
	Origin  Origin
	Unit    Unit
	Op      Op
	Measure string // as written: score(tone)

	Value, Limit, Baseline, Z result.Number
	Samples, BaselineSamples  float64
	Errors                    float64
	// Need is the count that was not reached, where that is the cause.
	Need float64
	// Source names the baseline's run.
	Source string
	// Note is the text that the cause needs, such as the two judges.
	Note string
	// Regression is set by a kind that weighs evidence of a lasting change. It never changes.
	Regression *Change
}

// MeasureParts returns the measure's name, and the check that it is limited to, if any.
func (f *Finding) MeasureParts() (name, check string) {
	name, check, _ = strings.Cut(strings.TrimSuffix(f.Measure, ")"), "(")
	return name, check
}

// Conclude sets an outcome that does not come from a comparison.
func (f *Finding) Conclude(outcome Outcome, cause *Cause) { f.Outcome, f.Cause = outcome, cause }

// Compare decides the finding by its value and limit.
func (f *Finding) Compare() {
	f.Outcome = OK
	if f.Op.Holds(f.Value.Value, f.Limit.Value) {
		f.Outcome = Breach
	}
}

// Sentence says what the finding came to, with its numbers. It has no full stop, to be part of a longer one.
func (f *Finding) Sentence() string {
	if f.Cause != nil && f.Cause.Outlook != nil {
		return f.statement() + f.Cause.Outlook(f)
	}
	return f.statement()
}

func (f *Finding) statement() string {
	switch {
	case f.Cause != nil:
		return f.Cause.Explain(f)
	case f.Regression != nil:
		return f.changeSentence()
	case f.Measure == "":
		return ""
	}
	var details []string
	if f.Unit != Period && f.Measure != ValueMeasure {
		details = append(details, words.Plural(f.Samples, "sample"))
	}
	if baseline := f.baselinePhrase(); baseline != "" {
		details = append(details, baseline)
	}
	if f.Z.Valid {
		details = append(details, "z "+words.Number(f.Z.Value))
	}
	if f.Note != "" {
		details = append(details, f.Note)
	}
	if len(details) == 0 {
		return f.Headline()
	}
	return f.Headline() + " (" + strings.Join(details, "; ") + ")"
}

// Headline says how the value stands to its limit, in few words.
func (f *Finding) Headline() string { return f.grownAnswer() + f.headline("is") }

// PastHeadline is Headline for what is over.
func (f *Finding) PastHeadline() string { return f.headline("was") }

// How a value stands to its limit, by operator, when it breaches and when it does not.
var (
	breachWords = []string{"below", "at or below", "above", "at or above", "exactly"}
	okWords     = []string{"not below", "above", "not above", "below", "not"}
)

func (f *Finding) headline(verb string) string {
	if f.Regression != nil {
		return f.changeHeadline(verb)
	}
	if !f.Value.Valid || !f.Limit.Valid {
		return f.Sentence()
	}
	value, limit := f.Unit.formatPair(f.Value, f.Limit)
	if f.Unit == Period {
		return fmt.Sprintf("no result for %s, where the limit is %s", value, limit)
	}
	relation := okWords[f.Op]
	if f.Op.Holds(f.Value.Value, f.Limit.Value) {
		relation = breachWords[f.Op]
	}
	return fmt.Sprintf("%s %s %s, %s the limit of %s", f.Measure, verb, value, relation, limit)
}

func (f *Finding) baselinePhrase() string {
	value := f.Unit.Format(f.Baseline)
	switch {
	case f.Origin == Fixed:
		return ""
	case f.Origin == Fallback:
		return "with no baseline, the fallback " + value + " stands in"
	case value == "":
		return "against " + f.BaselineName()
	}
	return fmt.Sprintf("%s had %s on %s", f.BaselineName(), value, words.Plural(f.BaselineSamples, "sample"))
}

// BaselineName says what the finding compares with.
func (f *Finding) BaselineName() string {
	switch {
	case f.Origin == Pinned:
		return "the pinned run " + usertext.Quote(f.Source)
	case f.Origin == PreviousWindow:
		return "the window before"
	case f.Origin == DaysBefore:
		return "the days before"
	case f.Source == "":
		return "the previous result"
	}
	return "the previous run " + usertext.Quote(f.Source)
}
