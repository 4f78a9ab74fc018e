package engine

import (
	"slices"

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
		w, old, name := r.watch, r.watch.rule.Name, r.rule.Name
		for _, g := range w.Groups {
			if in := e.Book.Incidents[g.Incident]; in != nil {
				e.Book.RenameRule(in, e.Now, name)
			}
		}
		if toggled, ok := e.Switches[old]; ok {
			e.Switches[name] = toggled
			delete(e.Switches, old)
		}
		e.byRule[name] = w
		e.warn("the rule %q is taken for %q renamed, and keeps its state; alerts that are open keep the old name until they end", name, old)
	}
}
