package rules

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/internal/usertext"
)

// Sentence restates the rule in plain words.
func (r *Rule) Sentence() string {
	var b strings.Builder
	b.WriteString("Raises " + r.alertPhrase() + " when " + r.trigger())
	switch {
	case r.Kind == KindQuery:
	case len(r.By) == 0:
		b.WriteString(", over all results together")
	default:
		b.WriteString(", for each " + list(r.By, "and"))
	}
	if len(r.Spec.Match) > 0 {
		b.WriteString(" where " + strings.Join(r.Spec.Match, ", "))
	}
	for _, check := range slices.Sorted(maps.Keys(r.overrides)) {
		o := r.overrides[check]
		fmt.Fprintf(&b, "; for %s, %s when %s", check, o.alertPhrase(), o.trigger())
	}
	for _, clause := range r.paceClauses() {
		b.WriteString("; " + clause)
	}
	return b.String() + "."
}

func (r *Rule) alertPhrase() string {
	return map[string]string{"info": "an info alert", "warning": "a warning", "critical": "a critical alert"}[r.Severity]
}

func (r *Rule) trigger() string {
	switch r.Kind {
	case KindRun:
		if r.Spec.RunsOnly {
			return r.conditions() + " in " + r.steps("a run", "runs") + r.samplesPhrase()
		}
		return r.conditions() + " in " + r.steps("a run or a lone result", "runs or lone results") + r.samplesPhrase()
	case KindWindow:
		over := span(r.Window.Over)
		return fmt.Sprintf("%s over %s%s, judged every %s", r.conditions(), r.steps("the last "+over, "windows of "+over), r.samplesPhrase(), span(r.Window.Every))
	case KindDrift:
		var measures []string
		for _, m := range r.Drift.Measures {
			measures = append(measures, m.Name)
		}
		return fmt.Sprintf("a day's %s is %s standard deviations worse than in the %d days before", list(measures, "or"), number(r.Drift.Z), r.Drift.Days)
	case KindRegression:
		return r.Regression.trigger()
	case KindAbsent:
		return "no result has arrived for " + r.silence() + r.times("minutes")
	case KindEvent:
		what := "any result matches"
		if text := r.Spec.Event.Contains; text != "" {
			what = "a result's error or reason contains " + usertext.Quote(text)
		}
		return what + r.times("steps") + ", until none has for " + span(r.Event.Quiet)
	}
	what := "returns a row"
	if r.Query.When != nil {
		what = "returns " + r.Query.When.Text
	}
	q := r.Spec.Query
	return fmt.Sprintf("the query %s on %s, run every %s, %s%s", usertext.Quote(cmp.Or(q.PromQL, q.SQL)), q.Datasource, span(r.Query.Every), what, r.times("answers"))
}

func (r *Rule) conditions() string {
	var texts []string
	for _, c := range r.When.Conditions {
		texts = append(texts, c.Text)
	}
	phrase := fmt.Sprintf("at least %d of %s hold", r.When.Require, list(texts, "and"))
	switch r.When.Require {
	case 1:
		phrase = list(texts, "or")
	case len(texts):
		phrase = list(texts, "and")
	}
	if slices.ContainsFunc(r.When.Conditions, func(c Condition) bool { return c.Baseline != Fixed }) && r.When.Fallback.Valid {
		phrase += fmt.Sprintf(" (%s where there is no baseline)", r.Spec.Fallback)
	}
	return phrase
}

func (r *Rule) samplesPhrase() string {
	if least := r.minSamples(&r.When.Conditions[0]); least > 1 {
		return " with at least " + plural(least, "sample")
	}
	return ""
}

// steps words the streak, given what one step and several are called.
func (r *Rule) steps(one, several string) string {
	switch p := &r.Pace; p.Need {
	case 1:
		return one
	case p.Of:
		return fmt.Sprintf("%d %s in a row", p.Need, several)
	default:
		return fmt.Sprintf("%d of the last %d %s", p.Need, p.Of, several)
	}
}

func (r *Rule) times(several string) string {
	if r.Pace.Need == 1 {
		return ""
	}
	return " in " + r.steps("", several)
}

func (r *Rule) silence() string {
	if r.Absent.After == 0 {
		return "twice the longest usual gap"
	}
	if n := len(r.Absent.Expect); n > 0 {
		return span(r.Absent.After) + " (with " + plural(float64(n), "group") + " expected from the start)"
	}
	return span(r.Absent.After)
}

func (r *Rule) paceClauses() []string {
	var clauses []string
	add := func(applies bool, clause string) {
		if applies {
			clauses = append(clauses, clause)
		}
	}
	p := &r.Pace
	add(r.When.ErrorsBreach, "only errors count as a breach")
	add(r.When.OnMissing == Breach, "being left out of a run counts as a breach")
	add(r.When.OnMissing == OK, "being left out of a run counts as ok")
	add(p.RecoverAfter > 1, fmt.Sprintf("it recovers after %d ok steps", p.RecoverAfter))
	add(p.Repeats && p.RepeatEvery == 0, "it repeats on further breaches")
	add(p.RepeatEvery > 0, "it repeats at most every "+span(p.RepeatEvery))
	add(p.Cooldown > 0, "it fires at most once in "+span(p.Cooldown))
	add(p.Manual, "a person must resolve it")
	return clauses
}

// Standing says why a group is or is not firing after a step, and what would
// change that. firedAt is when it last began to fire.
func (r *Rule) Standing(step *Step, firedAt result.Time) string {
	found := step.Subject() + ", " + step.Sentence()
	p := &r.Pace
	switch step.State {
	case Firing:
		if step.Outcome == OK {
			return fmt.Sprintf("Still firing: %s, but it recovers only after %s.", found, r.recovery())
		} else if step.Outcome.Holds() {
			return "Still firing, since only an ok step recovers it: " + found + "."
		}
		return "Firing: " + found + "."
	case Suppressed:
		return "Suppressed, since a person resolved its incident while it still failed; it can fire again once it has recovered: " + found + "."
	case Disabled:
		return "The rule was disabled or changed at " + step.Since.String() + ", and took no step."
	case Cooldown:
		if firedAt == 0 {
			return fmt.Sprintf("In cooldown: %s, but it had last fired less than %s before.", found, span(p.Cooldown))
		}
		return fmt.Sprintf("In cooldown: %s, but it last fired at %s, so only a breach from %s on fires.", found, firedAt, firedAt.Add(p.Cooldown))
	}
	if step.Breaches == 0 {
		return "Not firing: " + found + "."
	}
	within := "in a row"
	if p.Of > p.Need {
		within = fmt.Sprintf("within %d steps", p.Of)
	}
	return fmt.Sprintf("Not firing: %s; the streak is %d of %d, so it takes %d more %s.", found, step.Breaches, p.Need, max(1, p.Need-step.Breaches), within)
}

func (r *Rule) recovery() string {
	needs := []string{plural(float64(r.Pace.RecoverAfter), "ok step") + " in a row"}
	if r.Pace.Of > r.Pace.Need {
		needs = append(needs, fmt.Sprintf("with fewer than %d breaches in the last %d", r.Pace.Need, r.Pace.Of))
	}
	return strings.Join(needs, ", ")
}
