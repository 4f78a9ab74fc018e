package alertmanager

import (
	"bytes"
	"io"
	"net/http"
	"testing"
	"time"
)

func TestOneRefusedAlertHoldsUpNoOtherWhateverTheAnswerSays(t *testing.T) {
	for _, reply := range []string{"", "bad_request", "unexpected status code 503"} {
		t.Run(reply, func(t *testing.T) {
			simulate(t, func(r *rig) {
				r.hosts.hosts.Store("am", http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
					if body, _ := io.ReadAll(request.Body); bytes.Contains(body, []byte(`"bad"`)) {
						w.WriteHeader(http.StatusBadRequest)
						_, _ = io.WriteString(w, reply)
					}
				}))
				r.postTo("http://am")
				r.want(newAlert("a"), newAlert("bad"), newAlert("b"))
				r.end("a", "b")
				r.pass(time.Hour)
				r.equal("owed", r.stillOwed(), "bad")
			})
		})
	}
}
