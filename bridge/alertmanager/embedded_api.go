package alertmanager

import (
	"context"
	"net/http"
	"strings"
	"sync"

	v2 "github.com/prometheus/alertmanager/api/v2"
	"github.com/prometheus/alertmanager/labelset"
	"github.com/prometheus/client_golang/prometheus"
)

// maxRequest bounds what the API and the relay read.
const maxRequest = 64 << 20

// Handler serves /api/v2/ of the embedded Alertmanager. Strip any prefix first.
func (n *Notifier) Handler() http.Handler {
	return http.MaxBytesHandler(&api{n: n}, maxRequest)
}

type api struct {
	n *Notifier

	// Building the handler is slow, so it is done at the first request after each reload.
	mu      sync.Mutex
	madeFor *embedded
	handler http.Handler
}

func (a *api) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	a.n.mu.Lock()
	b, running := a.n.backend.(*embedded)
	configured := a.n.loaded.file != nil
	a.n.mu.Unlock()
	switch {
	case !running && configured:
		writeError(w, http.StatusServiceUnavailable, "the embedded Alertmanager is starting or stopping")
	case !running:
		writeError(w, http.StatusNotFound, "no Alertmanager is embedded; set alerting.config_file, or use the API of your own Alertmanager")
	case !strings.HasPrefix(r.URL.Path, "/api/v2/"):
		writeError(w, http.StatusNotFound, "the embedded Alertmanager has no pages, only its API under /api/v2/")
	default:
		a.serve(b, w, r)
	}
}

func (a *api) serve(b *embedded, w http.ResponseWriter, r *http.Request) {
	handler, err := a.handlerFor(b)
	if err != nil {
		writeError(w, http.StatusInternalServerError, err.Error())
		return
	}
	b.provider.publish()
	if r.Method != http.MethodGet && strings.HasPrefix(r.URL.Path, "/api/v2/silence") {
		w = &durableWriter{ResponseWriter: w, commit: func() error { return a.n.store.commit(r.Context()) }}
	}
	handler.ServeHTTP(w, r)
}

func (a *api) handlerFor(b *embedded) (http.Handler, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.madeFor != b {
		<-b.inhibitorReady
		upstream, err := v2.NewAPI(b.provider.alerts, b.dispatcher.Groups, a.n.store.silences, nil, a.n.options.Logger, prometheus.NewRegistry())
		if err != nil {
			return nil, err
		}
		upstream.Update(b.file, func(ctx context.Context, labels labelset.LabelSet) { b.mutes(ctx, labels) })
		a.madeFor, a.handler = b, withOwnVersion(upstream.Handler)
	}
	return a.handler, nil
}

// durableWriter commits a change to the journal before it sends a 200.
type durableWriter struct {
	http.ResponseWriter
	commit func() error
	failed bool
}

func (w *durableWriter) WriteHeader(status int) {
	var err error
	if status == http.StatusOK {
		err = w.commit()
	}
	w.failed = err != nil
	if w.failed {
		w.Header().Set("Retry-After", "5")
		writeError(w.ResponseWriter, http.StatusServiceUnavailable, "the change is in force, but a restart may undo it: "+err.Error())
		return
	}
	w.ResponseWriter.WriteHeader(status)
}

func (w *durableWriter) Write(data []byte) (int, error) {
	if w.failed {
		return len(data), nil
	}
	return w.ResponseWriter.Write(data)
}
