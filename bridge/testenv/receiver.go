package testenv

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"
)

// Hang, passed to Answer, makes a Receiver never respond.
const Hang = -1

// Receiver is a webhook that records what it is sent. Its zero value is a
// handler that accepts everything.
type Receiver struct {
	// URL is set by NewReceiver. Any path below it works.
	URL string

	mu       sync.Mutex
	status   int
	accepted []Message
	refused  []Message
}

// Message is a request to a Receiver. Status and Alerts are filled in when the
// body is Alertmanager's webhook format.
type Message struct {
	Time   time.Time   `json:"-"`
	Path   string      `json:"-"`
	Header http.Header `json:"-"`
	Body   []byte      `json:"-"`
	Status string
	Alerts []Alert
}

// Alert is an alert in a Message.
type Alert struct {
	Status              string
	Labels, Annotations map[string]string
	StartsAt, EndsAt    time.Time
}

// NewReceiver starts a Receiver on loopback.
func NewReceiver(t testing.TB) *Receiver {
	r := &Receiver{}
	server := httptest.NewServer(r)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	r.URL = server.URL
	return r
}

// Answer sets the HTTP status for later requests, or Hang. 200 accepts them again.
func (r *Receiver) Answer(status int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.status = status
}

// ServeHTTP records the request.
func (r *Receiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	body, err := io.ReadAll(request.Body)
	if err != nil {
		return
	}
	message := Message{Time: time.Now(), Path: request.URL.Path, Header: request.Header, Body: body}
	_ = json.Unmarshal(body, &message) // Other formats are read from Body.

	r.mu.Lock()
	status := max(r.status, http.StatusOK)
	hang := r.status == Hang
	if status == http.StatusOK && !hang {
		r.accepted = append(r.accepted, message)
	} else {
		r.refused = append(r.refused, message)
	}
	r.mu.Unlock()

	switch {
	case hang:
		<-request.Context().Done()
	case status == http.StatusOK:
		fmt.Fprint(w, "ok") // As Slack does.
	default:
		http.Error(w, "cannot POST "+request.URL.Path, status)
	}
}

// Messages returns the requests that were accepted, in order.
func (r *Receiver) Messages() []Message {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.accepted)
}

// Refused returns the requests that failed or hung, in order.
func (r *Receiver) Refused() []Message {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.refused)
}

// Wait returns the accepted requests once there are at least n.
func (r *Receiver) Wait(t testing.TB, n int) []Message {
	t.Helper()
	WaitFor(t, fmt.Sprintf("message %d", n), func() bool { return len(r.Messages()) >= n })
	return r.Messages()
}
