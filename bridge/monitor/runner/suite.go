package runner

import (
	commoncfg "github.com/prometheus/common/config"
	"github.com/prometheus/common/model"
	"go.yaml.in/yaml/v3"

	"github.com/qualm/qualm/bridge/worker"
)

// Dir stands for a run's own folder in a suite's command, variables, workdir and results.
const Dir = "{dir}"

// Suite is a command that writes result files.
type Suite struct {
	Command []string `yaml:"command"`
	Workdir string   `yaml:"workdir"`
	Env     SuiteEnv `yaml:"env"`
	// Results is a file, folder or pattern below Dir.
	Results string         `yaml:"results"`
	Timeout model.Duration `yaml:"timeout"`
	// Project keeps the suite from the other projects' monitors.
	Project string `yaml:"project"`

	worker.Overrides `yaml:",inline"`
	ResultEnv        string            `yaml:"result_env"`
	Time             string            `yaml:"time"`
	Format           string            `yaml:"format"`
	Map              map[string]string `yaml:"map"`
}

// SuiteEnv holds the command's variables. A single word in their place is the results' env, under the empty name.
type SuiteEnv map[string]commoncfg.Secret

// UnmarshalYAML reads either.
func (e *SuiteEnv) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		*e = SuiteEnv{"": commoncfg.Secret(node.Value)}
		return nil
	}
	return node.Decode((*map[string]commoncfg.Secret)(e))
}
