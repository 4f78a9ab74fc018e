package backtest

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"io"

	"github.com/qualm/qualm/bridge/archive"
	"github.com/qualm/qualm/bridge/runs"
	"github.com/qualm/qualm/bridge/service"
	"github.com/qualm/qualm/exporter/result"
)

// Request says how a server was sent the results that follow it.
type Request struct {
	// Number is shared by the parts of a split file, and More is set on all of them but the last.
	Number   uint64 `json:"request,string"`
	More     bool   `json:"more,omitzero"`
	Complete bool   `json:"complete,omitzero"`
	Shard    int    `json:"shard,omitzero"`
	Shards   int    `json:"shards,omitzero"`
}

// whole reports whether the request replaced what earlier ones had brought for its cases.
func (q Request) whole() bool { return q.Complete || q.Shards > 0 }

// Stored reads a server's results in order of arrival, and tells begin of each request that named a run.
type Stored func(begin func(Request) error, emit func(*result.Result) error) error

// StoredIn reads the results that a project has had from a time on.
func StoredIn(p *service.Project, since result.Time) Stored {
	return func(begin func(Request) error, emit func(*result.Result) error) error {
		for u, err := range p.Results.Uploads(since) {
			if err != nil {
				return err
			}
			q := Request{Number: cmp.Or(u.Token, u.Seq), Complete: u.Complete, Shard: u.Shard.Index, Shards: u.Shard.Of}
			q.More = u.Token != 0 && !q.whole()
			if len(u.Runs) > 0 || u.Token != 0 {
				err = begin(q)
			}
			if err == nil {
				err = readUpload(u, q, emit)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
}

// readUpload gives each result its time and its id. It includes the duplicates in
// a run that also got something new, since a retry does not replace what it sends again.
func readUpload(u archive.Upload, q Request, emit func(*result.Result) error) error {
	var newest map[runs.Key]result.Time
	if len(u.Skipped) > 0 && (q.whole() || q.More) {
		newest = map[runs.Key]result.Time{}
		for _, r := range u.Stored(u.Skipped) {
			newest[keyOf(r)] = max(newest[keyOf(r)], r.TimeOn(u.Arrival))
		}
	}
	ids, skipped := result.Identifier{Whole: q.whole(), Shard: q.Shard}, u.Skipped
	for i, r := range u.Results.All() {
		r.ID, r.Time = cmp.Or(r.ID, string(ids.Derive(r))), r.TimeOn(u.Arrival)
		if len(skipped) > 0 && skipped[0] == i {
			skipped, r.Time = skipped[1:], newest[keyOf(r)]
			if r.Time == 0 || r.Run == "" {
				continue
			}
		}
		if err := emit(r); err != nil {
			return err
		}
	}
	return nil
}

// Write writes the requests, and the results that are wanted, as JSON Lines.
func (s Stored) Write(w io.Writer, wanted func(*result.Result) bool) error {
	buffered := bufio.NewWriterSize(w, 64<<10)
	requests := json.NewEncoder(buffered)
	err := s(func(q Request) error { return requests.Encode(q) }, func(r *result.Result) (err error) {
		if wanted(r) {
			_, err = buffered.Write(r.AppendJSON(buffered.AvailableBuffer()))
		}
		return err
	})
	return cmp.Or(err, buffered.Flush())
}

// maxStoredLine is far above what the limits on a result's fields allow.
const maxStoredLine = 1 << 20

// StoredLines reads what Write wrote.
func StoredLines(r io.Reader) Stored {
	return func(begin func(Request) error, emit func(*result.Result) error) (err error) {
		lines := bufio.NewScanner(r)
		lines.Buffer(make([]byte, maxStoredLine), maxStoredLine)
		for err == nil && lines.Scan() {
			var q Request
			if !bytes.HasPrefix(lines.Bytes(), []byte(`{"request":`)) {
				err = result.ReadJSON(lines.Bytes(), emit)
			} else if err = json.Unmarshal(lines.Bytes(), &q); err == nil {
				err = begin(q)
			}
		}
		return cmp.Or(lines.Err(), err) // a broken connection leaves half a line, and is the better reason
	}
}
