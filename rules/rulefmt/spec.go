// Package rulefmt is rules as their authors write them. It is the one place
// that knows every kind of rule, and it compiles a Spec into a rules.Rule.
package rulefmt

import (
	"cmp"
	"maps"
	"slices"

	"github.com/prometheus/alertmanager/matcher/parse"

	"github.com/qualm/qualm/rules"
	"github.com/qualm/qualm/rules/drift"
	"github.com/qualm/qualm/rules/event"
	"github.com/qualm/qualm/rules/query"
	"github.com/qualm/qualm/rules/regression"
)

// Spec is a rule as written. It is stored under its JSON keys.
type Spec struct {
	Alert   string     `yaml:"alert" json:"alert"`
	Project string     `yaml:"project,omitempty" json:"project,omitempty"`
	Enabled *bool      `yaml:"enabled,omitempty" json:"enabled,omitempty"`
	Match   rules.List `yaml:"match,omitempty" json:"match,omitempty"`
	By      rules.By   `yaml:"by,flow,omitempty" json:"by,omitzero"`

	// The keys of `when` and `absent` rules stand here and in Tuning, in no block of their own.
	Over     rules.Text          `yaml:"over,omitempty" json:"over,omitempty"`
	Every    rules.Text          `yaml:"every,omitempty" json:"every,omitempty"`
	Delay    rules.Text          `yaml:"delay,omitempty" json:"delay,omitempty"`
	RunsOnly bool                `yaml:"runs_only,omitempty" json:"runs_only,omitempty"`
	Absent   rules.Text          `yaml:"absent,omitempty" json:"absent,omitempty"`
	Expect   []map[string]string `yaml:"expect,omitempty" json:"expect,omitempty"`

	// Each other kind is one line here: a pointer that implements rules.Spec.
	Drift      *drift.Spec      `yaml:"drift,omitempty" json:"drift,omitempty"`
	Event      *event.Spec      `yaml:"event,omitempty" json:"event,omitempty"`
	Query      *query.Spec      `yaml:"query,omitempty" json:"query,omitempty"`
	Regression *regression.Spec `yaml:"regression,omitempty" json:"regression,omitempty"`

	Tuning    `yaml:",inline"`
	Overrides map[string]Tuning `yaml:"overrides,omitempty" json:"overrides,omitempty"`
}

// Tuning holds the keys that `overrides` can set anew for one check.
type Tuning struct {
	When       rules.List `yaml:"when,omitempty" json:"when,omitempty"`
	Require    rules.Text `yaml:"require,omitempty" json:"require,omitempty"`
	Fallback   rules.Text `yaml:"fallback,omitempty" json:"fallback,omitempty"`
	MinSamples rules.Text `yaml:"min_samples,omitempty" json:"min_samples,omitempty"`
	OnMissing  rules.Text `yaml:"on_missing,omitempty" json:"on_missing,omitempty"`
	OnError    rules.Text `yaml:"on_error,omitempty" json:"on_error,omitempty"`

	Streak       rules.Text `yaml:"streak,omitempty" json:"streak,omitempty"`
	RecoverAfter rules.Text `yaml:"recover_after,omitempty" json:"recover_after,omitempty"`
	Repeat       rules.Text `yaml:"repeat,omitempty" json:"repeat,omitempty"`
	Cooldown     rules.Text `yaml:"cooldown,omitempty" json:"cooldown,omitempty"`
	Resolve      rules.Text `yaml:"resolve,omitempty" json:"resolve,omitempty"`

	Severity    rules.Text        `yaml:"severity,omitempty" json:"severity,omitempty"`
	Owner       string            `yaml:"owner,omitempty" json:"owner,omitempty"`
	Labels      map[string]string `yaml:"labels,omitempty" json:"labels,omitempty"`
	Annotations map[string]string `yaml:"annotations,omitempty" json:"annotations,omitempty"`
}

// IsEnabled reports whether the rule is on, as written.
func (s *Spec) IsEnabled() bool { return s.Enabled == nil || *s.Enabled }

// Named returns a test for the rule of a name.
func Named(name string) func(Spec) bool { return func(s Spec) bool { return s.Alert == name } }

// NamedSlices returns the labels that the rule needs to be slices.
func (s *Spec) NamedSlices() []string {
	names := slices.Clone(s.By)
	if slices.ContainsFunc(s.kinds(), func(kind rules.Spec) bool { return kind.Traits().MatchesResults }) {
		return names
	}
	for _, text := range s.Match {
		matchers, _ := parse.Matchers(text) // Compile names what is wrong
		for _, m := range matchers {
			names = append(names, m.Name)
		}
	}
	return names
}

// overriddenBy returns the tuning with an override's keys in place of its own.
func (t Tuning) overriddenBy(o Tuning) Tuning {
	if o.When != nil { // `require` is about the conditions beside it
		t.When, t.Require = o.When, ""
	}
	t.Require = cmp.Or(o.Require, t.Require)
	t.Fallback = cmp.Or(o.Fallback, t.Fallback)
	t.MinSamples = cmp.Or(o.MinSamples, t.MinSamples)
	t.OnMissing = cmp.Or(o.OnMissing, t.OnMissing)
	t.OnError = cmp.Or(o.OnError, t.OnError)
	t.Streak = cmp.Or(o.Streak, t.Streak)
	t.RecoverAfter = cmp.Or(o.RecoverAfter, t.RecoverAfter)
	t.Repeat = cmp.Or(o.Repeat, t.Repeat)
	t.Cooldown = cmp.Or(o.Cooldown, t.Cooldown)
	t.Resolve = cmp.Or(o.Resolve, t.Resolve)
	t.Severity = cmp.Or(o.Severity, t.Severity)
	t.Owner = cmp.Or(o.Owner, t.Owner)
	t.Labels, t.Annotations = merged(t.Labels, o.Labels), merged(t.Annotations, o.Annotations)
	return t
}

func merged(base, over map[string]string) map[string]string {
	all := map[string]string{}
	maps.Copy(all, base)
	maps.Copy(all, over)
	return all
}
