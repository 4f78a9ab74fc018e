package engine

import (
	"cmp"
	"slices"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/qualm/qualm/bridge/monitor"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/internal/codec"
	"github.com/qualm/qualm/rules/rulefmt"
)

// Settings is the part of the configuration that the engine depends on. It is stored in the journal, and holds no secret.
type Settings struct {
	Timezone  string         `cbor:"Timezone"`
	Slices    []string       `cbor:"Slices"`
	Checks    series.Checks  `cbor:"Checks"`
	Rules     []rulefmt.Spec `cbor:"Rules"`
	RunSettle time.Duration  `cbor:"RunSettle"`
	Retention time.Duration  `cbor:"Retention"`
	MaxSeries int            `cbor:"MaxSeries"`
	Monitors  []monitor.Spec `cbor:"Monitors,omitempty"`
	// Suites names those that monitors may choose from.
	Suites []string `cbor:"Suites,omitempty"`
	// Sources names the systems that are polled.
	Sources []string `cbor:"Sources,omitempty"`
	// Public lists the subjects whose drift days anyone may see.
	Public []string `cbor:"Public"`
	// Alerting says that somebody is told of incidents, so that each waits for its receipts.
	Alerting bool `cbor:"Alerting"`
	// Retired says that the project has left the configuration, which disables all its rules.
	Retired bool `cbor:"Retired"`

	// The rest is new in format 2.

	ExternalLabels result.Labels `cbor:"1,keyasint,omitempty"`
	// RuleFiles has the file of each rule that `rule_files` gave, by the rule's name.
	RuleFiles map[string]string `cbor:"2,keyasint,omitempty"`
	// MissingFiles lists the patterns that matched no file, and the files that were blank.
	MissingFiles []string `cbor:"3,keyasint,omitempty"`
	// ZoneRules are those of Timezone; see WithZoneRules.
	ZoneRules []byte `cbor:"4,keyasint,omitempty"`
	// SendNotes says that notes go to Alertmanager.
	SendNotes bool `cbor:"10,keyasint,omitempty"`
	// StarterRules are built into qualm. A rule of the same name, from a file or the API, replaces one.
	StarterRules []rulefmt.Spec `cbor:"11,keyasint,omitempty"`
	// GateRules are built in likewise, but open no incident and are not listed. They keep their baselines for the gate.
	GateRules []rulefmt.Spec `cbor:"12,keyasint,omitempty"`
}

// Format1 returns the settings without what format 1 cannot hold. If that includes
// some of the rules, those in force stay, so that none is lost before the upgrade.
func (s Settings) Format1(inForce []rulefmt.Spec) Settings {
	if s.StarterRules != nil || slices.ContainsFunc(s.Rules, rulefmt.Spec.NeedsFormat2) {
		s.Rules, s.StarterRules, s.GateRules = inForce, nil, nil
	}
	s.ExternalLabels, s.RuleFiles, s.MissingFiles, s.ZoneRules = nil, nil, nil, nil
	s.SendNotes = false
	return s
}

// WithOnly returns the settings with these rules and no others.
func (s Settings) WithOnly(specs ...rulefmt.Spec) Settings {
	s.Rules, s.StarterRules, s.GateRules, s.MissingFiles = specs, nil, nil, nil
	return s
}

// Equal reports whether two settings would be stored alike.
func (s *Settings) Equal(other *Settings) bool { return codec.Equal(s, other) }

// hash is of the configuration's files. It leaves out what comes from flags or from the host.
func (s Settings) hash() uint64 {
	s.MaxSeries, s.Retention, s.ZoneRules = 0, 0, nil
	return xxh3.Hash(codec.Encode(s))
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
