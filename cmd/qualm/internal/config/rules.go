package config

import (
	"bytes"
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/qualm/qualm/cmd/qualm/internal/strictyaml"
	"github.com/qualm/qualm/internal/usertext"
	"github.com/qualm/qualm/rules"
	"github.com/qualm/qualm/rules/rulefmt"
)

// Rule is a rule with the place where it is written.
type Rule struct {
	*rulefmt.Compiled
	at strictyaml.Node
}

// RuleFile is a file that `rule_files` names, and what exporting rules writes.
type RuleFile struct {
	Rules []rulefmt.Spec `yaml:"rules"`
}

// AllRules returns the starter rules that some project gets, then the file's own rules, then those of its rule files.
func (c *Config) AllRules() []Rule {
	starters := slices.DeleteFunc(slices.Clone(c.starters), func(r Rule) bool { return c.replacesEverywhere(r.Name) })
	return append(starters, c.compiled...)
}

// MissingRuleFiles returns the patterns that matched no file, and the files that were blank.
func (c *Config) MissingRuleFiles() []string { return c.missing }

func (c *Config) loadRules() error {
	if err := cmp.Or(c.compileStarters(), c.compile(c.root, c.Rules)); err != nil {
		return err
	}
	for i, pattern := range c.RuleFiles {
		at := c.root.Item("rule_files", i)
		paths, err := filepath.Glob(c.path(pattern))
		if err != nil || len(paths) == 0 && !strings.ContainsAny(pattern, "*?[") {
			return at.Errorf("rule_files: there is no file %s; paths start at this file's folder", usertext.Quote(pattern))
		}
		if len(paths) == 0 {
			c.missing = append(c.missing, c.relativePath(c.path(pattern)))
		}
		for _, path := range paths {
			if slices.Contains(c.files[1:], path) {
				continue
			}
			c.files = append(c.files, path)
			if err := c.loadRuleFile(at, path); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *Config) loadRuleFile(named strictyaml.Node, path string) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return named.Errorf("rule_files: %w", err)
	}
	if len(bytes.TrimSpace(data)) == 0 { // it may be in the middle of being written
		c.missing = append(c.missing, c.relativePath(path))
		return nil
	}
	root, err := strictyaml.Parse(path, data)
	if err != nil {
		return err
	}
	var file RuleFile
	if err := strictyaml.Decode(root, &file); err != nil {
		return err
	}
	return c.compile(root, file.Rules)
}

func (c *Config) compile(root strictyaml.Node, specs []rulefmt.Spec) error {
	for i, spec := range specs {
		at := root.Item("rules", i)
		if err := c.fillFromStarter(at, &spec); err != nil {
			return err
		}
		rule, err := c.CompileRule(at, spec)
		if err != nil {
			return err
		}
		for _, other := range c.compiled {
			if other.Name == rule.Name && (spec.Project == "" || other.Spec.Project == "" || spec.Project == other.Spec.Project) {
				return at.Errorf("rule %q: there is one of that name at %s:%d already; rename one", rule.Name, other.at.File, other.at.Line)
			}
		}
		c.compiled = append(c.compiled, Rule{rule, at})
	}
	return nil
}

// CompileRule checks a rule against this configuration. Its errors give the line of the wrong key.
func (c *Config) CompileRule(at strictyaml.Node, spec rulefmt.Spec) (*rulefmt.Compiled, error) {
	rule, err := compileAt(at, spec, c.Slices)
	if err != nil {
		return nil, err
	}
	if spec.Project != "" && !slices.Contains(c.Projects, spec.Project) {
		return nil, at.At("project").Errorf("rule %q: project: %s is not under `projects`; add it there, or did you mean %q?",
			spec.Alert, usertext.Quote(spec.Project), usertext.Nearest(spec.Project, c.Projects))
	}
	if spec.Query != nil {
		if key, err := c.Datasources.Check(spec.Query); err != nil {
			return nil, at.At("query", key).Errorf("%w", &rules.Error{Rule: spec.Alert, Path: []string{"query", key}, Problem: err.Error()})
		}
	}
	return &rulefmt.Compiled{Spec: spec, Rule: rule}, nil
}

// Warnings lists what is valid but probably a mistake.
func (c *Config) Warnings() []string {
	var warnings []string
	for _, r := range c.compiled {
		for _, reason := range r.NeverFires(c.Checks) {
			warnings = append(warnings, r.at.Errorf("rule %q can never fire: %s", r.Name, reason).Error())
		}
		for _, reason := range r.AlwaysBreaches() {
			warnings = append(warnings, r.at.Errorf("rule %q: %s", r.Name, reason).Error())
		}
	}
	return warnings
}

// ParseRules reads one rule, or a rule file. It finds every mistake that it can
// without knowing the server's slices, so that those are named by their lines.
func ParseRules(path string, data []byte) ([]rulefmt.Spec, error) {
	root, err := strictyaml.Parse(path, data)
	if err != nil {
		return nil, err
	}
	var file RuleFile
	if root.Has("rules") {
		err = strictyaml.Decode(root, &file)
	} else {
		file.Rules = make([]rulefmt.Spec, 1)
		err = strictyaml.Decode(root, &file.Rules[0])
	}
	for i := 0; i < len(file.Rules) && err == nil; i++ {
		spec := file.Rules[i]
		_, err = compileAt(root.Item("rules", i), spec, spec.NamedSlices())
	}
	return file.Rules, err
}

func compileAt(at strictyaml.Node, spec rulefmt.Spec, sliceNames []string) (*rules.Rule, error) {
	var rule *rules.Rule
	err := spec.CheckSize()
	if err == nil {
		rule, err = rulefmt.Compile(spec, sliceNames)
	}
	if mistake, ok := errors.AsType[*rules.Error](err); ok {
		return nil, at.At(mistake.Path...).Errorf("%w", err)
	}
	return rule, err
}
