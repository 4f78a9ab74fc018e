package engine

import (
	"slices"

	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/bridge/runs"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/rules"
	"github.com/qualm/qualm/rules/query"
	"github.com/qualm/qualm/rules/rulefmt"
)

// RuleSet is a project's rules: those that are built in, the files' in their order, then the API's.
type RuleSet struct {
	*common
	series    *SeriesSet
	runs      *runs.Store
	incidents *incident.Store

	all []*ruleState
	// fromAPI are the rules made through the API, and switches those turned on or off through it.
	fromAPI  []rulefmt.Spec
	switches map[string]ruleSwitch
	public   publicDrift

	byName map[string]*ruleState
	// comparesReviews says that some enabled rule measures disagreement.
	comparesReviews bool
}

// ruleState is a loaded rule, with where it came from.
type ruleState struct {
	rules.Instance
	spec rulefmt.Spec
	// slices are those that it was compiled with.
	slices  []string
	fromAPI bool
	// builtIn and gateOnly follow from the settings.
	builtIn, gateOnly bool
	// evaluatedAt is when it was last evaluated on demand.
	evaluatedAt result.Time
}

// ruleSwitch overrides a rule's `enabled` for as long as that stays as Written.
type ruleSwitch struct{ On, Written bool }

func newRuleSet(c *common, series *SeriesSet, runs *runs.Store, incidents *incident.Store) *RuleSet {
	return &RuleSet{common: c, series: series, runs: runs, incidents: incidents, switches: map[string]ruleSwitch{}}
}

func (set *RuleSet) newRule(rule *rules.Rule) *ruleState {
	r := &ruleState{Instance: rules.Instance{Env: &set.env, Sink: alerter{set}}}
	r.SetKind(rule)
	return r
}

func (set *RuleSet) reindex() {
	set.byName, set.comparesReviews = make(map[string]*ruleState, len(set.all)), false
	for i, r := range set.all {
		set.byName[r.Rule.Name], r.Position = r, i
		set.comparesReviews = set.comparesReviews || r.Enabled && r.Rule.ComparesReviews()
	}
	set.markBuiltIn()
}

// loadAll puts all rules to work. An edit applies from the next evaluation.
func (set *RuleSet) loadAll() {
	specs := slices.Concat(set.builtIn(), set.Settings.Rules, set.fromAPI)
	set.followRenames(specs)
	old, loaded := set.all, map[string]bool{}
	set.all = nil
	for i, spec := range specs {
		if loaded[spec.Alert] {
			set.warn("the rule %q made through the API is hidden by one of that name in a file; delete one of them", spec.Alert)
		} else if r := set.load(spec, i >= len(specs)-len(set.fromAPI)); r != nil {
			set.all = append(set.all, r)
			loaded[spec.Alert] = true
		}
	}
	for _, r := range old {
		switch {
		case loaded[r.Rule.Name]:
		case set.hold(r):
			set.all = append(set.all, r)
		default:
			set.remove(r)
		}
	}
	set.reindex()
	set.relinkAll()
	set.makeAllDue()
}

// reload is loadAll for a change to one rule, and does not compile or link the others.
func (set *RuleSet) reload(name string) {
	named := rulefmt.Named(name)
	old := set.byName[name]
	var r *ruleState
	configured := append(set.builtIn(), set.Settings.Rules...)
	if i := slices.IndexFunc(configured, named); i >= 0 {
		r = set.load(configured[i], false)
	} else if i := slices.IndexFunc(set.fromAPI, named); i >= 0 {
		r = set.load(set.fromAPI[i], true)
	}
	switch {
	case old == nil && r != nil:
		set.all = append(set.all, r)
		set.reindex()
		set.linkRule(r)
	case r != nil:
		set.reindex()
		set.relinkRule(r)
	case old != nil:
		set.remove(old)
		set.all = slices.DeleteFunc(set.all, func(other *ruleState) bool { return other == old })
		set.reindex()
		set.unlinkRule(old)
	}
	set.makeAllDue()
}

// load returns a rule's state, carrying over what it can from the rule of the same name. It is nil for a new rule that does not compile.
func (set *RuleSet) load(spec rulefmt.Spec, fromAPI bool) *ruleState {
	r := set.byName[spec.Alert]
	rule, err := rulefmt.Compile(spec, set.Settings.Slices)
	if err != nil { // a slice that a rule from the API needs has left the configuration
		set.warn("%v; until then it sees no result with that label", err)
		return r
	}
	enabled := set.isEnabled(&spec)
	var previous *rules.Rule
	if r == nil {
		r = set.newRule(rule)
	} else {
		previous = set.carryOver(r, rule, enabled)
	}
	r.Rule, r.Enabled, r.HeldUntil = rule, enabled, 0
	r.spec, r.slices, r.fromAPI = spec, set.Settings.Slices, fromAPI
	if enabled && r.Evaluator.Load(previous) {
		set.requestFill(r)
	}
	return r
}

func (set *RuleSet) isEnabled(spec *rulefmt.Spec) bool {
	enabled := spec.IsEnabled()
	if switched, ok := set.switches[spec.Alert]; ok && switched.Written == enabled {
		enabled = switched.On
	} else {
		delete(set.switches, spec.Alert)
	}
	return enabled && !set.Settings.Retired
}

// carryOver fits a rule's groups to an edit. It returns the old rule if the kind's state goes on from it.
func (set *RuleSet) carryOver(r *ruleState, rule *rules.Rule, enabled bool) (previous *rules.Rule) {
	previous = r.Rule
	switch {
	case !rule.GroupsLike(r.Rule):
		set.stop(r, incident.RuleRemoved, "the rule was changed to make other groups")
		r.DropGroups(func(*rules.Group) bool { return true })
		previous = nil
	case r.Enabled && !enabled:
		set.stop(r, incident.RuleDisabled, "the rule was disabled")
	case !r.Enabled && enabled:
		previous = nil
		for _, g := range r.Groups {
			g.Restart()
		}
	}
	if rule.Kind != r.Rule.Kind { // streaks and incidents stay, but a run is no baseline for a window
		r.FillBefore, r.Rebuilding = 0, false
		r.SetKind(rule)
		return nil
	}
	return previous
}

// stop ends a rule's incidents, and clears its groups but for their logs.
func (set *RuleSet) stop(r *ruleState, why incident.Resolution, note string) {
	for _, g := range r.Groups {
		alerter{set}.end(g, why, note)
		g.Disable()
	}
	for _, in := range set.incidents.NotesOf(r.Rule.Name) {
		set.incidents.Resolve(in, why, incident.Automated, note)
	}
	r.Evaluator.Disable()
	r.FillBefore, r.Rebuilding, r.Problem = 0, false, ""
}

func (set *RuleSet) remove(r *ruleState) {
	if !r.fromAPI && r.hasIncidents() {
		set.warn("the rule %q has left the configuration, so its open incidents end without a recovery", r.Rule.Name)
	}
	set.stop(r, incident.RuleRemoved, "the rule was removed")
	delete(set.switches, r.Rule.Name)
}

// slicesChanged follows the series' being fitted to a new `slices`.
func (set *RuleSet) slicesChanged() {
	set.relinkAll()
	set.makeAllDue()
	for _, r := range set.all {
		if r.Enabled && r.Evaluator.SlicesChanged() {
			set.requestFill(r)
		}
	}
}

// makeAllDue has every group make its next scheduled evaluation, after a change that may concern any.
func (set *RuleSet) makeAllDue() {
	set.env.Pins.Clear()
	for _, r := range set.all {
		for _, g := range r.Groups {
			g.Due = 0
		}
	}
}

func (set *RuleSet) answer(a *query.Answer) {
	if r := set.byName[a.Rule]; r != nil {
		query.Judge(&r.Instance, a)
	}
}

// resolvedByHand lets a group go on after a person has resolved its incident.
func (set *RuleSet) resolvedByHand(in *incident.Incident, rearm bool) {
	if r := set.byName[in.Rule]; r != nil {
		if g := r.Find(in.Group.Pack()); g != nil && g.Incident == uint64(in.ID) {
			g.Resolve(rearm)
			set.acceptForGate(in)
		}
	}
}
