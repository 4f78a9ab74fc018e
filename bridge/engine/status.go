package engine

import (
	"time"

	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/bridge/source"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
)

// Position returns the place of the last entry that was applied.
func (e *Engine) Position() (seq uint64, now result.Time) { return e.seq, e.env.Now }

// Configured reports whether any entry has given the settings.
func (e *Engine) Configured() bool { return e.env.Minute != 0 }

// Calendar tells the days of the configured time zone.
func (e *Engine) Calendar() series.Calendar { return e.env.Calendar }

// Counters count what a project has been sent.
type Counters struct{ Accepted, Duplicates, History, LeftOut uint64 }

// Stats is the project's own health.
type Stats struct {
	Counters
	Series, SeriesLimit, OpenRuns, IDs int
	// IDHorizon is since when a result that is sent again is known as a duplicate.
	IDHorizon, LastTick result.Time
	// Downtime is how long qualm has not been listening, in all.
	Downtime time.Duration
}

// Stats returns the project's own health.
func (e *Engine) Stats() Stats {
	ids := e.ingester.ids
	return Stats{
		Counters: e.ingester.counters, Series: len(e.Series.all), SeriesLimit: e.Settings.SeriesLimit(), OpenRuns: e.Runs.CountOpen(),
		IDs: ids.Len(), IDHorizon: ids.Horizon(), LastTick: e.env.Minute, Downtime: e.env.Downtime.Total,
	}
}

// Polled reports whether a source has brought the result with an id.
func (e *Engine) Polled(name, id string) bool { return e.ingester.ids.Has(source.ResultID(name, id)) }

// Forgotten reports whether the id of a result that arrived at a time may have been dropped since.
func (e *Engine) Forgotten(arrival result.Time) bool { return arrival <= e.ingester.ids.Dropped }

// Warnings lists what keeps a rule from doing its job. The rule need not be loaded yet.
func (e *Engine) Warnings(status RuleStatus) (warnings []string) {
	for _, reason := range status.NeverFires(e.Settings.Checks) {
		warnings = append(warnings, "it can never fire: "+reason)
	}
	warnings = append(warnings, status.AlwaysBreaches()...)
	if status.Enabled {
		warnings = append(warnings, e.Monitors.LostChecks(status.Rule)...)
	}
	if file, missing := e.Settings.missingFileOf(status.Name); missing {
		warnings = append(warnings, missingFileWarning(file))
	}
	if status.HeldUntil != 0 {
		warnings = append(warnings, incident.HeldNote("rule", status.HeldUntil))
	}
	if status.GateOnly {
		warnings = append(warnings, gateOnlyNote)
	}
	if status.Problem != "" {
		warnings = append(warnings, "its query is blocked: "+status.Problem)
	}
	return warnings
}
