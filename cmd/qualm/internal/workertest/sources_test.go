package workertest_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/expfmt"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/metrics"
	"github.com/qualm/qualm/bridge/service"
	"github.com/qualm/qualm/bridge/source"
	"github.com/qualm/qualm/exporter"
	"github.com/qualm/qualm/exporter/result"
)

const day = 24 * time.Hour

func (r *rig) connect(l *langfuse, more string) {
	r.write("langfuse.key", "sk-lf-secret\n")
	r.reload(fmt.Sprintf("rules: [{alert: Failing, when: failures > 0}, {alert: Window, over: 1h, when: failures > 0}]\n"+
		"sources: [{type: langfuse, url: %q, public_key: pk, secret_key_file: langfuse.key, %s}]", l.url+"/", more))
}

func (r *rig) source() (source source.State) {
	r.Read(func(e *engine.Engine) { source = e.Sources["langfuse"] })
	return source
}

// pollAfter lets time pass, and waits until the source has done all that is due.
func (r *rig) pollAfter(d time.Duration, wantStored uint64) {
	r.Helper()
	r.pass(d)
	now := result.At(r.now())
	r.await("the source to catch up", func() bool {
		c := r.source().Cursor
		return c.Until == now && c.Sweeps[0].Due > now && c.Sweeps[1].Due > now
	})
	equal(r, "results stored", r.stats().Accepted, wantStored)
}

func (r *rig) wantMetric(line string) {
	r.Helper()
	var text strings.Builder
	out := exporter.NewEncoder(&text, expfmt.NewFormat(expfmt.TypeTextPlain))
	projects := []*service.Project{r.Project}
	families, err := metrics.Gatherer(projects, metrics.Collectors...).Gather()
	r.check(err)
	for _, family := range families {
		out.WriteFamily(family)
	}
	metrics.WriteSeries(out, projects, metrics.Collectors...)
	r.check(out.Close())
	if !strings.Contains(text.String(), line+"\n") {
		r.Fatalf("no %s in:\n%s", line, text.String())
	}
}

func (r *rig) subjects() map[string]int {
	counts := map[string]int{}
	for _, stored := range r.results() {
		counts[stored.Subject]++
	}
	return counts
}

func TestASourceLosesAndDoublesNothing(t *testing.T) {
	for _, version := range []int{3, 4} {
		t.Run(fmt.Sprint("Langfuse ", version), func(t *testing.T) {
			r := newRig(t, "")
			l := r.startLangfuse(version)
			for i := range 250 { // with one time, across pages
				trace := fmt.Sprintf("%032d", i)
				l.traces[trace] = "support-bot"
				l.add(trace, false, 3*day)
			}
			l.add("t", false, 36*day, 20*time.Hour, time.Second)
			r.connect(l, "")

			t.Log("The import pages nobody, though its last day is counted.")
			r.pollAfter(0, 252)
			r.pollAfter(2*time.Minute, 252)
			_, err := r.Submit(context.Background(), &engine.Entry{Tick: true})
			r.check(err)
			equal(r, "incidents", len(r.open("Failing"))+len(r.open("Window")), 0)
			r.wantMetric(`outcome="fail"} 2`)

			t.Log("New scores are judged oldest first, and one that shows late is found.")
			l.add("t", true, time.Minute)
			l.add("t", false, 0)
			l.add("t", true, 9*time.Minute)
			r.pollAfter(time.Minute, 255)
			equal(r, "incidents", len(r.open("Failing")), 1)

			t.Log("A score waits for its trace, but not for ever.")
			l.add("slow", true, 0)
			l.add("lost", true, 0)
			r.pollAfter(time.Minute, 255)
			l.with(func() { l.traces["slow"] = "planner" })
			r.pollAfter(time.Minute, 256)
			r.pollAfter(10*time.Minute, 257)

			t.Log("Sweeps find what is dated back; a restart and renamed traces double nothing.")
			l.add("t", true, 5*time.Hour, 10*day)
			l.with(func() { l.traces["slow"], l.traces["lost"] = "renamed", "found" })
			r.restartAfter(time.Hour)
			r.pollAfter(0, 258)
			r.pollAfter(day, 259)
			equal(r, "subjects", fmt.Sprint(r.subjects()), "map[langfuse:1 planner:1 support-bot:257]")
			equal(r, "duplicates sent to the journal", r.stats().Duplicates, 0)
			r.wantMetric(`qualm_source_failures_total{project="default",source="langfuse"} 0`)
		})
	}
}

func TestASourceOutwaitsTrouble(t *testing.T) {
	r := newRig(t, "")
	l := r.startLangfuse(4)
	r.connect(l, "subject: bot, env: live, backfill: 0s")
	r.await("the cursor", func() bool { return r.source().Cursor.Began != 0 })
	r.pollAfter(time.Minute, 0)
	failed := func(count uint64) { r.await("a failure", func() bool { return r.source().Failures == count }) }

	t.Log("A rate limit on the second page is waited out, and the read goes on from there.")
	l.add("t", true, slices.Repeat([]time.Duration{0}, 150)...)
	var asked []time.Time
	l.with(func() {
		l.trouble = func(w http.ResponseWriter) bool {
			asked = append(asked, l.now())
			if len(asked) == 2 {
				w.Header().Set("Retry-After", "600")
				w.WriteHeader(http.StatusTooManyRequests)
			}
			return len(asked) == 2
		}
	})
	r.pass(time.Minute)
	failed(1)
	r.pass(599 * time.Second)
	r.wantMetric(`qualm_source_lag_seconds{project="default",source="langfuse"} 659`)
	time.Sleep(20 * time.Millisecond) // a chance to ask too early
	r.pass(time.Second)
	r.await("the rest", func() bool { return r.source().Cursor.Until == result.At(r.now().Add(-10*time.Minute)) })
	l.with(func() {
		equal(r, "the wait", asked[2].Sub(asked[1]), 10*time.Minute)
		l.trouble = func(w http.ResponseWriter) bool { w.WriteHeader(http.StatusBadGateway); return true }
	})

	t.Log("An outage and a wrong key lose nothing either.")
	l.add("t", true, 0)
	r.pass(time.Minute)
	failed(2)
	r.write("langfuse.key", "revoked")
	r.pass(time.Minute)
	failed(3)
	r.write("langfuse.key", "sk-lf-secret")
	l.with(func() { l.trouble = nil })
	r.pollAfter(5*time.Hour, 151)
	equal(r, "the overrides", r.results()[150].Subject+" "+r.results()[150].Env, "bot live")
}

func TestADenseImportIsReadInOrder(t *testing.T) {
	r := newRig(t, "")
	l := r.startLangfuse(4)
	ages := make([]time.Duration, 25_000)
	for i := range ages {
		ages[i] = 2*day + time.Duration(i)*time.Second
	}
	l.add("t", true, ages...)
	r.connect(l, "")
	r.pollAfter(0, 25_000)
	if !slices.IsSortedFunc(r.results(), func(a, b result.Result) int { return int(a.Time - b.Time) }) {
		t.Error("the scores were not stored oldest first")
	}
	l.with(func() {
		if l.requests > 750 { // windows that prove too full are read again
			t.Errorf("250 pages took %d requests", l.requests)
		}
	})
}

func TestASweepBeyondTheIDsDoublesNothing(t *testing.T) {
	r := newRig(t, "")
	l := r.startLangfuse(4)
	l.add("t", true, time.Hour)
	r.connect(l, "backfill: 90d")
	r.pollAfter(0, 1)
	r.pass(40 * day)
	_, err := r.Submit(context.Background(), &engine.Entry{Tick: true})
	r.check(err)
	equal(r, "ids", r.stats().IDs, 0)
	l.add("t", true, 40*day+time.Hour)
	r.pollAfter(2*day, 2)
}

func TestScoresOverTheSeriesLimitAreStoredOnce(t *testing.T) {
	r := newRig(t, "")
	l := r.startLangfuse(4)
	l.traces["u"] = "another"
	l.add("t", true, 3*time.Hour, time.Hour)
	l.add("u", true, 2*time.Hour)
	r.maxSeries = 1
	r.connect(l, "")
	r.pollAfter(0, 3)
	equal(r, "left out", r.stats().LeftOut, 1)
	equal(r, "failures", r.source().Failures, 0)
	r.maxSeries = 2
	r.connect(l, "")
	r.pollAfter(time.Hour, 3)
}
