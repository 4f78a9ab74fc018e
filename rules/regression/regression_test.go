package regression_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/engine/enginetest"
	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/bridge/ingest"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/internal/codec"
	"github.com/qualm/qualm/rules"
)

func TestOddStreamsPageNobody(t *testing.T) {
	t.Parallel()
	const fourRules = `[{alert: A, regression: {}}, {alert: B, regression: {measure: score}}, {alert: C, regression: {measure: cost}}, {alert: D, regression: {measure: latency}}]`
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
		s, r := engine.NewSimulation(enginetest.Settings(t, fourRules), enginetest.Epoch), rand.New(rand.NewPCG(1, 1))
		for hour := range 70 * 24 {
			s.Submit(enginetest.Upload(s.Clock(), ingest.Sending{}, hourly(r, hour)...))
			if s.AdvanceTo(s.Clock().Add(time.Hour)); hour%50 == 0 {
				enginetest.WantPlainWords(t, s)
			}
		}
		for _, g := range s.Rules.AllGroups() {
			var last rules.Evaluation
			if g.ReadLast(&last); len(s.Events) > 0 || last.Outcome.Inconclusive() {
				t.Fatalf("%s: got %v, and %s", name, s.Events, last.Sentence())
			}
		}
	}
}

// night sends a run of the cases from first up to end, of which those that fails names fail.
func night(s *engine.Simulation, first, end int, version string, fails func(i int) bool) []engine.Event {
	s.AdvanceTo(s.Clock().Add(24 * time.Hour))
	var results []result.Result
	for i := first; i < end; i++ {
		results = append(results, result.Result{Subject: "bot", Run: s.Clock().String(), Case: fmt.Sprint("case-", i), Version: version, Pass: result.VerdictOf(!fails(i))})
	}
	return s.Submit(enginetest.Upload(s.Clock(), ingest.Sending{Complete: true}, results...)).Events
}

func TestAddingOrRemovingCasesIsNoRegression(t *testing.T) {
	s, r := engine.NewSimulation(enginetest.Settings(t, "[{alert: Fell, regression: {false_alarms_per_year: 0.1}}]"), enginetest.Epoch), rand.New(rand.NewPCG(1, 1))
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

func wantEvidence(t *testing.T, s *engine.Simulation, parts ...string) {
	t.Helper()
	got := string(enginetest.Must(json.Marshal(new(incident.Presenter).View(s.Incidents.All()[0]).Evidence)))
	for _, want := range parts {
		if !strings.Contains(got, want) {
			t.Errorf("the evidence lacks %s:\n%s", want, got)
		}
	}
}

func TestBrokenCasesAreNamedAndMustPassToRecover(t *testing.T) {
	s := engine.NewSimulation(enginetest.Settings(t, "[{alert: Fell, regression: {}}]"), enginetest.Epoch)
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
	if events := night(s, 0, 200, "v3", func(i int) bool { return i < 20 }); len(events) != 1 || events[0].Event != engine.Recovered {
		t.Error("the fix gave", events)
	}
}

func TestALiveRegressionNamesItsCauseInOneNotice(t *testing.T) {
	for bad, want := range map[string]string{"de": `"slice":{"language":"de"}`, "de en fr": `"across_the_board":true`} {
		settings := enginetest.Settings(t, "[{alert: Fell, regression: {}}, {alert: Moved, regression: {measure: score}}]")
		s, r := engine.NewSimulation(settings, enginetest.Epoch), rand.New(rand.NewPCG(1, 1))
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
			s.Submit(enginetest.Upload(s.Clock(), ingest.Sending{}, results...))
			s.AdvanceTo(s.Clock().Add(10 * time.Minute))
		}
		if e := s.Events; len(e) != 2 || e[0].Time == e[1].Time || e[0].Notice != e[1].Notice {
			t.Fatalf("%s: want two incidents at different times in one notice, got %v", bad, e)
		}
		wantEvidence(t, s, want, `"version":"v4","version_change":{"from":"v2","to":"v3","at":"2026-01-21T00:00:00Z"}`, `"reason":"passed: false"`)
		if change := s.Incidents.All()[0].Evidence.Evaluation.Leading().Regression; change.Onset.Sub(enginetest.Epoch.Add(20*24*time.Hour)).Abs() > 3*time.Hour || math.Abs(change.Size.Value+0.45) > 0.1 {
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
			projects := [2]*engine.Simulation{engine.NewSimulation(engine.Settings{}, enginetest.Epoch), engine.NewSimulation(enginetest.Settings(b, "[{alert: Fell, regression: {}}]"), enginetest.Epoch)}
			var took [2]time.Duration
			var request ingest.Request
			var journal bytes.Buffer
			for n := -200; n < b.N; n++ {
				for turn := range projects {
					i := (n + turn) & 1 // neither always finds the body in the cache
					s, began := projects[i], time.Now()
					request.Reset(s.Clock())
					enginetest.Must(0, result.ReadJSON(bodies[(n+200)%len(bodies)], func(r *result.Result) error { enginetest.Must(0, r.Normalize(s.Clock())); return request.Add(r) }))
					entry := &engine.Entry{Upload: request.Upload(ingest.Sending{})}
					journal.Reset()
					codec.Append(&journal, entry)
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
