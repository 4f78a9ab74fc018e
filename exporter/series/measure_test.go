package series

import (
	"slices"
	"testing"
)

func TestMeasuresKeepTheirStoredNumbers(t *testing.T) {
	released := []string{
		"score", "pass_rate", "failures", "count", "errors", "error_rate", "cost", "spend", "tokens",
		"latency_p50", "latency_p95", "latency_p99", "disagreement", "newly_failing", "p_worse",
	}
	if got := MeasureNames[:len(released)]; !slices.Equal(got, released) {
		t.Errorf("got %v, want %v", got, released)
	}
}

func TestMeasureRowsAreComplete(t *testing.T) {
	for i, row := range measures {
		m := Measure(i)
		if parsed, _ := ParseMeasure(row.name); parsed != m || row.name == "" {
			t.Errorf("measure %d needs a name of its own, not %q", i, row.name)
		}
		if row.read == nil || row.rank == nil || (row.value == nil) != m.IsPaired() {
			t.Errorf("measure %d, %s, lacks a function", i, m)
		}
	}
}
