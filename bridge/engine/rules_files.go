package engine

import (
	"maps"
	"path"
	"slices"
)

// keepMissingRules adds to new settings the rules whose files have gone missing, as
// they do for a moment during a deploy. Removing those would end their incidents for good.
// afterUpgrade says that the settings in force are of format 1, which does not know the rules' files.
func (set *RuleSet) keepMissingRules(s *Settings, afterUpgrade bool) *Settings {
	if len(s.MissingFiles) == 0 {
		return s
	}
	filled := *s
	filled.Rules, filled.RuleFiles = slices.Clone(s.Rules), map[string]string{}
	maps.Copy(filled.RuleFiles, s.RuleFiles)
	kept, filesRead := map[string]bool{}, map[string]bool{}
	for _, spec := range s.Rules {
		kept[spec.Alert], filesRead[s.RuleFiles[spec.Alert]] = true, true
	}
	for _, renamed := range set.findRenames(s.Rules) {
		kept[renamed.Old.Name] = true
	}
	newlyMissing := slices.IndexFunc(s.MissingFiles, func(pattern string) bool { return !slices.Contains(set.Settings.MissingFiles, pattern) })

	for _, spec := range set.Settings.Rules {
		file := set.Settings.RuleFiles[spec.Alert]
		// A pattern that was changed, and matches nothing, may be meant for the files that are no longer read.
		if !s.isMissing(file) && newlyMissing >= 0 && (afterUpgrade || file != "" && !filesRead[file]) {
			file = s.MissingFiles[newlyMissing]
		}
		if s.isMissing(file) && !kept[spec.Alert] {
			filled.Rules, filled.RuleFiles[spec.Alert] = append(filled.Rules, spec), file
			set.warn("rule %q: %s", spec.Alert, missingFileWarning(file))
		}
	}
	return &filled
}

func (s *Settings) isMissing(file string) bool {
	return file != "" && slices.ContainsFunc(s.MissingFiles, func(pattern string) bool {
		matched, _ := path.Match(pattern, file) // a blank file's name need not be a valid pattern
		return matched || pattern == file
	})
}

// missingFileOf returns a rule's file, and whether that is missing.
func (s *Settings) missingFileOf(rule string) (file string, missing bool) {
	return s.RuleFiles[rule], s.isMissing(s.RuleFiles[rule])
}

func missingFileWarning(file string) string {
	return "its file " + file + " is missing or blank, so it stays in force as it was; " +
		"to remove it, write `rules: []` in that file or take the pattern out of `rule_files`, and reload"
}
