package api

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net/http"
	"slices"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/ingest"
	"github.com/qualm/qualm/bridge/runs"
	"github.com/qualm/qualm/cmd/qualm/internal/client"
	"github.com/qualm/qualm/exporter/formats"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
)

const maxEvents = 100

// Stored is the answer to results: what was stored, and what that changed.
type Stored struct {
	Accepted    int            `json:"accepted"`
	Duplicates  int            `json:"duplicates"`
	History     int            `json:"history"`            // of those accepted
	LeftOut     int            `json:"left_out,omitempty"` // likewise
	OpenRuns    int            `json:"open_runs"`
	Events      []engine.Event `json:"events,omitempty"`
	MoreEvents  int            `json:"more_events,omitempty"`
	Warnings    []string       `json:"warnings,omitempty"`
	Assumptions []string       `json:"assumptions,omitempty"`
}

// Add merges the response to a later request, and keeps only the first events.
func (s *Stored) Add(part Stored) {
	s.Accepted += part.Accepted
	s.Duplicates += part.Duplicates
	s.History += part.History
	s.LeftOut += part.LeftOut
	s.OpenRuns = part.OpenRuns
	kept := min(len(part.Events), maxEvents-len(s.Events))
	s.Events = append(s.Events, part.Events[:kept]...)
	s.MoreEvents += part.MoreEvents + len(part.Events) - kept
	s.Warnings, s.Assumptions = appendNew(s.Warnings, part.Warnings), appendNew(s.Assumptions, part.Assumptions)
}

func appendNew(texts, more []string) []string {
	for _, text := range more {
		if !slices.Contains(texts, text) {
			texts = append(texts, text)
		}
	}
	return texts
}

func (c *call) now() result.Time { return c.project.Time() }

// readOptions reads the parameters that say how to read results, and what to change in each.
func (c *call) readOptions() formats.Options {
	q, now := &c.query, c.now()
	return formats.Options{
		Now: now, Format: q.text("format"), OTLPLabels: c.Config.OTLP.Labels, Slices: c.Config.Slices,
		Overrides: result.Overrides{
			Subject: q.text("subject"), Suite: q.text("suite"), Env: q.text("env"), Run: q.text("run"),
			Version: q.text("version"), Time: q.time("time", now), Labels: q.labels(),
		},
	}
}

func (c *call) postResults() error {
	options := c.readOptions()
	sending := ingest.Sending{Complete: c.query.flag("complete"), Token: c.query.text("upload"), IdempotencyKey: c.Header.Get("Idempotency-Key")}
	if shard := c.query.text("shard"); shard != "" {
		if err := sending.Shard.Set(shard); err != nil {
			c.query.fail("shard", "%v", err)
		}
	}
	if err := c.query.done(); err != nil {
		return err
	}
	in, err := c.readBody()
	defer in.release()
	if err != nil {
		return err
	}
	if err := in.readResults(options, sending); err != nil {
		return err
	}
	out, err := c.store(in, sending)
	if err != nil {
		return err
	}
	if len(out.Events)+len(out.Warnings)+len(out.Assumptions)+len(out.LeftOut) == 0 { // the usual answer, without reflection
		c.start(http.StatusOK)
		in.body.Reset()
		_, _ = c.w.Write(fmt.Appendf(in.body.AvailableBuffer(), // a caller who has left needs no answer
			`{"accepted":%d,"duplicates":%d,"history":%d,"open_runs":%d}`+"\n", out.Accepted, out.Duplicates, out.History, out.OpenRuns))
		return nil
	}
	shown := min(len(out.Events), maxEvents)
	stored := Stored{
		Accepted: out.Accepted, Duplicates: out.Duplicates, History: out.History, LeftOut: len(out.LeftOut), OpenRuns: out.OpenRuns,
		Events: out.Events[:shown], MoreEvents: len(out.Events) - shown, Warnings: out.Warnings, Assumptions: out.Assumptions,
	}
	if stored.LeftOut > 0 {
		stored.Warnings = append(stored.Warnings, out.LeftOutWarning())
	}
	return reply(c, http.StatusOK, stored, nil)
}

func (in *ingestBuffers) readResults(o formats.Options, sending ingest.Sending) error {
	in.request.Reset(o.Now)
	// A request with no results can still complete a run, or stand for a shard that had nothing to do.
	if body := bytes.TrimSpace(in.body.Bytes()); o.Subject != "" && o.Run != "" && (sending.Complete || sending.Shard.Of > 0) {
		named := result.Result{}
		o.Apply(&named)
		if len(body) == 0 || string(body) == "[]" {
			in.request.Name(runs.Key{Scope: series.Scope{Subject: o.Subject, Suite: o.Suite, Env: o.Env}, Name: o.Run})
			return invalid(named.Normalize(o.Now))
		}
	}
	return invalid(formats.ReadBody(in.body.Bytes(), o, in.request.Add))
}

// exportResults streams stored results as JSON Lines, in order of arrival.
func (c *call) exportResults() error {
	since, until := c.query.time("since", c.now()), c.query.time("until", c.now())
	wanted := c.resultLabels()
	if err := c.query.done(); err != nil {
		return err
	}
	c.setJSONLinesType()
	buffered := bufio.NewWriterSize(c.w, 64<<10)
	// A result is never timed after its arrival, so none that arrived before `since` is wanted.
	for r, err := range c.project.Results.All(since) {
		if err == nil && r.Time >= since && (until == 0 || r.Time < until) && hasLabels(r, wanted) {
			_, err = buffered.Write(r.AppendJSON(buffered.AvailableBuffer()))
		}
		if err != nil {
			c.abort(err)
		}
	}
	return buffered.Flush()
}

// resultLabels reads the parameters that select stored results.
func (c *call) resultLabels() result.Labels {
	return c.query.labels(append([]string{"run"}, series.OwnLabels...)...)
}

func (c *call) setJSONLinesType() {
	c.w.Header().Set("Content-Type", "application/jsonl")
	c.w.Header()["X-Content-Type-Options"] = noSniff
}

func hasLabels(r *result.Result, wanted result.Labels) bool {
	own := series.Identity{Scope: series.Scope{Subject: r.Subject, Suite: r.Suite, Env: r.Env}, Check: r.Check, Slices: r.Labels}
	for _, l := range wanted {
		if l.Name == "run" && r.Run != l.Value || l.Name != "run" && own.Label(l.Name) != l.Value {
			return false
		}
	}
	return true
}

// abort ends a response that has begun, so that the client cannot mistake a part for the
// whole. Its last line gives the reason.
func (c *call) abort(err error) {
	if c.Context().Err() == nil {
		c.api.Logger.Warn("An answer was broken off", "path", c.URL.Path, "err", err)
	}
	// A caller who has left needs no reason.
	_, _ = io.WriteString(c.w, client.AbortNotice(err))
	_ = http.NewResponseController(c.w).Flush()
	panic(http.ErrAbortHandler)
}
