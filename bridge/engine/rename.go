package engine

import (
	"slices"

	"github.com/qualm/qualm/internal/usertext"
	"github.com/qualm/qualm/rules"
)

// rename pairs a rule whose name has left the configuration with the one that stands for it now.
type rename struct {
	watch *watch
	rule  *rules.Rule
}

// findRenames pairs the rules that would be removed with those that would be added.
func (e *Engine) findRenames(specs []rules.Spec) (renames []rename) {
	named := map[string]bool{}
	for _, spec := range slices.Concat(specs, e.Own) {
		named[spec.Alert] = true
	}
	gone := slices.DeleteFunc(slices.Clone(e.Watches), func(w *watch) bool { return named[w.rule.Name] })
	if len(gone) == 0 {
		return nil
	}
	var added []*rules.Rule
	for _, spec := range specs {
		if e.byRule[spec.Alert] != nil {
			continue
		}
		if rule, err := rules.Compile(spec, e.Settings.Slices); err == nil { // load warns of the others
			added = append(added, rule)
		}
	}
	for _, pair := range rules.PairRenamed(rulesOf(gone), added) {
		renames = append(renames, rename{e.byRule[pair.Old.Name], pair.New})
	}
	return renames
}

func rulesOf(watches []*watch) []*rules.Rule {
	all := make([]*rules.Rule, len(watches))
	for i, w := range watches {
		all[i] = w.rule
	}
	return all
}

// followRenames files each renamed rule under its new name, with its streaks,
// baselines and incidents. Loading it is then an ordinary edit.
func (e *Engine) followRenames(specs []rules.Spec) {
	if e.Format < 2 {
		return
	}
	for _, r := range e.findRenames(specs) {
		e.warn("the rule %q is taken for %q renamed, and keeps its state; alerts that are open keep the old name until they end", r.rule.Name, r.watch.rule.Name)
		e.rename(r.watch, r.rule.Name)
	}
}

// rename moves what is kept under a rule's name. The rule must be loaded under the new one next.
func (e *Engine) rename(w *watch, name string) {
	for _, g := range w.Groups {
		if in := e.Book.Incidents[g.Incident]; in != nil {
			e.Book.RenameRule(in, e.Now, name)
		}
	}
	if toggled, ok := e.Switches[w.rule.Name]; ok {
		e.Switches[name] = toggled
		delete(e.Switches, w.rule.Name)
	}
	e.byRule[name] = w
}

// renameOwnRule renames the rule that is at an index of those made through the API.
func (e *Engine) renameOwnRule(w *watch, index int, name string) *Refusal {
	if e.byRule[name] != nil {
		return refuse(Conflict, "there is already a rule %s; choose another name", usertext.Quote(name))
	}
	spec := e.Own[index]
	spec.Alert = name
	if _, err := rules.Compile(spec, e.Settings.Slices); err != nil {
		return refuse(Invalid, "%v", err)
	}
	e.Own[index], e.out.Reconfigured = spec, true
	e.rename(w, name)
	e.reloadRule(name)
	return nil
}
