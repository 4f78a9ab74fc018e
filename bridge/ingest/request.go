// Package ingest gathers the results of one request into the form that the journal stores.
package ingest

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/qualm/qualm/bridge/dedup"
	"github.com/qualm/qualm/bridge/runs"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
)

// Upload is one request's results, which are stored whole or not at all.
type Upload struct {
	// Results are in order of time, if any of them is part of no run.
	Results packed     `cbor:"1,keyasint,omitempty"`
	Count   int        `cbor:"2,keyasint,omitempty"`
	Runs    []runs.Key `cbor:"3,keyasint,omitempty"`
	// Reviews says that some result is a person's.
	Reviews  bool       `cbor:"4,keyasint,omitempty"`
	Complete bool       `cbor:"5,keyasint,omitempty"`
	Shard    runs.Shard `cbor:"6,keyasint,omitzero"`
	// Token is shared by the parts of a file that was too large for one request.
	Token uint64 `cbor:"7,keyasint,omitempty"`
	// Key is the hash of the Idempotency-Key and the request.
	Key series.ID `cbor:"8,keyasint,omitzero"`
	// Lenient is in entries of format 1 only. It drops the results whose series would pass the limit, instead of refusing all.
	Lenient bool `cbor:"20,keyasint,omitempty"`
	// Source names the one that polled the results. Imported says that they are from before it was first polled, and so are history.
	Source   string `cbor:"21,keyasint,omitempty"`
	Imported bool   `cbor:"22,keyasint,omitempty"`
}

// Whole reports whether the upload brings all that its sender has of its runs.
func (u *Upload) Whole() bool { return u.Complete || u.Shard.Of > 0 }

// StoredSize returns about how many bytes an upload from a Request takes in the journal.
func (u *Upload) StoredSize() int { return len(u.Results.block) + (1+len(u.Runs))*runKeyMemory }

// Clone returns a copy that outlives its Request.
func (u *Upload) Clone() *Upload {
	c := *u
	c.Results, c.Runs = u.Results.clone(), slices.Clone(u.Runs)
	return &c
}

// Stored yields the results that were not skipped as duplicates, with their indexes.
func (u *Upload) Stored(skipped []int) iter.Seq2[int, *result.Result] {
	return func(yield func(int, *result.Result) bool) {
		rest := skipped
		for i, r := range u.Results.All() {
			if len(rest) > 0 && rest[0] == i {
				rest = rest[1:]
			} else if !yield(i, r) {
				return
			}
		}
	}
}

// Overrides and a tool's shared fields can make the stored form far larger than the body.
const maxStored = 4 * result.MaxRequest

// ErrTooLarge refuses a request whose results are too large together.
var ErrTooLarge = fmt.Errorf("the results take up over %d MiB once stored; send them in smaller requests, or with `qualm push`", maxStored>>20)

// Request gathers normalized results into an Upload. Reset makes it ready.
type Request struct {
	now, last result.Time // last is the time of the result that was added last
	results   buffer
	runs      map[runs.Key]struct{}
	upload    Upload
	// Lone results are evaluated in order of time.
	lone, disordered bool
}

// Reset empties the request, keeping its memory. now is about when it arrived.
func (q *Request) Reset(now result.Time) {
	*q = Request{now: now, results: buffer{open: q.results.open[:0], block: q.results.block}}
}

// Add copies a result into the request. It has the shape of a reader's emit function.
func (q *Request) Add(r *result.Result) error {
	if q.Size() > maxStored {
		return ErrTooLarge
	}
	q.results.add(r)
	at := r.TimeOn(q.now)
	q.disordered = q.disordered || q.upload.Count > 0 && at < q.last
	q.last = at
	q.upload.Count++
	q.lone, q.upload.Reviews = q.lone || r.Run == "", q.upload.Reviews || r.Human
	if r.Run != "" && !r.Simulated {
		q.Name(runs.Key{Scope: series.Scope{Subject: r.Subject, Suite: r.Suite, Env: r.Env}, Name: r.Run})
	}
	return nil
}

// Name makes a run part of the request, even if it brings no result for it.
func (q *Request) Name(run runs.Key) {
	if n := len(q.upload.Runs); n > 0 && q.upload.Runs[n-1] == run {
		return
	}
	if _, named := q.runs[run]; named {
		return
	}
	if q.runs == nil {
		q.runs = map[runs.Key]struct{}{}
	}
	for _, text := range []*string{&run.Subject, &run.Suite, &run.Env, &run.Name} {
		*text = strings.Clone(*text)
	}
	q.runs[run], q.upload.Runs = struct{}{}, append(q.upload.Runs, run)
}

// Sending says how a request relates to its runs and to other requests.
type Sending struct {
	Complete              bool
	Shard                 runs.Shard
	Token, IdempotencyKey string
}

// Upload returns the request as the journal stores it, which is valid until the next Reset.
func (q *Request) Upload(s Sending) *Upload {
	if q.lone && q.disordered {
		q.results.sortByTime(q.now, q.upload.Count)
		q.disordered = false
	}
	u := &q.upload
	u.Results, u.Complete, u.Shard = q.results.pack(), s.Complete && s.Shard.Of == 0, s.Shard
	if s.Token != "" {
		u.Token = xxh3.HashString(s.Token) | 1<<63 // apart from the numbers of entries
	}
	if s.IdempotencyKey != "" {
		u.Key = q.key(s)
	}
	return u
}

// key covers the results too, so that a key used again by mistake loses none.
// It leaves out their times, which a sender may stamp anew when it retries.
func (q *Request) key(s Sending) series.ID {
	var sum uint64
	var buf []byte
	for _, r := range q.upload.Results.All() {
		r.Time = 0
		buf = r.Append(buf[:0])
		sum += xxh3.Hash(buf)
	}
	return dedup.Hash(fmt.Appendf(nil, "%s%s%d %v %v", result.Separator, s.IdempotencyKey, sum, s.Complete, &s.Shard))
}
