package metrics

import "github.com/qualm/qualm/bridge/service"

func collectSource(e emitter, s service.SourceStats) {
	if s.Lag.Valid {
		e.gauge("qualm_source_lag_seconds",
			"How long ago the time is up to which the source has been read.", s.Lag.Value)
	}
	e.counter("qualm_source_failures_total",
		"Requests to the source that failed, and polls that had to leave scores out.", s.Failures)
}
