package server_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/qualm/qualm/cmd/qualm/internal/api"
	"github.com/qualm/qualm/cmd/qualm/internal/server"
	"github.com/qualm/qualm/cmd/qualm/internal/server/servertest"
)

func seriesLimit(limit int) servertest.Option {
	return servertest.Flags(func(o *server.Options) { o.MaxSeries = limit })
}

func TestAtTheSeriesLimitKnownSeriesAreJudgedAndTheRestStored(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, failingRule, seriesLimit(2))
	s.Push(verdict("bot", true), verdict("user-1", true))
	batch := []string{`{"subject":"user-2","id":"a","pass":false}`, `{"subject":"bot","id":"b","pass":false}`, `{"subject":"user-3","id":"c","pass":false}`}
	stored := servertest.JSON[api.Stored](s.Push(batch...))
	if stored.Accepted != 3 || stored.LeftOut != 2 || len(stored.Events) != 1 || stored.Events[0].Labels.Get("subject") != "bot" {
		t.Errorf("got %+v, want 3 stored, 2 of them left out, and bot firing", stored)
	}
	for _, text := range []string{strings.Join(stored.Warnings, " "), s.Log()} {
		if !strings.Contains(text, "user-2") || !strings.Contains(text, "user-3") {
			t.Errorf("this does not name the series that were left out: %s", text)
		}
	}
	s.Restart()
	s.Push(batch...).Want(http.StatusOK, `"duplicates":3`)
	s.Get("/metrics").Want(http.StatusOK, `qualm_results_left_out_total{project="default"} 2`, `qualm_series{project="default"} 2`)
	if got := strings.Count(s.Get("/api/v1/results").Body, "\n"); got != 5 {
		t.Errorf("%d results are stored, want 5", got)
	}
}

func TestRemovingASliceMakesRoom(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, failingRule+"slices: [user]", seriesLimit(50))
	for user := range 60 {
		s.Push(fmt.Sprintf(`{"subject":"bot","pass":false,"labels":{"user":"%d"}}`, user))
	}
	s.Push(verdict("other", false)).Want(http.StatusOK, `"left_out":1`)
	reload(t, s, failingRule)
	s.Get("/metrics").Want(http.StatusOK, `qualm_series{project="default"} 1`)
	s.Push(verdict("other", false))
	wantIncidents(t, s, "Failing open", "Failing open")
}
