package stored

import (
	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/bridge/monitor"
	"github.com/qualm/qualm/exporter/result"
)

// Monitors is a monitor.Set.
type Monitors struct {
	FromAPI    []monitor.Spec `cbor:"1,keyasint,omitempty"`
	All        []monitorState `cbor:"2,keyasint,omitempty"`
	RunNumbers map[string]int `cbor:"3,keyasint,omitempty"`
}

type monitorState struct {
	Spec          monitor.Spec  `cbor:"1,keyasint"`
	FromAPI       bool          `cbor:"2,keyasint,omitempty"`
	Paused        bool          `cbor:"3,keyasint,omitempty"`
	Since         result.Time   `cbor:"4,keyasint,omitempty"`
	Next          result.Time   `cbor:"5,keyasint,omitempty"`
	End           result.Time   `cbor:"6,keyasint,omitempty"`
	Runs          []monitor.Run `cbor:"7,keyasint,omitempty"`
	Claimed       bool          `cbor:"8,keyasint,omitempty"`
	Completed     uint64        `cbor:"9,keyasint,omitempty"`
	Failed        uint64        `cbor:"10,keyasint,omitempty"`
	LastCompleted result.Time   `cbor:"11,keyasint,omitempty"`
	Incident      incident.ID   `cbor:"12,keyasint,omitempty"`
	Reported      []string      `cbor:"13,keyasint,omitempty"`
	Lost          []string      `cbor:"14,keyasint,omitempty"`
	HeldUntil     result.Time   `cbor:"15,keyasint,omitempty"`
}

// FromMonitors returns a set's stored form.
func FromMonitors(s *monitor.Set) Monitors {
	all := ConvertList(s.All, func(m **monitor.Monitor) monitorState { return monitorState(**m) })
	return Monitors{FromAPI: s.FromAPI, All: all, RunNumbers: s.RunNumbers}
}

// Load returns the set that was stored.
func (s *Monitors) Load() *monitor.Set {
	all := ConvertList(s.All, func(m *monitorState) *monitor.Monitor { return new(monitor.Monitor(*m)) })
	return &monitor.Set{FromAPI: s.FromAPI, All: all, RunNumbers: s.RunNumbers}
}
