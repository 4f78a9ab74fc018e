package when

import (
	"fmt"

	"github.com/qualm/qualm/rules"
	"github.com/qualm/qualm/rules/words"
)

// Describe implements rules.Trigger.
func (t *Trigger) Describe(r *rules.Rule) string {
	switch {
	case t.overWindows():
		over := words.Duration(t.Window.Over)
		windows := r.Policy.StreakPhrase("the last "+over, "windows of "+over)
		return fmt.Sprintf("%s over %s%s, judged every %s", t.conditionsPhrase(), windows, t.samplesPhrase(), words.Duration(t.Window.Every))
	case t.spec.RunsOnly:
		return t.conditionsPhrase() + " in " + r.Policy.StreakPhrase("a run", "runs") + t.samplesPhrase()
	}
	return t.conditionsPhrase() + " in " + r.Policy.StreakPhrase("a run or a lone result", "runs or lone results") + t.samplesPhrase()
}

func (t *Trigger) conditionsPhrase() string {
	var texts []string
	hasBaseline := false
	for _, c := range t.conditions {
		texts = append(texts, c.Text)
		hasBaseline = hasBaseline || c.Baseline != rules.Fixed
	}
	phrase := fmt.Sprintf("at least %d of %s hold", t.require, words.List(texts, "and"))
	switch t.require {
	case 1:
		phrase = words.List(texts, "or")
	case len(texts):
		phrase = words.List(texts, "and")
	}
	if hasBaseline && t.fallback.Valid {
		phrase += fmt.Sprintf(" (%s where there is no baseline)", t.spec.Fallback)
	}
	return phrase
}

func (t *Trigger) samplesPhrase() string {
	if least := t.samplesNeeded(&t.conditions[0]); least > 1 {
		return " with at least " + words.Plural(least, "sample")
	}
	return ""
}

// Clauses implements rules.Trigger.
func (t *Trigger) Clauses() (clauses []string) {
	if t.errorsBreach {
		clauses = append(clauses, "only errors count as a breach")
	}
	switch t.onMissing {
	case rules.Breach:
		clauses = append(clauses, "being left out of a run counts as a breach")
	case rules.OK:
		clauses = append(clauses, "being left out of a run counts as ok")
	}
	return clauses
}

func (t *Trigger) baselineSentence() string {
	if t.overWindows() {
		return "The window before, held from a breach until it recovers."
	}
	return "The previous run, held from a breach until it recovers."
}

var causes = []*rules.Cause{fewSamples, noPrevious, fewInPrevious, tooManyCases, leftOut, olderResult, downtime, beforeFirst, brokenLeftOut, stillBroken}

var (
	fewSamples = &rules.Cause{Code: 1, Explain: func(f *rules.Finding) string {
		if f.Origin != rules.Fixed {
			return fmt.Sprintf("%s has %s in common with %s and needs %s", f.Measure, words.Plural(f.Samples, "case"), f.BaselineName(), words.Number(f.Need))
		}
		return fmt.Sprintf("%s has %s and needs %s (min_samples)", f.Measure, words.Plural(f.Samples, "sample"), words.Number(f.Need))
	}}
	noPrevious = &rules.Cause{
		Code:    6,
		Explain: func(f *rules.Finding) string { return f.Measure + " has no baseline, since there is no previous run" },
		Outlook: rules.Says("; the next one will be compared with this"),
	}
	fewInPrevious = &rules.Cause{Code: 7, Explain: func(f *rules.Finding) string {
		return fmt.Sprintf("the window before has %s of %s and needs %s (min_samples)", words.Plural(f.BaselineSamples, "sample"), f.Measure, words.Number(f.Need))
	}}
	tooManyCases = &rules.Cause{Code: 9, Explain: rules.Says("the run has too many results to compare case by case; split it into suites")}
	leftOut      = &rules.Cause{Code: 10, Explain: rules.Says("the run has no result for it, or only skips")}
	olderResult  = &rules.Cause{Code: 12, Explain: func(f *rules.Finding) string {
		return "it came late: it is " + f.Note + " older than the group's newest, and at most 1h counts"
	}}
	brokenLeftOut = &rules.Cause{Code: 52, Explain: func(f *rules.Finding) string {
		return f.Headline() + ", but the run has no result for " + f.Note + " that broke; if they are gone for good, resolve the incident"
	}}
	stillBroken = &rules.Cause{Code: 53, Explain: func(f *rules.Finding) string {
		return f.Headline() + ", but " + f.Note + " that broke are still broken"
	}}
	downtime = &rules.Cause{Code: 14, Explain: func(f *rules.Finding) string {
		return fmt.Sprintf("qualm was down for %s of %s, over a tenth, so %s cannot be trusted", f.Note, distrustedWindow(f), f.Measure)
	}}
	beforeFirst = &rules.Cause{Code: 15, Explain: func(f *rules.Finding) string {
		return fmt.Sprintf("over a tenth of %s lies before the group's first result, so %s cannot be trusted", distrustedWindow(f), f.Measure)
	}}
)

func distrustedWindow(f *rules.Finding) string {
	if f.Origin == rules.PreviousWindow && !f.Baseline.Valid {
		return f.BaselineName()
	}
	return "the window"
}
