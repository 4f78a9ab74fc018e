package rulefmt

import (
	"fmt"
	"iter"
	"reflect"
	"slices"

	"github.com/qualm/qualm/rules"
	"github.com/qualm/qualm/rules/absent"
	"github.com/qualm/qualm/rules/query"
	"github.com/qualm/qualm/rules/when"
)

// blocks yields the fields of a Spec that hold a kind's block, nil or not.
func (s *Spec) blocks() iter.Seq2[rules.Spec, bool] {
	return func(yield func(block rules.Spec, set bool) bool) {
		for _, field := range reflect.ValueOf(s).Elem().Fields() {
			if block, ok := reflect.TypeAssert[rules.Spec](field); ok && !yield(block, !field.IsNil()) {
				return
			}
		}
	}
}

// kinds returns the keys of each kind that the rule names. A valid rule names one.
func (s *Spec) kinds() (named []rules.Spec) {
	if s.When != nil {
		named = append(named, &when.Spec{
			Conditions: s.When, Require: s.Require, Fallback: s.Fallback, MinSamples: s.MinSamples,
			OnMissing: s.OnMissing, OnError: s.OnError, Over: s.Over, Delay: s.Delay, RunsOnly: s.RunsOnly,
		})
	}
	if s.Absent != "" {
		named = append(named, &absent.Spec{After: s.Absent, Expect: s.Expect})
	}
	for block, set := range s.blocks() {
		if set {
			named = append(named, block)
		}
	}
	return named
}

// HasKind reports whether the rule says what to alert on.
func (s *Spec) HasKind() bool { return len(s.kinds()) > 0 }

// BlockKinds returns the traits of each kind that is written as a block of its own, such as `drift: {}`.
func BlockKinds() (kinds []rules.Traits) {
	for block := range new(Spec).blocks() {
		kinds = append(kinds, block.Traits())
	}
	return kinds
}

// Causes has the causes of every kind, to read stored findings with.
var Causes = func() *rules.CauseTable {
	causes := slices.Concat(new(when.Spec).Traits().Causes, new(absent.Spec).Traits().Causes)
	for _, kind := range BlockKinds() {
		causes = append(causes, kind.Causes...)
	}
	return rules.NewCauseTable(causes)
}()

// kind returns the one kind that the rule names, or nil.
func (s *Spec) kind(c *rules.Compiler) rules.Spec {
	named := s.kinds()
	if len(named) == 0 {
		c.Failf("", "says nothing to alert on; add one of `when: score < 0.8`, `regression: {}`, `drift: {}`, `absent: 26h`, `event: {}` or `query`")
		return nil
	}
	if len(named) > 1 {
		c.Failf(named[1].Traits().Key, "cannot stand beside `%s`; make two rules of them", named[0].Traits().Key)
	}
	return named[0]
}

// refuseStrayKeys refuses the keys that a kind would ignore.
func (s *Spec) refuseStrayKeys(c *rules.Compiler, traits *rules.Traits) {
	overRuns, overWindows := traits.Kind == when.KindRun, traits.Kind == when.KindWindow
	isWhen := overRuns || overWindows
	withStreak := fmt.Sprintf("other kinds than `%s`, which %s", traits.Key, traits.NoStreak)
	for _, k := range []struct {
		key       string
		set, fits bool
		onlyFor   string
	}{
		{"over", s.Over != "", isWhen, "`when` rules"},
		{"require", s.Require != "", isWhen, "`when` rules"},
		{"fallback", s.Fallback != "", isWhen, "`when` rules"},
		{"min_samples", s.MinSamples != "", isWhen, "`when` rules"},
		{"on_error", s.OnError != "", isWhen, "`when` rules"},
		{"on_missing", s.OnMissing != "", overRuns, "`when` rules over runs"},
		{"runs_only", s.RunsOnly, overRuns, "`when` rules over runs"},
		{"every", s.Every != "", overWindows || traits.Kind == query.Kind, "queries, and `when` rules with a window such as `over: 1h`"},
		{"delay", s.Delay != "", overWindows, "`when` rules with a window such as `over: 1h`"},
		{"expect", s.Expect != nil, traits.Kind == absent.Kind, "`absent` rules"},
		{"streak", s.Streak != "", traits.NoStreak == "", withStreak},
		{"recover_after", s.RecoverAfter != "", traits.NoStreak == "", withStreak},
		{"match", s.Match != nil, !traits.OwnGroups, "rules over results; a query selects its own rows"},
		{"by", s.By != nil, !traits.OwnGroups, "rules over results; each row of a query is a group"},
		{"overrides", s.Overrides != nil, !traits.OwnGroups, "rules over results"},
	} {
		if k.set && !k.fits {
			c.Failf(k.key, "is only for %s; remove it", k.onlyFor)
		}
	}
}
