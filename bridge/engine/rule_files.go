package engine

import (
	"maps"
	"path"
	"slices"

	"github.com/qualm/qualm/rules"
)

// holdMissingRules adds to new settings the rules whose files have gone missing, as
// they do for a moment during a deploy. Removing those would end their incidents for good.
func (e *Engine) holdMissingRules(s *Settings) *Settings {
	if len(s.MissingFiles) == 0 {
		return s
	}
	held := *s
	held.Rules, held.RuleFiles = slices.Clone(s.Rules), map[string]string{}
	maps.Copy(held.RuleFiles, s.RuleFiles)
	moved := e.findRenames(s.Rules)
	for _, spec := range e.Settings.Rules {
		file := e.Settings.RuleFiles[spec.Alert]
		present := slices.ContainsFunc(s.Rules, func(other rules.Spec) bool { return other.Alert == spec.Alert })
		renamed := slices.ContainsFunc(moved, func(r rename) bool { return r.watch.Spec.Alert == spec.Alert })
		if s.isMissing(file) && !present && !renamed {
			held.Rules, held.RuleFiles[spec.Alert] = append(held.Rules, spec), file
			e.warn("rule %q: %s", spec.Alert, heldWarning(file))
		}
	}
	return &held
}

func (s *Settings) isMissing(file string) bool {
	return file != "" && slices.ContainsFunc(s.MissingFiles, func(pattern string) bool {
		matched, _ := path.Match(pattern, file) // a blank file's name need not be a valid pattern
		return matched || pattern == file
	})
}

// missingFileOf returns a rule's file, and whether the rule is only being held.
func (s *Settings) missingFileOf(rule string) (file string, missing bool) {
	return s.RuleFiles[rule], s.isMissing(s.RuleFiles[rule])
}

func heldWarning(file string) string {
	return "its file " + file + " is missing or blank, so it stays in force as it was; " +
		"to remove it, write `rules: []` in that file or take the pattern out of `rule_files`, and reload"
}
