package api

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/qualm/qualm/bridge/ingest"
	"github.com/qualm/qualm/exporter/formats"
	"github.com/qualm/qualm/exporter/result"
)

// The rest of a refused body may take minutes to come, and what was read of it no longer counts meanwhile.
func TestABodyThatIsRefusedHalfwayKeepsNoMemory(t *testing.T) {
	const others = maxBodyBytes - 8<<20
	a, body := &API{limits: newLimits()}, strings.NewReader(strings.Repeat(" ", 16<<20))
	a.limits.uploads.bodies.used.Store(others)
	c := &call{Request: httptest.NewRequest(http.MethodPost, "/", body), api: a, w: httptest.NewRecorder()}
	in, err := c.readBody()
	defer in.release()
	if err == nil || classify(err).status != http.StatusServiceUnavailable || body.Len() > 0 {
		t.Fatalf("got %v, with %d bytes unread", err, body.Len())
	}
	if counted := a.limits.uploads.bodies.used.Load() - others; counted != 0 || in.body.Cap() != 0 {
		t.Errorf("it keeps %d bytes, of which %d are counted", in.body.Cap(), counted)
	}
}

func TestAShortBodyThatStandsForManyResultsCountsForThem(t *testing.T) {
	a := &API{limits: newLimits()}
	table := "subject,score\n" + strings.Repeat("bot,1\n", 5000)
	read := func() error {
		c := &call{Request: httptest.NewRequest(http.MethodPost, "/", strings.NewReader(table)), api: a, w: httptest.NewRecorder()}
		in, err := c.readBody()
		defer in.release()
		if err != nil {
			return err
		}
		return in.readResults(formats.Options{Overrides: result.Overrides{Suite: strings.Repeat("s", 250)}}, ingest.Sending{})
	}
	decoded := a.limits.uploads.decoded
	decoded.used.Store(decoded.limit)
	if err := read(); err == nil || classify(err).status != http.StatusServiceUnavailable {
		t.Errorf("while others fill the budget: %v", err)
	}
	decoded.used.Add(-decoded.limit)
	if err := read(); err != nil || decoded.used.Load() != 0 {
		t.Errorf("alone: %v, and %d bytes are still counted", err, decoded.used.Load())
	}
}

func TestALargeAnswerIsRefusedWhileOthersAreUnread(t *testing.T) {
	a := &API{limits: newLimits()}
	a.limits.answers.used.Store(a.limits.answers.limit)
	for _, c := range []struct {
		method  string
		size    int
		refused bool
	}{{http.MethodGet, 1 << 20, true}, {http.MethodGet, 1 << 10, false}, {http.MethodPost, 1 << 20, false}} {
		call := &call{Request: httptest.NewRequest(c.method, "/", nil), api: a, w: httptest.NewRecorder()}
		if err := reply(call, http.StatusOK, strings.Repeat("x", c.size), nil); (err != nil) != c.refused {
			t.Errorf("%s of %d bytes: %v", c.method, c.size, err)
		}
		call.end()
	}
}
