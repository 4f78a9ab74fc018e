package engine

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/internal/usertext"
	"github.com/qualm/qualm/rules"
)

// RuleVerb is what the API does to a rule.
type RuleVerb string

// The verbs.
const (
	CreateRule   RuleVerb = "create"
	EditRule     RuleVerb = "edit"
	DeleteRule   RuleVerb = "delete"
	RenameRule   RuleVerb = "rename"
	EnableRule   RuleVerb = "enable"
	DisableRule  RuleVerb = "disable"
	EvaluateRule RuleVerb = "evaluate"
)

// RuleChange is one call of the rules API. Spec is set for a creation or an edit.
type RuleChange struct {
	Verb RuleVerb
	Name string
	Spec *rules.Spec
	// Admin allows the change to concern a query rule, which can read a whole datasource.
	Admin bool
	// NewName is for a rename, which format 1 does not have.
	NewName string `cbor:",omitempty"`
}

// ruleSwitch overrides a rule's `enabled`, until that is itself edited.
type ruleSwitch struct{ On, Written bool }

const (
	maxOwnRules   = 1000
	evaluateEvery = time.Minute
)

func written(spec *rules.Spec) bool { return spec.Enabled == nil || *spec.Enabled }

func (e *Engine) configure(s *Settings, age *ConfigAge) {
	if e.Minute == 0 {
		e.Minute = e.Now.Truncate(time.Minute)
	}
	if age != nil && !e.Configs.admit(s.hash(), age) {
		e.warn("this replica's configuration is older than the one in force, whose rules and checks stay; update its files and reload it")
		return
	}
	e.out.Reconfigured = true
	s = e.holdMissingRules(s)
	if same(s, &e.Settings) {
		return
	}
	sliced := make(map[string]result.Time, len(s.Slices))
	for _, name := range s.Slices {
		sliced[name] = cmp.Or(e.Sliced[name], e.uptime())
	}
	resliced := !maps.Equal(e.Sliced, sliced)
	e.Sliced = sliced
	e.Settings, e.calendar, e.NextSettle = *s, s.calendar(), min(e.NextSettle, e.uptime())
	e.today = e.calendar.Day(e.Now)
	e.Book.ExternalLabels = s.ExternalLabels
	e.publish(s.Public)
	if !s.Alerting {
		e.Book.DropOwed()
	}
	e.loadRules()
	e.mergeRemovedSlices()
	if resliced {
		e.relearnRegressions()
	}
	e.loadMonitors()
	if s.Retired {
		e.endOpenedByHand()
	}
}

func same[T any](a, b T) bool { return bytes.Equal(mustEncode(a), mustEncode(b)) }

func (e *Engine) changeRule(c *RuleChange) *Refusal {
	w := e.byRule[c.Name]
	own := slices.IndexFunc(e.Own, func(spec rules.Spec) bool { return spec.Alert == c.Name })
	if refusal := e.checkRuleChange(c, w, own); refusal != nil {
		return refusal
	}
	switch c.Verb {
	case EvaluateRule:
		return e.evaluate(w)
	case RenameRule:
		return e.renameOwnRule(w, own, c.NewName)
	case CreateRule:
		e.Own = append(e.Own, *c.Spec)
	case EditRule:
		e.Own[own] = *c.Spec
	case DeleteRule:
		e.Own = slices.Delete(e.Own, own, own+1)
	default:
		e.Switches[c.Name] = ruleSwitch{On: c.Verb == EnableRule, Written: written(&w.Spec)}
	}
	e.out.Reconfigured = true
	e.reloadRule(c.Name)
	return nil
}

func (e *Engine) checkRuleChange(c *RuleChange, w *watch, own int) *Refusal {
	writes := c.Verb == CreateRule || c.Verb == EditRule || c.Verb == RenameRule || c.Verb == DeleteRule
	switch name := usertext.Quote(c.Name); {
	case c.Verb == CreateRule && w != nil:
		return refuse(Conflict, "there is already a rule %s; edit it, or choose another name", name)
	case c.Verb == CreateRule && len(e.Own) >= maxOwnRules:
		return refuse(TooMany, "the project is at its limit of %d rules made through the API; delete some", maxOwnRules)
	case c.Verb != CreateRule && w == nil:
		return e.unknownRule(c.Name)
	case c.Verb != CreateRule && writes && (own < 0 || c.Verb != DeleteRule && !w.Own):
		return refuse(Conflict, "the rule %s comes from a file; change it there and reload, or disable it here", name)
	case writes && !c.Admin && (c.Spec != nil && c.Spec.Query != nil || w != nil && w.Spec.Query != nil):
		return refuse(Forbidden, "writing a query rule needs a token with the scope admin")
	case c.Spec != nil:
		if _, err := rules.Compile(*c.Spec, e.Settings.Slices); err != nil {
			return refuse(Invalid, "%v", err)
		}
	}
	return nil
}

func (e *Engine) unknownRule(name string) *Refusal {
	if len(e.Watches) == 0 {
		return refuse(NotFound, "there is no rule %s, nor any other", usertext.Quote(name))
	}
	return refuse(NotFound, "there is no rule %s; did you mean %q?", usertext.Quote(name), usertext.Nearest(name, slices.Sorted(maps.Keys(e.byRule))))
}

// loadRules puts the files' rules and the API's to work. An edit applies from the next step.
func (e *Engine) loadRules() {
	specs := slices.Concat(e.Settings.Rules, e.Own)
	e.followRenames(specs)
	old, loaded := e.Watches, map[string]bool{}
	e.Watches = nil
	for i, spec := range specs {
		if loaded[spec.Alert] {
			e.warn("the rule %q made through the API is hidden by one of that name in a file; delete one of them", spec.Alert)
		} else if w := e.load(spec, i >= len(e.Settings.Rules)); w != nil {
			e.Watches, loaded[spec.Alert] = append(e.Watches, w), true
		}
	}
	for _, w := range old {
		if !loaded[w.rule.Name] {
			e.remove(w)
		}
	}
	e.relink()
	e.dropEmptyGroups()
	e.wakeAll()
}

// reloadRule is loadRules for a change to one rule, and does not touch the others.
func (e *Engine) reloadRule(name string) {
	named := func(spec rules.Spec) bool { return spec.Alert == name }
	old := e.byRule[name]
	var w *watch
	if i := slices.IndexFunc(e.Settings.Rules, named); i >= 0 {
		w = e.load(e.Settings.Rules[i], false)
	} else if i := slices.IndexFunc(e.Own, named); i >= 0 {
		w = e.load(e.Own[i], true)
	}
	if old == nil && w != nil {
		e.Watches = append(e.Watches, w)
	} else if old != nil && w == nil {
		e.remove(old)
		e.Watches = slices.DeleteFunc(e.Watches, func(other *watch) bool { return other == old })
	}
	e.indexRules()
	if old != nil {
		e.unlinkRule(old)
	}
	if w != nil {
		e.linkRule(w)
		e.dropEmptyGroupsOf(w)
	}
	if old != nil && w != nil {
		for _, n := range e.Series {
			n.sortLinks()
		}
	}
	e.wakeAll()
}

func (e *Engine) remove(w *watch) {
	e.forget(w, incident.RuleRemoved, "the rule was removed")
	delete(e.Switches, w.rule.Name)
}

func (e *Engine) warn(format string, args ...any) {
	e.out.Warnings = append(e.out.Warnings, fmt.Sprintf(format, args...))
}

// load returns the watch for a rule, carrying over what it can from the one of the same name.
func (e *Engine) load(spec rules.Spec, own bool) *watch {
	w := e.byRule[spec.Alert]
	rule, err := rules.Compile(spec, e.Settings.Slices)
	if err != nil { // a slice that a rule from the API needs has left the configuration
		e.warn("%v; until then it sees no result with that label", err)
		return w
	}
	enabled := written(&spec)
	if toggled, ok := e.Switches[spec.Alert]; ok && toggled.Written == enabled {
		enabled = toggled.On
	} else {
		delete(e.Switches, spec.Alert)
	}
	if enabled = enabled && !e.Settings.Retired; w == nil {
		w = &watch{}
	} else {
		e.carryOver(w, rule, enabled)
	}
	if enabled && (!w.Enabled || !w.rule.KeepsLike(rule)) {
		e.emptyWindows(w, rule)
	}
	if rule.Kind == rules.KindWindow && (!w.Enabled || w.rule.Window != rule.Window) {
		w.Slot = max(w.Judged, rule.Window.Slot(e.Now)) // a slot that was due before the rule is none of its own
	}
	w.Spec, w.Slices, w.Own, w.Enabled, w.rule = spec, e.Settings.Slices, own, enabled, rule
	return w
}

func (e *Engine) carryOver(w *watch, rule *rules.Rule, enabled bool) {
	switch {
	case !rule.GroupsLike(w.rule):
		e.forget(w, incident.RuleRemoved, "the rule was changed to make other groups")
		w.Groups, w.Enabled = nil, false
	case w.Enabled && !enabled:
		e.forget(w, incident.RuleDisabled, "the rule was disabled")
	case !w.Enabled && enabled:
		for _, g := range w.Groups {
			g.Memory = rules.Memory{}
			e.mark(g)
		}
	case rule.Kind != w.rule.Kind: // a run is no baseline for a window
		for _, g := range w.Groups {
			g.Memory.Previous, g.Run = nil, nil
		}
	case rule.Window.Over != w.rule.Window.Over:
		for _, g := range w.Groups {
			rule.For(g.Labels.Get("check")).StretchHeld(&g.Memory, w.rule.Window.Over)
		}
	}
}

// forget ends a rule's incidents, and clears its groups but for their recorded steps.
func (e *Engine) forget(w *watch, why incident.Resolution, note string) {
	for _, g := range w.Groups {
		e.end(g, why, note)
		*g = group{Labels: g.Labels, Last: g.Last, Trail: g.Trail, Earlier: g.Earlier, Archived: g.Archived, watch: w}
		g.Memory.Streak.State = rules.Disabled
		e.mark(g)
		e.flushTrail(g)
	}
	w.Coverage, w.FillBefore, w.Problem = nil, 0, ""
}

// emptyWindows starts a rule's windows afresh, to be filled from stored results.
func (e *Engine) emptyWindows(w *watch, rule *rules.Rule) {
	for _, g := range w.Groups {
		g.Windows = nil
	}
	w.Coverage, w.FillBefore = nil, 0
	if (rule.Kind == rules.KindWindow || rule.Kind == rules.KindRegression) && slices.ContainsFunc(e.Series, func(n *node) bool { return rule.Matches(&n.Identity) }) {
		w.FillBefore = e.Seq
	}
}

// evaluate judges a rule at once, but never takes a second step for one slot or run.
func (e *Engine) evaluate(w *watch) *Refusal {
	if wait := evaluateEvery - e.Now.Sub(w.Evaluated); wait > 0 {
		refusal := refuse(TooMany, "a rule can be evaluated on demand once a minute; try again in %s", wait.Truncate(time.Second)+time.Second)
		refusal.RetryAfter = wait
		return refusal
	}
	switch {
	case !w.Enabled:
		return refuse(Conflict, "the rule %s is disabled; enable it first", usertext.Quote(w.rule.Name))
	case w.rule.Kind == rules.KindRun:
		if refusal := e.judgeLatestRuns(w); refusal != nil {
			return refusal
		}
	case w.rule.Kind == rules.KindWindow && w.FillBefore == 0:
		e.judgeSlot(w, w.Judged)
	case w.rule.Kind == rules.KindRegression:
		e.judgeBatches(w)
	case w.rule.Kind == rules.KindDrift:
		e.judgeDays(w.Groups)
	case w.rule.Kind == rules.KindAbsent:
		for _, g := range w.Groups {
			if g.Last.Outcome == rules.NoStep || g.Last.At < e.Minute {
				e.judgeSilence(g)
			}
		}
	}
	w.Evaluated = e.Now
	return nil
}
