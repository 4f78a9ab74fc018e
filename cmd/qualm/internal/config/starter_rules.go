package config

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/qualm/qualm/cmd/qualm/internal/strictyaml"
	"github.com/qualm/qualm/internal/usertext"
	"github.com/qualm/qualm/rules/rulefmt"
)

// StarterRulesText is the starter rules, as a rule file.
//
//go:embed starter_rules.yml
var StarterRulesText string

//go:embed first_rules.yml
var firstRulesText string

// builtInSpecs returns a fresh copy of the rules in an embedded file.
func builtInSpecs(text string) []rulefmt.Spec {
	var file RuleFile
	if err := yaml.Unmarshal([]byte(text), &file); err != nil {
		panic(fmt.Sprint("the built-in rules are not valid YAML: ", err))
	}
	return file.Rules
}

func starterSpecs() []rulefmt.Spec { return builtInSpecs(StarterRulesText) }

// gateSpecs returns what the gate judges by under the starter rules, since it runs no regression rule.
func gateSpecs() []rulefmt.Spec {
	starters := starterSpecs()
	return slices.DeleteFunc(builtInSpecs(firstRulesText), func(spec rulefmt.Spec) bool {
		return !spec.RunsOnly || slices.ContainsFunc(starters, rulefmt.Named(spec.Alert))
	})
}

func (c *Config) compileStarters() error {
	if !c.StarterRules {
		return nil
	}
	at := c.root.At("starter_rules")
	for _, spec := range starterSpecs() {
		rule, err := c.CompileRule(at, spec)
		if err != nil {
			return err
		}
		c.starters = append(c.starters, Rule{rule, at})
	}
	return nil
}

// replacesEverywhere reports whether each project has a rule of this name from the files.
func (c *Config) replacesEverywhere(name string) bool {
	projects := 0
	for _, r := range c.compiled {
		if r.Name == name && r.Spec.Project == "" {
			return true
		} else if r.Name == name {
			projects++
		}
	}
	return projects == len(c.Projects)
}

// fillFromStarter makes a rule that says nothing to alert on the built-in rule of its name, with the keys that it does set.
func (c *Config) fillFromStarter(at strictyaml.Node, spec *rulefmt.Spec) error {
	if spec.HasKind() {
		return nil
	}
	builtIn := append(starterSpecs(), gateSpecs()...)
	i := slices.IndexFunc(builtIn, rulefmt.Named(spec.Alert))
	switch {
	case i < 0 && c.StarterRules && spec.Alert != "":
		var names []string
		for _, r := range c.starters {
			names = append(names, r.Name)
		}
		return at.Errorf("rule %s says nothing to alert on, and is no starter rule; add a key such as `when`, or did you mean %q?",
			usertext.Quote(spec.Alert), usertext.Nearest(spec.Alert, names))
	case i < 0:
		return nil // compiling it says what is missing
	case !c.StarterRules:
		return at.Errorf("rule %q changes a starter rule, but those are off; write `starter_rules: true`", spec.Alert)
	}
	if r := builtIn[i].Regression; r != nil && spec.Severity != "" {
		r.Collapse = "" // the severity that was chosen holds for a collapse too
	}
	*spec = builtIn[i]
	return strictyaml.Decode(at, spec)
}

// UpgradeAdvice is the function of that name, for the files' rules.
func (c *Config) UpgradeAdvice() string {
	var specs []rulefmt.Spec
	for _, r := range c.compiled {
		specs = append(specs, r.Spec)
	}
	return UpgradeAdvice(specs, c.StarterRules)
}

// UpgradeAdvice names the rules that the first release's `qualm init` wrote and that should go. It is empty if there are none.
func UpgradeAdvice(specs []rulefmt.Spec, startersOn bool) string {
	first, starters := builtInSpecs(firstRulesText), starterSpecs()
	var noisy, stale []string
	for _, spec := range specs {
		alike := func(other rulefmt.Spec) bool { return spec.Alert == other.Alert && spec.JudgesLike(other) }
		switch {
		case !spec.IsEnabled() || !slices.ContainsFunc(first, alike) || startersOn && slices.ContainsFunc(starters, alike):
		case spec.When != nil:
			noisy = append(noisy, spec.Alert)
		case startersOn:
			stale = append(stale, spec.Alert)
		}
	}
	var found []string
	if noisy != nil {
		found = append(found, "page falsely on real results: "+strings.Join(noisy, ", "))
	}
	if stale != nil {
		found = append(found, "hide better starter rules: "+strings.Join(stale, ", "))
	}
	if found == nil {
		return ""
	}
	return "these rules of an older `qualm init` " + strings.Join(found, "; these ") +
		". Remove all the rules that it wrote, and have `starter_rules: true` in the configuration file"
}
