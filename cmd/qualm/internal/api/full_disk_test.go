package api_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/journal/journaltest"
	"github.com/qualm/qualm/bridge/testenv"
	"github.com/qualm/qualm/cmd/qualm/internal/server"
	"github.com/qualm/qualm/cmd/qualm/internal/server/servertest"
)

func storedOn(disk *journaltest.SmallFS) servertest.Option {
	return servertest.Flags(func(o *server.Options) { o.FS, o.StoragePath = disk, "/data" })
}

func TestPagesCanBeHandledOnAFullDisk(t *testing.T) {
	disk := journaltest.NewSmallFS()
	s, hook := startPaging(t, "rules: [{alert: Low, when: score < 0.5}]\n"+alerting, storedOn(disk))
	s.Push(scored("bot", 0.1))
	waitForQuiet(t, s, "default")
	s.Get("/metrics").Want(ok, `qualm_storage_full{project="default"} 0`)

	disk.FillUpTo(0)
	for range 3 {
		refusal := s.Post(v1+"/results", scored("bot", 0.9)).Want(http.StatusServiceUnavailable, "its disk is full", "try again")
		equal(t, "Retry-After", refusal.Header.Get("Retry-After"), "1")
	}
	s.Get("/metrics").Want(ok, `qualm_storage_full{project="default"} 1`)
	equal(t, "lines in the log", strings.Count(s.Log(), "The store's disk is full"), 1)
	s.Post(v1+"/incidents/1/ack", `{"note":"Mine."}`).Want(ok)
	typed(s.Client).Post(silences, silenceOf("nobody", "kept")).Want(ok)
	s.Post(v1+"/incidents", `{"summary":"The disk is full","severity":"critical"}`).Want(http.StatusCreated)
	waitForQuiet(t, s, "default")
	told := len(hook.Messages())

	disk = disk.AfterPowerCut()
	s.Options.FS = disk
	s.Restart()
	s.Get(v1+"/incidents/1").Want(ok, `"state":"acknowledged"`)
	s.Get(silences).Want(ok, "kept")
	s.Post(v1+"/incidents/2/resolve", `{"note":"Ordered a larger one."}`).Want(ok)
	waitForQuiet(t, s, "default")
	s.Get(v1+"/incidents/2").Want(ok, `"state":"resolved"`)
	equal(t, "messages since, of which none is a page sent again", len(hook.Messages())-told, 1)

	disk.MakeRoom()
	s.Get("/metrics").Want(ok, `qualm_storage_full{project="default"} 0`)
	s.Push(scored("bot", 0.9)).Want(ok, `"event":"recovered"`)
}

func TestAReplicaWithAFullDiskTakesSilences(t *testing.T) {
	disk, redis := journaltest.NewSmallFS(), testenv.Redis(t)
	s, _ := startPaging(t, alerting, storedOn(disk), servertest.Flags(func(o *server.Options) { o.Redis.URL = redis.URL }))
	disk.FillUpTo(0)
	for _, comment := range []string{"first", "second", "third"} {
		typed(s.Client).Post(silences, silenceOf("nobody", comment)).Want(ok)
	}
	s.Get(silences).Want(ok, "first", "second", "third")
}

func TestRefusedResultsAreNotTakenForSilence(t *testing.T) {
	disk := journaltest.NewSmallFS()
	clock, stopped := stoppedAt(time.Now())
	s := servertest.Start(t, `
rules:
  - {alert: Silent, absent: 5m}
  - {alert: Failed, match: 'outcome="fail"', event: {}}`, storedOn(disk), stopped)
	const failed = `{"subject":"bot","check":"tone","pass":false}`
	tick := func() error {
		_, err := s.Project("default").Submit(t.Context(), &engine.Entry{Tick: true})
		return err
	}
	s.Push(failed)
	before := s.Get(v1+"/incidents").Want(ok, `"state":"open"`).Body

	disk.FillUpTo(0)
	for range 90 { // too often for the gaps between entries to show the downtime
		clock.add(time.Minute)
		s.Post(v1+"/results", failed).Want(http.StatusServiceUnavailable)
		s.Post(v1+"/incidents/1/comments", `{"text":"Still full."}`).Want(ok)
	}
	disk.MakeRoom()
	if err := tick(); err != nil {
		t.Fatal(err)
	}
	after := s.Get(v1 + "/incidents").Want(ok).Body
	for _, text := range []string{`"state":"open"`, `"state":"resolved"`, `"rule":"Silent"`} {
		equal(t, "incidents with "+text, strings.Count(after, text), strings.Count(before, text))
	}

	for range 6 {
		clock.add(time.Minute)
		if err := tick(); err != nil {
			t.Fatal(err)
		}
	}
	s.Get(v1+"/incidents").Want(ok, `"rule":"Silent"`)
}
