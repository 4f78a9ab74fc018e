package rules

import (
	"fmt"
	"strings"
	"time"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/internal/usertext"
)

// How a value stands to its limit, by operator, when it breaches and when it does not.
var (
	breachWords = []string{"below", "at or below", "above", "at or above", "exactly"}
	fineWords   = []string{"not below", "above", "not above", "below", "not"}
)

// Sentence says what the finding came to, with its numbers. It has no full stop, to be part of a longer one.
func (f *Finding) Sentence() string { return f.statement() + f.outlook() }

// outlook says what will come of results that lacked a baseline, since they are kept.
func (f *Finding) outlook() string {
	switch {
	case f.Cause == NoPrevious:
		return "; the next one will be compared with this"
	case f.Cause == OtherJudge && f.Origin != Pinned:
		return "; comparison resumes from this judge's results"
	}
	return ""
}

func (f *Finding) statement() string {
	switch f.Cause {
	case Compared:
		return f.comparison()
	case Learning:
		return f.learningSentence()
	case ManyErrors:
		return fmt.Sprintf("%s, but %s outnumber its %s, so it does not count as ok",
			f.Headline(), plural(f.Errors, "error"), plural(f.Samples, "sample"))
	case PartDay:
		return fmt.Sprintf("%s, but today has only %s of the usual %s samples, so it must move further or the day fill up",
			f.Headline(), number(f.Samples), number(f.Need))
	case SameDay:
		return f.Headline() + ", but only a later day than the one that fired can end the alert"
	}
	if sentence := f.lackOfSamples(); sentence != "" {
		return sentence
	}
	if sentence := f.lackOfBaseline(); sentence != "" {
		return sentence
	}
	return f.otherCause()
}

// Headline says how the value stands to its limit, in few words.
func (f *Finding) Headline() string { return f.headline("is") }

// PastHeadline is Headline for what is over.
func (f *Finding) PastHeadline() string { return f.headline("was") }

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
	words := fineWords
	if f.Op.Holds(f.Value.Value, f.Limit.Value) {
		words = breachWords
	}
	return fmt.Sprintf("%s %s %s, %s the limit of %s", f.Measure, verb, value, words[f.Op], limit)
}

func (f *Finding) comparison() string {
	if f.Regression != nil {
		return f.changeSentence()
	}
	if f.Measure == "" {
		return ""
	}
	var details []string
	if f.Unit != Period && f.Measure != queryValue {
		details = append(details, plural(f.Samples, "sample"))
	}
	if baseline := f.baseline(); baseline != "" {
		details = append(details, baseline)
	}
	if f.Z.Valid {
		details = append(details, "z "+number(f.Z.Value))
	}
	if f.Note != "" {
		details = append(details, f.Note)
	}
	if len(details) == 0 {
		return f.Headline()
	}
	return f.Headline() + " (" + strings.Join(details, "; ") + ")"
}

func (f *Finding) baseline() string {
	switch value := f.Unit.Format(f.Baseline); {
	case f.Origin == Fixed:
		return ""
	case f.Origin == Fallback:
		return "with no baseline, the fallback " + value + " stands in"
	case value == "":
		return "against " + f.source()
	default:
		return fmt.Sprintf("%s had %s on %s", f.source(), value, plural(f.BaselineSamples, "sample"))
	}
}

func (f *Finding) source() string {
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

func (f *Finding) lackOfSamples() string {
	switch f.Cause {
	case FewSamples:
		if f.Origin != Fixed {
			return fmt.Sprintf("%s has %s in common with %s and needs %s", f.Measure, plural(f.Samples, "case"), f.source(), number(f.Need))
		}
		return fmt.Sprintf("%s has %s and needs %s (min_samples)", f.Measure, plural(f.Samples, "sample"), number(f.Need))
	case FewInPrevious:
		return fmt.Sprintf("the window before has %s of %s and needs %s (min_samples)", plural(f.BaselineSamples, "sample"), f.Measure, number(f.Need))
	case OnlyErrors:
		return fmt.Sprintf("%s has %s and no sample", f.Measure, plural(f.Errors, "error"))
	case TooManyCases:
		return "the run has too many results to compare case by case; split it into suites"
	case OnlyHistory:
		return "it has only history (results over 24h old on arrival), which takes no step; a fresh result would be judged"
	case ThinDay:
		return fmt.Sprintf("today has %s of %s and needs %s, half a usual day, and yesterday had too few as well", plural(f.Samples, "sample"), f.Measure, number(f.Need))
	case LearningGaps:
		return fmt.Sprintf("it is still learning the usual gaps: it has results on %s, and needs %d that span a week", plural(f.Samples, "day"), minGapDays)
	}
	return ""
}

func (f *Finding) lackOfBaseline() string {
	window := "the window"
	if f.Origin == PreviousWindow && !f.Baseline.Valid {
		window = f.source()
	}
	switch f.Cause {
	case NoPin:
		return f.Measure + " has no baseline, since no run is pinned; pin one with `qualm baseline set`, or give the rule a fallback"
	case NotInPin:
		return fmt.Sprintf("%s has no baseline, since %s has no sample of it; pin a newer run, or give the rule a fallback", f.Measure, f.source())
	case NoPrevious:
		return f.Measure + " has no baseline, since there is no previous run"
	case OtherJudge:
		fix := ""
		if f.Origin == Pinned {
			fix = "; pin a run by the new judge"
		}
		return fmt.Sprintf("%s has no baseline, since %s was judged by %s%s", f.Measure, f.source(), f.Note, fix)
	case FewDays:
		by := ""
		if f.Note != "" {
			by = " by the judge " + usertext.Quote(f.Note)
		}
		return fmt.Sprintf("the baseline of %s has %s%s and needs %s (min_days)", f.Measure, plural(f.BaselineSamples, "day"), by, number(f.Need))
	case Downtime:
		return fmt.Sprintf("qualm was down for %s of %s, over a tenth, so %s cannot be trusted", f.Note, window, f.Measure)
	case BeforeFirst:
		return fmt.Sprintf("over a tenth of %s lies before the group's first result, so %s cannot be trusted", window, f.Measure)
	}
	return ""
}

func (f *Finding) otherCause() string {
	switch f.Cause {
	case LeftOut:
		return "the run has no result for it, or only skips"
	case OlderRun:
		return "it came late: " + f.Note + " had already been judged, and only a newer run counts"
	case OlderResult:
		return "it came late: it is " + f.Note + " older than the group's newest, and at most 1h counts"
	case Matched:
		return "a result matched"
	case Quiet:
		return "no result has matched for " + f.Note
	case Returned:
		return "the query returned it"
	case NotReturned:
		return "the query returned no value for it"
	}
	return "the query failed: " + f.Note
}

// Sentence says what the step came to, by each condition that had a part in it.
func (s *Step) Sentence() string { return s.join((*Finding).Sentence) }

// TrialSentence is Sentence for results that are not kept, and so will be no baseline.
func (s *Step) TrialSentence() string { return s.join((*Finding).statement) }

func (s *Step) join(sentence func(*Finding) string) string {
	var parts []string
	for i := range s.Findings {
		if f := &s.Findings[i]; s.Outcome != Breach || f.Outcome == Breach {
			parts = append(parts, sentence(f))
		}
	}
	return strings.Join(parts, ", and ")
}

// Subject names what the step judged, to begin a sentence about it.
func (s *Step) Subject() string {
	switch {
	case s.Run != "":
		return "in run " + usertext.Quote(s.Run)
	case s.Leading().Origin == DaysBefore:
		return "on the day that began " + s.From.String()
	case s.To > s.From:
		return "in the " + span(s.To.Sub(s.From)) + " up to " + s.To.String()
	case s.From != 0:
		return "in the result of " + s.From.String()
	}
	return "at " + s.At.String()
}

// OlderRun makes the step that of a run which came after a later one had been judged.
func (s *Step) OlderRun(run, judged string) {
	note := "a later result"
	if judged != "" {
		note = "run " + usertext.Quote(judged)
	}
	s.Run = run
	s.Decide(Finding{Outcome: Late, Cause: OlderRun, Note: note})
}

// MaxLateness is how much older than a group's newest a lone result may be and still take a step.
const MaxLateness = time.Hour

// OlderResult makes the step that of a lone result which is too far behind the newest.
func (s *Step) OlderResult(at, newest result.Time) {
	s.From, s.To = at, at
	s.Decide(Finding{Outcome: Late, Cause: OlderResult, Note: span(newest.Sub(at))})
}
