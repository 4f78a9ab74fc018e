package engine

import (
	"cmp"
	"maps"
	"time"

	"github.com/qualm/qualm/bridge/monitor"
	"github.com/qualm/qualm/exporter/result"
)

func (e *Engine) configure(s *Settings, age *ConfigAge) {
	if e.env.Minute == 0 {
		e.env.Minute = e.env.Now.Truncate(time.Minute)
	}
	if age != nil && !e.configs.admit(s.hash(), age) {
		e.warn("this replica's configuration is older than the one in force, whose rules and checks stay; update its files and reload it")
		e.Settings.MaxSeries, e.Settings.Retention = s.MaxSeries, s.Retention // flags have no age
		return
	}
	e.out.Reconfigured = true
	s = e.Rules.keepMissingRules(s, e.upgradedAt == e.seq)
	e.Settings.ZoneRules = s.ZoneRules // which alone are no reason to load the rules again
	if s.Equal(&e.Settings) {
		e.useSettings(s)
		return
	}

	added := make(map[string]result.Time, len(s.Slices))
	for _, name := range s.Slices {
		added[name] = cmp.Or(e.env.SliceAdded[name], e.env.Uptime())
	}
	slicesChanged := !maps.Equal(e.env.SliceAdded, added)
	e.env.SliceAdded = added
	e.useSettings(s)
	e.Runs.NextDue = min(e.Runs.NextDue, e.env.Uptime())
	e.Incidents.Configure(s.Alerting, s.ExternalLabels)
	e.Rules.public.setSubjects(s.Public)

	e.Rules.loadAll()
	if slicesChanged && e.Format >= 2 {
		e.Series.mergeRemovedSlices()
		e.Rules.slicesChanged()
	}
	e.Rules.followDirections()
	e.Monitors.Configure(e.env.Now, e.monitorConfig())
	if s.Retired {
		e.Incidents.EndOpenedByHand()
	}
}

func (e *Engine) monitorConfig() monitor.Config {
	s := &e.Settings
	return monitor.Config{Monitors: s.Monitors, Suites: s.Suites, Zone: e.env.Calendar.Zone, Retired: s.Retired}
}
