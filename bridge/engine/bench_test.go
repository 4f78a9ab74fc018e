package engine_test

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/engine/enginetest"
	"github.com/qualm/qualm/bridge/ingest"
	"github.com/qualm/qualm/exporter/result"
)

// Ten rules that are judged on a schedule. OVER stands for the window's length.
const tenRules = `
- {alert: Score, over: OVER, when: score < 0.3, min_samples: 1}
- {alert: Fell, over: OVER, when: pass_rate < previous - 0.9, min_samples: 1}
- {alert: Failures, over: OVER, when: failures > 1000}
- {alert: Errors, over: OVER, when: error_rate > 90%, min_samples: 1}
- {alert: Count, over: OVER, when: count < 1}
- {alert: Spend, over: OVER, when: spend > 1000}
- {alert: Slow, over: OVER, when: latency_p95 > 60s, min_samples: 1}
- {alert: Drift, drift: {measures: [score], min_days: 1, min_change: {score: 0.9}}}
- {alert: Silent, absent: 26h}
- {alert: Crashed, match: 'outcome="error"', event: {}}
`

const threeRules = `
- {alert: Streak, when: failures > 0, streak: 3}
- {alert: Window, over: 1h, when: pass_rate < 0.7}
- {alert: Drift, drift: {}}`

// busyMinute gives each of so many series a result.
func busyMinute(s *engine.Simulation, random *rand.Rand, count int) {
	results := make([]result.Result, count)
	for i := range results {
		results[i] = result.Result{
			Subject: fmt.Sprint("agent-", i/10), Check: fmt.Sprint("check-", i%10), Reason: "The answer follows the policy.",
			Score: result.Some(0.5 + random.Float64()/2), Pass: result.VerdictOf(random.IntN(20) > 0),
			Latency: result.Some(random.ExpFloat64()), Cost: result.Some(0.002),
		}
	}
	s.Submit(enginetest.Upload(s.Clock(), ingest.Sending{}, results...))
}

// BenchmarkTick times a minute's tick after every series has had a result. Each
// of the ten rules has a group for each series.
func BenchmarkTick(b *testing.B) {
	for _, size := range []struct {
		series int
		over   time.Duration
	}{{1000, 10 * time.Minute}, {1000, time.Hour}, {1000, 12 * time.Hour}, {10_000, 10 * time.Minute}, {10_000, time.Hour}} {
		b.Run(fmt.Sprintf("groups=%d/over=%dm", 10*size.series, size.over/time.Minute), func(b *testing.B) {
			s := engine.NewSimulation(enginetest.Settings(b, strings.ReplaceAll(tenRules, "OVER", fmt.Sprintf("%dm", size.over/time.Minute))), enginetest.Epoch)
			random := rand.New(rand.NewPCG(1, 1))
			minute := func() { s.AdvanceTo(s.Clock().Add(time.Minute)) }
			for range 2*size.over/time.Minute + 2 {
				busyMinute(s, random, size.series)
				minute()
			}
			for b.Loop() {
				b.StopTimer()
				busyMinute(s, random, size.series)
				b.StartTimer()
				minute()
			}
		})
	}
}

// BenchmarkWhy asks about everything, and about one subject, among 100,000 groups.
func BenchmarkWhy(b *testing.B) {
	s := engine.NewSimulation(enginetest.Settings(b, strings.ReplaceAll(tenRules, "OVER", "1h")), enginetest.Epoch)
	busyMinute(s, rand.New(rand.NewPCG(1, 1)), 10_000)
	s.AdvanceTo(enginetest.Epoch.Add(3 * time.Minute))
	for name, labels := range map[string]result.Labels{"all": nil, "subject": {{Name: "subject", Value: "agent-7"}}, "unknown": {{Name: "subject", Value: "none"}}} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				enginetest.Must(s.Rules.Why(engine.Question{Labels: labels, Limit: 100}))
			}
		})
	}
}

// BenchmarkMemory shows what a series takes under a streak, a window and a drift rule once it has had 50 results a day for all of retention.
func BenchmarkMemory(b *testing.B) {
	const count = 1000
	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	for b.Loop() {
		before, s, random := heap(), engine.NewSimulation(enginetest.Settings(b, threeRules), enginetest.Epoch), rand.New(rand.NewPCG(1, 1))
		for day := 1; day <= 40; day++ {
			for range 50 {
				busyMinute(s, random, count)
			}
			if s.Events = nil; day == 1 || day == 40 {
				b.ReportMetric((heap()-before)/count/1000, fmt.Sprint("KB/series-on-day-", day))
			}
			s.RestartAt(s.Clock().Add(24 * time.Hour))
		}
	}
}

// BenchmarkApply times the fold alone, for batches of 1,000 under a streak, a window and a drift rule.
func BenchmarkApply(b *testing.B) {
	const batch, count = 1000, 10_000
	for _, kind := range []string{"lone", "ids", "runs"} {
		b.Run(kind, func(b *testing.B) {
			s := engine.NewSimulation(enginetest.Settings(b, threeRules), enginetest.Epoch)
			random, sent := rand.New(rand.NewPCG(1, 1)), 0
			results := make([]result.Result, batch)
			next := func() *engine.Entry {
				for i := range results {
					results[i] = result.Result{
						Subject: fmt.Sprint("agent-", sent%count/10), Check: fmt.Sprint("check-", sent%10), Version: "v4",
						Score: result.Some(random.Float64()), Pass: result.VerdictOf(random.IntN(10) > 0), Latency: result.Some(3 * random.Float64()),
						Cost: result.Some(random.Float64()), Reason: strings.Repeat("The answer follows the policy. ", 4),
					}
					if sent++; kind == "ids" {
						results[i].ID = fmt.Sprint(sent)
					} else if kind == "runs" {
						results[i].Run, results[i].Case = fmt.Sprint((sent-1)/count), "a"
					}
				}
				s.Events = nil
				s.AdvanceTo(s.Clock().Add(time.Millisecond))
				return enginetest.Upload(s.Clock(), ingest.Sending{Complete: true}, results...)
			}
			for range 500 {
				s.Submit(next())
			}
			b.ReportAllocs()
			for b.Loop() {
				b.StopTimer()
				entry := next()
				b.StartTimer()
				s.Submit(entry)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*batch), "ns/result")
			began := time.Now()
			snapshot, _ := s.Snapshot()
			b.ReportMetric(float64(time.Since(began).Milliseconds()), "snapshot-ms")
			b.ReportMetric(float64(len(snapshot))/1e6, "snapshot-MB")
		})
	}
}

// BenchmarkManyRuns times one upload of 3,000 runs, in a scope with 12,000 values of a slice.
func BenchmarkManyRuns(b *testing.B) {
	s := engine.NewSimulation(enginetest.Settings(b, `[{alert: Broke, runs_only: true, when: failures > 0}]`), enginetest.Epoch)
	sent := 0
	upload := func(count, perRun int) {
		results := make([]result.Result, count)
		for i := range results {
			results[i] = result.Result{Subject: "bot", Run: fmt.Sprint(sent + i/perRun), Pass: result.Passed}
			results[i].Labels.Set("language", fmt.Sprint(i))
		}
		sent += count
		s.Submit(enginetest.Upload(s.Clock(), ingest.Sending{Complete: true}, results...))
	}
	upload(12_000, 12_000)
	for b.Loop() {
		upload(3000, 1)
	}
}
