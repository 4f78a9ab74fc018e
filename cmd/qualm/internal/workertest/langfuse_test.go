package workertest_test

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// langfuse stands in for Langfuse, and holds a client to its API definition.
type langfuse struct {
	url string

	mu      sync.Mutex
	now     func() time.Time
	version int
	scores  []mockScore       // in the order of the API: latest first, then by id
	traces  map[string]string // their names
	// trouble answers in place of the API if it returns true.
	trouble  func(http.ResponseWriter) bool
	requests int
}

type mockScore struct {
	id, trace     string
	value         bool
	time, created time.Time
}

func (s mockScore) key() string { return fmt.Sprint(s.time.UnixMilli(), s.id) }

func (r *rig) startLangfuse(version int) *langfuse {
	l := &langfuse{now: r.now, version: version, traces: map[string]string{"t": "support-bot"}}
	server := httptest.NewServer(l)
	r.Cleanup(server.Close)
	l.url = server.URL
	return l
}

func (l *langfuse) with(change func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change()
}

// add makes scores on a trace, one for each age.
func (l *langfuse) add(trace string, passed bool, ages ...time.Duration) {
	l.with(func() {
		for _, age := range ages {
			l.scores = append(l.scores, mockScore{fmt.Sprintf("s%07d", len(l.scores)), trace, passed, l.now().Add(-age), l.now()})
		}
		slices.SortFunc(l.scores, func(a, b mockScore) int { return cmp.Or(b.time.Compare(a.time), cmp.Compare(b.id, a.id)) })
	})
}

func refuse(w http.ResponseWriter, status int, kind, message string) {
	w.WriteHeader(status)
	fmt.Fprintf(w, `{"message":%q,"error":%q}`, message, kind)
}

func (l *langfuse) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.requests++
	path := strings.TrimPrefix(r.URL.Path, "/api/public/")
	id, isTrace := strings.CutPrefix(path, "traces/")
	name, found := l.traces[id]
	switch public, secret, _ := r.BasicAuth(); {
	case public != "pk" || secret != "sk-lf-secret":
		refuse(w, http.StatusUnauthorized, "UnauthorizedError", "Invalid credentials")
	case len(r.RequestURI) > 8<<10:
		w.WriteHeader(http.StatusRequestURITooLong)
	case l.trouble != nil && l.trouble(w):
	case path == "v3/scores":
		l.listScores(w, r)
	case path == "v2/observations" && l.version == 4:
		l.listObservations(w, r)
	case isTrace && found && l.version == 3:
		fmt.Fprintf(w, `{"id":%q,"name":%q}`, id, name)
	default:
		refuse(w, http.StatusNotFound, "LangfuseNotFoundError", "not found")
	}
}

// paging checks the parameters that both lists share.
func paging(w http.ResponseWriter, r *http.Request, maxLimit int, known string) (limit int, after string, ok bool) {
	query := r.URL.Query()
	limit, err := strconv.Atoi(cmp.Or(query.Get("limit"), "50"))
	cursor, badCursor := base64.RawURLEncoding.DecodeString(query.Get("cursor"))
	ok = err == nil && badCursor == nil && limit >= 1 && limit <= maxLimit
	names := strings.FieldsFunc(query.Get("fields"), func(r rune) bool { return r == ',' })
	for name := range query {
		names = append(names, name)
	}
	ok = ok && !slices.ContainsFunc(names, func(name string) bool { return !slices.Contains(strings.Fields("limit cursor fields "+known), name) })
	if !ok {
		refuse(w, http.StatusBadRequest, "InvalidRequestError", "Invalid request data")
	}
	return limit, string(cursor), ok
}

// page writes up to limit rows, and a cursor only if there are more.
func page(w http.ResponseWriter, rows, keys []string, limit int) {
	meta := "{}"
	if len(rows) > limit {
		rows, meta = rows[:limit], fmt.Sprintf(`{"cursor":%q}`, base64.RawURLEncoding.EncodeToString([]byte(keys[limit-1])))
	}
	fmt.Fprintf(w, `{"data":[%s],"meta":%s}`, strings.Join(rows, ","), meta)
}

func (l *langfuse) listScores(w http.ResponseWriter, r *http.Request) {
	limit, after, ok := paging(w, r, 100, "fromTimestamp toTimestamp details subject annotation")
	from, badFrom := time.Parse(time.RFC3339, r.FormValue("fromTimestamp"))
	to, badTo := time.Parse(time.RFC3339, r.FormValue("toTimestamp"))
	if !ok {
		return
	} else if badFrom != nil || badTo != nil {
		refuse(w, http.StatusBadRequest, "InvalidRequestError", "Invalid datetime")
		return
	}
	var rows, keys []string
	first, _ := slices.BinarySearchFunc(l.scores, after, func(s mockScore, after string) int {
		if s.time.Before(to) && (after == "" || s.key() < after) {
			return 1
		}
		return -1
	})
	for _, s := range l.scores[first:] {
		if s.time.Before(from) || len(rows) > limit {
			break
		}
		row := fmt.Sprintf(`{"id":%q,"name":"tone","dataType":"BOOLEAN","value":%t,"source":"EVAL","environment":"prod","timestamp":%q,"createdAt":%q`,
			s.id, s.value, s.time.Format(time.RFC3339Nano), s.created.Format(time.RFC3339Nano))
		if strings.Contains(r.FormValue("fields"), "subject") {
			row += fmt.Sprintf(`,"subject":{"kind":"trace","id":%q}`, s.trace)
		}
		rows, keys = append(rows, row+"}"), append(keys, s.key())
	}
	page(w, rows, keys, limit)
}

// listObservations gives each trace many spans, of which only the root, which comes last, has the name.
func (l *langfuse) listObservations(w http.ResponseWriter, r *http.Request) {
	limit, after, ok := paging(w, r, 1000, "filter core basic trace_context")
	var filter []struct {
		Type, Column, Operator string
		Value                  []string
	}
	if !ok {
		return
	} else if json.Unmarshal([]byte(r.FormValue("filter")), &filter) != nil || filter[0].Type+filter[0].Column+filter[0].Operator != "stringOptionstraceIdany of" {
		refuse(w, http.StatusBadRequest, "InvalidRequestError", "Invalid filter")
		return
	}
	var rows, keys []string
	for _, id := range slices.Sorted(slices.Values(filter[0].Value)) {
		for span := 10; span <= 30; span++ {
			name, found := l.traces[id]
			row, key := fmt.Sprintf(`{"traceId":%q,"name":"step","parentObservationId":"root","traceName":null}`, id), fmt.Sprint(id, " ", span)
			if span == 30 {
				row = fmt.Sprintf(`{"traceId":%q,"name":"root","parentObservationId":null,"traceName":%q}`, id, name)
			}
			if found && key > after {
				rows, keys = append(rows, row), append(keys, key)
			}
		}
	}
	page(w, rows, keys, limit)
}
