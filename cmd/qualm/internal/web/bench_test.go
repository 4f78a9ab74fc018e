//go:build unix

package web_test

import (
	"cmp"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/ingest"
	"github.com/qualm/qualm/cmd/qualm/internal/server"
	"github.com/qualm/qualm/cmd/qualm/internal/server/servertest"
	"github.com/qualm/qualm/exporter/result"
)

var (
	benchSubjects = flag.Int("subjects", 100, "how many subjects share the series of BenchmarkPages")
	benchDays     = flag.Int("days", engine.KeptDays, "how many days of results BenchmarkPages stores")
	benchStore    = flag.String("store", "", "a directory in which BenchmarkPages keeps its store for the next time")
)

const (
	benchSeries = 10_000
	// benchRun is how many results each of the first subject's last two runs has.
	benchRun    = 10_000
	benchConfig = `
rules:
  - {alert: Failing, when: pass_rate < 0.5, streak: 2}
  - {alert: Drifting, drift: {}}
  - {alert: Fell, regression: {measure: pass_rate}}
  - {alert: Silent, absent: 50h}
` + smokeSuite + "monitors: [{name: nightly, suite: smoke, schedule: daily, paused: true}]"
)

// fillStore gives each series a result on each day. Those within retention come as runs, and the last week's are judged.
func fillStore(b *testing.B) *servertest.Server {
	clock := newClock()
	_, missing := os.Stat(*benchStore)
	config, filled := "", missing == nil
	if filled {
		config = benchConfig
		clock.nanos.Add(int64(*benchDays) * int64(day))
	}
	s := servertest.Start(b, config, clock.option(), servertest.Flags(func(o *server.Options) {
		o.Logger, o.StoragePath = nil, cmp.Or(*benchStore, o.StoragePath)
	}))
	random := rand.New(rand.NewPCG(1, 1))
	for today := 1; today <= *benchDays && !filled; today++ {
		clock.advance(b, s, day)
		if today == *benchDays-7 {
			if err := s.Reload(benchConfig); err != nil {
				b.Fatal(err)
			}
		}
		var request ingest.Request
		request.Reset(result.At(clock.now()))
		for subject := range *benchSubjects {
			addRun(b, &request, random, subject, today, result.At(clock.now()))
		}
		if _, err := s.Project("default").Submit(b.Context(), &engine.Entry{Upload: request.Upload(ingest.Sending{Complete: true})}); err != nil {
			b.Fatal(err)
		}
	}
	return s
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only for a wrong argument
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkPages fetches each page over HTTP from a store of 10,000 series with
// 400 days of points. Filling that store takes some minutes. The processor
// time is the client's and the server's, and steadier on a busy machine.
func BenchmarkPages(b *testing.B) {
	s := fillStore(b)
	const scope = "subject=agent-0&suite=nightly"
	last := fmt.Sprintf("%s&run=%d", scope, *benchDays)
	newest := servertest.JSON[struct{ Incidents []struct{ ID string } }](s.Get("/api/v1/incidents?limit=1")).Incidents[0].ID
	for _, page := range [][2]string{
		{"overview", "/"}, {"subject", "/subject?" + scope}, {"subject-400-days", "/subject?days=400&" + scope},
		{"inbox", "/incidents?state=all"}, {"incident", "/incidents/" + newest},
		{"runs", "/runs"}, {"run-table", "/run?" + last}, {"run-chart", "/run?view=chart&" + last}, {"run-heatmap", "/run?view=heatmap&" + last},
		{"compare", fmt.Sprintf("/compare?%s&with=%d", last, *benchDays-1)}, {"checks", "/checks?" + scope},
		{"rules", "/rules"}, {"rule", "/rules/Drifting"}, {"rule-form", "/new-rule"}, {"monitors", "/monitors"},
	} {
		b.Run(page[0], func(b *testing.B) {
			size, before := 0, cpuTime()
			for b.Loop() {
				size = len(s.Get(page[1]).Want(http.StatusOK).Body)
			}
			b.ReportMetric((cpuTime()-before).Seconds()*1000/float64(b.N), "cpu-ms/op")
			b.ReportMetric(float64(size)/1000, "KB")
		})
	}
}

// addRun adds a subject's run of one day. Every tenth subject fails on the last two days.
func addRun(b *testing.B, request *ingest.Request, random *rand.Rand, subject, today int, now result.Time) {
	checks, late := benchSeries / *benchSubjects, today >= *benchDays-1
	results := checks
	if late && subject == 0 {
		results = benchRun
	}
	for i := range results {
		r := result.Result{
			Subject: "agent-" + strconv.Itoa(subject), Suite: "nightly", Check: "check-" + strconv.Itoa(i%checks), Case: "case-" + strconv.Itoa(i/checks),
			Run: strconv.Itoa(today), Version: "v" + strconv.Itoa(today/50), Score: result.Some(0.8 + 0.02*random.Float64()), Pass: result.Passed,
			Cost: result.Some(0.002), Latency: result.Some(1 + 0.1*random.Float64()),
		}
		if time.Duration(*benchDays-today)*day > engine.DefaultRetention {
			r.Run = ""
		}
		if late && subject%10 == 0 {
			r.Score, r.Pass, r.Reason = result.Some(0.3*random.Float64()), result.Failed, "The answer contradicts the policy that it cites, and offers no apology."
		}
		if err := r.Normalize(now); err != nil {
			b.Fatal(err)
		}
		if err := request.Add(&r); err != nil {
			b.Fatal(err)
		}
	}
}
