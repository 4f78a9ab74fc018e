package api

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

// The rest of a refused body may take minutes to come, and what was read of it no longer counts meanwhile.
func TestABodyThatIsRefusedHalfwayKeepsNoMemory(t *testing.T) {
	const others = maxBodyBytes - 8<<20
	a, body := &API{}, strings.NewReader(strings.Repeat(" ", 16<<20))
	a.bodyBytes.Store(others)
	c := &call{Request: httptest.NewRequest(http.MethodPost, "/", body), api: a, w: httptest.NewRecorder()}
	in, err := c.readBody()
	defer in.release(a)
	if !errors.Is(err, errBusy) || body.Len() > 0 {
		t.Fatalf("got %v, with %d bytes unread", err, body.Len())
	}
	if counted := a.bodyBytes.Load() - others; counted != 0 || in.body.Cap() != 0 {
		t.Errorf("it keeps %d bytes, of which %d are counted", in.body.Cap(), counted)
	}
}
