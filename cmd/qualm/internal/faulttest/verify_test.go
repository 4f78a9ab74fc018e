//go:build unix

package faulttest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/bridge/journal"
	"github.com/qualm/qualm/bridge/journal/disk"
	"github.com/qualm/qualm/bridge/testenv"
	"github.com/qualm/qualm/exporter/result"
)

// listed is an incident as the API shows it.
type listed struct {
	ID         incident.ID
	Rule       string
	State      incident.State
	OpenedAt   result.Time `json:"opened_at"`
	ResolvedAt result.Time `json:"resolved_at"`
}

func (w *world) verify(l *load) {
	episodes := 0
	for _, each := range l.writers {
		episodes += len(each.greens)
	}
	testenv.WaitFor(w, "every incident to be paged and to recover", func() bool { return len(w.heard().recovered) >= episodes })
	digests, lists := w.awaitAgreement(), make([][]listed, len(w.replicas))
	for i, r := range w.replicas {
		lists[i] = w.incidents(r)
	}
	for _, r := range w.replicas {
		w.set(r, "/stop") // a kill would lose the end of its copy
		r.Kill()
	}
	w.verifyLogs()

	calm := w.foldCalmly(digests)
	w.verifyCounts(l, calm)
	var want []listed
	for _, in := range slices.Backward(calm.incidents) {
		want = append(want, listed{in.ID, in.Rule, in.State, in.OpenedAt, in.ResolvedAt})
	}
	for i, got := range lists {
		if !slices.Equal(got, want) {
			w.Errorf("replica %d lists %d incidents that are not the %d of an undisturbed engine", i, len(got), len(want))
		}
	}
	if len(want) != episodes {
		w.Fatalf("there are %d incidents for %d episodes", len(want), episodes)
	}
	w.verifyMessages(l, calm.incidents)
}

func (w *world) verifyLogs() {
	for _, r := range w.replicas {
		output := r.Output()
		for _, complaint := range []string{"state differs", "lost records", "panic", "is damaged"} {
			if strings.Contains(output, complaint) {
				w.Errorf("a replica logged %q", complaint)
			}
		}
	}
}

// awaitAgreement returns the digest that all replicas have at one record.
func (w *world) awaitAgreement() digest {
	digests := make([]digest, len(w.replicas))
	testenv.WaitFor(w, "the replicas to reach the same record", func() bool {
		for i, r := range w.replicas {
			if json.Unmarshal([]byte(r.control("/digest")), &digests[i]) != nil || digests[i].Seq != digests[0].Seq {
				return false
			}
		}
		return true
	})
	if len(slices.Compact(slices.Clone(digests))) != 1 {
		w.Errorf("the replicas' digests differ: %v", digests)
	}
	return digests[0]
}

func (w *world) incidents(r *replica) (all []listed) {
	for before := ""; ; {
		var page struct {
			Incidents []listed
			Next      incident.ID
		}
		testenv.WaitFor(w, "a list of incidents", func() bool {
			body, ok := get("http://" + r.Address + "/api/v1/incidents?limit=500" + before)
			return ok && json.Unmarshal(body, &page) == nil
		})
		all, before = append(all, page.Incidents...), fmt.Sprint("&before=", page.Next)
		if page.Next == 0 {
			return all
		}
	}
}

// records returns the whole journal, pieced together from the replicas' copies.
func (w *world) records() map[uint64]journal.Record {
	records := map[uint64]journal.Record{}
	for _, dir := range w.stores {
		store, err := disk.Open(dir, disk.Options{})
		if err != nil {
			w.Fatal(err)
		}
		for record, err := range store.Archive("default").Records(0) {
			if err != nil {
				w.Fatal(err)
			}
			if other, known := records[record.Seq]; known && (other.Time != record.Time || !bytes.Equal(other.Data, record.Data)) {
				w.Fatalf("two replicas differ on record %d", record.Seq)
			}
			record.Data = bytes.Clone(record.Data)
			records[record.Seq] = record
		}
		if err := store.Close(); err != nil {
			w.Fatal(err)
		}
	}
	return records
}

// calm is what one undisturbed engine makes of the journal.
type calm struct {
	counted   map[string]int // by case
	incidents []*incident.Incident
}

func (w *world) foldCalmly(until digest) calm {
	records, e := w.records(), engine.New()
	c, incidents := calm{counted: map[string]int{}}, map[incident.ID]*incident.Incident{}
	for seq := uint64(1); seq <= until.Seq; seq++ {
		entry, err := engine.DecodeEntry(records[seq].Data)
		if err != nil {
			w.Fatalf("record %d: %v", seq, err)
		}
		out := e.Apply(seq, records[seq].Time, entry)
		if entry.Upload != nil && out.Err == nil {
			for _, r := range entry.Upload.Stored(out.Skipped) {
				c.counted[strings.Clone(r.Case)]++
			}
		}
		for _, in := range out.Resolved {
			incidents[in.ID] = in
		}
	}
	if got := digestOf(e); got != until {
		w.Errorf("an undisturbed engine has the digest %v, and the replicas %v", got, until)
	}
	maps.Copy(incidents, e.Incidents.ByID)
	for _, id := range slices.Sorted(maps.Keys(incidents)) {
		c.incidents = append(c.incidents, incidents[id])
	}
	return c
}

func (w *world) verifyCounts(l *load, c calm) {
	acked := 0
	for _, each := range l.writers {
		for name, acknowledged := range each.cases {
			if count := c.counted[name]; count > 1 || acknowledged && count == 0 {
				w.Errorf("the result %s (acknowledged: %t) was counted %d times", name, acknowledged, count)
			} else if acknowledged {
				acked++
			}
		}
	}
	w.Logf("%d acknowledged results, each counted once", acked)
}

// heard is what the receiver was told, with the first message that said so of each incident.
type heard struct {
	paged, recovered map[string]testenv.Message
	// repeated messages hold no news; a late one shows an incident as firing after its recovery.
	messages, repeated, late int
}

func (w *world) heard() heard {
	h := heard{paged: map[string]testenv.Message{}, recovered: map[string]testenv.Message{}}
	for _, message := range w.receiver.Messages() {
		known, late := len(h.paged)+len(h.recovered), false
		for _, alert := range message.Alerts {
			id, told := alert.Labels["incident"], h.paged
			if alert.Status == "resolved" {
				told = h.recovered
			} else if _, over := h.recovered[id]; over {
				late = true
			}
			if _, already := told[id]; !already {
				told[id] = message
			}
		}
		h.messages++
		if len(h.paged)+len(h.recovered) == known {
			h.repeated++
		}
		if late {
			h.late++
		}
	}
	return h
}

func (w *world) verifyMessages(l *load, incidents []*incident.Incident) {
	h := w.heard()
	for _, each := range l.writers {
		own := slices.DeleteFunc(slices.Clone(incidents), func(in *incident.Incident) bool { return in.Group.Get("subject") != each.subject })
		for i, in := range own {
			page, paged := h.paged[in.ID.String()]
			recovery, recovered := h.recovered[in.ID.String()]
			switch {
			case !paged || !recovered || recovery.Time.Before(page.Time):
				w.Errorf("incident %s was not paged (%t) and then recovered (%t)", in.ID, paged, recovered)
			case recovery.Time.Before(each.greens[i]):
				w.Errorf("incident %s was said to recover %s before it did", in.ID, each.greens[i].Sub(recovery.Time))
			}
		}
	}
	if len(h.paged) != len(incidents) {
		w.Errorf("%d incidents were paged, of %d", len(h.paged), len(incidents))
	}
	w.Logf("%d incidents in %d messages, of which %d were repeats and %d came late", len(incidents), h.messages, h.repeated, h.late)
}
