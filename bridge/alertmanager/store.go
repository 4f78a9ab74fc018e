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
)

const (
	// retention is how long expired silences, and log entries of alerts that are not wanted, are
	// kept. It is Alertmanager's default.
	retention = 120 * time.Hour
	// minSnapshotTail is how many bytes of records must accumulate before a snapshot is taken.
	minSnapshotTail = 256 << 10
)

// store is the silences and the notification log. Changes apply at once and
// become durable with the next commit.
type store struct {
	journal  journal.Journal
	replica  *redisjournal.Replica // the same journal, if replicas share it
	writer   uint64
	silences *silence.Silences
	dirty    signal

	mu      sync.Mutex
	log     map[model.Fingerprint]map[string]logEntry // by alert and integration
	pending []storeRecord
	// alertmanagers has the addresses of the external ones where alerts may be firing.
	alertmanagers map[string]bool

	commitMu               sync.Mutex // guards the rest
	seq                    uint64
	tailSize, snapshotSize int
	behind                 bool // The shared snapshot must be loaded.
}

func openStore(ctx context.Context, j journal.Journal) (*store, error) {
	silences, err := silence.New(silence.Options{Retention: retention, Metrics: prometheus.NewRegistry()})
	if err != nil {
		return nil, err
	}
	s := &store{journal: j, silences: silences, dirty: newSignal()}
	s.replica, _ = j.(*redisjournal.Replica)
	err = s.replay(ctx, j.LoadSnapshot)
	if errors.Is(err, journal.ErrBehind) {
		err = s.replay(ctx, s.replica.LoadShared)
	}
	if err != nil {
		return nil, fmt.Errorf("reading silences and the notification log: %w", err)
	}
	silences.SetBroadcast(func(data []byte) { s.add(storeRecord{Silences: data}) })
	return s, nil
}

func (s *store) replay(ctx context.Context, load func(context.Context) (journal.Snapshot, error)) error {
	snapshot, err := load(ctx)
	if err != nil {
		return err
	}
	s.mu.Lock()
	s.writer, s.log = rand.Uint64()|1, map[model.Fingerprint]map[string]logEntry{}
	s.alertmanagers = map[string]bool{}
	for _, change := range s.pending {
		s.apply(change)
	}
	s.mu.Unlock()
	s.seq, s.tailSize = 0, 0
	if snapshot.Seq > 0 {
		if err := s.read(journal.Record{Seq: snapshot.Seq, Data: snapshot.State}); err != nil {
			return err
		}
		s.tailSize, s.snapshotSize = 0, len(snapshot.State)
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
	var change storeRecord
	err := decoder.Unmarshal(record.Data, &change)
	switch {
	case change.Version > formatVersion:
		return fmt.Errorf("record %d has format %d, and this qualm reads %d; run a newer qualm", record.Seq, change.Version, formatVersion)
	case err != nil:
		return fmt.Errorf("record %d: %w", record.Seq, err)
	case change.Writer == s.writer:
		return nil
	}
	s.mu.Lock()
	s.apply(change)
	s.mu.Unlock()
	if len(change.Silences) == 0 {
		return nil
	}
	return s.silences.Merge(change.Silences)
}

func (s *store) apply(change storeRecord) {
	for _, update := range change.Updates {
		for _, id := range update.Alerts {
			if s.log[id] == nil {
				s.log[id] = map[string]logEntry{}
			}
			s.log[id][update.Integration] = update.Entry
		}
	}
	for _, id := range change.Forget {
		delete(s.log, id)
	}
	maps.Copy(s.alertmanagers, change.Alertmanagers)
	maps.DeleteFunc(s.alertmanagers, func(_ string, known bool) bool { return !known })
}

func (s *store) add(change storeRecord) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change.Version, change.Writer = formatVersion, s.writer
	s.apply(change)
	s.pending = append(s.pending, change)
	s.dirty.raise()
}

// commit returns nil once every earlier change is durable.
func (s *store) commit(ctx context.Context) error { return s.exchange(ctx, false) }

// follow is commit, and also reads all that other replicas have written.
func (s *store) follow(ctx context.Context) error { return s.exchange(ctx, true) }

func (s *store) exchange(ctx context.Context, evenIfIdle bool) error {
	s.commitMu.Lock()
	defer s.commitMu.Unlock()
	if s.behind {
		if err := s.replay(ctx, s.replica.LoadShared); err != nil {
			return err
		}
	}
	s.mu.Lock()
	changes := slices.Clone(s.pending)
	s.mu.Unlock()
	s.behind = false
	if len(changes) == 0 && !evenIfIdle {
		return nil
	}
	entries := make([][]byte, len(changes))
	for i, change := range changes {
		var err error
		entries[i], err = cbor.Marshal(change)
		if err != nil {
			return err
		}
	}
	records, err := s.journal.Commit(ctx, entries)
	s.behind = errors.Is(err, journal.ErrBehind)
	if err != nil {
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

// snapshotIfDue takes a snapshot when the records since the last one are larger than it. The
// snapshot may include pending changes, which are safe to apply twice.
func (s *store) snapshotIfDue(ctx context.Context, wanted func(model.Fingerprint) bool) error {
	s.commitMu.Lock()
	defer s.commitMu.Unlock()
	if s.behind || s.tailSize < max(minSnapshotTail, s.snapshotSize) {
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
	data, err := cbor.Marshal(storeRecord{Version: formatVersion, Silences: silences, Updates: s.allEntries(), Alertmanagers: s.knownAlertmanagers()})
	if err != nil {
		return err
	}
	snapshot := journal.Snapshot{Seq: s.seq, State: data}
	if err := s.journal.SaveSnapshot(ctx, snapshot); err != nil {
		return err
	}
	s.tailSize, s.snapshotSize = 0, len(data)
	if s.replica != nil {
		_ = s.replica.Share(ctx, nil, snapshot, 0) // Every replica tries, and one success is enough.
	}
	return nil
}
