package engine_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
	"unsafe"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/engine/enginetest"
	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/bridge/ingest"
	"github.com/qualm/qualm/bridge/runs"
	"github.com/qualm/qualm/bridge/stored"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/internal/codec"
	"github.com/qualm/qualm/rules/query"
)

const everyKind = `
- {alert: Streak, when: failures > 0, streak: 2 of 4, repeat: each, cooldown: 2h}
- {alert: Fell, when: [score < previous - 0.1, newly_failing > 1], recover_after: 2}
- {alert: Pinned, by: [subject], when: score(tone) < pinned, fallback: 0.4, resolve: manual}
- {alert: Window, over: 3h, every: 20m, when: score < previous - 0.1, min_samples: 2, repeat: each}
- {alert: Total, by: [subject, language], over: 2h, when: [count < 2, latency_p95 > 8s], min_samples: 0}
- {alert: Off, by: [subject], over: 1d, when: disagreement > 0.3, min_samples: 1}
- {alert: Drift, drift: {min_days: 2, z: 0.5}}
- {alert: Silent, absent: 5h, expect: [{subject: b, check: tone}]}
- {alert: Auto, by: [subject], absent: auto}
- {alert: Crashed, match: 'outcome="error"', event: {quiet: 30m}}
- {alert: Regressed, regression: {measure: score, false_alarms_per_year: 100}}
- {alert: Deep, query: {datasource: prom, promql: depth, when: value > 5}}
`

// world makes up what may happen to a project.
type world struct {
	*rand.Rand
	settings    [2]engine.Settings
	run, spoilt int
}

func newWorld(t testing.TB, seed uint64) *world {
	w := &world{Rand: rand.New(rand.NewPCG(seed, 1))}
	w.settings = [2]engine.Settings{enginetest.Settings(t, everyKind), enginetest.Settings(t, strings.NewReplacer("3h", "6h", "Crashed", "Renamed", "0.1", "0.2").Replace(everyKind))}
	for i := range w.settings {
		w.settings[i].Retention, w.settings[i].Timezone, w.settings[i].Public = 72*time.Hour, "Asia/Tokyo", []string{"a"}
	}
	return w
}

func (w *world) pick(options ...string) string { return options[w.IntN(len(options))] }

func (w *world) results(now result.Time) []result.Result {
	run, subject := "", w.pick("a", "a", "a", "b", "b", "rare")
	if w.IntN(2) == 0 {
		w.run += w.IntN(2)
		run = fmt.Sprint(w.run - w.IntN(3)/2)
	}
	results := make([]result.Result, 1+w.IntN(8))
	for i := range results {
		r := &results[i]
		*r = result.Result{
			Subject: subject, Run: run, Check: w.pick("overall", "tone"), Case: w.pick("", "x", "y", "z"), Env: w.pick("prod", "prod", "prod", ""),
			Score: result.Some(w.Float64()), Pass: result.VerdictOf(w.IntN(3) > 0), Latency: result.Some(10 * w.Float64()), Reason: "because",
			Human: w.IntN(6) == 0, Skip: w.IntN(20) == 0, Judge: fmt.Sprint("judge-", w.run/25), Version: fmt.Sprint("v", w.run/10),
		}
		r.Labels.Set("language", w.pick("", "de"))
		switch w.IntN(12) {
		case 0:
			r.Error = "timeout"
		case 1:
			r.ID = fmt.Sprint(w.IntN(10))
		case 2:
			r.Time = now.Add(-time.Duration(w.IntN(3000)) * time.Minute)
		}
	}
	return results
}

// next returns something to do, which may be done to several simulations.
func (w *world) next(now result.Time, lastIncident incident.ID) func(*engine.Simulation) {
	entry := &engine.Entry{}
	switch roll := w.IntN(40); {
	case roll < 12:
		to := now.Add(time.Duration(w.IntN(4*3600)) * time.Second)
		return func(s *engine.Simulation) { s.AdvanceTo(to) }
	case roll == 12:
		to := now.Add(time.Duration(w.IntN(200)) * time.Minute)
		return func(s *engine.Simulation) { s.RestartAt(to) }
	case roll == 13:
		entry.Settings = &w.settings[w.IntN(2)]
	case roll == 14:
		entry.Rule = &engine.RuleChange{Verb: engine.RuleVerb(w.pick("enable", "enable", "disable", "evaluate")), Name: w.pick("Streak", "Window", "Drift", "Silent", "Fell")}
	case roll == 15:
		entry.Pin = &engine.PinChange{Run: runs.Key{Scope: series.Scope{Subject: w.pick("a", "b"), Env: "prod"}}, Clear: w.IntN(4) == 0}
	case roll < 19:
		entry.Action = &incident.Action{Incident: lastIncident - incident.ID(w.IntN(5)), Verb: incident.Verb(w.pick("ack", "resolve")), Rearm: w.IntN(2) == 0}
	case roll == 19:
		row := query.Row{Labels: result.Labels{{Name: "queue", Value: w.pick("p", "q")}}, Value: result.Some(10 * w.Float64())}
		entry.Answer = &query.Answer{Rule: "Deep", Query: query.Spec{Datasource: "prom", PromQL: "depth", When: "value > 5"}, Rows: []query.Row{row}}
	default:
		sending := ingest.Sending{Complete: w.IntN(4) > 0}
		if w.IntN(8) == 0 {
			sending.Shard = runs.Shard{Index: 1 + w.IntN(2), Of: 2}
		}
		entry = enginetest.Upload(now, sending, w.results(now)...)
	}
	data := codec.Encode(entry)
	return func(s *engine.Simulation) {
		decoded := enginetest.Must(engine.DecodeEntry(data))
		if s.Submit(decoded); decoded.Upload != nil { // whatever the engine kept of it without a copy is now spoilt
			batch := string(decoded.Upload.Results.Batch)
			for i, memory := 0, unsafe.Slice(unsafe.StringData(batch), len(batch)); i < len(memory); i++ {
				memory[i] = byte(w.spoilt)
			}
			w.spoilt++
		}
	}
}

func restart(t testing.TB, s *engine.Simulation) {
	t.Helper()
	restored, err := engine.Restore(s.Snapshot())
	if err != nil {
		t.Fatal(err)
	}
	s.Engine = restored
}

// twins plays one made-up history to two simulations, meddling with the second before each step, and
// requires the same events. It returns them both.
func twins(t *testing.T, seed uint64, meddle func(*world, *engine.Simulation), kinds map[string]int) (plain, meddled *engine.Simulation) {
	w := newWorld(t, seed)
	plain, meddled = engine.NewSimulation(w.settings[0], enginetest.Epoch), engine.NewSimulation(w.settings[0], enginetest.Epoch)
	plain.KeepUploads, meddled.KeepUploads = true, true
	for step := range 400 {
		act := w.next(plain.Clock(), plain.Incidents.Last)
		meddle(w, meddled)
		act(plain)
		act(meddled)
		want, got := enginetest.Must(json.Marshal(plain.Events)), enginetest.Must(json.Marshal(meddled.Events))
		if !bytes.Equal(got, want) {
			t.Fatalf("seed %d, step %d:\ngot  %s\nwant %s", seed, step, got, want)
		}
		for _, event := range plain.Events {
			kinds[event.Rule]++
		}
		plain.Events, meddled.Events = nil, nil
	}
	return plain, meddled
}

func wantEveryKind(t *testing.T, kinds map[string]int) {
	for _, rule := range []string{"Streak", "Fell", "Pinned", "Window", "Total", "Off", "Drift", "Silent", "Crashed", "Deep"} {
		if kinds[rule] == 0 {
			t.Errorf("the made-up histories never gave an event of %s", rule)
		}
	}
}

func TestRestartAtAnyPointChangesNoEvent(t *testing.T) {
	t.Parallel()
	kinds := map[string]int{}
	for seed := range uint64(8) {
		plain, restarted := twins(t, seed, func(w *world, s *engine.Simulation) {
			if w.IntN(8) == 0 {
				restart(t, s)
			}
		}, kinds)
		want, _ := plain.Snapshot()
		if got, _ := restarted.Snapshot(); stored.Digest(got) != stored.Digest(want) {
			t.Fatalf("seed %d: the states differ", seed)
		}
	}
	wantEveryKind(t, kinds)
}

func TestSleepingGroupsChangeNoEvent(t *testing.T) {
	t.Parallel()
	kinds := map[string]int{}
	for seed := range uint64(4) {
		w := newWorld(t, seed)
		sleepy, awake := engine.NewSimulation(w.settings[0], enginetest.Epoch), engine.NewSimulation(w.settings[0], enginetest.Epoch)
		sleepy.KeepUploads, awake.KeepUploads = true, true
		for range 300 {
			act := w.next(sleepy.Clock(), sleepy.Incidents.Last)
			act(sleepy)
			for awake.NextTick() <= sleepy.Clock() && sleepy.Stats().Downtime == awake.Stats().Downtime {
				awake.MakeAllDue()
				awake.AdvanceTo(awake.NextTick())
			}
			act(awake)
		}
		if got, want := enginetest.Must(json.Marshal(sleepy.Events)), enginetest.Must(json.Marshal(awake.Events)); !bytes.Equal(got, want) {
			for i := range min(len(sleepy.Events), len(awake.Events)) {
				if got, want := fmt.Sprint(sleepy.Events[i]), fmt.Sprint(awake.Events[i]); got != want {
					t.Fatalf("seed %d:\ngot  %s\nwant %s", seed, got, want)
				}
			}
			t.Fatalf("seed %d: got %d events, want %d", seed, len(sleepy.Events), len(awake.Events))
		}
		for _, event := range awake.Events {
			kinds[event.Rule]++
		}
	}
	wantEveryKind(t, kinds)
}

func TestReadingChangesNothing(t *testing.T) {
	t.Parallel()
	plain, read := twins(t, 20, func(_ *world, s *engine.Simulation) {
		enginetest.WantPlainWords(t, s)
		s.Runs.ListOpen(func(runs.Key) bool { return true }, 10)
		for _, in := range s.Incidents.All() {
			presenter := &incident.Presenter{}
			presenter.Alerts(in)
			enginetest.Must(json.Marshal(presenter.View(in)))
		}
	}, map[string]int{})
	want, _ := plain.Snapshot()
	if got, _ := read.Snapshot(); stored.Digest(got) != stored.Digest(want) {
		t.Error("reading changed the state")
	}
}

func TestIDsEndWithRetentionAndSurviveRestarts(t *testing.T) {
	t.Parallel()
	s := engine.NewSimulation(engine.Settings{Retention: 48 * time.Hour}, enginetest.Epoch)
	duplicate := func(id string) bool {
		return s.Submit(enginetest.Upload(s.Clock(), ingest.Sending{}, result.Result{Subject: "a", ID: id})).Duplicates == 1
	}
	if duplicate("first") {
		t.Fatal("a new id is a duplicate")
	}
	s.AdvanceTo(enginetest.Epoch.Add(47 * time.Hour))
	restart(t, s)
	if !duplicate("first") || s.Stats().IDHorizon != enginetest.Epoch {
		t.Errorf("an id was forgotten within retention; the horizon is %s", s.Stats().IDHorizon)
	}
	if s.AdvanceTo(enginetest.Epoch.Add(50 * time.Hour)); duplicate("first") {
		t.Error("an id outlived retention")
	}
}

func TestASmallRunAfterALargeOneTakesLittleRoom(t *testing.T) {
	const checks = 50
	s := engine.NewSimulation(engine.Settings{}, enginetest.Epoch)
	send := func(run string, cases int) (room int) {
		var results []result.Result
		for i := range checks * cases {
			results = append(results, result.Result{Subject: "a", Run: run, Check: fmt.Sprint(i % checks), Case: fmt.Sprint(i / checks), Pass: result.Passed})
		}
		s.Submit(enginetest.Upload(enginetest.Epoch, ingest.Sending{Complete: true}, results...))
		for _, part := range s.Runs.Get(runs.Key{Scope: series.Scope{Subject: "a"}, Name: run}).Parts {
			room += cap(part.Rows)
		}
		return room
	}
	send("first", 100)
	if room := send("alike", 100); room != 100*checks {
		t.Errorf("a run like the last has room for %d rows, want %d", room, 100*checks)
	}
	if room := send("small", 1); room > 2*checks {
		t.Errorf("a run of %d rows has room for %d", checks, room)
	}
}

func TestIdleSeriesAreDroppedUnlessAnIncidentIsOpen(t *testing.T) {
	settings := enginetest.Settings(t, "[{alert: Failing, when: failures > 0}]")
	settings.Retention = 24 * time.Hour
	s := engine.NewSimulation(settings, enginetest.Epoch)
	s.Submit(enginetest.Upload(enginetest.Epoch, ingest.Sending{}, result.Result{Subject: "fine", Pass: result.Passed}, result.Result{Subject: "red", Pass: result.Failed}))
	s.AdvanceTo(enginetest.Epoch.Add(26 * time.Hour))
	left, groups := slices.Collect(s.Series.All()), s.Rules.AllGroups()
	if len(left) != 1 || left[0].Subject != "red" || len(groups) != 1 || len(s.Incidents.ByID) != 1 {
		t.Errorf("%d series, %d groups and %d incidents are left, want one of each", len(left), len(groups), len(s.Incidents.ByID))
	}
}

func TestAnUploadInPartsMeansWhatItWouldWhole(t *testing.T) {
	s := engine.NewSimulation(enginetest.Settings(t, "[{alert: Failing, when: failures > 1}]"), enginetest.Epoch)
	part := func(token string, last bool, subject, id string, pass result.Verdict) {
		s.Submit(enginetest.Upload(enginetest.Epoch, ingest.Sending{Token: token, Complete: last}, result.Result{Subject: subject, Run: "1", Case: "a", ID: id, Pass: pass}))
	}
	// Two repeats of one case are in different parts, and the last part has nothing of their run.
	part("first", false, "bot", "1", result.Failed)
	part("first", false, "bot", "2", result.Failed)
	part("first", true, "other", "3", result.Passed)
	if len(s.Events) != 1 || s.Events[0].Value.Value != 2 {
		t.Fatalf("got %v, want both repeats to count", s.Events)
	}
	part("retry", false, "bot", "1", result.Failed)
	part("retry", true, "other", "3", result.Passed)
	if len(s.Events) != 2 || s.Events[1].Event != engine.Recovered || s.Events[1].Value.Value != 1 {
		t.Errorf("got %v, want the retry to replace the case", s.Events)
	}
}

func TestNoticesMakeAnOutageOneConversation(t *testing.T) {
	s := engine.NewSimulation(enginetest.Settings(t, "[{alert: Failing, when: failures > 0}, {alert: Low, when: score < 0.5}]"), enginetest.Epoch)
	notices := func(after time.Duration, results ...result.Result) string {
		s.AdvanceTo(enginetest.Epoch.Add(after))
		var taken []string
		for _, event := range s.Submit(enginetest.Upload(s.Clock(), ingest.Sending{}, results...)).Events {
			taken = append(taken, event.Notice.String())
		}
		return strings.Join(taken, " ")
	}
	failing := func(subject, env string) result.Result {
		return result.Result{Subject: subject, Env: env, Pass: result.Failed}
	}
	for _, c := range []struct{ what, got, want string }{
		{"two rules in one request", notices(0, result.Result{Subject: "a", Pass: result.Failed, Score: result.Some(0)}), "1 1"},
		{"the same rule within the hour", notices(59*time.Minute, failing("b", "")), "1"},
		{"another env", notices(59*time.Minute, failing("c", "dev")), "4"},
		{"after the hour", notices(61*time.Minute, failing("d", ""), failing("e", "")), "5 5"},
	} {
		if c.got != c.want {
			t.Errorf("%s: the notices are %s, want %s", c.what, c.got, c.want)
		}
	}
}

func TestEvidenceOfAWindow(t *testing.T) {
	s := engine.NewSimulation(enginetest.Settings(t, `[{alert: Low, match: 'check="tone"', by: [subject, check, language], over: 1h, every: 1h, when: score < previous - 0.1, min_samples: 4}]`), enginetest.Epoch)
	send := func(at time.Duration, version string, scores ...float64) {
		s.AdvanceTo(enginetest.Epoch.Add(at))
		for _, score := range scores {
			r := result.Result{Subject: "bot", Version: version, Labels: result.Labels{{Name: "language", Value: "de"}}}
			tone := r
			tone.Check, tone.Score, tone.Reason = "tone", result.Some(score), fmt.Sprint("scored ", score)
			s.Submit(enginetest.Upload(s.Clock(), ingest.Sending{}, r, r, tone))
		}
	}
	send(10*time.Minute, "v3", 0.1, 1, 1, 1)
	send(70*time.Minute, "v3", 0.9)
	send(80*time.Minute, "v4", 0.4, 0.2, 0.5, 0.3)
	s.AdvanceTo(enginetest.Epoch.Add(121 * time.Minute))
	got := string(enginetest.Must(json.Marshal(new(incident.Presenter).View(s.Incidents.ByID[1]).Evidence)))
	for _, want := range []string{
		`"measure":"score","outcome":"breach","value":0.46`, `"limit":0.675,"baseline":0.775,"baseline_origin":"previous","samples":5,"baseline_samples":4`,
		`"window":{"from":"2026-01-01T01:00:00Z","to":"2026-01-01T02:00:00Z"}`,
		`"version":"v4","version_change":{"from":"v3","to":"v4","at":"2026-01-01T01:20:00Z"},"slice":{"language":"de"}`,
		`"coverage":{"overall":10,"check":5,"judged":5}`,
		`"reason":"scored 0.2"},`, `"reason":"scored 0.3"},`, `"reason":"scored 0.4"}]`,
	} {
		if !strings.Contains(got, want) {
			t.Errorf("the evidence lacks %s:\n%s", want, got)
		}
	}
}

func TestWhyNamesTheNearestSeries(t *testing.T) {
	s := engine.NewSimulation(enginetest.Settings(t, `[{alert: Low, match: 'suite="safety", env="prod"', when: score < 0.5}]`), enginetest.Epoch)
	silent := func(labels ...result.Label) string {
		return enginetest.Must(s.Rules.Why(engine.Question{Rule: "Low", Labels: labels, Limit: 1})).Silent[0]
	}
	if got, want := silent(), "No result has matched Low, since none has arrived; send some with `qualm push`."; got != want {
		t.Errorf("got %s", got)
	}
	s.Submit(enginetest.Upload(enginetest.Epoch, ingest.Sending{}, result.Result{Subject: "far"}, result.Result{Subject: "near", Suite: "safety", Env: "production"}))
	want := `No result has matched Low; the nearest is {check="overall", env="production", subject="near", suite="safety"}, which fails env="prod".`
	if got := silent(); got != want {
		t.Errorf("got %s", got)
	}
	if got := silent(result.Label{Name: "subject", Value: "far"}); !strings.HasSuffix(got, `subject="far"}, which fails suite="safety" and env="prod".`) {
		t.Errorf("got %s", got)
	}
}
