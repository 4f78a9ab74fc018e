package engine

import (
	"slices"

	"github.com/qualm/qualm/bridge/refusal"
	"github.com/qualm/qualm/internal/rename"
	"github.com/qualm/qualm/internal/usertext"
	"github.com/qualm/qualm/rules/rulefmt"
)

// findRenames pairs the rules that specs would remove with those that they would add.
func (set *RuleSet) findRenames(specs []rulefmt.Spec) []rename.Pair[*rulefmt.Compiled] {
	named := map[string]bool{}
	for _, spec := range slices.Concat(specs, set.fromAPI) {
		named[spec.Alert] = true
	}
	var removed, added []*rulefmt.Compiled
	for _, r := range set.all {
		if !named[r.Rule.Name] {
			removed = append(removed, &rulefmt.Compiled{Spec: r.spec, Rule: r.Rule})
		}
	}
	for _, spec := range specs {
		if removed == nil || set.byName[spec.Alert] != nil {
			continue
		}
		if rule, err := rulefmt.Compile(spec, set.Settings.Slices); err == nil { // load warns of the others
			added = append(added, &rulefmt.Compiled{Spec: spec, Rule: rule})
		}
	}
	return rulefmt.PairRenamed(removed, added)
}

// followRenames files each renamed rule under its new name, with its streaks,
// baselines and incidents. Loading it is then an ordinary edit.
func (set *RuleSet) followRenames(specs []rulefmt.Spec) {
	if set.Format < 2 {
		return
	}
	for _, renamed := range set.findRenames(specs) {
		set.warn("the rule %q is taken for %q renamed, and keeps its state; alerts that are open keep the old name until they end", renamed.New.Name, renamed.Old.Name)
		set.rename(set.byName[renamed.Old.Name], renamed.New.Name)
	}
}

// rename moves what is kept under a rule's name. The rule must be loaded under the new one next.
func (set *RuleSet) rename(r *ruleState, name string) {
	for _, g := range r.Groups {
		if in := set.incidentOf(g); in != nil {
			set.incidents.RenameRule(in, name)
		}
	}
	for _, in := range set.incidents.NotesOf(r.Rule.Name) {
		set.incidents.RenameRule(in, name)
	}
	if switched, ok := set.switches[r.Rule.Name]; ok {
		set.switches[name] = switched
		delete(set.switches, r.Rule.Name)
	}
	set.byName[name] = r
}

// renameFromAPI renames the rule that is at an index of those made through the API.
func (set *RuleSet) renameFromAPI(r *ruleState, index int, name string) *refusal.Error {
	if set.byName[name] != nil {
		return refusal.New(refusal.Conflict, "there is already a rule %s; choose another name", usertext.Quote(name))
	}
	spec := set.fromAPI[index]
	spec.Alert = name
	if err := set.checkSpec(&spec); err != nil {
		return err
	}
	set.fromAPI[index], set.out.Reconfigured = spec, true
	set.rename(r, name)
	old := r.Rule.Name
	set.reload(name)
	set.reload(old) // a built-in rule that it had replaced
	return nil
}
