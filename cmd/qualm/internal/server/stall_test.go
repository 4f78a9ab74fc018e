package server

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"
)

// overEachProtocol serves a handler over HTTP/1.1 and HTTP/2, whose deadlines work differently.
func overEachProtocol(t *testing.T, timeout time.Duration, test func(t *testing.T, serve func(http.HandlerFunc) *httptest.Server)) {
	t.Parallel()
	for name, http2 := range map[string]bool{"HTTP1": false, "HTTP2": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, func(handler http.HandlerFunc) *httptest.Server {
				s := httptest.NewUnstartedServer(dropStalled(handler, timeout))
				s.EnableHTTP2 = http2
				s.StartTLS()
				t.Cleanup(s.Close)
				return s
			})
		})
	}
}

func writeForever(w io.Writer) (err error) {
	for block := make([]byte, 1<<20); err == nil; {
		_, err = w.Write(block)
	}
	return err
}

func wantError(t *testing.T, ended <-chan error) error {
	t.Helper()
	select {
	case err := <-ended:
		if err == nil {
			t.Fatal("the handler saw no error")
		}
		return err
	case <-time.After(time.Minute):
		t.Fatal("the handler still waits for the client")
		return nil
	}
}

func TestAClientThatStopsReadingIsDropped(t *testing.T) {
	overEachProtocol(t, time.Second, func(t *testing.T, serve func(http.HandlerFunc) *httptest.Server) {
		ended := make(chan error, 1)
		s := serve(func(w http.ResponseWriter, _ *http.Request) { ended <- writeForever(w) })
		answer, err := s.Client().Get(s.URL)
		if err != nil {
			t.Fatal(err)
		}
		defer answer.Body.Close()
		_ = wantError(t, ended)
	})
}

func TestAClientThatStopsSendingIsDropped(t *testing.T) {
	overEachProtocol(t, time.Second, func(t *testing.T, serve func(http.HandlerFunc) *httptest.Server) {
		ended := make(chan error, 1)
		s := serve(func(_ http.ResponseWriter, r *http.Request) {
			_, err := io.ReadAll(r.Body)
			ended <- err
		})
		silent, sender := io.Pipe()
		defer sender.Close()
		go func() {
			if answer, err := s.Client().Post(s.URL, "", io.MultiReader(strings.NewReader("{"), silent)); err == nil {
				answer.Body.Close()
			}
		}()
		if err := wantError(t, ended); !errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("got %v", err)
		}
	})
}

func TestAHandlersOwnDeadlineHoldsForAClientThatKeepsReading(t *testing.T) {
	overEachProtocol(t, time.Hour, func(t *testing.T, serve func(http.HandlerFunc) *httptest.Server) {
		ended := make(chan error, 1)
		s := serve(func(w http.ResponseWriter, _ *http.Request) {
			_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(100 * time.Millisecond))
			ended <- writeForever(w)
		})
		go func() {
			if answer, err := s.Client().Get(s.URL); err == nil {
				defer answer.Body.Close()
				_, _ = io.Copy(io.Discard, answer.Body)
			}
		}()
		_ = wantError(t, ended)
	})
}

// The handler's pauses, and its one large write, each last longer than the timeout.
func TestASlowClientAndASlowHandlerAreNotDropped(t *testing.T) {
	const timeout, size, steps = 2 * time.Second, 64 << 20, 64
	overEachProtocol(t, timeout, func(t *testing.T, serve func(http.HandlerFunc) *httptest.Server) {
		s := serve(func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(w, r.Body)
			time.Sleep(timeout * 5 / 4)
			if r.Context().Err() == nil {
				_, _ = w.Write(make([]byte, size-1))
			}
		})
		answer, err := s.Client().Post(s.URL, "", strings.NewReader("x"))
		if err != nil {
			t.Fatal(err)
		}
		defer answer.Body.Close()
		for step := range steps {
			if _, err := io.CopyN(io.Discard, answer.Body, size/steps); err != nil {
				t.Fatalf("after %d MiB: %v", step, err)
			}
			time.Sleep(timeout * 3 / 2 / steps)
		}
	})
}
