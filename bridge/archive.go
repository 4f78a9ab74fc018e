package bridge

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"strings"

	"github.com/klauspost/compress/s2"
	"github.com/zeebo/xxh3"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/bridge/journal"
	"github.com/qualm/qualm/exporter/result"
)

// The archive's tables, with their keys. Numbers are 8 bytes, big-endian, and
// values are the engine's CBOR unless it says otherwise.
const (
	skipsTable      journal.Table = 'x' // entry, time: which results of an upload were not stored
	stepsTable      journal.Table = 't' // hash of rule and group, entry, index: a trail
	runsTable       journal.Table = 'R' // order: a run that has left memory, as an S2 block
	summariesTable  journal.Table = 'u' // order: a completed run's summary
	deliveriesTable journal.Table = 'd' // entry, index: an attempt to deliver
	checksTable     journal.Table = 'c' // order: each check's figures in a run that has left memory
	daysTable       journal.Table = 'p' // hash of a selection, entry: a day's tally, filed by filedUnder
	// Retention never removes these.
	incidentsTable  journal.Table = 'i' // id: a resolved incident
	headingsTable   journal.Table = 'h' // id: its heading, which lists are filtered by
	signaturesTable journal.Table = 's' // signature, id: nothing
)

// archive turns what leaves the engine into items. It belongs to whoever holds the project's write lock.
type archive struct {
	journal.Archive
	pending []journal.Item
	failing bool
	// Scratch space for a run.
	run   bytes.Buffer
	block []byte
}

// skips says which of an upload's results were not stored.
type skips struct {
	All     bool
	Indexes []int
	// LeftOut were stored, but not judged.
	LeftOut []int `cbor:",omitempty"`
}

func number[N ~uint64 | ~int64 | ~int](n N) string {
	return string(binary.BigEndian.AppendUint64(nil, uint64(n)))
}

// skipsKey has the time too, since numbers are given out again after Redis has lost entries.
func skipsKey(record journal.Record) string { return number(record.Seq) + number(record.Time) }

func groupKey(rule string, labels result.Labels) string {
	hash := xxh3.HashString128(rule + result.Separator + labels.Key()).Bytes()
	return string(hash[:])
}

func add[T any](a *archive, table journal.Table, day journal.Day, key string, value *T) {
	var buf bytes.Buffer
	engine.Encode(&buf, value)
	a.pending = append(a.pending, journal.Item{Table: table, Day: day, Key: key, Value: buf.Bytes()})
}

func (a *archive) keep(record journal.Record, entry *engine.Entry, out *engine.Output) {
	today := journal.DayOf(record.Time)
	if u := entry.Upload; u != nil && (out.Err != nil || len(out.Skipped) == u.Count) {
		add(a, skipsTable, today, skipsKey(record), &skips{All: true})
	} else if len(out.Skipped) > 0 || len(out.LeftOut) > 0 {
		add(a, skipsTable, today, skipsKey(record), &skips{Indexes: out.Skipped, LeftOut: out.LeftOut})
	}
	for i, trail := range out.Trails {
		key := groupKey(trail.Rule, trail.Labels) + number(record.Seq) + number(i)
		a.pending = append(a.pending, journal.Item{Table: stepsTable, Day: today, Key: key, Value: trail.Steps})
	}
	for i := range out.Completed {
		summary := &out.Completed[i]
		add(a, summariesTable, journal.DayOf(summary.Ref.Began), number(summary.Ref.Order), summary)
	}
	for _, run := range out.Evicted {
		a.keepRun(run)
		checks := run.ByCheck()
		add(a, checksTable, journal.DayOf(run.Ref.Began), number(run.Ref.Order), &checks)
	}
	a.keepDays(record.Seq, out.Aged)
	for i := range entry.Deliveries {
		add(a, deliveriesTable, today, number(record.Seq)+number(i), &entry.Deliveries[i])
	}
	for _, in := range out.Resolved {
		add(a, incidentsTable, journal.Forever, number(in.ID), in)
		a.pending = append(a.pending,
			journal.Item{Table: headingsTable, Key: number(in.ID), Value: headingOf(in).encode()},
			journal.Item{Table: signaturesTable, Key: in.Signature() + number(in.ID), Value: []byte{}})
	}
}

func (a *archive) keepRun(run *engine.Run) {
	a.run.Reset()
	engine.Encode(&a.run, run)
	a.block = s2.Encode(a.block[:cap(a.block)], a.run.Bytes())
	a.pending = append(a.pending, journal.Item{Table: runsTable, Day: journal.DayOf(run.Ref.Began), Key: number(run.Ref.Order), Value: bytes.Clone(a.block)})
	if a.run.Cap() > maxPooled {
		a.run, a.block = bytes.Buffer{}, nil
	}
}

func (a *archive) flush() error {
	if len(a.pending) == 0 {
		return nil
	}
	err := a.Put(a.pending)
	if a.failing = err != nil; !a.failing {
		clear(a.pending)
		a.pending = a.pending[:0]
	}
	return err
}

// get returns a decoded item, or nil if there is none.
func get[T any](p *Project, table journal.Table, day journal.Day, key string) (*T, error) {
	value, err := p.Archive.Get(table, day, key)
	if err != nil || value == nil {
		return nil, err
	}
	return engine.Decode[T](value)
}

// archivedRun returns a run to attach to an entry. One that retention has removed comes back with no name.
func (p *Project) archivedRun(ref engine.RunRef) (*engine.Run, error) {
	p.mu.RLock()
	failing := p.archive.failing
	p.mu.RUnlock()
	if failing {
		return nil, fmt.Errorf("%w: an earlier run is waiting to be archived", journal.ErrUnavailable)
	}
	gone := &engine.Run{Ref: ref}
	value, err := p.Archive.Get(runsTable, journal.DayOf(ref.Began), number(ref.Order))
	if err != nil || value == nil {
		return gone, err
	}
	if value, err = s2.Decode(nil, value); err != nil {
		return nil, err
	}
	run, err := engine.Decode[engine.Run](value)
	if err == nil && run.Ref.Revision < ref.Revision {
		return gone, nil
	}
	return run, err
}

// heading is what incidents are filtered by. It is stored apart, and not as
// CBOR, so that looking through 100,000 takes milliseconds.
type heading struct {
	opened, resolved         result.Time
	state                    incident.State
	severity, rule, assignee string
	labels                   string // result.Labels.Key
}

func headingOf(in *incident.Incident) heading {
	return heading{in.OpenedAt, in.ResolvedAt, in.State, in.Severity, in.Rule, in.Assignee, in.AllLabels().Key()}
}

func (h heading) encode() []byte {
	return []byte(number(h.opened) + number(h.resolved) + strings.Join([]string{h.severity, h.rule, h.assignee, h.labels}, result.Separator))
}

func decodeHeading(value []byte) heading {
	h := heading{opened: result.Time(binary.BigEndian.Uint64(value)), state: incident.Resolved}
	h.resolved = result.Time(binary.BigEndian.Uint64(value[8:]))
	rest := string(value[16:])
	h.severity, rest, _ = strings.Cut(rest, result.Separator)
	h.rule, rest, _ = strings.Cut(rest, result.Separator)
	h.assignee, h.labels, _ = strings.Cut(rest, result.Separator)
	return h
}
