package gate

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/ingest"
	"github.com/qualm/qualm/exporter/result"
)

var now = result.At(time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC))

func settingsOf(t testing.TB, rules string) (settings engine.Settings) {
	if err := yaml.Unmarshal([]byte("["+rules+"]"), &settings.Rules); err != nil {
		t.Fatal(err)
	}
	return settings
}

// candidate reads results written as subject/run/check/case/verdict, where "+" passes.
func candidate(t testing.TB, results ...string) *Candidate {
	c := &Candidate{}
	for _, text := range results {
		f := strings.Split(text, "/")
		if err := c.Add(&result.Result{Subject: f[0], Run: f[1], Check: f[2], Case: f[3], Pass: result.VerdictOf(f[4] == "+")}); err != nil {
			t.Fatal(err)
		}
	}
	return c
}

type server struct{ *engine.Simulation }

func (s server) push(c *Candidate) {
	s.Submit(&engine.Entry{Upload: c.request.Upload(ingest.Sending{Complete: true})})
}

func (s server) read(read func(*engine.Engine)) { read(s.Engine) }

// judge describes a report, and checks that making it changed nothing.
func (s server) judge(t *testing.T, c *Candidate) string {
	before, _ := s.Snapshot()
	report, err := c.Judge(t.Context(), s.read)
	if err != nil {
		t.Fatal(err)
	}
	if after, _ := s.Snapshot(); !bytes.Equal(before, after) {
		t.Error("the gate changed the server's state")
	}
	words := []string{string(report.Verdict)}
	for _, step := range report.Steps {
		words = append(words, fmt.Sprintf("%s(%s)=%s", step.Rule, step.Labels.Get("check"), step.Outcome))
	}
	for _, broken := range report.NewlyFailing {
		words = append(words, "broke:"+broken.Case)
	}
	return strings.Join(words, " ")
}

func TestJudgingByAServersState(t *testing.T) {
	first := []string{"bot/1/tone/a/+", "bot/1/tone/b/-", "bot/1/facts/a/+"}
	worse := []string{"bot/2/tone/a/-", "bot/2/tone/b/-"}
	for name, c := range map[string]struct {
		rules  string
		pin    bool
		pushed []string
		want   string
	}{
		"a streak is ignored":           {rules: "{alert: R, when: failures > 1, streak: 5}", want: "breach R(tone)=breach R(facts)=missing"},
		"a check that is left out":      {rules: "{alert: R, when: failures > 5, on_missing: breach}", want: "breach R(facts)=breach R(tone)=ok"},
		"the previous run's cases":      {rules: "{alert: R, by: [subject], when: newly_failing > 0}", want: "breach R()=breach broke:a"},
		"a pin's cases, for any rule":   {rules: "{alert: R, by: [subject], when: count < 1}", pin: true, want: "pass R()=ok broke:a"},
		"a pin counts all its checks":   {rules: "{alert: R, by: [subject], when: count < pinned}", pin: true, want: "breach R()=breach broke:a"},
		"a run is not its own baseline": {rules: "{alert: R, by: [subject], when: count == previous - 2}", pushed: []string{"bot/2/tone/a/-", "bot/2/tone/b/-", "bot/2/tone/c/-", "bot/2/tone/d/-"}, want: "pass R()=ok"},
		"a drop is not yet the baseline": {
			rules: "{alert: R, by: [subject], when: pass_rate < previous}", pushed: []string{"bot/other/tone/a/-"}, want: "breach R()=breach",
		},
		"a disabled rule": {rules: "{alert: R, when: failures > 0, enabled: false}", want: "undecided"},
	} {
		s := server{engine.NewSimulation(settingsOf(t, c.rules), now)}
		s.push(candidate(t, first...))
		if c.pin {
			s.Submit(&engine.Entry{Pin: &engine.PinChange{Run: candidate(t, first...).upload().Runs[0]}})
		}
		s.push(candidate(t, c.pushed...))
		if got := s.judge(t, candidate(t, worse...)); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestARunThatWasNotComparedDoesNotPass(t *testing.T) {
	const (
		fine   = "{alert: Fine, when: error_rate > 0.9}, "
		fell   = "{alert: Fell, when: [p_worse < 0.01, pass_rate < previous - 0.5]}, "
		pinned = "{alert: Pinned, when: pass_rate < pinned}, "
	)
	passed := result.Result{Subject: "bot", Check: "tone", Case: "a", Pass: result.Passed}
	with := func(change func(*result.Result)) result.Result { r := passed; change(&r); return r }
	for name, c := range map[string]struct {
		rules   string
		results []result.Result
		want    string
	}{
		"another subject":       {fine + fell + pinned, []result.Result{with(func(r *result.Result) { r.Subject = "typo" })}, "Could not judge: nothing was compared"},
		"no case in common":     {fine + "{alert: R, when: newly_failing > 0}", []result.Result{with(func(r *result.Result) { r.Case = "b" })}, "Could not judge: nothing was compared"},
		"scores, but no rule":   {fine + fell, []result.Result{{Subject: "bot", Check: "tone", Score: result.Some(0.1)}}, "Could not judge: no condition on"},
		"a judge that is down":  {fell + "{alert: R, when: count < 1}", []result.Result{with(func(r *result.Result) { r.Error = "down" })}, "Could not judge: no condition on"},
		"a previous run alone":  {fine + fell + pinned, []result.Result{passed}, "Passed"},
		"one of two conditions": {fine + fell, []result.Result{with(func(r *result.Result) { r.Case = "b" })}, "Passed"},
		"a new check":           {fine + fell, []result.Result{passed, with(func(r *result.Result) { r.Check = "new" })}, "Passed"},
		"a fallback":            {"{alert: R, when: pass_rate < pinned, fallback: 0.5}", []result.Result{passed}, "Passed"},
		"no baseline is needed": {"{alert: R, when: [failures > 0, pass_rate < pinned], require: all}", []result.Result{passed}, "Passed"},
		"latency alone":         {fell + "{alert: R, when: latency_p95 > 5s}", []result.Result{{Subject: "bot", Check: "tone", Latency: result.Some(1)}}, "Passed"},
	} {
		s, judged := server{engine.NewSimulation(settingsOf(t, c.rules), now)}, &Candidate{}
		s.push(candidate(t, "bot/1/tone/a/+"))
		for _, r := range c.results {
			if err := judged.Add(&r); err != nil {
				t.Fatal(err)
			}
		}
		report, err := judged.Judge(t.Context(), s.read)
		if err != nil || !strings.HasPrefix(report.Summary, c.want) || (report.Verdict == Passed) != (c.want == "Passed") {
			t.Errorf("%s: got %+v, %v, want %q", name, report, err, c.want)
		}
		if strings.Contains(fmt.Sprint(report.Steps), "will be compared") {
			t.Errorf("%s: a run that is not kept is promised to be a baseline", name)
		}
	}
}

func TestABaselineThatCannotBeMeantIsRefused(t *testing.T) {
	for want, baseline := range map[string][]string{
		"several runs":    {"bot/1/tone/a/+", "bot/2/tone/a/+"},
		"name them alike": {"one/1/tone/a/+", "two/1/tone/a/+"},
		"has no results":  {},
	} {
		_, err := candidate(t, "bot/3/tone/a/-").JudgeAlone(settingsOf(t, "{alert: R, when: count < 1}"), candidate(t, baseline...), now)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v, want %q", baseline, err, want)
		}
	}
}

// BenchmarkJudge also reports how long a server's writes would wait.
func BenchmarkJudge(b *testing.B) {
	for _, size := range []int{1_000, 100_000} {
		run := func(name string, every int) *Candidate {
			var results []string
			for i := range size {
				results = append(results, fmt.Sprintf("bot/%s/check-%d/%d/%c", name, i%10, i/10, "-+"[min(1, i%every)]))
			}
			return candidate(b, results...)
		}
		s := server{engine.NewSimulation(settingsOf(b, "{alert: R, when: [p_worse < 0.01, pass_rate < previous - 0.5]}"), now)}
		s.push(run("1", 50))
		c := run("2", 7)
		b.Run(strconv.Itoa(size), func(b *testing.B) {
			var locked time.Duration
			for b.Loop() {
				if _, err := c.Judge(b.Context(), func(read func(*engine.Engine)) {
					began := time.Now()
					s.read(read)
					locked += time.Since(began)
				}); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(locked)/float64(b.N), "locked-ns/op")
		})
	}
}
