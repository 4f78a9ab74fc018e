// Package ruletest runs unit tests of rules: results go in on a made-up clock,
// and the events that come out are held against those expected.
package ruletest

import (
	"fmt"
	"os"

	"github.com/prometheus/common/model"
	"go.yaml.in/yaml/v3"

	"github.com/qualm/qualm/cmd/qualm/internal/strictyaml"
)

type file struct {
	Tests []test `yaml:"tests"`
}

type test struct {
	Name       string               `yaml:"name"`
	Config     yaml.Node            `yaml:"config"`
	ConfigFile string               `yaml:"config_file"`
	Project    string               `yaml:"project"`
	Defaults   map[string]yaml.Node `yaml:"defaults"`
	Steps      []step               `yaml:"steps"`
}

type step struct {
	At model.Duration `yaml:"at"`
	// Restart makes the time since the step before downtime.
	Restart bool `yaml:"restart"`

	Results []map[string]yaml.Node `yaml:"results"`
	Partial bool                   `yaml:"partial"`
	Shard   string                 `yaml:"shard"`
	Refused string                 `yaml:"refused"`
	Answer  *answer                `yaml:"answer"`
	Pin     *pin                   `yaml:"pin"`
	Unpin   *pin                   `yaml:"unpin"`
	Ack     *pick                  `yaml:"ack"`
	Resolve *pick                  `yaml:"resolve"`
	Disable string                 `yaml:"disable"`
	Enable  string                 `yaml:"enable"`
	Config  yaml.Node              `yaml:"config"`

	Firing    []expectation `yaml:"firing"`
	Repeated  []expectation `yaml:"repeated"`
	Recovered []expectation `yaml:"recovered"`
	Cleared   []expectation `yaml:"cleared"`
	Groups    []expectation `yaml:"groups"`
}

// answer stands in for a datasource.
type answer struct {
	Rule  string `yaml:"rule"`
	Error string `yaml:"error"`
	Rows  []struct {
		Value  *float64          `yaml:"value"`
		Labels map[string]string `yaml:",inline"`
	} `yaml:"rows"`
}

// pin takes what it leaves out from the test's defaults.
type pin struct {
	Subject *string `yaml:"subject"`
	Suite   *string `yaml:"suite"`
	Env     *string `yaml:"env"`
	Run     *string `yaml:"run"`
}

// pick selects an open incident.
type pick struct {
	Rule   string            `yaml:"rule"`
	Rearm  bool              `yaml:"rearm"`
	Labels map[string]string `yaml:",inline"`
}

// expectation describes an event or a group. What it leaves out may be anything.
type expectation struct {
	Rule     string   `yaml:"rule"`
	State    string   `yaml:"state"`
	Outcome  string   `yaml:"outcome"`
	Severity string   `yaml:"severity"`
	Value    *float64 `yaml:"value"`
	Limit    *float64 `yaml:"limit"`
	Z        *float64 `yaml:"z"`
	// Why is part of the sentence that explains a group, or of an event's summary.
	Why    string            `yaml:"why"`
	Labels map[string]string `yaml:",inline"`
}

// Result is how one test went.
type Result struct {
	Name string
	// Failure is empty if it passed.
	Failure string
}

// Run runs the tests of a file. Its error is for a file that cannot be read as tests.
func Run(path string) ([]Result, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	root, err := strictyaml.Parse(path, data)
	if err != nil {
		return nil, err
	}
	var f file
	if err := strictyaml.Decode(root, &f); err != nil {
		return nil, err
	}
	if len(f.Tests) == 0 {
		return nil, root.Errorf("the file has no tests; list them under `tests:`")
	}
	results := make([]Result, len(f.Tests))
	for i := range f.Tests {
		t := &f.Tests[i]
		if results[i].Name = t.Name; t.Name == "" {
			results[i].Name = fmt.Sprintf("test %d", i+1)
		}
		if err := t.run(root.Item("tests", i)); err != nil {
			results[i].Failure = err.Error()
		}
	}
	return results, nil
}
