package rules

import (
	"fmt"
	"math"
	"slices"

	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/internal/usertext"
	"github.com/qualm/qualm/rules/words"
)

// Cause is why a finding did not come from comparing a value with its limit.
// A kind defines its own, and lists them in its Traits.
type Cause struct {
	// Code is what is stored. No two causes of any kinds have the same, and none is
	// ever used again. A new cause takes the highest code in use, plus one.
	Code uint8
	// Explain words a finding that has this cause.
	Explain func(f *Finding) string
	// Outlook, if set, ends the sentence with what happens next. A dry run leaves it out.
	Outlook func(f *Finding) string
}

// Says is the Explain of a cause that needs no numbers.
func Says(sentence string) func(*Finding) string {
	return func(*Finding) string { return sentence }
}

// StoredCode returns the cause's code, or 0 for nil.
func (c *Cause) StoredCode() uint8 {
	if c == nil {
		return 0
	}
	return c.Code
}

// CauseTable finds causes by their code.
type CauseTable [math.MaxUint8 + 1]*Cause

// NewCauseTable returns a table of the shared causes and those given. It panics if two have the same code.
func NewCauseTable(causes []*Cause) *CauseTable {
	table := &CauseTable{}
	shared := []*Cause{OnlyErrors, ManyErrors, NoPin, NotInPin, OtherJudge, OlderRun, OnlyHistory, Incomplete}
	for _, cause := range slices.Concat(shared, causes) {
		if cause.Code == 0 || table[cause.Code] != nil {
			panic(fmt.Sprintf("the code %d of a cause is taken", cause.Code))
		}
		table[cause.Code] = cause
	}
	for code := 1; code < len(table); code++ {
		if table[code] == nil {
			table[code] = &Cause{Code: uint8(code), Explain: Says("it was judged in a way that this version no longer has")}
		}
	}
	return table
}

// The causes that several kinds have.
var (
	OnlyErrors = &Cause{Code: 2, Explain: func(f *Finding) string {
		return fmt.Sprintf("%s has %s and no sample", f.Measure, words.Plural(f.Errors, "error"))
	}}
	ManyErrors = &Cause{Code: 3, Explain: func(f *Finding) string {
		return fmt.Sprintf("%s, but %s outnumber its %s, so it does not count as ok",
			f.Headline(), words.Plural(f.Errors, "error"), words.Plural(f.Samples, "sample"))
	}}
	NoPin = &Cause{Code: 4, Explain: func(f *Finding) string {
		return f.Measure + " has no baseline, since no run is pinned; pin one with `qualm baseline set`, or give the rule a fallback"
	}}
	NotInPin = &Cause{Code: 5, Explain: func(f *Finding) string {
		return fmt.Sprintf("%s has no baseline, since %s has no sample of it; pin a newer run, or give the rule a fallback", f.Measure, f.BaselineName())
	}}
	OtherJudge = &Cause{Code: 8, Explain: explainOtherJudge, Outlook: func(f *Finding) string {
		if f.Origin == Pinned {
			return ""
		}
		return "; comparison resumes from this judge's results"
	}}
	OlderRun = &Cause{Code: 11, Explain: func(f *Finding) string {
		return "it came late: " + f.Note + " had already been judged, and only a newer run counts"
	}}
	OnlyHistory = &Cause{Code: 13, Explain: Says(
		"it has only history (results over 24h old on arrival), which takes no step; a fresh result would be judged")}
)

func explainOtherJudge(f *Finding) string {
	sentence := fmt.Sprintf("%s has no baseline, since %s was judged by %s", f.Measure, f.BaselineName(), f.Note)
	if f.Origin == Pinned {
		sentence += "; pin a run by the new judge"
	}
	return sentence
}

// JudgesNote is the Note of a finding with the cause OtherJudge.
func JudgesNote(baseline, now series.Names) string {
	return usertext.Quote(baseline.String()) + ", not " + usertext.Quote(now.String())
}
