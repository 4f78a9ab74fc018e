package upload

import (
	"cmp"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/qualm/qualm/bridge/runs"
	"github.com/qualm/qualm/cmd/qualm/internal/api"
	"github.com/qualm/qualm/cmd/qualm/internal/client"
	"github.com/qualm/qualm/exporter/result"
)

type request struct {
	query   url.Values
	key     string
	size    int
	results []result.Result
}

// recorder stands in for the server, to show what is sent and to fail on demand.
type recorder struct {
	requests []request
	// fail may answer the nth request itself.
	fail func(n int, w http.ResponseWriter) bool
}

func (s *recorder) start(t *testing.T) *client.Client {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		unpacked, err := gzip.NewReader(r.Body)
		must(t, err)
		body, err := io.ReadAll(unpacked)
		must(t, err)
		got := request{query: r.URL.Query(), key: r.Header.Get("Idempotency-Key"), size: len(body)}
		must(t, result.ReadJSON(body, func(r *result.Result) error {
			got.results = append(got.results, r.Clone())
			return nil
		}))
		s.requests = append(s.requests, got)
		if s.fail == nil || !s.fail(len(s.requests), w) {
			fmt.Fprintf(w, `{"accepted":%d,"events":[{"event":"firing"}],"warnings":["same"]}`, len(got.results))
		}
	}))
	t.Cleanup(server.Close)
	c, err := client.New(client.Options{URL: server.URL})
	must(t, err)
	return c
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Error(err)
	}
}

const testLimit = 4096

func (s *recorder) send(t *testing.T, o Options, results ...result.Result) (api.Stored, error) {
	u := newLimited(o, testLimit)
	defer u.Close()
	for _, r := range results {
		must(t, u.Add(&r))
	}
	return u.Send(context.Background(), s.start(t))
}

func TestOneRequestIsSentAsItIs(t *testing.T) {
	r := result.Result{
		Subject: "bot", Run: "1", Case: "c", Reason: "a \"b\"\n", Score: result.Some(1e-9), Pass: result.Failed, Human: true,
		Time: 1767225600123456789, Labels: result.Labels{{Name: "a", Value: "b"}, {Name: "c", Value: "d"}},
	}
	var s recorder
	for _, o := range []Options{{}, {Partial: true}, {Shard: runs.Shard{Index: 2, Of: 3}}} {
		_, err := s.send(t, o, r)
		must(t, err)
	}
	for i, want := range []string{"complete=true&project=", "project=", "project=&shard=2%2F3"} {
		if got := s.requests[i]; got.query.Encode() != want || !reflect.DeepEqual(got.results, []result.Result{r}) {
			t.Errorf("got %+v, want %s with %+v", got, want, r)
		}
	}
	if s.requests[0].key == s.requests[1].key {
		t.Error("two uploads have one Idempotency-Key, so the second would be ignored")
	}
}

func TestSplitUploadMeansTheSame(t *testing.T) {
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	var results []result.Result
	var wantIDs []string
	whole := result.Identifier{Whole: true, Shard: 2}
	for i := range 300 {
		repeat := result.Result{Subject: "bot", Run: "1", Score: result.Some(float64(i % 20))}
		wantIDs = append(wantIDs, string(whole.Derive(&repeat)))
		results = append(results, repeat, result.Result{Subject: "live", Time: result.Time(1e18 + i*7%300*1e9)})
	}
	var s recorder
	reply, err := s.send(t, Options{Shard: runs.Shard{Index: 2, Of: 3}}, results...)
	must(t, err)
	if reply.Accepted != len(results) || len(reply.Events) != len(s.requests) || len(reply.Warnings) != 1 || len(s.requests) < 2 {
		t.Fatalf("%d requests gave %+v", len(s.requests), reply)
	}
	var ids []string
	var times []result.Time
	keys := map[string]bool{}
	for i, part := range s.requests {
		token, last := part.query.Get("upload"), i == len(s.requests)-1
		if token == "" || token != s.requests[0].query.Get("upload") || part.query.Has("shard") != last || part.size > testLimit || keys[part.key] {
			t.Errorf("part %d has %d bytes, the query %v and the key %s", i, part.size, part.query, part.key)
		}
		keys[part.key] = true
		for _, r := range part.results {
			if r.Run != "" {
				ids = append(ids, r.ID)
			} else {
				times = append(times, r.Time)
			}
		}
	}
	slices.Sort(ids)
	slices.Sort(wantIDs)
	if !slices.Equal(ids, wantIDs) {
		t.Error("the ids are not those that one request would have had")
	}
	if !slices.IsSorted(times) {
		t.Error("lone results are not in order of time")
	}
	if left, _ := os.ReadDir(temporary); len(left) > 0 {
		t.Errorf("%v is left behind", left)
	}
}

func TestRetries(t *testing.T) {
	for _, c := range []struct {
		name       string
		status     int
		retryAfter string
		retried    bool
		atLeast    time.Duration
	}{
		{name: "busy", status: 503, retryAfter: "1", retried: true, atLeast: time.Second},
		{name: "a proxy's error", status: 502, retried: true},
		{name: "the answer is lost", retried: true},
		{name: "a bad record", status: 400},
		{name: "too many series", status: 429},
		{name: "away for long", status: 503, retryAfter: "3600"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			s := recorder{fail: func(n int, w http.ResponseWriter) bool {
				if n == 1 && c.status == 0 {
					panic(http.ErrAbortHandler)
				} else if n == 1 {
					w.Header().Set("Retry-After", c.retryAfter)
					http.Error(w, `{"error":"no"}`, c.status)
				}
				return n == 1
			}}
			start := time.Now()
			_, err := s.send(t, Options{Retries: 1}, result.Result{Subject: "bot"})
			if (err == nil) != c.retried || time.Since(start) < c.atLeast {
				t.Fatalf("got %v after %v", err, time.Since(start))
			}
			if c.retried && !reflect.DeepEqual(s.requests[0], s.requests[1]) {
				t.Errorf("the retry differs: %+v", s.requests)
			}
		})
	}
}

func TestRetriesEnd(t *testing.T) {
	s := recorder{fail: func(_ int, w http.ResponseWriter) bool {
		http.Error(w, `{"error":"the disk is full"}`, http.StatusServiceUnavailable)
		return true
	}}
	_, err := s.send(t, Options{Retries: 2}, result.Result{Subject: "bot"})
	if len(s.requests) != 3 || !strings.Contains(cmp.Or(err, io.EOF).Error(), "the disk is full") {
		t.Errorf("got %v after %d requests", err, len(s.requests))
	}
}
