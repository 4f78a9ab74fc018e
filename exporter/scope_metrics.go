package exporter

import (
	"github.com/qualm/qualm/exporter/series"
)

// Scope is a copy of what a scrape shows of one subject, suite and env.
type Scope struct {
	project string
	scope   series.Scope
	status  series.Status
	version string
}

// Scope copies a scope's health. Copy its series first, since the version comes from them.
func (c *Copier) Scope(h *series.Health) Scope {
	return Scope{c.Project, h.Scope, h.Status(c.Checks), c.versions[h.Scope].Name}
}

// recordVersion keeps the latest version of each scope.
func (c *Copier) recordVersion(s *series.Series) {
	latest := s.Versions.Latest()
	if latest.Name == "" || latest.Last < c.versions[s.Scope].Last {
		return
	}
	if c.versions == nil {
		c.versions = map[series.Scope]series.Span{}
	}
	c.versions[s.Scope] = latest
}

// ScopeTable has the metrics of each subject, suite and env.
var ScopeTable = Table[Scope]{
	Labels: func(s *Scope, e *Encoder) { labelScope(e, s.project, &s.scope) },
	Metrics: []Metric[Scope]{
		Gauge("qualm_health", "1 for the status that the overall score of the last two scored runs gives.",
			func(s *Scope, e *Encoder) { e.Value(1, "status", string(s.status)) }),
		Gauge("qualm_subject_info", "1 for the version in the latest result that names one.",
			func(s *Scope, e *Encoder) {
				if s.version != "" {
					e.Value(1, "version", s.version)
				}
			}),
	},
}
