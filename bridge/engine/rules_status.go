package engine

import (
	"iter"
	"slices"

	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
	"github.com/qualm/qualm/rules/query"
	"github.com/qualm/qualm/rules/rulefmt"
)

// RuleStatus is a rule at work.
type RuleStatus struct {
	*rulefmt.Compiled
	Enabled, FromAPI, BuiltIn bool
	// GateOnly says that it opens no incident.
	GateOnly bool
	// Problem is why it could not be evaluated the last time.
	Problem string
	// TooLate counts the results that came after their last window had been judged.
	TooLate uint64
	// HeldUntil is set if it has left the files, and stays only for its open incidents.
	HeldUntil result.Time
}

func (r *ruleState) status() RuleStatus {
	return RuleStatus{
		Compiled: &rulefmt.Compiled{Spec: r.spec, Rule: r.Rule}, Enabled: r.Enabled, FromAPI: r.fromAPI,
		BuiltIn: r.builtIn, GateOnly: r.gateOnly, Problem: r.Problem, TooLate: r.TooLate, HeldUntil: r.HeldUntil,
	}
}

// All lists the rules, but for those that only the gate uses.
func (set *RuleSet) All() []RuleStatus { return statusesOf(set.listed()) }

// ForGate lists those too.
func (set *RuleSet) ForGate() []RuleStatus { return statusesOf(set.all) }

func statusesOf(all []*ruleState) []RuleStatus {
	statuses := make([]RuleStatus, len(all))
	for i, r := range all {
		statuses[i] = r.status()
	}
	return statuses
}

// Get returns one rule, or a refusal that names the nearest.
func (set *RuleSet) Get(name string) (RuleStatus, error) {
	if r := set.byName[name]; r != nil {
		return r.status(), nil
	}
	return RuleStatus{}, set.unknown(name)
}

// Instance returns a rule with its groups, or nil.
func (set *RuleSet) Instance(name string) *rules.Instance {
	if r := set.byName[name]; r != nil {
		return &r.Instance
	}
	return nil
}

func (set *RuleSet) enabled(yield func(*rules.Rule) bool) {
	for _, r := range set.listed() {
		if r.Enabled && !yield(r.Rule) {
			return
		}
	}
}

// Queries lists what the enabled query rules want asked.
func (set *RuleSet) Queries() (requests []query.Request) {
	for _, r := range set.all {
		if request, ok := query.RequestOf(&r.Instance); ok {
			requests = append(requests, request)
		}
	}
	return requests
}

// GroupStatus is where one group stands.
type GroupStatus struct {
	Labels   result.PackedLabels
	State    rules.State
	Streak   int
	Incident incident.ID
	// Last is the latest evaluation. Its At is zero if there has been none.
	Last rules.Evaluation
}

// Read sets the status to a group's, reusing its memory.
func (s *GroupStatus) Read(g *rules.Group) {
	s.Labels, s.State, s.Streak, s.Incident = g.Labels, g.Streak.State, len(g.Streak.Breaches), incident.ID(g.Incident)
	g.ReadLast(&s.Last)
	if s.Last.At != 0 && !s.Last.Marked && g.Instance.Enabled {
		g.Detector.Refresh(&s.Last)
	}
}

// Groups yields a rule's groups in the order in which they appeared.
func (set *RuleSet) Groups(rule string) iter.Seq[GroupStatus] {
	return func(yield func(GroupStatus) bool) {
		for _, g := range set.appendShown(nil, set.byName[rule]) {
			var status GroupStatus
			status.Read(g)
			if !yield(status) {
				return
			}
		}
	}
}

// AllGroups lists the groups of the rules that All lists. They may be kept, to be read a few at a time between later entries.
func (set *RuleSet) AllGroups() (groups []*rules.Group) {
	for _, r := range set.listed() {
		groups = set.appendShown(groups, r)
	}
	return groups
}

func (*RuleSet) appendShown(groups []*rules.Group, r *ruleState) []*rules.Group {
	if r == nil {
		return groups
	}
	groups = slices.Grow(groups, len(r.Groups))
	for _, g := range r.Groups {
		if !g.Detector.Hidden() {
			groups = append(groups, g)
		}
	}
	return groups
}

// States counts a rule's groups by their state.
func (set *RuleSet) States(rule string) map[rules.State]int {
	states := map[rules.State]int{}
	for _, g := range set.appendShown(nil, set.byName[rule]) {
		states[g.Streak.State]++
	}
	return states
}

// Members returns the series that a rule's group with these labels looks at.
// If the rule has gone, they are all that have the labels.
func (set *RuleSet) Members(rule string, group result.Labels) (members []*series.Series) {
	group = slices.Clone(group)
	group.Set("measure", "")
	r := set.byName[rule]
	for s := range set.series.All() {
		if s.Has(group) && (r == nil || r.Rule.Matches(&s.Identity) && slices.Equal(r.Rule.GroupOf(&s.Identity), group)) {
			members = append(members, s)
		}
	}
	return members
}
