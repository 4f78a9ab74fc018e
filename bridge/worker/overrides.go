package worker

import "github.com/qualm/qualm/exporter/result"

// Overrides replace fields of every result, as the flags of `qualm push` do.
type Overrides struct {
	Subject string            `yaml:"subject"`
	Suite   string            `yaml:"suite"`
	Version string            `yaml:"version"`
	Labels  map[string]string `yaml:"labels"`
}

// With returns the overrides as readers take them.
func (o *Overrides) With(env string) result.Overrides {
	return result.Overrides{Subject: o.Subject, Suite: o.Suite, Env: env, Version: o.Version, Labels: result.LabelsOf(o.Labels)}
}
