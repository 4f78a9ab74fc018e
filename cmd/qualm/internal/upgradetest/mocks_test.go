package upgradetest

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"time"
)

// startMocks serves Prometheus's and Langfuse's answers, which depend only on the clock.
func (r *rig) startMocks() (url string) {
	mux := http.NewServeMux()
	mux.HandleFunc("/api/v1/query", r.serveQuery)
	mux.HandleFunc("/api/public/v3/scores", r.serveScores)
	server := httptest.NewServer(mux)
	r.t.Cleanup(server.Close)
	return server.URL
}

// serveQuery has one queue that is deep until just after the freeze, and one that is deep from just before it.
func (r *rig) serveQuery(w http.ResponseWriter, _ *http.Request) {
	judge, export := 250, 10
	if r.now().After(frozenAt) {
		judge = 12
	}
	if !r.now().Before(frozenAt) {
		export = 300
	}
	fmt.Fprintf(w, `{"status":"success","data":{"resultType":"vector","result":[
		{"metric":{"queue":"judge"},"value":[0,"%d"]},{"metric":{"queue":"export"},"value":[0,"%d"]}]}}`, judge, export)
}

// serveScores has a score every six hours, from 02:30 UTC.
func (r *rig) serveScores(w http.ResponseWriter, request *http.Request) {
	from, badFrom := time.Parse(time.RFC3339, request.FormValue("fromTimestamp"))
	to, badTo := time.Parse(time.RFC3339, request.FormValue("toTimestamp"))
	if badFrom != nil || badTo != nil {
		http.Error(w, "bad timestamp", http.StatusBadRequest)
		return
	}
	r.firstPoll.CompareAndSwap(nil, &from)
	const period = 6 * time.Hour
	var scores []string
	for at := to.Truncate(period).Add(150 * time.Minute); !at.Before(from); at = at.Add(-period) {
		if at.Before(to) {
			scores = append(scores, fmt.Sprintf(`{"id":"s%d","name":"polite","dataType":"BOOLEAN","value":true,"source":"EVAL","timestamp":%[2]q,"createdAt":%[2]q}`,
				at.Unix(), at.Format(time.RFC3339)))
		}
	}
	fmt.Fprintf(w, `{"data":[%s],"meta":{}}`, strings.Join(scores, ","))
}
