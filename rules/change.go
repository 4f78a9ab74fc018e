package rules

import (
	"fmt"
	"strings"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/internal/usertext"
	"github.com/qualm/qualm/rules/words"
)

// Change is what a finding about a lasting change knows beside its value and baseline.
type Change struct {
	// Evidence is the share of what it takes to fire, from 0 to 1.
	Evidence float64 `json:"evidence"`
	// Onset is when the change began, and Size the value less the baseline. Only a breach has them.
	Onset result.Time   `json:"onset,omitzero"`
	Size  result.Number `json:"size,omitzero"`
	// Slice explains the change, and the finding's numbers are its own. Short of a breach, it has the most evidence.
	Slice result.Labels `json:"slice,omitempty"`
	// AcrossTheBoard says that there are slices, and none stands out.
	AcrossTheBoard bool `json:"across_the_board,omitzero"`
	// BrokenCases counts the steady cases that have begun to fail, where that is more than chance.
	BrokenCases int `json:"broken_cases,omitzero"`
}

func (c *Change) slicePhrase() string {
	if len(c.Slice) == 0 {
		return ""
	}
	return " for " + c.Slice[0].Name + " " + usertext.Quote(c.Slice[0].Value)
}

func (f *Finding) changeHeadline(verb string) string {
	value, baseline := f.Unit.formatPair(f.Value, f.Baseline)
	if f.Outcome != Breach {
		return fmt.Sprintf("%s %s %s lately, against a baseline of %s", f.Measure, verb, value, baseline)
	}
	how := "against"
	if f.Value.Value < f.Baseline.Value {
		how = "down from"
	} else if f.Op.High() {
		how = "up from"
	}
	headline := fmt.Sprintf("%s %s %s%s, %s %s", f.Measure, verb, value, f.Regression.slicePhrase(), how, baseline)
	if broken := f.Regression.BrokenCases; broken > 0 {
		return words.Plural(float64(broken), "steady case") + " " + f.whatCasesDid() + " and " + headline
	}
	return headline
}

// How a finding names the share of skips, and how it begins to name that of a grade.
const SkipRate, GradeShare = "skip_rate", "the share of the grade "

// Grade returns the quoted grade whose share the finding is about, or "".
func (f *Finding) Grade() string {
	if grade, is := strings.CutPrefix(f.Measure, GradeShare); is {
		return grade
	}
	return ""
}

func (f *Finding) whatCasesDid() string {
	switch measure := strings.ReplaceAll(f.Measure, " ", "_"); { // a page writes it with a space
	case measure == series.ErrorRate.String():
		return "ended in an error"
	case measure == SkipRate:
		return "got skipped"
	case f.Grade() != "":
		return "got another grade"
	}
	return "broke"
}

func (f *Finding) changeSentence() string {
	c, baseline := f.Regression, "the baseline"
	if f.Origin == Pinned {
		baseline = f.BaselineName()
	}
	details := fmt.Sprintf("%s; %s has %s", words.Plural(f.Samples, "sample"), baseline, words.Number(f.BaselineSamples))
	if f.Note != "" {
		details += "; " + f.Note
	}
	switch {
	case f.Outcome != Breach:
		return fmt.Sprintf("%s (%s), and the evidence of a regression%s is %.0f%% of what it takes to fire",
			f.Headline(), details, c.slicePhrase(), min(99, 100*c.Evidence))
	case c.AcrossTheBoard:
		return fmt.Sprintf("%s across the board, since %s (%s)", f.Headline(), c.Onset, details)
	}
	return fmt.Sprintf("%s, since %s (%s)", f.Headline(), c.Onset, details)
}
