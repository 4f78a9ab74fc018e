package engine

import (
	"errors"
	"fmt"

	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/bridge/ingest"
	"github.com/qualm/qualm/bridge/monitor"
	"github.com/qualm/qualm/bridge/runs"
	"github.com/qualm/qualm/bridge/source"
	"github.com/qualm/qualm/bridge/stored"
	"github.com/qualm/qualm/internal/codec"
	"github.com/qualm/qualm/rules/query"
)

// Entry is one thing that changes a project, as the journal stores it. Every
// field below it has an explicit key. Of the first group of fields, one is set.
type Entry struct {
	Upload   *ingest.Upload         `cbor:"1,keyasint,omitempty"`
	Tick     bool                   `cbor:"2,keyasint,omitempty"`
	Settings *Settings              `cbor:"3,keyasint,omitempty"`
	Rule     *RuleChange            `cbor:"4,keyasint,omitempty"`
	Pin      *PinChange             `cbor:"5,keyasint,omitempty"`
	Action   *incident.Action       `cbor:"6,keyasint,omitempty"`
	Open     *incident.Opening      `cbor:"7,keyasint,omitempty"`
	Notice   *incident.Announcement `cbor:"8,keyasint,omitempty"`
	Answer   *query.Answer          `cbor:"9,keyasint,omitempty"`
	Fill     *stored.Fill           `cbor:"52,keyasint,omitempty"`
	// Fill1 is only read, from journals of format 1.
	Fill1   *stored.Fill1   `cbor:"10,keyasint,omitempty"`
	Monitor *monitor.Change `cbor:"30,keyasint,omitempty"`
	// Progress may come with an Upload.
	Progress *monitor.Progress `cbor:"31,keyasint,omitempty"`
	Poll     *source.Poll      `cbor:"32,keyasint,omitempty"`

	Receipts []incident.Receipt `cbor:"11,keyasint,omitempty"`
	// Deliveries change no state; the archive keeps them.
	Deliveries []incident.Delivery `cbor:"12,keyasint,omitempty"`

	// Started says that the time since the entry before was downtime.
	Started bool `cbor:"20,keyasint,omitempty"`
	// Runs are those from the archive that the entry needs.
	Runs []*stored.Run `cbor:"21,keyasint,omitempty"`
	// Term comes with the Settings of a process that begins to lead the project.
	Term *Term `cbor:"50,keyasint,omitempty"`
	// Age comes with the Settings of a replica.
	Age *ConfigAge `cbor:"51,keyasint,omitempty"`

	// These change no state. Checkpoint has every replica take a snapshot, and
	// Wanted asks any that has these runs for an entry with them.
	Checkpoint bool       `cbor:"40,keyasint,omitempty"`
	Wanted     []runs.Ref `cbor:"41,keyasint,omitempty"`
}

// OnlyUploads reports whether the entry is results, and at most the runs that they need. The
// engine takes over the rows of those runs. It neither changes the rest nor keeps any of its memory.
func (e *Entry) OnlyUploads() bool { return e.Upload != nil && e.Progress == nil }

// DecodeEntry reads an entry from the journal. It refuses one with anything that
// this version does not know, since applying the rest would give another state.
func DecodeEntry(data []byte) (*Entry, error) {
	e, err := codec.DecodeStrict[Entry](data)
	switch {
	case err != nil:
		return nil, err
	case e.Term != nil && e.Term.Format > Format:
		return nil, fmt.Errorf("the entry turns on format %d, and this qualm knows only up to %d; use a newer qualm", e.Term.Format, Format)
	case e.Rule != nil && !e.Rule.Verb.known(), e.Action != nil && !e.Action.Verb.Known(), e.Monitor != nil && !e.Monitor.Verb.Known():
		return nil, errors.New("the entry has a verb that this qualm does not know; use a newer qualm")
	}
	return e, nil
}
