package poller

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/internal/usertext"
)

// Langfuse's limits on a page, and qualm's limits on a response.
const (
	scoresPerPage       = 100
	observationsPerPage = 1000
	maxAnswer           = 64 << 20
	requestTimeout      = time.Minute
	longestRetryAfter   = 24 * time.Hour
	maxNames            = 100_000
)

// A failed request is tried again, with pauses that double.
const (
	firstRetry   = 5 * time.Second
	longestRetry = 5 * time.Minute
)

// statusError is an answer other than 200.
type statusError struct {
	status     int
	retryAfter time.Duration
	Message    string `json:"message"`
	Kind       string `json:"error"`
}

func (r *statusError) Error() string {
	hint := map[int]string{
		http.StatusUnauthorized: "; check the two keys, and that `url` is their region's",
		http.StatusNotFound:     "; check `url`, and that Langfuse is 3.179 or later",
	}[r.status]
	return fmt.Sprintf("Langfuse answered %d %s%s", r.status, usertext.Quote(cmp.Or(r.Message, http.StatusText(r.status))), hint)
}

// withStatus returns the error in err if it has one of the statuses.
func withStatus(err error, statuses ...int) *statusError {
	if r, ok := errors.AsType[*statusError](err); ok && slices.Contains(statuses, r.status) {
		return r
	}
	return nil
}

// get retries until it has an answer, so that a rate limit or an outage does not restart a long read.
func get[Answer any](ctx context.Context, p *reader, path string, query url.Values) (answer Answer, err error) {
	pauses := backoff.ExponentialBackOff{InitialInterval: firstRetry, Multiplier: 2, MaxInterval: longestRetry}
	for {
		body, err := p.request(ctx, path, query)
		if err == nil {
			if json.Unmarshal(body, &answer) != nil {
				return answer, errors.New("the answer is not from Langfuse's API; check `url`")
			}
			return answer, nil
		}
		r, refused := errors.AsType[*statusError](err)
		if refused && r.status != http.StatusTooManyRequests && (r.status < 500 || r.status == http.StatusNotImplemented) {
			return answer, err
		}
		retry := p.Time().Add(pauses.NextBackOff())
		if refused && r.retryAfter > 0 {
			retry = p.Time().Add(r.retryAfter)
		}
		p.reportFailure(ctx, err)
		if p.WaitUntil(ctx, retry) != nil {
			return answer, ctx.Err()
		}
	}
}

func (p *reader) request(ctx context.Context, path string, query url.Values) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	secret, err := p.source.Secret()
	if err != nil {
		return nil, fmt.Errorf("secret_key_file: %w", err)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimRight(p.source.URL, "/")+"/api/public/"+path+"?"+query.Encode(), nil)
	if err != nil {
		return nil, err
	}
	request.SetBasicAuth(p.source.PublicKey, secret)
	response, err := p.client.Do(request)
	if err != nil {
		return nil, fmt.Errorf("no answer from %s: %w", p.source.URL, errors.Unwrap(err)) // without the long query
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxAnswer))
	if response.StatusCode == http.StatusOK {
		return body, err
	}
	r := &statusError{status: response.StatusCode, retryAfter: p.retryAfter(response.Header.Get("Retry-After"))}
	_ = json.Unmarshal(body, r) // the status is reported even without one
	r.Message = strings.ReplaceAll(r.Message, secret, "<secret>")
	return nil, r
}

func (p *reader) retryAfter(header string) time.Duration {
	if date, err := http.ParseTime(header); err == nil {
		return min(date.Sub(p.Now()), longestRetryAfter)
	}
	seconds, _ := strconv.ParseFloat(header, 64) // no header means no delay
	return time.Duration(min(seconds, longestRetryAfter.Seconds()) * float64(time.Second))
}

// eachPage follows a list's cursor for as long as visit wants more.
func eachPage[Item any](ctx context.Context, p *reader, path string, query url.Values, visit func([]Item) (more bool)) error {
	type page struct {
		Data []Item
		Meta struct{ Cursor string }
	}
	for {
		answer, err := get[page](ctx, p, path, query)
		switch {
		case err != nil:
			return err
		case answer.Data == nil:
			return errors.New("the answer has no list of `data`; check `url`")
		case !visit(answer.Data) || answer.Meta.Cursor == "":
			return nil
		case answer.Meta.Cursor == query.Get("cursor"):
			return errors.New("the answer repeats the page before it; check what stands between qualm and Langfuse")
		}
		query.Set("cursor", answer.Meta.Cursor)
	}
}

// eachScore visits the scores timed in [from, to), the latest first.
func (p *reader) eachScore(ctx context.Context, from, to result.Time, visit func([]json.RawMessage) (more bool)) error {
	const layout = "2006-01-02T15:04:05.000Z"
	return eachPage(ctx, p, "v3/scores", url.Values{
		"limit": {strconv.Itoa(scoresPerPage)}, "fields": {"details,subject"},
		"fromTimestamp": {from.Std().UTC().Format(layout)}, "toTimestamp": {to.Std().UTC().Format(layout)},
	}, visit)
}

// nameTraces adds to p.names the traces that Langfuse has, named or not. Version 4
// tells the names only with observations, and version 3 may tell them only trace by trace.
func (p *reader) nameTraces(ctx context.Context, ids []string) error {
	if len(p.names) > maxNames {
		clear(p.names)
	}
	slices.Sort(ids)
	ids = slices.DeleteFunc(slices.Compact(ids), func(id string) bool { _, known := p.names[id]; return known })
	for some := range slices.Chunk(ids, scoresPerPage) {
		err := p.nameByObservations(ctx, some)
		if withStatus(err, http.StatusNotFound, http.StatusNotImplemented) != nil {
			err = p.nameOneByOne(ctx, some)
		}
		if err != nil {
			return fmt.Errorf("looking up the names of traces, which setting `subject` would spare: %w", err)
		}
	}
	return nil
}

func (p *reader) nameByObservations(ctx context.Context, ids []string) error {
	type observation struct{ TraceID, TraceName, Name, ParentObservationID string }
	wanted, _ := json.Marshal(ids) // text always encodes
	return eachPage(ctx, p, "v2/observations", url.Values{
		"limit": {strconv.Itoa(observationsPerPage)}, "fields": {"core,basic,trace_context"},
		"filter": {fmt.Sprintf(`[{"type":"stringOptions","column":"traceId","operator":"any of","value":%s}]`, wanted)},
	}, func(page []observation) bool {
		for _, o := range page {
			if o.TraceName != "" || o.ParentObservationID == "" {
				p.names[o.TraceID] = cmp.Or(o.TraceName, p.names[o.TraceID], o.Name)
			}
		}
		return slices.ContainsFunc(ids, func(id string) bool { return p.names[id] == "" })
	})
}

func (p *reader) nameOneByOne(ctx context.Context, ids []string) error {
	for _, id := range ids {
		trace, err := get[struct{ Name string }](ctx, p, "traces/"+url.PathEscape(id), url.Values{"fields": {"core"}})
		missing := withStatus(err, http.StatusNotFound)
		if err != nil && missing == nil {
			return err
		} else if missing == nil || missing.Kind != "LangfuseNotFoundError" { // that error means the trace may still arrive
			p.names[id] = trace.Name
		}
	}
	return nil
}
