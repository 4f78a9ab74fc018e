package alertmanager

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	commoncfg "github.com/prometheus/common/config"

	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/bridge/journal"
	"github.com/qualm/qualm/bridge/testenv"
	"github.com/qualm/qualm/exporter/result"
)

// rig plays the engine and the disk around a Notifier.
type rig struct {
	testing.TB
	*Notifier
	dir            string
	config         Config
	registry       *prometheus.Registry
	hosts          *network // nil for the real one
	began          time.Time
	origin         incident.Origin
	abandonedAfter time.Duration

	full atomic.Bool // The disk takes no writes.

	mu         sync.Mutex // guards what is durable
	records    []journal.Record
	snapshot   journal.Snapshot
	incidents  map[string]incident.Alert
	owed       map[string]bool
	deliveries []incident.Delivery
}

func newRig(t testing.TB) *rig {
	return &rig{TB: t, dir: t.TempDir(), began: time.Now(), incidents: map[string]incident.Alert{}, owed: map[string]bool{}}
}

// simulate runs a test in fake time, with receivers in memory.
func simulate(t *testing.T, test func(r *rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.hosts = newNetwork(t)
		test(r)
	})
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// embed loads an alertmanager.yml, and starts the Notifier the first time.
func (r *rig) embed(file string) {
	r.Helper()
	r.config.ConfigFile, r.config.Alertmanagers = testenv.WriteFile(r, r.dir, "alertmanager.yml", file), nil
	r.apply()
}

func (r *rig) postTo(urls ...string) {
	r.Helper()
	r.config.ConfigFile, r.config.Alertmanagers = "", nil
	for _, url := range urls {
		r.config.Alertmanagers = append(r.config.Alertmanagers, External{URL: commoncfg.Secret(url)})
	}
	r.apply()
}

func (r *rig) apply() {
	r.Helper()
	if r.Notifier != nil {
		r.must(r.Configure(r.config))
		return
	}
	r.boot()
	r.Cleanup(func() { _ = r.Close() })
}

func (r *rig) boot() {
	r.Helper()
	r.registry = prometheus.NewRegistry()
	options := Options{Journal: r, ExternalURL: "http://qualm.test", Registerer: r.registry, abandonedAfter: r.abandonedAfter}
	if r.hosts != nil {
		options.httpOptions = []commoncfg.HTTPClientOption{commoncfg.WithDialContextFunc(r.hosts.dial), commoncfg.WithKeepAlivesDisabled()}
	}
	var err error
	r.Notifier, err = New(context.Background(), options)
	r.must(err)
	r.must(r.Configure(r.config))
	r.Attach("default", r)
	for id := range r.owed {
		r.Want("default", []incident.Alert{r.incidents[id]})
	}
	r.Start()
}

// crash is kill -9, some downtime and a restart.
func (r *rig) crash(downtime time.Duration) {
	r.Helper()
	r.full.Store(true)
	_ = r.Close()
	time.Sleep(downtime)
	r.full.Store(false)
	r.boot()
}

// pass lets fake time go by.
func (r *rig) pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func newAlert(id string, pairs ...string) incident.Alert {
	a := incident.Alert{
		ID: id, Incident: id, StartsAt: result.At(time.Now()),
		Labels: result.LabelsOf(map[string]string{"alertname": "ToneFell", "project": "default", "severity": "warning", "incident": id, "notice": "n1", "subject": id}),
		Annotations: result.LabelsOf(map[string]string{
			"summary":     "bot " + id + " tone: pass rate 0.61 < 0.80",
			"description": "On 40 samples.\nrefund: the reply was curt",
			"url":         "http://qualm.test/incidents/" + id,
		}),
	}
	for pair := range slices.Chunk(pairs, 2) {
		if name, ok := strings.CutPrefix(pair[0], "@"); ok {
			a.Annotations.Set(name, pair[1])
		} else {
			a.Labels.Set(pair[0], pair[1])
		}
	}
	return a
}

func shortAlert(id, kind, about string, pairs ...string) incident.Alert {
	a := newAlert(id, append([]string{"kind", kind, "incident", about, "subject", about}, pairs...)...)
	a.Incident, a.Short = about, true
	return a
}

func manyAlerts(count int) (alerts []incident.Alert, ids []string) {
	for i := range count {
		ids = append(ids, fmt.Sprintf("i%04d", i))
		alerts = append(alerts, newAlert(ids[i]))
	}
	return alerts, ids
}

// open opens an incident with labels, and annotations whose names begin with @.
func (r *rig) open(id string, pairs ...string) { r.want(newAlert(id, pairs...)) }

func (r *rig) want(alerts ...incident.Alert) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, a := range alerts {
		a.Paged = a.Paged || r.incidents[a.ID].Paged
		r.incidents[a.ID], r.owed[a.ID] = a, true
	}
	r.Want("default", alerts)
}

func (r *rig) end(ids ...string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	var alerts []incident.Alert
	for _, id := range ids {
		a := r.incidents[id]
		a.EndedAt, a.Annotations = result.At(time.Now()), slices.Clone(a.Annotations)
		a.Annotations.Set("resolution", "recovered")
		r.incidents[id], alerts = a, append(alerts, a)
	}
	r.Want("default", alerts)
}

func (r *rig) stillOwed() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Sorted(maps.Keys(r.owed))
}

func (r *rig) waitUntilSettled() {
	r.Helper()
	testenv.WaitFor(r, "the last receipt", func() bool { return len(r.stillOwed()) == 0 })
}

func (r *rig) log() []incident.Delivery {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.deliveries)
}

func (r *rig) statuses() (statuses []string) {
	for _, d := range r.log() {
		statuses = append(statuses, string(d.Status))
	}
	return statuses
}

func (r *rig) equal(what string, got []string, want ...string) {
	r.Helper()
	if !slices.Equal(got, want) {
		r.Fatalf("%s after %s:\n got %q\nwant %q", what, time.Since(r.began), got, want)
	}
}

// heard compares all messages so far, each written as "+firing -resolved".
func (r *rig) heard(receiver *testenv.Receiver, want ...string) {
	r.Helper()
	r.equal("messages", transcript(receiver), want...)
}

func transcript(receiver *testenv.Receiver) (lines []string) {
	for _, m := range receiver.Messages() {
		var words []string
		for _, a := range m.Alerts {
			words = append(words, map[string]string{"firing": "+", "resolved": "-"}[a.Status]+a.Labels["subject"])
		}
		slices.Sort(words)
		lines = append(lines, strings.Join(words, " "))
	}
	return lines
}

func (r *rig) call(method, path, body string) *httptest.ResponseRecorder {
	request := httptest.NewRequest(method, path, strings.NewReader(body))
	request.Header.Set("Content-Type", "application/json")
	response := httptest.NewRecorder()
	r.Handler().ServeHTTP(response, request)
	return response
}

func silenceJSON(subject string, d time.Duration) string {
	return fmt.Sprintf(`{"matchers":[{"name":"subject","value":%q,"isRegex":false}],"startsAt":%q,"endsAt":%q,"createdBy":"test","comment":"test"}`,
		subject, time.Now().Format(time.RFC3339Nano), time.Now().Add(d).Format(time.RFC3339Nano))
}

func (r *rig) silence(subject string, d time.Duration) {
	r.Helper()
	if response := r.call("POST", "/api/v2/silences", silenceJSON(subject, d)); response.Code != http.StatusOK {
		r.Fatalf("silence: %d %s", response.Code, response.Body)
	}
}

func (r *rig) Report(_ context.Context, receipts []incident.Receipt, deliveries []incident.Delivery) error {
	if r.full.Load() {
		return journal.ErrUnavailable
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, receipt := range receipts {
		a := r.incidents[receipt.Alert]
		if receipt.Stage == incident.Closed && (!a.Paged || a.EndedAt == 0) {
			r.Errorf("%s is closed before its page or its end", a.ID)
		}
		a.Paged = true
		r.incidents[a.ID] = a
		if a.Short || receipt.Stage == incident.Closed {
			delete(r.owed, a.ID)
		}
	}
	r.deliveries = append(r.deliveries, deliveries...)
	return nil
}

func (r *rig) Alert(id string) (incident.Alert, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	a, ok := r.incidents[id]
	return a, ok && !a.Short
}

func (r *rig) Origin() incident.Origin {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.origin
}

func (r *rig) Describe(id string) (json.RawMessage, bool) {
	a, ok := r.Alert(id)
	return fmt.Appendf(nil, `{"id":%q,"summary":%q}`, id, a.Annotations.Get("summary")), ok
}

func (r *rig) LoadSnapshot(context.Context) (journal.Snapshot, error) { return r.snapshot, nil }

func (r *rig) Replay(context.Context, uint64) iter.Seq2[journal.Record, error] {
	return func(yield func(journal.Record, error) bool) {
		for _, record := range r.records {
			if !yield(record, nil) {
				return
			}
		}
	}
}

func (r *rig) Commit(_ context.Context, entries [][]byte) ([]journal.Record, error) {
	if r.full.Load() {
		return nil, journal.ErrUnavailable
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, data := range entries {
		r.records = append(r.records, journal.Record{Seq: r.snapshot.Seq + uint64(len(r.records)) + 1, Data: data})
	}
	return slices.Clone(r.records[len(r.records)-len(entries):]), nil
}

func (r *rig) SaveSnapshot(_ context.Context, snapshot journal.Snapshot) error {
	if r.full.Load() {
		return journal.ErrUnavailable
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.records, r.snapshot = slices.Clone(r.records[snapshot.Seq-r.snapshot.Seq:]), snapshot
	return nil
}

// network is HTTP in memory, which fake time needs. A host with no handler refuses connections.
type network struct {
	hosts       sync.Map
	connections chan net.Conn
}

func newNetwork(t testing.TB) *network {
	n := &network{connections: make(chan net.Conn)}
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		handler, _ := n.hosts.Load(r.Host)
		handler.(http.Handler).ServeHTTP(w, r)
	})}
	go func() { _ = server.Serve(n) }()
	t.Cleanup(func() { _ = server.Close() })
	return n
}

func (n *network) receiver(host string) *testenv.Receiver {
	receiver := &testenv.Receiver{}
	n.hosts.Store(host, receiver)
	return receiver
}

func (n *network) dial(_ context.Context, _, address string) (net.Conn, error) {
	if _, ok := n.hosts.Load(strings.TrimSuffix(address, ":80")); !ok {
		return nil, &net.OpError{Op: "dial", Err: syscall.ECONNREFUSED}
	}
	httpClient, server := net.Pipe()
	n.connections <- server
	return httpClient, nil
}

func (n *network) Accept() (net.Conn, error) {
	if connection, ok := <-n.connections; ok {
		return connection, nil
	}
	return nil, errors.New("closed")
}

func (n *network) Close() error   { close(n.connections); return nil }
func (n *network) Addr() net.Addr { return &net.TCPAddr{} }

func starter(t testing.TB, s Starter) string {
	t.Helper()
	text, err := s.Text()
	if err != nil {
		t.Fatal(err)
	}
	return text
}

// standard runs the route that qualm init writes, to one webhook.
func (r *rig) standard() *testenv.Receiver {
	team := r.hosts.receiver("team")
	r.embed(starter(r, Starter{Webhook: "http://team/hook/s3cret"}))
	return team
}
