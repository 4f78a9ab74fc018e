package alertmanager

import (
	"github.com/fxamacker/cbor/v2"
	"github.com/prometheus/common/model"

	"github.com/qualm/qualm/exporter/result"
)

// formatVersion is the version of the records below. A newer one is refused.
const formatVersion = 1

// logState is what an integration was last sent about an alert.
type logState uint8

const (
	notSent      logState = 0
	sentFiring   logState = 1
	sentResolved logState = 2 // also if it ended and the integration has send_resolved off
	mutedPage    logState = 3 // it was muted when its page was due
)

// logEntry is the notification log's entry for one alert and one integration.
type logEntry struct {
	State  logState    `cbor:"1,keyasint,omitempty"`
	Time   result.Time `cbor:"2,keyasint"`
	Thread thread      `cbor:"3,keyasint,omitzero"`
}

// logUpdate sets the same entry for several alerts.
type logUpdate struct {
	Integration string              `cbor:"1,keyasint"`
	Entry       logEntry            `cbor:"2,keyasint"`
	Alerts      []model.Fingerprint `cbor:"3,keyasint"`
}

// storeRecord is a record of the journal. A snapshot is one such record, applied to an empty store.
type storeRecord struct {
	Version int `cbor:"1,keyasint"`
	// Writer lets a store skip its own records, which it has already applied.
	Writer   uint64              `cbor:"2,keyasint,omitempty"`
	Silences []byte              `cbor:"3,keyasint,omitempty"` // in Alertmanager's gossip encoding
	Updates  []logUpdate         `cbor:"4,keyasint,omitempty"`
	Forget   []model.Fingerprint `cbor:"5,keyasint,omitempty"`
	// Alertmanagers has true for an address to remember, and false for one to forget. The first release ignores it.
	Alertmanagers map[string]bool `cbor:"6,keyasint,omitempty"`
}

// A message may list more alerts than the default limit allows.
var decoder, _ = cbor.DecOptions{MaxArrayElements: 1 << 30}.DecMode()

// thread identifies what later messages update or reply to: a Slack message, or a ticket. A
// ticket's key is in Channel.
type thread struct {
	Channel   string `cbor:"Channel"`
	Timestamp string `cbor:"Timestamp"`
}
