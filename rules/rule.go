package rules

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/prometheus/alertmanager/matcher/parse"
	"github.com/prometheus/alertmanager/pkg/labels"
	"github.com/prometheus/common/model"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/internal/usertext"
)

// Kind says what makes a rule take a step.
type Kind string

// The kinds of rule.
const (
	KindRun    Kind = "run"
	KindWindow Kind = "window"
	KindDrift  Kind = "drift"
	KindAbsent Kind = "absent"
	KindEvent  Kind = "event"
	KindQuery  Kind = "query"

	KindRegression Kind = "regression"
)

// Severities lists how bad an alert can be, the mildest first.
var Severities = []string{"info", "warning", "critical"}

// Rule is a Spec that has been checked. It never changes.
type Rule struct {
	Spec Spec
	Name string
	Kind Kind
	By   []string
	Pace Pace

	Severity string
	// Labels go on each alert beside the group's; the owner is among them.
	Labels, Annotations result.Labels

	// Of these, only what the kind uses is set.
	When   When
	Window Window
	Drift  Drift
	Absent Absent
	Event  Event
	Query  Query

	Regression Regression

	matchers  labels.Matchers // on series labels
	shapes    []Shape
	overrides map[string]*Rule
}

// Compile checks a rule, given the labels that are slices. Its error is an *Error.
func Compile(spec Spec, sliceNames []string) (*Rule, error) {
	s := &settings{rule: spec.Alert}
	r := compile(s, spec, sliceNames)
	if len(spec.Overrides) > 0 && !slices.Contains(r.By, "check") {
		s.fail("overrides", "are by check, so the rule needs check in `by`, and no check named in a measure")
	}
	r.overrides = map[string]*Rule{}
	for _, check := range slices.Sorted(maps.Keys(spec.Overrides)) {
		s.prefix = []string{"overrides", check}
		variant := spec
		variant.By, variant.Tuning = r.By, spec.overridden(spec.Overrides[check])
		r.overrides[check] = compile(s, variant, sliceNames)
		if r.overrides[check].Window != r.Window {
			s.fail("streak", "would change how often windows are judged; set `every` on the rule")
		}
	}
	if s.err != nil {
		return nil, s.err
	}
	return r, nil
}

func compile(s *settings, spec Spec, sliceNames []string) *Rule {
	r := &Rule{Spec: spec, Name: spec.Alert, Kind: kindOf(s, &spec)}
	if !validName(r.Name) {
		s.fail("alert", "every rule needs a name of up to %d bytes with no slash, such as `alert: PassRateFell`", result.MaxName)
	}
	r.Severity = s.choice("severity", spec.Severity, "warning", "info", "critical")
	r.Pace = compilePace(s, &spec.Tuning, r.Kind)
	r.compileMatch(s, sliceNames)
	switch r.Kind {
	case KindRun, KindWindow:
		r.compileWhen(s)
	case KindDrift:
		r.compileDrift(s)
	case KindRegression:
		r.compileRegression(s)
	case KindEvent:
		r.compileEvent(s)
	case KindQuery:
		r.compileQuery(s)
	}
	r.compileBy(s, sliceNames)
	if r.Kind == KindAbsent {
		r.compileAbsent(s) // after `by`, which its expected groups must fit
	}
	r.compileLabels(s)
	return r
}

func validName(name string) bool {
	return strings.Trim(name, ". ") != "" && len(name) <= result.MaxName && utf8.ValidString(name) &&
		!strings.ContainsFunc(name, func(r rune) bool { return r == '/' || unicode.IsControl(r) })
}

// kindOf tells the kind from the keys, and refuses those that it would ignore.
func kindOf(s *settings, spec *Spec) Kind {
	when := KindRun
	if spec.Over != "" && spec.Over != "run" {
		when = KindWindow
	}
	var kind Kind
	var named string
	for _, k := range []struct {
		key  string
		set  bool
		kind Kind
	}{
		{"when", spec.When != nil, when}, {"drift", spec.Drift != nil, KindDrift}, {"absent", spec.Absent != "", KindAbsent},
		{"event", spec.Event != nil, KindEvent}, {"query", spec.Query != nil, KindQuery}, {"regression", spec.Regression != nil, KindRegression},
	} {
		if k.set && kind != "" {
			s.fail(k.key, "cannot stand beside `%s`; make two rules of them", named)
		} else if k.set {
			kind, named = k.kind, k.key
		}
	}
	if kind == "" {
		s.fail("", "says nothing to alert on; add one of `when: score < 0.8`, `regression: {}`, `drift: {}`, `absent: 26h`, `event: {}` or `query`")
	}
	refuseStrayKeys(s, spec, kind)
	return kind
}

func refuseStrayKeys(s *settings, spec *Spec, kind Kind) {
	isWhen := kind == KindRun || kind == KindWindow
	for _, k := range []struct {
		key       string
		set, fits bool
		where     string
	}{
		{"over", spec.Over != "", isWhen, "`when` rules"},
		{"require", spec.Require != "", isWhen, "`when` rules"},
		{"fallback", spec.Fallback != "", isWhen, "`when` rules"},
		{"min_samples", spec.MinSamples != "", isWhen, "`when` rules"},
		{"on_error", spec.OnError != "", isWhen, "`when` rules"},
		{"on_missing", spec.OnMissing != "", kind == KindRun, "`when` rules over runs"},
		{"runs_only", spec.RunsOnly, kind == KindRun, "`when` rules over runs"},
		{"every", spec.Every != "", kind == KindWindow || kind == KindQuery, "queries, and `when` rules with a window such as `over: 1h`"},
		{"delay", spec.Delay != "", kind == KindWindow, "`when` rules with a window such as `over: 1h`"},
		{"expect", spec.Expect != nil, kind == KindAbsent, "`absent` rules"},
		{"streak", spec.Streak != "", kind != KindDrift, "other kinds than `drift`, which judges one day many times"},
		{"recover_after", spec.RecoverAfter != "", kind != KindDrift, "other kinds than `drift`, which judges one day many times"},
		{"streak", spec.Streak != "", kind != KindRegression, "other kinds than `regression`, which weighs its own evidence"},
		{"recover_after", spec.RecoverAfter != "", kind != KindRegression, "other kinds than `regression`, which weighs its own evidence"},
		{"match", spec.Match != nil, kind != KindQuery, "rules over results; a query selects its own rows"},
		{"by", spec.By != nil, kind != KindQuery, "rules over results; each row of a query is a group"},
		{"overrides", spec.Overrides != nil, kind != KindQuery, "rules over results"},
	} {
		if k.set && !k.fits {
			s.fail(k.key, "is only for %s; remove it", k.where)
		}
	}
}

func (t Tuning) overridden(o Tuning) Tuning {
	if o.When != nil { // what tuned the old conditions does not carry over to new ones
		t.When, t.Require = o.When, ""
	}
	t.Require, t.Fallback = cmp.Or(o.Require, t.Require), cmp.Or(o.Fallback, t.Fallback)
	t.MinSamples, t.OnMissing, t.OnError = cmp.Or(o.MinSamples, t.MinSamples), cmp.Or(o.OnMissing, t.OnMissing), cmp.Or(o.OnError, t.OnError)
	t.Streak, t.RecoverAfter = cmp.Or(o.Streak, t.Streak), cmp.Or(o.RecoverAfter, t.RecoverAfter)
	t.Repeat, t.Cooldown, t.Resolve = cmp.Or(o.Repeat, t.Repeat), cmp.Or(o.Cooldown, t.Cooldown), cmp.Or(o.Resolve, t.Resolve)
	t.Severity, t.Owner = cmp.Or(o.Severity, t.Severity), cmp.Or(o.Owner, t.Owner)
	t.Labels, t.Annotations = merged(t.Labels, o.Labels), merged(t.Annotations, o.Annotations)
	return t
}

func merged(base, over map[string]string) map[string]string {
	all := map[string]string{}
	maps.Copy(all, base)
	maps.Copy(all, over)
	return all
}

const badMatchers = `%v; write matchers like 'suite="safety", env!="pr"'`

func (r *Rule) compileMatch(s *settings, sliceNames []string) {
	for _, text := range r.Spec.Match {
		matchers, err := parse.Matchers(text)
		if err != nil {
			s.fail("match", badMatchers, err)
		}
		for _, m := range matchers {
			if r.Kind == KindEvent && !slices.Contains(series.OwnLabels, m.Name) && !slices.Contains(sliceNames, m.Name) {
				r.Event.matchers = append(r.Event.matchers, m)
				continue
			}
			requireSeriesLabel(s, "match", m.Name, sliceNames)
			r.matchers = append(r.matchers, m)
		}
	}
}

// NamedSlices returns the labels that the rule needs to be slices.
func (spec *Spec) NamedSlices() []string {
	names := slices.Clone(spec.By)
	for _, text := range spec.Match {
		matchers, _ := parse.Matchers(text) // Compile names what is wrong
		for _, m := range matchers {
			if spec.Event == nil {
				names = append(names, m.Name)
			}
		}
	}
	return names
}

func requireSeriesLabel(s *settings, key, name string, sliceNames []string) {
	if known := slices.Concat(series.OwnLabels, sliceNames); !slices.Contains(known, name) {
		s.fail(key, "%s is not a label of a series; add it to `slices`, or did you mean %q?", usertext.Quote(name), usertext.Nearest(name, known))
	}
}

func (r *Rule) compileBy(s *settings, sliceNames []string) {
	namesCheck := slices.ContainsFunc(r.When.Conditions, func(c Condition) bool { return c.Check != "" })
	switch r.By = r.Spec.By; {
	case r.Kind == KindQuery:
	case r.By == nil && namesCheck:
		r.By = []string{"subject", "suite", "env"}
	case r.By == nil:
		r.By = series.OwnLabels
	case namesCheck && slices.Contains(r.By, "check"):
		s.fail("by", "has check, but a measure names its own check; take it out of one of them")
	}
	for i, name := range r.By {
		requireSeriesLabel(s, "by", name, sliceNames)
		if slices.Index(r.By, name) < i {
			s.fail("by", "lists %s twice; remove one", name)
		}
	}
}

// AlertLabels are the labels that qualm itself puts on alerts.
var AlertLabels = []string{"alertname", "project", "severity", "owner", "incident", "notice", "kind", "occurrence", "measure"}

func (r *Rule) compileLabels(s *settings) {
	r.Labels, r.Annotations = result.LabelsOf(r.Spec.Labels), result.LabelsOf(r.Spec.Annotations)
	for _, l := range r.Labels {
		switch {
		case l.Name == "severity" || l.Name == "owner":
			s.fail("labels."+l.Name, "has a key of its own; write `%s: %s` on the rule", l.Name, l.Value)
		case slices.Contains(AlertLabels, l.Name) || slices.Contains(r.By, l.Name):
			s.fail("labels."+l.Name, "is a label that qualm sets itself; choose another name")
		}
	}
	r.Labels.Set("owner", r.Spec.Owner)
	for _, set := range []struct {
		key    string
		labels result.Labels
		limit  int
	}{{"labels", r.Labels, result.MaxName}, {"annotations", r.Annotations, result.MaxText}} {
		for _, l := range set.labels {
			if !ValidLabelName(l.Name) {
				s.fail(set.key, "%s is not a valid name; use letters, digits and _", usertext.Quote(l.Name))
			} else if len(l.Value) > set.limit || !utf8.ValidString(l.Value) {
				s.fail(set.key+"."+l.Name, "must be text of at most %d bytes; shorten it", set.limit)
			}
		}
	}
}

// ValidLabelName reports whether every Prometheus and Alertmanager takes the name.
func ValidLabelName(name string) bool {
	return model.LegacyValidation.IsValidLabelName(name) && !strings.HasPrefix(name, model.ReservedLabelPrefix)
}

// For returns the rule as it applies to a check's groups: with its overrides.
func (r *Rule) For(check string) *Rule { return cmp.Or(r.overrides[check], r) }

// Mismatches returns the matchers that a series fails.
func (r *Rule) Mismatches(id *series.Identity) []string {
	var failed []string
	for _, m := range r.matchers {
		if !m.Matches(id.Label(m.Name)) {
			failed = append(failed, m.String())
		}
	}
	return failed
}

// CountMismatches returns how many matchers a series fails.
func (r *Rule) CountMismatches(id *series.Identity) (failed int) {
	for _, m := range r.matchers {
		if !m.Matches(id.Label(m.Name)) {
			failed++
		}
	}
	return failed
}

// Matches reports whether the rule watches a series.
func (r *Rule) Matches(id *series.Identity) bool { return r.CountMismatches(id) == 0 }

// MatchesButForCheck reports whether the rule would watch a series if it had the right check.
func (r *Rule) MatchesButForCheck(id *series.Identity) bool {
	return !slices.ContainsFunc(r.matchers, func(m *labels.Matcher) bool { return m.Name != "check" && !m.Matches(id.Label(m.Name)) })
}

// GroupOf returns the labels of the group that a series belongs to.
func (r *Rule) GroupOf(id *series.Identity) result.Labels {
	group := make(result.Labels, 0, len(r.By))
	for _, name := range r.By {
		group.Set(name, id.Label(name))
	}
	return group
}

// GroupsLike reports whether two versions of a rule make the same groups, so
// that an edit can keep their streaks and incidents.
func (r *Rule) GroupsLike(other *Rule) bool {
	isWhen := func(r *Rule) bool { return r.Kind == KindRun || r.Kind == KindWindow }
	return (r.Kind == other.Kind || isWhen(r) && isWhen(other)) && r.Regression.Measure == other.Regression.Measure &&
		slices.Equal(slices.Sorted(slices.Values(r.By)), slices.Sorted(slices.Values(other.By)))
}
