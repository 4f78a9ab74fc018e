package engine

import (
	"cmp"
	"time"

	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
)

// Entry is one thing that changes a project. Of the first group of fields, one is set.
type Entry struct {
	Upload   *Upload          `cbor:"1,keyasint,omitempty"`
	Tick     bool             `cbor:"2,keyasint,omitempty"`
	Settings *Settings        `cbor:"3,keyasint,omitempty"`
	Rule     *RuleChange      `cbor:"4,keyasint,omitempty"`
	Pin      *PinChange       `cbor:"5,keyasint,omitempty"`
	Action   *incident.Action `cbor:"6,keyasint,omitempty"`
	Open     *Opening         `cbor:"7,keyasint,omitempty"`
	Notice   *Announcement    `cbor:"8,keyasint,omitempty"`
	Answer   *Answer          `cbor:"9,keyasint,omitempty"`
	Fill     *Fill            `cbor:"10,keyasint,omitempty"`
	Monitor  *MonitorChange   `cbor:"30,keyasint,omitempty"`
	// Progress may come with an Upload.
	Progress *RunProgress `cbor:"31,keyasint,omitempty"`
	Poll     *Poll        `cbor:"32,keyasint,omitempty"`

	Receipts []incident.Receipt `cbor:"11,keyasint,omitempty"`
	// Deliveries change no state; the archive keeps them.
	Deliveries []incident.Delivery `cbor:"12,keyasint,omitempty"`

	// Started says that the time since the entry before was downtime: the process
	// has just started, or has been refusing results.
	Started bool `cbor:"20,keyasint,omitempty"`
	// Runs are those from the archive that the entry needs.
	Runs []*Run `cbor:"21,keyasint,omitempty"`

	// Term comes with the Settings of a process that begins to act for the project.
	Term *Term `cbor:"50,keyasint,omitempty"`
	// Age comes with the Settings of a replica.
	Age *ConfigAge `cbor:"51,keyasint,omitempty"`

	// These change no state. Checkpoint has every replica take a snapshot, and
	// Wanted asks any that has these runs for an entry with them.
	Checkpoint bool     `cbor:"40,keyasint,omitempty"`
	Wanted     []RunRef `cbor:"41,keyasint,omitempty"`
}

// OnlyUploads reports whether the entry is results and nothing else. The fold
// neither changes such an entry nor keeps any of its memory.
func (e *Entry) OnlyUploads() bool { return e.Upload != nil && e.Progress == nil && e.Runs == nil }

// Settings is the part of the configuration that the fold depends on. It holds no secret.
type Settings struct {
	Timezone  string
	Slices    []string
	Checks    series.Checks
	Rules     []rules.Spec
	RunSettle time.Duration
	Retention time.Duration
	MaxSeries int
	Monitors  []MonitorSpec `cbor:",omitempty"`
	// Suites names those that monitors may choose from.
	Suites []string `cbor:",omitempty"`
	// Sources names the systems that are polled.
	Sources []string `cbor:",omitempty"`
	// Public lists the subjects whose drift days anyone may see.
	Public []string
	// Alerting says that somebody is told of incidents, so that each waits for its receipts.
	Alerting bool
	// Retired says that the project has left the configuration, which disables all its rules.
	Retired bool

	// The rest is new in format 2.
	ExternalLabels result.Labels `cbor:",omitempty"`
	// RuleFiles has the file of each rule that `rule_files` gave, by the rule's name.
	RuleFiles map[string]string `cbor:",omitempty"`
	// MissingFiles lists the patterns that matched no file, and the files that were blank.
	MissingFiles []string `cbor:",omitempty"`
}

// Format1 returns the settings without what format 1 cannot hold.
func (s Settings) Format1() Settings {
	s.ExternalLabels, s.RuleFiles, s.MissingFiles = nil, nil, nil
	return s
}

// The defaults of Settings.
const (
	DefaultRunSettle = 5 * time.Minute
	DefaultRetention = 35 * 24 * time.Hour
	DefaultMaxSeries = 100_000
)

func (s *Settings) runSettle() time.Duration { return cmp.Or(s.RunSettle, DefaultRunSettle) }
func (s *Settings) retention() time.Duration { return cmp.Or(s.Retention, DefaultRetention) }

// SeriesLimit returns how many series the project may have.
func (s *Settings) SeriesLimit() int { return cmp.Or(s.MaxSeries, DefaultMaxSeries) }

func (s *Settings) calendar() series.Calendar {
	zone, err := time.LoadLocation(s.Timezone)
	if err != nil { // the configuration was checked, and the binary carries the zones
		zone = time.UTC
	}
	return series.Calendar{Zone: zone}
}

// Output is what applying an entry gave.
type Output struct {
	// Err is set if the entry was refused.
	Err *Refusal

	Accepted, Duplicates, History, OpenRuns int
	Events                                  []Event
	Warnings                                []string
	// LeftOut lists, by index, the results that were stored but not judged, since
	// their series would pass the limit. LeftOutSeries names the first few of those.
	LeftOut       []int
	LeftOutSeries []string
	// Incident is the one that the entry opened or acted on; Run, the one that it pinned.
	Incident incident.ID
	Run      string

	// Changed lists the incidents whose alerts are not as they were, perhaps more than once.
	Changed []incident.ID
	// Announced says that there is a new notice.
	Announced bool
	// Reconfigured says that the rules or monitors may have changed.
	Reconfigured bool

	// The rest is for the archive. Skipped lists the results of an upload that were not stored, by index.
	Skipped   []int
	Trails    []Trail
	Completed []RunSummary
	Evicted   []*Run
	Aged      []AgedDays
	Resolved  []*incident.Incident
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
}
