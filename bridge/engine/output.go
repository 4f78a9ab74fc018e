package engine

import (
	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/bridge/refusal"
	"github.com/qualm/qualm/bridge/runs"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
)

// Output is what applying an entry gave.
type Output struct {
	// Err is set if the entry was refused.
	Err *refusal.Error
	// NeededRuns are those that a refusal with the problem NeedsRuns asks for.
	NeededRuns []runs.Ref

	Accepted, Duplicates, History, OpenRuns int
	Events                                  []Event
	Warnings                                []string
	// Assumptions say what is taken to be good in new checks that declare no direction.
	Assumptions []string
	// LeftOut lists, by index, the results that were stored but not judged, since
	// their series would pass the limit. LeftOutSeries names the first few of those.
	LeftOut       []int
	LeftOutSeries []string
	// Incident is the one that the entry opened or acted on; Run, the one that it pinned.
	Incident incident.ID
	Run      string

	incident.Changes
	// Reconfigured says that the rules or monitors may have changed.
	Reconfigured bool

	// The rest is for the archive. Skipped lists the results of an upload that were not stored, by index.
	Skipped   []int
	Logs      []EvaluationLog
	Completed []runs.Summary
	Evicted   []*runs.Run
	Aged      []AgedDays
}

// EvaluationLog is some of a group's past evaluations, for rules.DecodeLog.
type EvaluationLog struct {
	Rule    string
	Labels  result.Labels
	Encoded []byte
}

// AgedDays are days of one series that have left memory.
type AgedDays struct {
	series.Identity
	Days []series.DayTally
}

// EventKind is what happened to an alert.
type EventKind string

// The kinds of event.
const (
	Fired     EventKind = "firing"
	Repeated  EventKind = "repeated"
	Recovered EventKind = "recovered"
	Cleared   EventKind = "cleared"
)

// Event is a change that a rule made to an incident.
type Event struct {
	Time     result.Time   `json:"time"`
	Event    EventKind     `json:"event"`
	Rule     string        `json:"rule"`
	Labels   result.Labels `json:"labels"`
	Measure  string        `json:"measure"`
	Value    result.Number `json:"value"`
	Limit    result.Number `json:"limit"`
	Z        result.Number `json:"z,omitzero"`
	Severity string        `json:"severity"`
	Incident incident.ID   `json:"incident"`
	Notice   incident.ID   `json:"notice"`
	Summary  string        `json:"summary"`
	// Note says that the incident is a note, which pages nobody.
	Note bool `json:"note,omitzero"`
}
