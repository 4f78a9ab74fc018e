package backtest

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/ingest"
	"github.com/qualm/qualm/bridge/journal/disk"
	"github.com/qualm/qualm/bridge/project"
	"github.com/qualm/qualm/bridge/runs"
	"github.com/qualm/qualm/bridge/service"
	"github.com/qualm/qualm/exporter/result"
)

const everyKind = `
slices: [language]
rules:
  - {alert: Streak, runs_only: true, when: failures > 2, streak: 2, repeat: each}
  - {alert: Fell, runs_only: true, when: [pass_rate < previous - 0.3, newly_failing > 3], resolve: manual}
  - {alert: Pinned, by: [subject], runs_only: true, when: score < pinned - 0.1}
  - {alert: Lone, match: 'suite=""', when: score < 0.3, streak: 3 of 4, cooldown: 2h}
  - {alert: Window, by: [subject, language], over: 30m, min_samples: 3, when: score < previous - 0.2}
  - {alert: Silent, by: [subject], absent: 45m}
  - {alert: Event, event: {contains: timed out, quiet: 20m}}
  - {alert: Drift, drift: {min_days: 3, z: 1}}
  - {alert: Regressed, by: [subject], regression: {measure: score}}
`

// moment is the results of one instant, which a server gets as they happen.
type moment struct {
	results []result.Result
	ingest.Sending
}

// traffic makes days of live results and runs, with bad patches and silences.
func traffic(random *rand.Rand) (moments []moment) {
	now, level := start, 0.8
	draw := func(subject string) result.Result {
		score := min(1, max(0, level+random.NormFloat64()/5))
		r := result.Result{Subject: subject, Check: "tone", Time: now, Score: result.Some(score), Pass: result.VerdictOf(score > 0.5)}
		r.Labels.Set("language", []string{"de", "en"}[random.IntN(2)])
		if random.IntN(60) == 0 {
			r.Error = "The judge timed out."
		}
		return r
	}
	for runs := 0; now < start.Add(5*day); {
		// Whole minutes put results on the very time of a tick.
		now = now.Add([]time.Duration{time.Second, 7 * time.Second, time.Minute, 4 * time.Minute, 50 * time.Minute}[random.IntN(5)])
		if random.IntN(3) == 0 {
			now = now.Truncate(time.Minute).Add(time.Minute)
		}
		if random.IntN(25) == 0 {
			level = random.Float64()
		}
		subject := []string{"bot", "search"}[random.IntN(2)]
		if random.IntN(10) > 0 {
			moments = append(moments, moment{results: []result.Result{draw(subject), draw(subject)}})
			continue
		}
		runs++
		for part, parts := 0, 1+random.IntN(3); part < parts; part++ {
			m := moment{Sending: ingest.Sending{Complete: part == parts-1}}
			now = now.Add(90 * time.Second)
			for i := range 5 {
				r := draw(subject)
				r.Suite, r.Run, r.Case = "nightly", fmt.Sprint(runs), fmt.Sprint(part, "-", i)
				m.results = append(m.results, r)
			}
			moments = append(moments, m)
		}
	}
	return moments
}

// liveProject is a project on a journal in memory, whose clock and ticks the test drives.
type liveProject struct {
	*service.Project
	t      *testing.T
	clock  atomic.Int64
	events []engine.Event
}

func startLive(t *testing.T, settings engine.Settings, at result.Time) *liveProject {
	l := &liveProject{t: t}
	l.clock.Store(int64(at))
	now := func() time.Time { return result.Time(l.clock.Load()).Std() }
	store, err := disk.Open("store", disk.Options{FS: vfs.NewMem(), Now: now})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { store.Close() })
	// The project's own clock stands still, so that it takes no tick whose events the test would miss.
	l.Project, err = service.Open(t.Context(), project.Options{
		Name: "default", Journal: store.Journal("default"), Archive: store.Archive("default"), Logger: slog.New(slog.DiscardHandler), Now: at.Std,
	}, nil)
	if err != nil {
		t.Fatal(err)
	}
	l.Start(settings)
	t.Cleanup(l.Close)
	return l
}

func (l *liveProject) submit(at result.Time, entry *engine.Entry) {
	l.clock.Store(int64(at))
	out, err := l.Submit(l.t.Context(), entry)
	if err != nil {
		l.t.Fatal(err)
	}
	l.events = append(l.events, out.Events...)
}

func (l *liveProject) tickUntil(at result.Time) {
	for {
		var next result.Time
		l.Read(func(e *engine.Engine) { next = e.NextTick() })
		if next > at {
			return
		}
		l.submit(next, &engine.Entry{Tick: true})
	}
}

func (l *liveProject) send(m moment) {
	at := m.results[0].Time
	l.tickUntil(at)
	var request ingest.Request
	request.Reset(at)
	for i := range m.results {
		if err := request.Add(&m.results[i]); err != nil {
			l.t.Fatal(err)
		}
	}
	l.submit(at, &engine.Entry{Upload: request.Upload(m.Sending)})
}

func TestBacktestGivesTheEventsOfALiveProject(t *testing.T) {
	settings, fired := settingsOf(t, everyKind), map[string]bool{}
	for seed := range uint64(8) {
		random := rand.New(rand.NewPCG(seed, 0))
		moments := traffic(random)
		live := startLive(t, settings, moments[0].results[0].Time)
		var pins []runs.Key
		for _, m := range moments {
			live.send(m)
			if m.Complete && pins == nil {
				pins = append(pins, keyOf(&m.results[0]))
				live.submit(m.results[0].Time, &engine.Entry{Pin: &engine.PinChange{Run: pins[0]}})
			}
		}
		until := start.Add(5*day + 3*time.Hour)
		live.tickUntil(until)
		for _, e := range live.events {
			fired[e.Rule] = true
		}

		random.Shuffle(len(moments), func(i, j int) { moments[i], moments[j] = moments[j], moments[i] })
		var sources []Source
		for file := range slices.Chunk(moments, 100) {
			var results []result.Result
			for _, m := range file {
				results = append(results, m.results...)
			}
			sources = append(sources, sourceOf(results...))
		}
		var fromFiles, fromStore []engine.Event
		if _, err := Run(t.Context(), Options{Settings: settings, Until: until, Pins: pins, OnEvent: collect(&fromFiles)}, sources...); err != nil {
			t.Fatal(err)
		}
		if _, err := Project(t.Context(), live.Project, Options{Settings: settings, Until: until, OnEvent: collect(&fromStore)}); err != nil {
			t.Fatal(err)
		}
		compare(t, fmt.Sprint("seed ", seed, ", files"), fromFiles, live.events)
		compare(t, fmt.Sprint("seed ", seed, ", store"), fromStore, live.events)
	}
	if len(fired) != len(settings.Rules) {
		t.Errorf("only %v fired, so the traffic leaves some rule untested", fired)
	}
}

// retriedJobs makes runs whose jobs are tried several times: whole, as shards, or
// in parts. Each case is tried twice, and often comes out as it did before.
func retriedJobs(random *rand.Rand) (moments []moment) {
	now := start
	send := func(run int, sending ingest.Sending, cases ...string) {
		now = now.Add(time.Duration(1+random.IntN(200)) * time.Second)
		m := moment{Sending: sending}
		for _, name := range slices.Repeat(cases, 2) {
			m.results = append(m.results, result.Result{
				Subject: "bot", Check: "tone", Run: fmt.Sprint(run), Case: name, Time: now, Pass: result.VerdictOf(random.IntN(4) > 0),
			})
		}
		m.results[0].Reason = fmt.Sprint(len(moments)) // a request with nothing new is not stored
		moments = append(moments, m)
	}
	for run := range 60 {
		for attempt := range 1 + random.IntN(4) {
			switch token := fmt.Sprint(run, "-", attempt); run % 3 {
			case 0:
				send(run, ingest.Sending{Complete: true}, "a", "b", "c")
			case 1:
				send(run, ingest.Sending{Token: token}, "a")
				send(run, ingest.Sending{Token: token, Complete: true}, "b", "c")
			default:
				for range 1 + random.IntN(2) {
					send(run, ingest.Sending{Shard: runs.Shard{Index: 1, Of: 2}}, "a")
				}
				send(run, ingest.Sending{Shard: runs.Shard{Index: 2, Of: 2}}, "b", "c")
			}
		}
		now = now.Add(time.Hour)
	}
	return moments
}

func TestARetriedJobReplacesItsResultsAsItDidLive(t *testing.T) {
	settings := settingsOf(t, "rules: [{alert: Red, when: pass_rate < 0.8}, {alert: Fell, when: pass_rate < previous - 0.1, streak: 2}]")
	for seed := range uint64(4) {
		moments := retriedJobs(rand.New(rand.NewPCG(seed, 0)))
		live := startLive(t, settings, moments[0].results[0].Time)
		for _, m := range moments {
			live.send(m)
		}
		var events []engine.Event
		until := moments[len(moments)-1].results[0].Time
		report, err := Project(t.Context(), live.Project, Options{Settings: settings, Until: until, OnEvent: collect(&events)})
		if err != nil || report.Runs != 60 || len(events) < 20 {
			t.Fatalf("got %+v, %v", report, err)
		}
		compare(t, fmt.Sprint("seed ", seed), events, live.events)
	}
}

func TestAttemptsTimedAlikeAreJudgedOnceByTheLatest(t *testing.T) {
	settings := settingsOf(t, "rules: [{alert: Red, when: failures > 0}]")
	live := startLive(t, settings, start)
	for i, passes := range []bool{false, true, false, true} {
		attempt := inRun("1", 0, passes)
		attempt.Case = "a"
		live.send(moment{[]result.Result{attempt}, ingest.Sending{Complete: true}})
		report, err := Project(t.Context(), live.Project, Options{Settings: settings})
		if err != nil || (len(report.Events) == 0) != passes {
			t.Errorf("after attempt %d: got %+v, %v", i+1, report, err)
		}
	}
}

func collect(events *[]engine.Event) func(engine.Event) error {
	return func(e engine.Event) error {
		*events = append(*events, e)
		return nil
	}
}

func compare(t *testing.T, name string, got, want []engine.Event) {
	t.Helper()
	for i := range min(len(got), len(want)) {
		ours, _ := json.Marshal(got[i])
		if theirs, _ := json.Marshal(want[i]); !slices.Equal(ours, theirs) {
			t.Fatalf("%s: event %d is\n%s\nbut live it was\n%s", name, i, ours, theirs)
		}
	}
	if len(got) != len(want) {
		t.Fatalf("%s: %d events, but live there were %d", name, len(got), len(want))
	}
}

func TestProjectKeepsAPinFromBeforeThePeriod(t *testing.T) {
	good, bad := inRun("1", 0, true), inRun("2", 2*time.Hour, false)
	live := startLive(t, engine.Settings{}, start)
	live.send(moment{[]result.Result{good}, ingest.Sending{Complete: true}})
	live.submit(start, &engine.Entry{Pin: &engine.PinChange{Run: keyOf(&good)}})
	live.send(moment{[]result.Result{bad}, ingest.Sending{Complete: true}})
	report, err := Project(t.Context(), live.Project, Options{
		Settings: settingsOf(t, "rules: [{alert: Worse, when: pass_rate < pinned}]"), Since: start.Add(time.Hour), Until: bad.Time,
	})
	if err != nil || report.Results != 1 || !strings.Contains(timeline(report), "2h0m0s firing Worse") {
		t.Errorf("got %+v, %v", report, err)
	}
}
