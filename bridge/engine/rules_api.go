package engine

import (
	"maps"
	"slices"
	"time"

	"github.com/qualm/qualm/bridge/refusal"
	"github.com/qualm/qualm/bridge/runs"
	"github.com/qualm/qualm/internal/usertext"
	"github.com/qualm/qualm/rules/rulefmt"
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

func (v RuleVerb) writes() bool {
	return v == CreateRule || v == EditRule || v == RenameRule || v == DeleteRule
}

func (v RuleVerb) known() bool {
	return v.writes() || v == EnableRule || v == DisableRule || v == EvaluateRule
}

// RuleChange is one call of the rules API. It is stored in the journal.
type RuleChange struct {
	Verb RuleVerb `cbor:"Verb"`
	Name string   `cbor:"Name"`
	// Spec is set for a creation or an edit.
	Spec *rulefmt.Spec `cbor:"Spec"`
	// Admin allows the change to concern a query rule, which can read a whole datasource.
	Admin bool `cbor:"Admin"`
	// NewName is for a rename, which format 1 does not have.
	NewName string `cbor:"NewName,omitempty"`
}

const (
	maxRulesFromAPI = 1000
	evaluateEvery   = time.Minute
)

func (e *Engine) changeRule(c *RuleChange) *refusal.Error {
	set := e.Rules
	r := set.byName[c.Name]
	named := rulefmt.Named(c.Name)
	index := slices.IndexFunc(set.fromAPI, named)
	if err := set.checkChange(c, r, index); err != nil {
		return err
	}
	switch c.Verb {
	case EvaluateRule:
		return e.evaluateNow(r)
	case RenameRule:
		return set.renameFromAPI(r, index, c.NewName)
	case CreateRule:
		set.fromAPI = append(set.fromAPI, *c.Spec)
	case EditRule:
		set.fromAPI[index] = *c.Spec
	case DeleteRule:
		set.fromAPI = slices.DeleteFunc(set.fromAPI, named)
	default:
		set.switches[c.Name] = ruleSwitch{On: c.Verb == EnableRule, Written: r.spec.IsEnabled()}
	}
	e.out.Reconfigured = true
	set.reload(c.Name)
	return nil
}

// checkChange is given the rule of that name, if any, and its index among those from the API, or -1.
func (set *RuleSet) checkChange(c *RuleChange, r *ruleState, index int) *refusal.Error {
	name, creates := usertext.Quote(c.Name), c.Verb == CreateRule
	isQuery := c.Spec != nil && c.Spec.Query != nil || r != nil && r.spec.Query != nil
	held := r != nil && r.isHeld()
	switch {
	case creates && r != nil && !held && !r.builtIn:
		return refusal.New(refusal.Conflict, "there is already a rule %s; edit it, or choose another name", name)
	case creates && len(set.fromAPI) >= maxRulesFromAPI:
		return refusal.New(refusal.TooMany, "the project is at its limit of %d rules made through the API; delete some", maxRulesFromAPI)
	case !creates && r == nil:
		return set.unknown(c.Name)
	case held && !creates && c.Verb != DeleteRule:
		return refusal.New(refusal.Conflict, "the rule %s has left the configuration; put it back, create it here, or delete it", name)
	case !creates && c.Verb.writes() && r.builtIn:
		return refusal.New(refusal.Conflict, "the rule %s is built in; disable it, or create a rule of that name to replace it", name)
	case !held && !creates && c.Verb.writes() && (index < 0 || c.Verb != DeleteRule && !r.fromAPI): // one that a file hides can still be deleted
		return refusal.New(refusal.Conflict, "the rule %s comes from a file; change it there and reload, or disable it here", name)
	case c.Verb.writes() && isQuery && !c.Admin:
		return refusal.New(refusal.Forbidden, "writing a query rule needs a token with the scope admin")
	case c.Spec != nil:
		return set.checkSpec(c.Spec)
	}
	return nil
}

func (set *RuleSet) checkSpec(spec *rulefmt.Spec) *refusal.Error {
	if _, err := rulefmt.Compile(*spec, set.Settings.Slices); err != nil {
		return refusal.New(refusal.Invalid, "%v", err)
	}
	return nil
}

func (set *RuleSet) unknown(name string) *refusal.Error {
	return refusal.Unknown("rule", name, slices.Sorted(maps.Keys(set.byName)))
}

// evaluateNow evaluates a rule at once, but never a second time for one window or run.
func (e *Engine) evaluateNow(r *ruleState) *refusal.Error {
	if wait := evaluateEvery - e.env.Now.Sub(r.evaluatedAt); wait > 0 {
		err := refusal.New(refusal.TooMany, "a rule can be evaluated on demand once a minute; try again in %s", wait.Truncate(time.Second)+time.Second)
		err.RetryAfter = wait
		return err
	}
	if !r.Enabled {
		return refusal.New(refusal.Conflict, "the rule %s is disabled; enable it first", usertext.Quote(r.Rule.Name))
	}
	if r.Rule.CatchesUp {
		if err := e.judgeLatestRuns(r); err != nil {
			return err
		}
	}
	r.Evaluator.EvaluateNow()
	r.evaluatedAt = e.env.Now
	return nil
}

// judgeLatestRuns shows a rule's groups the latest run of their scope, unless they have been evaluated since it came.
func (e *Engine) judgeLatestRuns(r *ruleState) *refusal.Error {
	var keys []runs.Key
	for _, scope := range e.Series.scopes {
		if scope.lastRun != "" && anyMatches(scope.series, r.Rule) {
			keys = append(keys, runs.Key{Scope: scope.health.Scope, Name: scope.lastRun})
		}
	}
	if err := e.ingester.needRuns(keys); err != nil {
		return err
	}
	for _, key := range keys {
		run := e.Runs.Get(key)
		if run == nil || run.Open {
			continue
		}
		completed, shares := e.Rules.divide(run, run.Ref.Order != 0, scopeGroups{})
		completed.Reviewed = false // the group has missed the whole run
		for _, share := range shares {
			g := share.Group
			missed := g.Log.Last.At < run.Ref.Began && (g.LastRun == nil || g.LastRun.Order < run.Ref.Order)
			if g.Instance == &r.Instance && missed {
				share.judge(completed)
			}
		}
	}
	return nil
}
