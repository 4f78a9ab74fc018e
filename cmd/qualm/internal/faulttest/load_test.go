//go:build unix

package faulttest

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/qualm/qualm/bridge/testenv"
	"github.com/qualm/qualm/cmd/qualm/internal/api"
)

var client = &http.Client{Timeout: 2 * time.Second}

func read(response *http.Response, err error) (*http.Response, []byte, bool) {
	if err != nil {
		return nil, nil, false
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return response, body, err == nil
}

// get reports whether the answer is whole, successful and not stale.
func get(url string) (body []byte, ok bool) {
	response, body, ok := read(client.Get(url)) //nolint:bodyclose // read does
	return body, ok && response.StatusCode == http.StatusOK && response.Header.Get(api.StaleHeader) == ""
}

// load is the writers of a test.
type load struct {
	w        *world
	ctx      context.Context
	abort    func()
	stopping atomic.Bool
	running  atomic.Int32
	acked    atomic.Int64
	writers  []*writer
}

// writer turns its subject red and green in turn, one request at a time.
type writer struct {
	*load
	subject string
	random  *rand.Rand
	// flips is the chance that a request changes the colour.
	flips float64
	red   bool
	// greens has when each recovery was first asked for.
	greens []time.Time
	// cases says of each result whether it was acknowledged.
	cases map[string]bool
}

func startLoad(w *world) *load {
	ctx, cancel := context.WithCancel(w.Context())
	var wg sync.WaitGroup
	l := &load{w: w, ctx: ctx, abort: func() { cancel(); wg.Wait() }}
	for i, flips := range []float64{0, 0.01, 0.05, 0.1} { // the first stays red through every fault
		each := &writer{load: l, subject: fmt.Sprint("bot-", i), random: rand.New(rand.NewPCG(w.random.Uint64(), 0)), flips: flips, cases: map[string]bool{}}
		l.writers = append(l.writers, each)
		l.running.Add(1)
		wg.Go(each.write)
	}
	return l
}

func (l *load) finish() {
	l.stopping.Store(true)
	testenv.WaitFor(l.w, "the last results to be taken", func() bool { return l.running.Load() == 0 })
}

func (w *writer) write() {
	defer w.running.Add(-1)
	for w.flip(); !w.stopping.Load() && w.ctx.Err() == nil; time.Sleep(30 * time.Millisecond) {
		switch chance := w.random.Float64(); {
		case chance < w.flips:
			w.flip()
		case chance < 0.6: // with ids, until it is taken
			w.send(w.results("load", 5, true, true), true)
		default: // with none, once: only qualm's own retries could count it twice
			w.send(w.results("load", 2, true, false), false)
		}
	}
	if w.red {
		w.flip()
	}
}

type batch struct {
	body  string
	cases []string
}

func (w *writer) results(check string, count int, pass, withIDs bool) (b batch) {
	for range count {
		name, id := fmt.Sprint(w.subject, "/", len(w.cases)), ""
		if withIDs {
			id = fmt.Sprintf(`"id":%q,`, name)
		}
		w.cases[name], b.cases = false, append(b.cases, name)
		b.body += fmt.Sprintf(`{%s"subject":%q,"check":%q,"case":%q,"pass":%t,"score":0.%d,"latency":%d}`+"\n", id, w.subject, check, name, pass, 50+w.random.IntN(50), w.random.IntN(9))
	}
	return b
}

func (w *writer) anyReplica() string {
	return "http://" + w.w.replicas[w.random.IntN(len(w.w.replicas))].Address
}

func (w *writer) send(b batch, again bool) {
	for ; w.ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
		response, body, ok := read(client.Post(w.anyReplica()+"/api/v1/results", "application/jsonl", strings.NewReader(b.body))) //nolint:bodyclose // read does
		if ok && response.StatusCode == http.StatusOK {
			for _, name := range b.cases {
				w.cases[name] = true
			}
			w.acked.Add(1)
			return
		}
		if ok && (response.StatusCode != http.StatusServiceUnavailable || response.Header.Get("Retry-After") == "") {
			w.w.Errorf("results were refused with %s, and not 503 with Retry-After: %s", response.Status, body)
		}
		if !again {
			return
		}
	}
}

// flip also checks that any replica shows the change at once, or says that it is stale.
func (w *writer) flip() {
	w.red = !w.red
	if !w.red {
		w.greens = append(w.greens, time.Now())
	}
	w.send(w.results("overall", 1, !w.red, true), true)
	var page struct{ Incidents []json.RawMessage }
	body, ok := get(w.anyReplica() + "/api/v1/incidents?state=open&subject=" + w.subject)
	if ok && w.ctx.Err() == nil && (json.Unmarshal(body, &page) != nil || w.red != (len(page.Incidents) == 1)) {
		w.w.Errorf("%s is red: %t; but a replica shows %s", w.subject, w.red, body)
	}
}
