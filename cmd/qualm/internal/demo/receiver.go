package demo

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/alertmanager/template"
)

// receiver is a webhook receiver that prints what Alertmanager sends it.
type receiver struct {
	url    string
	server *http.Server

	mu  sync.Mutex
	out io.Writer
}

func newReceiver(out io.Writer) (*receiver, error) {
	socket, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	h := &receiver{url: "http://" + socket.Addr().String(), out: out}
	h.server = &http.Server{Handler: h, ReadHeaderTimeout: time.Minute}
	go func() { _ = h.server.Serve(socket) }() // a message that does not arrive is reported by whoever waits for it
	return h, nil
}

func (h *receiver) close() { _ = h.server.Close() }

// mute stops the printing of messages.
func (h *receiver) mute() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.out = io.Discard
}

func (h *receiver) printf(format string, args ...any) {
	h.mu.Lock()
	defer h.mu.Unlock()
	fmt.Fprintf(h.out, format+"\n", args...)
}

func (h *receiver) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var message template.Data
	if err := json.NewDecoder(r.Body).Decode(&message); err != nil || len(message.Alerts) == 0 {
		http.Error(w, "expected Alertmanager's webhook", http.StatusBadRequest)
		return
	}
	title, alerts := "PAGE (firing)", message.Alerts.Firing()
	if len(alerts) == 0 {
		title, alerts = "RECOVERY (resolved)", message.Alerts
	}
	// A notice may hold several alerts; the first stands for them here.
	first := alerts[0]
	lines := []string{first.Labels["alertname"] + ": " + first.Annotations["summary"]}
	lines = append(lines, strings.Split(first.Annotations["description"], "\n")...)
	for _, other := range alerts[1:] {
		lines = append(lines, "Also "+other.Labels["alertname"]+": "+other.Annotations["summary"])
	}
	h.printf("\n  ┌─ %s\n  │ %s\n  └─ %s\n", title, strings.Join(lines, "\n  │ "), first.Annotations["url"])
}
