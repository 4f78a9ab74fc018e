package server_test

import (
	"net/http"
	"testing"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/ingest"
	"github.com/qualm/qualm/bridge/testenv"
	"github.com/qualm/qualm/cmd/qualm/internal/server/servertest"
)

func TestAHaltedProjectIsNotReady(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, failingRule+"projects: [default, lab]")
	s.Get("/-/ready").Want(http.StatusOK)
	garbled := &ingest.Upload{Count: 1}
	garbled.Results.Batch = "\xff\xff\xff\xff"
	if _, err := s.Project("lab").Submit(t.Context(), &engine.Entry{Upload: garbled}); err == nil {
		t.Fatal("the entry did not halt the project")
	}
	for range 2 {
		s.Get("/-/ready").Want(http.StatusServiceUnavailable, "a project has stopped")
		s.Get("/-/healthy").Want(http.StatusOK)
		s.Push(verdict("bot", true))
		s.Restart()
	}
}

func TestAReplicaWithoutRedisStaysReady(t *testing.T) {
	t.Parallel()
	redis := testenv.Redis(t)
	s := servertest.Start(t, failingRule, on(redis))
	redis.Kill()
	awaitText(t, s, "/metrics", `qualm_replica_stale{project="default"} 1`)
	s.Get("/-/ready").Want(http.StatusOK)
}
