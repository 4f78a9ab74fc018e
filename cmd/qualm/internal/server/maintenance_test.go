package server

import (
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/testenv"
)

func TestTheHeartbeatStopsWhileAnyProjectIsStalled(t *testing.T) {
	monitor, dir := testenv.NewReceiver(t), t.TempDir()
	var minutes atomic.Int64
	s, err := Start(t.Context(), Options{
		ConfigFile:  testenv.WriteFile(t, dir, "qualm.yml", "projects: [a, b]\nalerting: {heartbeat_url: '"+monitor.URL+"'}"),
		StoragePath: filepath.Join(dir, "data"), ListenAddress: testenv.FreeAddress(t),
		Now: func() time.Time { return time.Date(2026, 1, 1, 0, int(minutes.Load()), 0, 0, time.UTC) },
	})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	monitor.Wait(t, 1)
	s.stop() // from here on, the test does the chores
	s.workers.Wait()

	minutes.Store(3)
	for i, name := range []string{"a", "b"} {
		if _, err := s.Project(name).Submit(t.Context(), &engine.Entry{Tick: true}); err != nil {
			t.Fatal(err)
		}
		s.maintain(t.Context())
		if len(monitor.Messages()) != 1+i {
			t.Errorf("%d beats once %s has caught up, want %d", len(monitor.Messages()), name, 1+i)
		}
	}
}
