package alertmanager

import (
	"cmp"
	"slices"
	"time"

	"github.com/prometheus/common/model"

	"github.com/qualm/qualm/bridge/incident"
)

// Mode is the way in which alerts are delivered.
type Mode string

// The modes.
const (
	ModeNone     Mode = "none"
	ModeEmbedded Mode = "embedded"
	ModeExternal Mode = "external"
)

// Status says where an alert goes and what stands in its way.
type Status struct {
	Mode      Mode     `json:"mode"`
	Receivers []string `json:"receivers,omitempty"`
	// SilencedBy holds the ids of silences.
	SilencedBy []string `json:"silenced_by,omitempty"`
	// InhibitedBy names the alerts that inhibit it.
	InhibitedBy []string `json:"inhibited_by,omitempty"`
	// MutedBy names time intervals.
	MutedBy []string `json:"muted_by,omitempty"`
	// DisabledChannels are those of its receivers' channels that are switched off.
	DisabledChannels []string `json:"disabled_channels,omitempty"`
	// NoIntegration is set when none of its receivers sends anywhere.
	NoIntegration bool `json:"no_integration,omitempty"`
	// Acknowledged says that a person has taken the incident on.
	Acknowledged bool `json:"acknowledged,omitempty"`
	// RemindsEvery is the shortest repeat_interval that applies to it, if that is under a year.
	RemindsEvery model.Duration `json:"reminds_every,omitempty"`
	// LastFailure is the latest failed attempt, unless a later one made it good.
	LastFailure *incident.Delivery `json:"last_failure,omitempty"`
}

func (s *Status) noteRepeatInterval(interval time.Duration) {
	if interval < cmp.Or(time.Duration(s.RemindsEvery), lease) {
		s.RemindsEvery = model.Duration(interval)
	}
}

// Status describes a wanted alert, and waits for no network.
func (n *Notifier) Status(project, alertID string) (Status, bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	p := n.projects[project]
	if p == nil || p.entries[alertID] == nil {
		return Status{}, false
	}
	e := p.entries[alertID]
	s := n.backend.status(e)
	for _, names := range []*[]string{&s.Receivers, &s.SilencedBy, &s.InhibitedBy, &s.MutedBy, &s.DisabledChannels} {
		*names = slices.Compact(slices.Sorted(slices.Values(*names)))
	}
	s.Acknowledged, s.LastFailure = e.Acknowledged, e.failed
	return s, true
}

// nameAlerts replaces fingerprints with rule names, for alerts of the same project as e.
func (e *entry) nameAlerts(fingerprints []string) (names []string) {
	for _, name := range fingerprints {
		id, _ := model.ParseFingerprint(name)
		if other := e.project.n.entries[id]; other != nil && other.project == e.project {
			name = string(other.labels[model.AlertNameLabel]) + " (" + other.ID + ")"
		}
		names = append(names, name)
	}
	return names
}
