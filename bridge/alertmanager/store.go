package alertmanager

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/fxamacker/cbor/v2"
	"github.com/prometheus/alertmanager/silence"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/common/model"

	"github.com/qualm/qualm/bridge/journal"
	redisjournal "github.com/qualm/qualm/bridge/journal/redis"
	"github.com/qualm/qualm/exporter/result"
)

const (
	formatVersion = 1
	// retention keeps ended silences, and the log of alerts that nobody wants,
	// as long as Alertmanager does by default.
	retention = 120 * time.Hour
	// minSnapshotTail is the least amount of records that a snapshot replaces.
	minSnapshotTail = 256 << 10
)

// state is what an integration knows of an alert.
type state uint8

const (
	untold     state = 0
	toldFiring state = 1
	toldEnded  state = 2 // or it was told of the firing, and wants no recoveries
	withheld   state = 3 // it was muted when its page was due
)

// note is the notification log's line for one alert and one lane.
type note struct {
	State  state       `cbor:"1,keyasint,omitempty"`
	Time   result.Time `cbor:"2,keyasint"`
	Thread thread      `cbor:"3,keyasint,omitzero"`
}

// notes sets the same note for several alerts.
type notes struct {
	Lane   string              `cbor:"1,keyasint"`
	Note   note                `cbor:"2,keyasint"`
	Alerts []model.Fingerprint `cbor:"3,keyasint"`
}

// change is a record of the journal. A snapshot is one change to an empty store.
type change struct {
	Version int `cbor:"1,keyasint"`
	// Writer lets a store skip its own records, which it applied when it made them.
	Writer   uint64              `cbor:"2,keyasint,omitempty"`
	Silences []byte              `cbor:"3,keyasint,omitempty"` // as Alertmanager's peers send them
	Notes    []notes             `cbor:"4,keyasint,omitempty"`
	Forget   []model.Fingerprint `cbor:"5,keyasint,omitempty"`
}

// A message may list more alerts than the default limit allows.
var decoder, _ = cbor.DecOptions{MaxArrayElements: 1 << 30}.DecMode()

// store is the silences and the notification log. Changes apply at once and
// become durable with the next commit.
type store struct {
	journal  journal.Journal
	replica  *redisjournal.Replica // the same, if others write it too
	writer   uint64
	silences *silence.Silences
	dirty    signal

	mu      sync.Mutex
	log     map[model.Fingerprint]map[string]note // by alert and lane
	pending []change

	committing         sync.Mutex // guards the rest
	seq                uint64
	tailSize, snapSize int
	behind             bool // The shared snapshot must be loaded.
}

func openStore(ctx context.Context, j journal.Journal) (*store, error) {
	silences, err := silence.New(silence.Options{Retention: retention, Metrics: prometheus.NewRegistry()})
	if err != nil {
		return nil, err
	}
	s := &store{journal: j, silences: silences, dirty: newSignal()}
	s.replica, _ = j.(*redisjournal.Replica)
	if err = s.replay(ctx, j.LoadSnapshot); errors.Is(err, journal.ErrBehind) {
		err = s.replay(ctx, s.replica.LoadShared)
	}
	if err != nil {
		return nil, fmt.Errorf("reading silences and the notification log: %w", err)
	}
	silences.SetBroadcast(func(data []byte) { s.add(change{Silences: data}) })
	return s, nil
}

func (s *store) replay(ctx context.Context, load func(context.Context) (journal.Snapshot, error)) error {
	snapshot, err := load(ctx)
	if err != nil {
		return err
	}
	s.mu.Lock()
	s.writer, s.log = rand.Uint64()|1, map[model.Fingerprint]map[string]note{}
	for _, c := range s.pending {
		s.apply(c)
	}
	s.mu.Unlock()
	s.seq, s.tailSize = 0, 0
	if snapshot.Seq > 0 {
		if err := s.read(journal.Record{Seq: snapshot.Seq, Data: snapshot.State}); err != nil {
			return err
		}
		s.tailSize, s.snapSize = 0, len(snapshot.State)
	}
	for record, err := range s.journal.Replay(ctx, snapshot.Seq) {
		if err == nil {
			err = s.read(record)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *store) read(record journal.Record) error {
	s.seq, s.tailSize = record.Seq, s.tailSize+len(record.Data)
	var c change
	err := decoder.Unmarshal(record.Data, &c)
	switch {
	case c.Version > formatVersion:
		return fmt.Errorf("record %d has format %d, and this qualm reads %d; run a newer qualm", record.Seq, c.Version, formatVersion)
	case err != nil:
		return fmt.Errorf("record %d: %w", record.Seq, err)
	case c.Writer == s.writer:
		return nil
	}
	s.mu.Lock()
	s.apply(c)
	s.mu.Unlock()
	if len(c.Silences) == 0 {
		return nil
	}
	return s.silences.Merge(c.Silences)
}

func (s *store) apply(c change) {
	for _, n := range c.Notes {
		for _, id := range n.Alerts {
			if s.log[id] == nil {
				s.log[id] = map[string]note{}
			}
			s.log[id][n.Lane] = n.Note
		}
	}
	for _, id := range c.Forget {
		delete(s.log, id)
	}
}

func (s *store) add(c change) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c.Version, c.Writer = formatVersion, s.writer
	s.apply(c)
	s.pending = append(s.pending, c)
	s.dirty.raise()
}

// get returns an alert's note for a lane, and whether it has any for any lane.
func (s *store) get(id model.Fingerprint, l *lane) (n note, known bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	lanes, known := s.log[id]
	return lanes[l.key()], known
}

// set notes the new state of alerts in a lane, as one record.
func (s *store) set(l *lane, t thread, states map[state][]model.Fingerprint) {
	var c change
	for state, alerts := range states {
		c.Notes = append(c.Notes, notes{Lane: l.key(), Note: note{state, result.At(time.Now()), t}, Alerts: alerts})
	}
	if len(c.Notes) > 0 {
		s.add(c)
	}
}

func (s *store) forget(alerts []model.Fingerprint) {
	if len(alerts) > 0 {
		s.add(change{Forget: alerts})
	}
}

// commit returns nil once every earlier change is durable.
func (s *store) commit(ctx context.Context) error { return s.exchange(ctx, false) }

// follow is commit, and also reads all that other replicas have written.
func (s *store) follow(ctx context.Context) error { return s.exchange(ctx, true) }

func (s *store) exchange(ctx context.Context, evenIfIdle bool) error {
	s.committing.Lock()
	defer s.committing.Unlock()
	if s.behind {
		if err := s.replay(ctx, s.replica.LoadShared); err != nil {
			return err
		}
	}
	s.mu.Lock()
	changes := slices.Clone(s.pending)
	s.mu.Unlock()
	if s.behind = false; len(changes) == 0 && !evenIfIdle {
		return nil
	}
	entries := make([][]byte, len(changes))
	for i, c := range changes {
		var err error
		if entries[i], err = cbor.Marshal(c); err != nil {
			return err
		}
	}
	records, err := s.journal.Commit(ctx, entries)
	if s.behind = errors.Is(err, journal.ErrBehind); err != nil {
		return err
	}
	s.mu.Lock()
	s.pending = slices.Delete(s.pending, 0, len(changes))
	s.mu.Unlock()
	for _, record := range records {
		if err := s.read(record); err != nil {
			return err
		}
	}
	return nil
}

// snapshotIfDue takes a snapshot when the records since the last outweigh it.
// It may include changes that are still pending, which are safe to apply twice.
func (s *store) snapshotIfDue(ctx context.Context, wanted func(model.Fingerprint) bool) error {
	s.committing.Lock()
	defer s.committing.Unlock()
	if s.behind || s.tailSize < max(minSnapshotTail, s.snapSize) {
		return nil
	}
	for _, id := range s.stale() {
		if !wanted(id) {
			s.mu.Lock()
			delete(s.log, id)
			s.mu.Unlock()
		}
	}
	if _, err := s.silences.GC(); err != nil {
		return err
	}
	silences, err := s.silences.MarshalBinary()
	if err != nil {
		return err
	}
	data, err := cbor.Marshal(change{Version: formatVersion, Silences: silences, Notes: s.allNotes()})
	if err != nil {
		return err
	}
	snapshot := journal.Snapshot{Seq: s.seq, State: data}
	if err := s.journal.SaveSnapshot(ctx, snapshot); err != nil {
		return err
	}
	if s.tailSize, s.snapSize = 0, len(data); s.replica != nil {
		_ = s.replica.Share(ctx, nil, snapshot, 0) // Every replica tries, and another's or a later one does as well.
	}
	return nil
}

// stale lists the alerts of which nothing was noted within the retention.
func (s *store) stale() (alerts []model.Fingerprint) {
	horizon := result.At(time.Now().Add(-retention))
	s.mu.Lock()
	defer s.mu.Unlock()
	for id, lanes := range s.log {
		if !slices.ContainsFunc(slices.Collect(maps.Values(lanes)), func(n note) bool { return n.Time > horizon }) {
			alerts = append(alerts, id)
		}
	}
	return alerts
}

func (s *store) allNotes() (all []notes) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for id, lanes := range s.log {
		for lane, n := range lanes {
			all = append(all, notes{Lane: lane, Note: n, Alerts: []model.Fingerprint{id}})
		}
	}
	return all
}
