package gate

import (
	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/runs"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules/when"
)

// input is what a dry run copies from the project before it reads the runs.
type input struct {
	settings engine.Settings
	now      result.Time
	pins     []*series.Run
	// series has the keys of those in the runs' scopes.
	series []string
}

func copyInput(live *engine.Engine, keys []runs.Key) input {
	in := input{settings: live.Settings.WithOnly()}
	_, in.now = live.Position()
	in.settings.Public = nil
	for _, rule := range live.Rules.ForGate() {
		if rule.Enabled && rule.HeldUntil == 0 && rule.Kind == when.KindRun {
			rule.Spec.Enabled = nil // it may have been switched on since it was written
			in.settings.Rules = append(in.settings.Rules, rule.Spec)
		}
	}
	copied := map[series.Scope]bool{}
	for _, key := range keys {
		if copied[key.Scope] {
			continue
		}
		copied[key.Scope] = true
		if pin, _ := live.Series.PinnedRun(key.Scope); pin != nil {
			in.pins = append(in.pins, pin)
		}
		for _, s := range live.Series.In(key.Scope) {
			in.series = append(in.series, s.Key)
		}
	}
	return in
}

// copyBaselines gives each group the previous run that the project's group remembers.
func copyBaselines(sim *engine.Simulation, live *engine.Engine) {
	for _, g := range sim.Rules.AllGroups() {
		rule := live.Rules.Instance(g.Rule.Name)
		if rule == nil {
			continue
		}
		if from := rule.Find(g.Labels); from != nil {
			// A run that was also pushed must not be its own baseline.
			pushed := from.LastRun != nil && sim.Runs.Get(runs.Key{Scope: g.Members[0].Scope, Name: from.LastRun.Name}) != nil
			when.CopyBaselines(g, from, pushed)
		}
	}
}
