package config

import (
	"slices"
	"strings"
	"testing"

	"github.com/qualm/qualm/rules/rulefmt"
)

// useStarters replaces the built-in list, so that these tests do not depend on it.
func useStarters(t *testing.T) {
	shipped := StarterRulesText
	t.Cleanup(func() { StarterRulesText = shipped })
	StarterRulesText = `
rules:
  - {alert: PassRateFell, match: 'env!="pr"', regression: {collapse: critical}}
  - {alert: NoResults, match: 'env!="pr"', by: [subject, suite, env], absent: auto}`
}

func mustLoad(t *testing.T, text string) *Config {
	t.Helper()
	c, err := load(t, text)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestTheStarterRulesHaveNoWarningsAndLeaveTheGateItsRules(t *testing.T) {
	c := mustLoad(t, starterText)
	c.compiled = c.starters
	if len(c.starters) == 0 || len(c.Warnings()) > 0 {
		t.Errorf("%d rules warn of %q", len(c.starters), c.Warnings())
	}
	s := c.Settings("default")
	for _, first := range builtInSpecs(firstRulesText) {
		if first.RunsOnly && !slices.ContainsFunc(slices.Concat(s.StarterRules, s.GateRules), first.JudgesLike) {
			t.Errorf("the gate has lost %s, since a starter rule of another kind has that name", first.Alert)
		}
	}
}

func TestARuleWithNoKindChangesTheStarterRuleOfItsName(t *testing.T) {
	useStarters(t)
	for keys, right := range map[string]func(rulefmt.Spec) bool{
		"enabled: false": func(s rulefmt.Spec) bool { return !s.IsEnabled() && s.Match != nil },
		"severity: info": func(s rulefmt.Spec) bool { return s.Severity == "info" && s.Regression.Collapse == "" },
		"owner: ada":     func(s rulefmt.Spec) bool { return s.Owner == "ada" && s.Regression.Collapse == "critical" },
		"regression: {}": func(s rulefmt.Spec) bool { return s.Match == nil && s.Regression.Collapse == "" },
	} {
		c := mustLoad(t, "starter_rules: true\nrules: [{alert: PassRateFell, "+keys+"}]")
		if s := c.Settings("default"); len(c.AllRules()) != 2 || !right(s.Rules[0]) || s.StarterRules[0].Regression.Collapse != "critical" {
			t.Errorf("%s gave %+v", keys, s)
		}
	}
	for text, want := range map[string]string{
		"rules: [{alert: NoResults, enabled: false}]":                       "write `starter_rules: true`",
		"starter_rules: true\nrules: [{alert: NoResult, enabled: false}]":   `qualm.yml:2: rule "NoResult" says nothing to alert on, and is no starter rule; add a key such as ` + "`when`" + `, or did you mean "NoResults"?`,
		"starter_rules: true\nrules:\n- alert: NoResults\n  severity: page": `qualm.yml:4: rule "NoResults": severity:`,
	} {
		if _, err := load(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngot  %v\nwant %s", text, err, want)
		}
	}
}

func TestOldStarterRulesArePointedOut(t *testing.T) {
	useStarters(t)
	const noisy = "on real results: CasesBroke, BelowKnownGood, RunErrored, LiveErrors"
	for text, want := range map[string]string{
		firstRulesText:                                                      noisy + ". Remove",
		firstRulesText + "\nstarter_rules: true":                            noisy + "; these hide better starter rules: PassRateFell, ScoreMoved. Remove",
		strings.Replace(firstRulesText, "0.005", "0.001", 1):                "on real results: BelowKnownGood,",
		"rules: [{alert: BelowKnownGood, when: score < pinned - 0.05}]":     "",
		"starter_rules: true\nrules: [{alert: CasesBroke, enabled: false}]": "",
	} {
		if got := mustLoad(t, text).UpgradeAdvice(); !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("%s\ngot  %s\nwant %s", text, got, want)
		}
	}
}
