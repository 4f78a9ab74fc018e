package config

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/qualm/qualm/bridge/testenv"
)

func load(t *testing.T, text string) (*Config, error) {
	dir := t.TempDir()
	testenv.WriteFile(t, dir, "good.rules", "rules: [{alert: FromFile, when: failures > 0}]")
	testenv.WriteFile(t, dir, "bad.rules", "rules:\n  - alert: A\n    when: score <\n")
	return Load(testenv.WriteFile(t, dir, "qualm.yml", text))
}

func TestMistakesNameFileLineAndFix(t *testing.T) {
	for text, want := range map[string]string{
		"timezone: UTC\nrule: []":                                                             `qualm.yml:2: unknown key "rule"; did you mean "rules"?`,
		"rules:\n- alert: A\n  drift: {min_day: 3}":                                           `qualm.yml:3: unknown key "min_day"; did you mean "min_days"?`,
		"rules:\n- alert: A\n  when: failures > 0\n  streak: many":                            `qualm.yml:4: rule "A": streak: "many" is out of range`,
		"rules:\n- alert: A\n  when: score < 1\n  overrides:\n    tone:\n      severity: bad": `qualm.yml:6: rule "A": overrides.tone.severity:`,
		"rules:\n- {alert: A, absent: 1h}\n- {alert: A, absent: 2h}":                          `qualm.yml:3: rule "A": there is one of that name at`,
		"rules:\n- {alert: A, absent: 1h, project: defaults}":                                 `did you mean "default"?`,
		"rules:\n- alert: A\n  runs_only: maybe":                                              "qualm.yml:3: runs_only: expected true or false",
		"rules:\n- alert: A\n  match: {env: prod}":                                            "qualm.yml:3: match: expected a list",
		"rules:\n  alert: A":                                                                  "qualm.yml:2: rules: expected a list",
		"rules:\n- alert: A\n when: x":                                                        "check the indentation",
		"slices: [a]\nslices: [b]":                                                            `qualm.yml:2: mapping key "slices" already defined at line 1`,
		"slices: [a]\n---\nrules: []":                                                         "qualm.yml:3: a second document",
		"slices:\n- language\n- job":                                                          "qualm.yml:3: slices: job is a label that qualm or Prometheus sets itself",
		"slices: [user.tier]":                                                                 "cannot be a Prometheus label",
		"timezone: Mars/Olympus":                                                              "write a name such as UTC",
		"run_settle: 5":                                                                       "qualm.yml:1: run_settle:",
		"checks:\n  tone:\n    scale: [1, 5]\n    threshold: 0.5":                             `qualm.yml:4: check "tone": threshold: 0.5 is outside the scale`,
		"checks: {tone: {better: more}}":                                                      "write higher or lower",
		"rule_files: [missing.yml]":                                                           `there is no file "missing.yml"`,
		"rule_files: ['*.rules']":                                                             `bad.rules:3: rule "A": when:`,
		"alerting: {config_file: missing.yml}":                                                "qualm.yml:1: alerting:",
		"alerting: {redact: ['(']}":                                                           "write an RE2 pattern",
		"tokens: [{name: a, secret: b, scopes: [result:write]}]":                              `did you mean "results:write"?`,
	} {
		if _, err := load(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngot  %v\nwant %s", text, err, want)
		}
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "rules:\n- alert: A\n  when: failures > 0\n  streak: 2\n"
	for name, text := range map[string]string{
		"CRLF":            strings.ReplaceAll(clean, "\n", "\r\n"),
		"byte-order mark": "\ufeff" + clean,
		"document marks":  "---\n" + clean + "---\n",
		"JSON":            `{"rules": [{"alert": "A", "when": ["failures > 0"], "streak": 2}]}`,
		"anchors":         "rules:\n- {<<: &shared {streak: 2}, alert: A, when: failures > 0}",
	} {
		c, err := load(t, text)
		if err != nil || c.AllRules()[0].Policy.Need != 2 {
			t.Errorf("%s: %v", name, err)
		}
	}
	if c, err := load(t, "# nothing yet\n"); err != nil || len(c.Projects) != 1 {
		t.Errorf("an empty file: %v", err)
	}
}

func TestRulesGoToTheirProjects(t *testing.T) {
	c, err := load(t, `
projects: [a, b]
rule_files: [good.rules, "good.*", "none-*.yml"]
rules: [{alert: Own, project: a, absent: 1h}, {alert: Own, project: b, absent: 2h}]`)
	if err != nil {
		t.Fatal(err)
	}
	if got := c.Settings("b").Rules; len(got) != 2 || got[0].Absent != "2h" || got[1].Alert != "FromFile" {
		t.Errorf("got %+v", got)
	}
}

// FuzzParse holds that every mistake is placed in the file.
func FuzzParse(f *testing.F) {
	f.Add(starterText)
	f.Add("checks: {a: &x {scale: [0, 1]}, b: {<<: [*x]}}\nalerting: {alertmanagers: [{url: a, tls_config: {}}]}")
	path := filepath.Join(f.TempDir(), "qualm.yml")
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "rule_files") { // would read this machine's files
			return
		}
		if _, err := Parse(path, []byte(text)); err != nil && !strings.HasPrefix(err.Error(), path+":") {
			t.Errorf("the error has no place: %v", err)
		}
	})
}
