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

// Status says where an alert is routed and what keeps it from being sent.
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
	// Acknowledged is set when someone has acknowledged the incident.
	Acknowledged bool `json:"acknowledged,omitempty"`
	// RemindsEvery is the shortest repeat_interval that applies to it, if that is under a year.
	RemindsEvery model.Duration `json:"reminds_every,omitempty"`
	// LastFailure is the latest failed attempt, unless a later one succeeded.
	LastFailure *incident.Delivery `json:"last_failure,omitempty"`
}

func (s *Status) addRepeatInterval(interval time.Duration) {
	if interval < cmp.Or(time.Duration(s.RemindsEvery), alertLifetime) {
		s.RemindsEvery = model.Duration(interval)
	}
}

// Status describes a wanted alert. It makes no network call.
func (n *Notifier) Status(project, alertID string) (Status, bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	p := n.projects[project]
	if p == nil || p.alerts[alertID] == nil {
		return Status{}, false
	}
	w := p.alerts[alertID]
	s := n.backend.status(w)
	for _, names := range []*[]string{&s.Receivers, &s.SilencedBy, &s.InhibitedBy, &s.MutedBy, &s.DisabledChannels} {
		*names = slices.Compact(slices.Sorted(slices.Values(*names)))
	}
	s.Acknowledged, s.LastFailure = w.Acknowledged, w.lastFailure
	return s, true
}

// alertNames replaces fingerprints with rule names, for alerts of the same project.
func (w *wantedAlert) alertNames(fingerprints []string) (names []string) {
	for _, name := range fingerprints {
		id, _ := model.ParseFingerprint(name)
		if other := w.project.n.alerts[id]; other != nil && other.project == w.project {
			name = string(other.labels[model.AlertNameLabel]) + " (" + other.ID + ")"
		}
		names = append(names, name)
	}
	return names
}
