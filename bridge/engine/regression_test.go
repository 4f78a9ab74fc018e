package engine

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/exporter/result"
)

const regressionRules = `
- {alert: Fell, regression: {false_alarms_per_year: 100}, repeat: each}
- {alert: Moved, by: [subject], regression: {measure: score, false_alarms_per_year: 100}}
- {alert: Slow, regression: {measure: latency, false_alarms_per_year: 100}, resolve: manual}
- {alert: Pinned, regression: {baseline: pinned, false_alarms_per_year: 100}}
`

// moodyUpload makes results weighty enough for a regression rule, and in every other stretch of time bad.
func moodyUpload(w *world, now result.Time) func(*Simulation) {
	results := w.results(now)
	for i := range results {
		r := &results[i]
		r.N, r.Judge, r.Pass, r.Score.Value = result.Some(50), "", result.Passed, 0.9
		if r.Latency.Value = 1; now.Sub(epoch)/(30*time.Hour)%3 == 2 {
			r.Pass, r.Score.Value, r.Latency.Value = result.Failed, 0.1, 5
		}
	}
	data := mustEncode(upload(now, Sending{Complete: w.IntN(4) > 0}, results...))
	return func(s *Simulation) { s.Submit(mustMode(Decode[Entry](data))) }
}

func TestRestartsAndReadingChangeNoRegression(t *testing.T) {
	t.Parallel()
	fired := map[string]int{}
	for seed := range uint64(3) {
		w := newWorld(t, seed)
		w.settings = [2]Settings{settingsWith(t, regressionRules), settingsWith(t, strings.Replace(regressionRules, "Moved", "Renamed", 1))}
		plain, meddled := NewSimulation(w.settings[0], epoch), NewSimulation(w.settings[0], epoch)
		plain.KeepUploads, meddled.KeepUploads = true, true
		for range 600 {
			act := w.next(plain.Clock(), plain.Book.Last)
			if w.IntN(2) == 0 {
				act = moodyUpload(w, plain.Clock())
			}
			if w.IntN(20) == 0 {
				restart(t, meddled)
				wantPlainWords(t, meddled)
			}
			act(plain)
			act(meddled)
		}
		if !bytes.Equal(mustMode(json.Marshal(plain.Events)), mustMode(json.Marshal(meddled.Events))) || !same(&plain.state, &meddled.state) {
			t.Fatalf("seed %d: the events or the states differ", seed)
		}
		for _, event := range plain.Events {
			fired[event.Rule]++
		}
	}
	for _, rule := range []string{"Fell", "Moved", "Slow", "Pinned"} {
		if fired[rule] == 0 {
			t.Errorf("the made-up histories never gave an event of %s", rule)
		}
	}
}

func wantPlainWords(t *testing.T, s *Simulation) {
	t.Helper()
	for _, g := range mustMode(s.Why(Question{Limit: 1000})).Groups {
		mustMode(json.Marshal(g.Last.View()))
		if text := g.Explanation; strings.Contains(text, "NaN") || strings.Contains(text, "Inf") || strings.Contains(text, "%!") {
			t.Fatal(text)
		}
	}
}

func TestOddStreamsPageNobody(t *testing.T) {
	t.Parallel()
	const rules = `[{alert: A, regression: {}}, {alert: B, regression: {measure: score}}, {alert: C, regression: {measure: cost}}, {alert: D, regression: {measure: latency}}]`
	steady := func(x, n float64, passed bool) result.Result {
		return result.Result{Subject: "bot", Check: "c", Pass: result.VerdictOf(passed), N: result.Some(n), Score: result.Some(x), Cost: result.Some(math.Abs(x)), Latency: result.Some(math.Abs(x))}
	}
	for name, hourly := range map[string]func(r *rand.Rand, hour int) []result.Result{
		"constant":    func(*rand.Rand, int) []result.Result { return []result.Result{steady(0.7, 3, true)} },
		"all failing": func(*rand.Rand, int) []result.Result { return []result.Result{steady(0, 3, false)} },
		"huge":        func(*rand.Rand, int) []result.Result { return []result.Result{steady(-1e15, 1e15, true)} },
		"minute":      func(r *rand.Rand, _ int) []result.Result { return []result.Result{steady(1e-300*r.Float64(), 1, true)} },
		"tiny": func(r *rand.Rand, hour int) []result.Result {
			return []result.Result{steady(r.Float64(), 1, r.IntN(2) == 0)}[:max(0, 1-hour%12)]
		},
		"bursty": func(r *rand.Rand, _ int) []result.Result {
			results := make([]result.Result, max(0, 1-r.IntN(40))*500+r.IntN(2))
			for i := range results {
				results[i] = steady(r.Float64(), 1, r.IntN(10) > 0)
			}
			return results
		},
		"judge errors": func(_ *rand.Rand, hour int) []result.Result {
			r := steady(0.7, 10, true)
			if hour/100%2 == 1 {
				r.Error, r.Score, r.Pass = "the judge timed out", result.Some(0), result.Failed
			}
			return []result.Result{r}
		},
	} {
		s, r := NewSimulation(settingsWith(t, rules), epoch), rand.New(rand.NewPCG(1, 1))
		for hour := range 70 * 24 {
			s.Submit(upload(s.Clock(), Sending{}, hourly(r, hour)...))
			if s.AdvanceTo(s.Clock().Add(time.Hour)); hour%50 == 0 {
				wantPlainWords(t, s)
			}
		}
		for _, w := range s.Watches {
			if last := w.Groups[0].lastStep(); len(s.Events) > 0 || last.Outcome.Holds() {
				t.Fatalf("%s: got %v, and %s", name, s.Events, last.Sentence())
			}
		}
	}
}

// night sends a run of the cases from first up to end, of which those that fails names fail.
func night(s *Simulation, first, end int, version string, fails func(i int) bool) []Event {
	s.AdvanceTo(s.Clock().Add(24 * time.Hour))
	var results []result.Result
	for i := first; i < end; i++ {
		results = append(results, result.Result{Subject: "bot", Run: s.Clock().String(), Case: fmt.Sprint("case-", i), Version: version, Pass: result.VerdictOf(!fails(i))})
	}
	return s.Submit(upload(s.Clock(), Sending{Complete: true}, results...)).Events
}

func TestAddingOrRemovingCasesIsNoRegression(t *testing.T) {
	s, r := NewSimulation(settingsWith(t, "[{alert: Fell, regression: {false_alarms_per_year: 0.1}}]"), epoch), rand.New(rand.NewPCG(1, 1))
	fails := func(i int) bool { return i >= 100 && r.IntN(10) < []int{1, 5, 9}[i%3] } // the first hundred are easy
	for _, cases := range [][2]int{{0, 110}, {0, 300}, {90, 300}, {300, 500}, {0, 110}} {
		for range 25 {
			night(s, cases[0], cases[1], "", fails)
		}
	}
	if len(s.Events) > 0 {
		t.Fatal(s.Events)
	}
	if events := night(s, 0, 400, "", func(i int) bool { return i < 20 || fails(i) }); len(events) != 1 {
		t.Error("cases that broke as others were added gave", events)
	}
}

func wantEvidence(t *testing.T, s *Simulation, parts ...string) {
	t.Helper()
	got := string(mustMode(json.Marshal(new(incident.Presenter).View(s.Book.All()[0]).Evidence)))
	for _, want := range parts {
		if !strings.Contains(got, want) {
			t.Errorf("the evidence lacks %s:\n%s", want, got)
		}
	}
}

func TestBrokenCasesAreNamedAndMustPassToRecover(t *testing.T) {
	s := NewSimulation(settingsWith(t, "[{alert: Fell, regression: {}}]"), epoch)
	for range 20 {
		night(s, 0, 200, "v1", func(i int) bool { return i < 20 })
	}
	broken := func(i int) bool { return i < 20 || i >= 195 }
	for range 40 {
		night(s, 0, 200, "v2", broken)
	}
	wantEvidence(t, s, `"onset":"2026-01-22T00:00:00Z"`, `"broken_cases":5`, `"version_change":{"from":"v1","to":"v2"`, `"case":"case-195"`, `"case":"case-197"`)
	if night(s, 0, 195, "v2", broken); len(s.Events) != 1 {
		t.Fatal("want one page, and no recovery for a run that leaves the broken cases out; got", s.Events)
	}
	if events := night(s, 0, 200, "v3", func(i int) bool { return i < 20 }); len(events) != 1 || events[0].Event != Recovered {
		t.Error("the fix gave", events)
	}
}

func TestALiveRegressionNamesItsCauseInOneNotice(t *testing.T) {
	for bad, want := range map[string]string{"de": `"slice":{"language":"de"}`, "de en fr": `"across_the_board":true`} {
		settings := settingsWith(t, "[{alert: Fell, regression: {}}, {alert: Moved, regression: {measure: score}}]")
		s, r := NewSimulation(settings, epoch), rand.New(rand.NewPCG(1, 1))
		for step := range 22 * 24 * 6 {
			version := 1 + min(1, step/(19*24*6)) + min(1, step/(20*24*6)) + min(1, step/(21*24*6))
			var results []result.Result
			for _, language := range []string{"de", "en", "fr"} {
				passed := r.IntN(10) > 0 && (version < 3 || !strings.Contains(bad, language) || r.IntN(2) > 0)
				results = append(results, result.Result{
					Subject: "bot", Version: fmt.Sprint("v", version), Labels: result.Labels{{Name: "language", Value: language}},
					Pass: result.VerdictOf(passed), Score: result.Some(map[bool]float64{true: 0.9, false: 0.4}[passed]), Reason: fmt.Sprint("passed: ", passed),
				})
			}
			s.Submit(upload(s.Clock(), Sending{}, results...))
			s.AdvanceTo(s.Clock().Add(10 * time.Minute))
		}
		if e := s.Events; len(e) != 2 || e[0].Time == e[1].Time || e[0].Notice != e[1].Notice {
			t.Fatalf("%s: want two incidents at different times in one notice, got %v", bad, e)
		}
		wantEvidence(t, s, want, `"version":"v4","version_change":{"from":"v2","to":"v3","at":"2026-01-21T00:00:00Z"}`, `"reason":"passed: false"`)
		if change := s.Book.All()[0].Evidence.Step.Leading().Regression; change.Onset.Sub(epoch.Add(20*24*time.Hour)).Abs() > 3*time.Hour || math.Abs(change.Size.Value+0.45) > 0.1 {
			t.Errorf("%s: got %+v, want a drop of 45 points on the 21st", bad, change)
		}
	}
}

// BenchmarkRegressionIngest gives the same requests to a project with a regression rule and to one with no rule, and reports
// how much longer the first takes to read, encode and apply them, its ticks included. HTTP and the disk would add to both.
func BenchmarkRegressionIngest(b *testing.B) {
	for _, load := range []struct{ series, perMinute int }{{10, 100_000}, {1000, 1_000_000}, {10_000, 1_000_000}, {1000, 10_000}} {
		b.Run(fmt.Sprintf("series=%d/perMinute=%d", load.series, load.perMinute), func(b *testing.B) {
			const batch = 1000
			bodies, r := make([][]byte, 50), rand.New(rand.NewPCG(1, 1))
			for i := range len(bodies) * batch {
				bodies[i/batch] = fmt.Appendf(bodies[i/batch], `{"subject":"agent-%d","check":"check-%d","env":"prod","version":"v4","score":%.2f,"pass":%t,"latency":%.3f,"cost":0.002,"reason":%q}`+"\n",
					i%load.series/10, i%10, r.Float64(), r.IntN(10) > 0, r.ExpFloat64(), strings.Repeat("The answer follows the policy. ", 4))
			}
			projects := [2]*Simulation{NewSimulation(Settings{}, epoch), NewSimulation(settingsWith(b, "[{alert: Fell, regression: {}}]"), epoch)}
			var took [2]time.Duration
			var request Request
			var journal bytes.Buffer
			for n := -200; n < b.N; n++ {
				for turn := range projects {
					i := (n + turn) & 1 // neither always finds the body in the cache
					s, began := projects[i], time.Now()
					request.Reset(s.Clock())
					must(result.ReadJSON(bodies[(n+200)%len(bodies)], func(r *result.Result) error { must(r.Normalize(s.Clock())); return request.Add(r) }))
					entry := request.Entry(Sending{})
					journal.Reset()
					Encode(&journal, entry)
					s.Submit(entry)
					if s.AdvanceTo(s.Clock().Add(time.Minute * batch / time.Duration(load.perMinute))); n >= 0 {
						took[i] += time.Since(began)
					}
				}
			}
			b.ReportMetric(float64(took[0])/float64(b.N*batch), "ns/result")
			b.ReportMetric(100*(float64(took[1])/float64(took[0])-1), "%added")
		})
	}
}
