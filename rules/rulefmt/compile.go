package rulefmt

import (
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/prometheus/alertmanager/matcher/parse"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/internal/usertext"
	"github.com/qualm/qualm/rules"
	"github.com/qualm/qualm/rules/when"
)

// Compile checks a rule, given the labels that are slices. Its error is a *rules.Error.
func Compile(spec Spec, sliceNames []string) (*rules.Rule, error) {
	c := &rules.Compiler{Rule: spec.Alert, Every: spec.Every, ByGiven: spec.By != nil}
	r := spec.compile(c, sliceNames)
	if c.Err == nil && len(spec.Overrides) > 0 {
		r.Overrides = spec.compileOverrides(c, r, sliceNames)
	}
	if c.Err != nil {
		return nil, c.Err
	}
	return r, nil
}

func (s *Spec) compileOverrides(c *rules.Compiler, base *rules.Rule, sliceNames []string) map[string]*rules.Rule {
	if !slices.Contains(base.By, "check") {
		c.Failf("overrides", "are by check, so the rule needs check in `by`, and no check named in a measure")
	}
	c.ByGiven = true
	overrides := map[string]*rules.Rule{}
	for _, check := range slices.Sorted(maps.Keys(s.Overrides)) {
		c.Prefix = []string{"overrides", check}
		variant := *s
		variant.By, variant.Tuning = base.By, s.overriddenBy(s.Overrides[check])
		overrides[check] = variant.compile(c, sliceNames)
		if t, ok := base.Trigger.(*when.Trigger); ok && overrides[check].Trigger.(*when.Trigger).Window != t.Window {
			c.Failf("streak", "would change how often windows are judged; set `every` on the rule")
		}
	}
	return overrides
}

func (s *Spec) compile(c *rules.Compiler, sliceNames []string) *rules.Rule {
	kind := s.kind(c)
	if kind == nil {
		return nil
	}
	r := &rules.Rule{Name: s.Alert, Traits: kind.Traits(), Match: s.Match, By: s.By}
	s.refuseStrayKeys(c, &r.Traits)
	if !validName(r.Name) {
		c.Failf("alert", "every rule needs a name of up to %d bytes with no slash, such as `alert: PassRateFell`", result.MaxName)
	}
	r.Severity = c.Choice("severity", s.Severity, "warning", "info", "critical")
	r.Policy = s.compilePolicy(c, r.DefaultCooldown)
	seriesLabels := slices.Concat(series.OwnLabels, sliceNames)
	compileMatch(c, r, seriesLabels)
	if r.By == nil && !r.OwnGroups {
		r.By = series.OwnLabels
	}
	r.Trigger = kind.Compile(c, r)
	for i, name := range r.By {
		requireSeriesLabel(c, "by", name, seriesLabels)
		if slices.Index(r.By, name) < i {
			c.Failf("by", "lists %s twice; remove one", name)
		}
	}
	s.compileLabels(c, r)
	return r
}

func validName(name string) bool {
	return strings.Trim(name, ". ") != "" && len(name) <= result.MaxName && utf8.ValidString(name) &&
		!strings.ContainsFunc(name, func(r rune) bool { return r == '/' || unicode.IsControl(r) })
}

func (t *Tuning) compilePolicy(c *rules.Compiler, defaultCooldown time.Duration) rules.AlertPolicy {
	need, of, hasOf := strings.Cut(string(t.Streak), "of")
	p := rules.AlertPolicy{
		Need:         c.Count("streak", rules.Text(strings.TrimSpace(need)), 1, 1, rules.MaxStreak),
		RecoverAfter: c.Count("recover_after", t.RecoverAfter, 1, 1, rules.MaxStreak),
		Manual:       c.Choice("resolve", t.Resolve, "auto", "manual") == "manual",
		Repeats:      t.Repeat != "" && t.Repeat != "never",
	}
	p.Of = p.Need
	if hasOf {
		p.Of = c.Count("streak", rules.Text(strings.TrimSpace(of)), 0, 1, rules.MaxStreak)
	}
	if p.Of < p.Need {
		c.Failf("streak", "needs more breaches than it has steps; write it like `3` or `3 of 5`")
	}
	p.Cooldown = c.Duration("cooldown", t.Cooldown, defaultCooldown, 0, rules.MaxDuration)
	switch {
	case !p.Repeats || t.Repeat == "each":
	case '0' <= t.Repeat[0] && t.Repeat[0] <= '9':
		p.RepeatEvery = c.Duration("repeat", t.Repeat, 0, time.Second, rules.MaxDuration)
	default:
		c.Choice("repeat", t.Repeat, "never", "each", "a duration such as 4h")
	}
	return p
}

const badMatchers = `%v; write matchers like 'suite="safety", env!="pr"'`

func compileMatch(c *rules.Compiler, r *rules.Rule, seriesLabels []string) {
	for _, text := range r.Match {
		matchers, err := parse.Matchers(text)
		if err != nil {
			c.Failf("match", badMatchers, err)
		}
		for _, m := range matchers {
			if r.MatchesResults && !slices.Contains(seriesLabels, m.Name) {
				r.ResultMatchers = append(r.ResultMatchers, m)
				continue
			}
			requireSeriesLabel(c, "match", m.Name, seriesLabels)
			r.SeriesMatchers = append(r.SeriesMatchers, m)
		}
	}
}

func requireSeriesLabel(c *rules.Compiler, key, name string, seriesLabels []string) {
	if !slices.Contains(seriesLabels, name) {
		c.Failf(key, "%s is not a label of a series; add it to `slices`, or did you mean %q?", usertext.Quote(name), usertext.Nearest(name, seriesLabels))
	}
}

func (t *Tuning) compileLabels(c *rules.Compiler, r *rules.Rule) {
	r.Labels, r.Annotations = result.LabelsOf(t.Labels), result.LabelsOf(t.Annotations)
	for _, l := range r.Labels {
		switch {
		case l.Name == "severity" || l.Name == "owner":
			c.Failf("labels."+l.Name, "has a key of its own; write `%s: %s` on the rule", l.Name, l.Value)
		case slices.Contains(rules.AlertLabels, l.Name) || slices.Contains(r.By, l.Name):
			c.Failf("labels."+l.Name, "is a label that qualm sets itself; choose another name")
		}
	}
	r.Labels.Set("owner", t.Owner)
	checkLabels(c, "labels", r.Labels, result.MaxName)
	checkLabels(c, "annotations", r.Annotations, result.MaxText)
}

func checkLabels(c *rules.Compiler, key string, all result.Labels, maxBytes int) {
	for _, l := range all {
		if !rules.ValidLabelName(l.Name) {
			c.Failf(key, "%s is not a valid name; use letters, digits and _", usertext.Quote(l.Name))
		} else if len(l.Value) > maxBytes || !utf8.ValidString(l.Value) {
			c.Failf(key+"."+l.Name, "must be text of at most %d bytes; shorten it", maxBytes)
		}
	}
}
