package main

import (
	"context"
	"fmt"

	"github.com/qualm/qualm/cmd/qualm/internal/config"
)

func checkCommand(c *cli) {
	command := c.Command("check", "Check a configuration file, and restate its rules in plain words.")
	strict := command.Flag("strict", "Fail on warnings too.").Bool()
	paths := command.Arg("config", "Configuration files.").Default(defaultConfigFile).Strings()
	c.on(command, func(context.Context) error {
		var failure error
		for _, path := range *paths {
			if !c.checkConfig(path, *strict) {
				failure = &exitError{status: 1}
			}
		}
		return failure
	})
}

func (c *cli) checkConfig(path string, strict bool) bool {
	fmt.Fprintln(c.stdout, "Checking", path)
	loaded, err := config.Load(path)
	if err != nil {
		fmt.Fprintln(c.stderr, "  FAILED:", err)
		return false
	}
	for _, rule := range loaded.AllRules() {
		name := rule.Name
		if !rule.Spec.IsEnabled() {
			name += " (disabled)"
		}
		fmt.Fprintf(c.stdout, "  %s: %s\n", name, printable(rule.Sentence()))
	}
	for _, file := range loaded.MissingRuleFiles() {
		fmt.Fprintf(c.stdout, "  NOTE: %s is missing or blank; a server that has rules from there keeps them\n", file)
	}
	if advice := loaded.UpgradeAdvice(); advice != "" {
		fmt.Fprintln(c.stdout, "  NOTE:", advice)
	}
	warnings := loaded.Warnings()
	for _, warning := range warnings {
		fmt.Fprintln(c.stdout, "  WARNING:", warning)
	}
	if strict && len(warnings) > 0 {
		fmt.Fprintln(c.stderr, "  FAILED: there are warnings, and --strict is set")
		return false
	}
	fmt.Fprintf(c.stdout, "  SUCCESS: %d rules found\n", len(loaded.AllRules()))
	return true
}
