package gate

import (
	"context"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/ingest"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
)

// membersPerGroup is how many of a group's members take as much memory as the group.
const membersPerGroup = 32

func tooLarge(maxSize int) error {
	return ingest.TooLarge(maxSize, "series, groups and steps in one gate; gate each suite by itself, or use `qualm gate --config.file`")
}

// estimateSize counts the series and groups that a dry run would make, before any of them is made.
func estimateSize(ctx context.Context, sim *engine.Simulation, known []string, upload *ingest.Upload, maxSize int) (int, error) {
	type ruleGroup struct {
		rule   *rules.Rule
		labels result.PackedLabels
	}
	all, keys, groups, members := sim.Rules.All(), map[string]bool{}, map[ruleGroup]bool{}, 0
	size := func() int { return len(keys) + len(groups) + members/membersPerGroup }
	add := func(key string) error {
		keys[key] = true
		id := series.ParseKey(key)
		for i := range all {
			if rule := all[i].Rule; rule.Matches(&id) {
				groups[ruleGroup{rule, rule.GroupOf(&id).Pack()}] = true
				members++
			}
		}
		if size() > maxSize {
			return tooLarge(maxSize)
		}
		return ctx.Err()
	}
	for _, key := range known {
		if err := add(key); err != nil {
			return 0, err
		}
	}
	var key []byte
	for _, r := range upload.Results.All() {
		key = series.AppendKey(key[:0], r, sim.Settings.Slices)
		if r.Simulated || keys[string(key)] {
			continue
		}
		if err := add(string(key)); err != nil {
			return 0, err
		}
	}
	return size(), nil
}
