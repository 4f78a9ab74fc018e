package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/rules/words"
)

// Sentence restates the rule in plain words.
func (r *Rule) Sentence() string {
	var b strings.Builder
	b.WriteString("Raises " + r.alertPhrase() + " when " + r.Trigger.Describe(r))
	switch {
	case r.OwnGroups:
	case len(r.By) == 0:
		b.WriteString(", over all results together")
	default:
		b.WriteString(", for each " + words.List(r.By, "and"))
	}
	if len(r.Match) > 0 {
		b.WriteString(" where " + strings.Join(r.Match, ", "))
	}
	for _, check := range r.overriddenChecks() {
		override := r.Overrides[check]
		fmt.Fprintf(&b, "; for %s, %s when %s", check, override.alertPhrase(), override.Trigger.Describe(override))
	}
	for _, clause := range slices.Concat(r.Trigger.Clauses(), r.Policy.clauses()) {
		b.WriteString("; " + clause)
	}
	return b.String() + "."
}

func (r *Rule) alertPhrase() string {
	return map[string]string{"info": "an info alert", "warning": "a warning", "critical": "a critical alert"}[r.Severity]
}

// Explain says why a group is or is not firing after an evaluation, and what
// would change that. firedAt is when it last began to fire.
func (r *Rule) Explain(ev *Evaluation, firedAt result.Time) string {
	found := ev.Subject() + ", " + ev.Sentence()
	p := &r.Policy
	switch {
	case ev.State == Firing && ev.Outcome == OK:
		return fmt.Sprintf("Still firing: %s, but it recovers only after %s.", found, p.recoveryPhrase())
	case ev.State == Firing && ev.Outcome.Inconclusive():
		return "Still firing, since only an ok step recovers it: " + found + "."
	case ev.State == Firing:
		return "Firing: " + found + "."
	case ev.State == Suppressed:
		return "Suppressed, since a person resolved its incident while it still failed; it can fire again once it has recovered: " + found + "."
	case ev.State == Disabled:
		return "The rule was disabled or changed at " + ev.Since.String() + ", and took no step."
	case ev.State == Cooldown && firedAt == 0:
		return fmt.Sprintf("In cooldown: %s, but it had last fired less than %s before.", found, words.Duration(p.Cooldown))
	case ev.State == Cooldown:
		return fmt.Sprintf("In cooldown: %s, but it last fired at %s, so only a breach from %s on fires.", found, firedAt, firedAt.Add(p.Cooldown))
	case ev.Breaches == 0:
		return "Not firing: " + found + "."
	}
	within := "in a row"
	if p.Of > p.Need {
		within = fmt.Sprintf("within %d steps", p.Of)
	}
	return fmt.Sprintf("Not firing: %s; the streak is %d of %d, so it takes %d more %s.", found, ev.Breaches, p.Need, max(1, p.Need-ev.Breaches), within)
}
