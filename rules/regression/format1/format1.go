// Package format1 replays what a regression rule decided in a store of format 1.
//
// That journal holds results, not decisions, and its acknowledgements and receipts name an
// incident only by its number. So its entries must open exactly the incidents that they first
// opened, and replicas of two versions must agree until all are upgraded. The entry that turns
// format 2 on ends this package's work, and the rule is then rebuilt from stored results.
//
// Never change what it decides. It shares no statistics with the rule, so that those are free to change.
package format1

import (
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
)

// Settings are the keys of a rule that format 1 has.
type Settings struct {
	Measure           series.DriftMeasure
	Budget, MinChange float64
	Pinned            bool
	// Learning is the cause of a finding that has too small a baseline.
	Learning *rules.Cause
}

// Trigger is a regression rule's trigger.
type Trigger interface{ InFormat1() *Settings }

func settingsOf(r *rules.Rule) *Settings { return r.Trigger.(Trigger).InFormat1() }
