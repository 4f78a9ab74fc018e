package api_test

import (
	"fmt"
	"net"
	"net/http"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/qualm/qualm/bridge/testenv"
	"github.com/qualm/qualm/cmd/qualm/internal/server/servertest"
)

func TestLargeRequestsAreRefusedWhileOthersFillTheMemory(t *testing.T) {
	s := servertest.Start(t, lowRule)
	large := strings.Repeat(scored("bot", 1)+"\n", 100_000)
	var slow []net.Conn
	for range 64 {
		conn, err := net.Dial("tcp", strings.TrimPrefix(s.URL, "http://"))
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		fmt.Fprintf(conn, "POST %s/results HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\nExpect: 100-continue\r\n\r\n", v1, 4<<20)
		if _, err := conn.Read(make([]byte, 1)); err != nil { // it has been let in
			t.Fatal(err)
		}
		slow = append(slow, conn)
	}
	if refusal := s.Post(v1+"/results", large).Want(http.StatusServiceUnavailable, "256 MiB"); refusal.Header.Get("Retry-After") == "" {
		t.Error("the refusal has no Retry-After")
	}
	s.Push(scored("bot", 1))
	for _, conn := range slow {
		conn.Close()
	}
	testenv.WaitFor(t, "room for a large request", func() bool { return s.Post(v1+"/results", large).Status == ok })
	for range 8 { // each gives its turn back, a refused one too
		s.Post(v1+"/results", large[:100<<10]+"{").Want(http.StatusBadRequest)
	}
	s.Get("/metrics").Want(ok, `qualm_results_accepted_total{project="default"} 100001`)
}

func TestACallerWhoDoesNotReadALongReportKeepsNoUploadWaiting(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1)) // so that there is one turn
	s := servertest.Start(t, lowRule)
	s.HTTP.Timeout = time.Minute
	var checks strings.Builder
	for i := range 20_000 { // the report is more than a connection buffers
		fmt.Fprintf(&checks, `{"subject":"bot","check":"%0200d","score":1}`, i)
	}
	unread, err := http.Post(s.URL+v1+"/gate", "application/json", strings.NewReader(checks.String()))
	if err != nil {
		t.Fatal(err)
	}
	defer unread.Body.Close()
	if unread.StatusCode != ok {
		t.Fatalf("the gate answered %s", unread.Status)
	}
	s.Push(strings.Repeat(scored("bot", 1), 5000))
}
