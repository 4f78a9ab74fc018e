package series

import (
	"testing"
	"time"

	"github.com/qualm/qualm/exporter/result"
)

// BenchmarkObserve is what one result costs a series that has one window rule.
func BenchmarkObserve(b *testing.B) {
	now := result.At(time.Date(2026, 1, 2, 0, 0, 0, 0, time.UTC))
	r := result.Result{Subject: "bot", Check: "tone", Pass: result.Passed, Score: result.Some(0.9), Latency: result.Some(1), Time: now}
	shape := WindowShape{Ranking: Ranking{Measure: PassRate}, Over: time.Hour, Grain: time.Minute}
	var (
		o     Observation
		w     Window
		s     Series
		check result.Check
	)
	for b.Loop() {
		o.Observe(&r, &check, now)
		s.Add(&o, 1)
		w.Add(&shape, &o)
		s.KeepExample(&o, 1)
	}
}
