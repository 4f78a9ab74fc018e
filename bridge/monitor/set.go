package monitor

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/bridge/refusal"
	"github.com/qualm/qualm/bridge/runs"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/rules"
)

const maxFromAPI = 1000

// Set is a project's monitors.
type Set struct {
	// FromAPI are the monitors made through the API. One of the same name in the file hides it.
	FromAPI []Spec
	All     []*Monitor
	// RunNumbers outlive their monitors, so that no run's name is used twice.
	RunNumbers map[string]int

	project Project
	config  Config
}

// Project is what monitors use of their project.
type Project struct {
	Incidents    *incident.Store
	Runs         *runs.Store
	HasSeries    func(key string) bool
	EnabledRules iter.Seq[*rules.Rule]
	Warn         func(format string, args ...any)
	// Format is the stored format in force. Renames and holds begin with format 2.
	Format *int
}

// Config is what the configuration file says about monitors.
type Config struct {
	Monitors []Spec
	// Suites names those that monitors may choose from.
	Suites []string
	Zone   *time.Location
	// Retired says that the project has left the configuration.
	Retired bool
}

// Monitor is one monitor at work.
type Monitor struct {
	Spec    Spec
	FromAPI bool
	// Paused is as written, until the API or an edit of that key says otherwise.
	Paused bool
	// Since is up to when the schedule has been dealt with. Next is its first time after that, if it has one.
	Since, Next, End result.Time
	// Runs begin with the latest.
	Runs []Run
	// Claimed says that some process has taken the run that is under way.
	Claimed           bool
	Completed, Failed uint64
	LastCompleted     result.Time
	Incident          incident.ID
	// Reported has the series of the latest completed run. Lost has earlier runs' series of the checks that it lacked.
	Reported, Lost []string
	// HeldUntil is set if it has left the file, and stays only for its open incident.
	HeldUntil result.Time
}

// Attach readies a set that is new or has been restored.
func (s *Set) Attach(project Project, config Config) {
	s.project, s.config = project, config
	if s.RunNumbers == nil {
		s.RunNumbers = map[string]int{}
	}
}

// Configure puts a new configuration in force.
func (s *Set) Configure(now result.Time, config Config) {
	s.config = config
	s.load(now)
}

// ResetCounters sets the counts of runs to zero.
func (s *Set) ResetCounters() {
	for _, m := range s.All {
		m.Completed, m.Failed = 0, 0
	}
}

func (s *Set) find(name string) (*Monitor, *refusal.Error) {
	var names []string
	for _, m := range s.All {
		if m.Spec.Name == name {
			return m, nil
		}
		names = append(names, m.Spec.Name)
	}
	return nil, refusal.Unknown("monitor", name, names)
}

// load puts the file's monitors and the API's to work.
func (s *Set) load(now result.Time) {
	specs := slices.Concat(s.config.Monitors, s.FromAPI)
	if *s.project.Format >= 2 {
		s.followRenames(specs)
	}
	old, loaded := map[string]*Monitor{}, map[string]bool{}
	for _, m := range s.All {
		old[m.Spec.Name] = m
	}
	s.All = nil
	for i, spec := range specs {
		if loaded[spec.Name] {
			s.project.Warn("the monitor %q made through the API is hidden by one of that name in the file; delete one of them", spec.Name)
			continue
		}
		m := cmp.Or(old[spec.Name], &Monitor{})
		if spec.Schedule != m.Spec.Schedule || spec.Start != m.Spec.Start || spec.End != m.Spec.End {
			m.Since = now
		}
		paused := m.Paused
		if spec.Paused != m.Spec.Paused {
			paused = spec.Paused
		}
		m.Spec, m.FromAPI, m.HeldUntil = spec, i >= len(s.config.Monitors), 0
		s.setPaused(m, now, paused)
		s.All = append(s.All, m)
		loaded[spec.Name] = true
	}
	for _, name := range slices.Sorted(maps.Keys(old)) {
		switch m := old[name]; {
		case !loaded[name] && s.hold(m, now):
			s.All = append(s.All, m)
		case !loaded[name]:
			s.dropUnfinished(m)
			s.endIncident(m, incident.RuleRemoved, "the monitor was removed")
		case s.config.Retired:
			s.endIncident(m, incident.RuleDisabled, "the project was removed")
		}
	}
}

// hold reports whether a monitor that is no longer in the file stays for now.
func (s *Set) hold(m *Monitor, now result.Time) bool {
	if *s.project.Format < 2 || s.config.Retired || m.FromAPI {
		return false
	}
	if m.HeldUntil == 0 && s.openIncident(m) != nil {
		m.HeldUntil, m.Next = now.Add(incident.HoldTime), 0
		s.project.Warn("monitor %q: %s", m.Spec.Name, incident.HeldNote("monitor", m.HeldUntil))
	}
	return now < m.HeldUntil
}

// EndHolds removes the held monitors that have not come back in time, and reports whether there were any.
func (s *Set) EndHolds(now result.Time) bool {
	over := slices.ContainsFunc(s.All, func(m *Monitor) bool { return m.HeldUntil != 0 && m.HeldUntil <= now })
	if over {
		s.load(now)
	}
	return over
}

func (s *Set) setPaused(m *Monitor, now result.Time, paused bool) {
	if m.Paused != paused { // runs that a pause has missed are not made up
		m.Paused, m.Since = paused, now
	}
	s.schedule(m)
}

// schedule works out when the next run is due.
func (s *Set) schedule(m *Monitor) {
	m.Next = 0
	schedule, err := parseSchedule(m.Spec.Schedule)
	if err != nil || m.Paused || m.HeldUntil != 0 || s.config.Retired {
		return
	}
	start, _ := parseBound(m.Spec.Start, s.config.Zone, 0) // Validate has checked both
	m.End, _ = parseBound(m.Spec.End, s.config.Zone, 1)
	if next := nextTime(schedule, max(m.Since, start-1).Std().In(s.config.Zone)); !next.IsZero() {
		m.Next = result.At(next)
	}
}

// nextRun returns when a run is or was due, or 0. None is made up after the end.
func (m *Monitor) nextRun(now result.Time) result.Time {
	if m.End != 0 && max(m.Next, now) >= m.End {
		return 0
	}
	return m.Next
}
