package engine

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/internal/usertext"
	"github.com/qualm/qualm/rules"
)

// MonitorSpec says when a suite runs. The suite's command is never part of the state.
type MonitorSpec struct {
	Name     string `json:"name" yaml:"name"`
	Suite    string `json:"suite" yaml:"suite"`
	Schedule string `json:"schedule" yaml:"schedule"`
	// Start and End are the first and last day, or moments. Either may be empty.
	Start  string `json:"start,omitzero" yaml:"start"`
	End    string `json:"end,omitzero" yaml:"end"`
	Paused bool   `json:"paused" yaml:"paused"`
	// Severity and Owner label the incident of a failed run.
	Severity string `json:"severity,omitzero" yaml:"severity"`
	Owner    string `json:"owner,omitzero" yaml:"owner"`
}

var monitorName = regexp.MustCompile(`^[\pL\pN][\pL\pN_. -]{0,47}$`)

// Validate checks a monitor, given the suites that it may choose from.
func (s *MonitorSpec) Validate(suites []string) *result.FieldError {
	_, badSchedule := parseSchedule(s.Schedule)
	start, badStart := parseBound(s.Start, time.UTC, 0)
	end, badEnd := parseBound(s.End, time.UTC, 1)
	wrong := func(field, problem string) *result.FieldError {
		return &result.FieldError{Field: field, Problem: problem}
	}
	switch {
	case !monitorName.MatchString(s.Name):
		return wrong("name", "use up to 48 letters, digits, spaces, _, . and -, beginning with a letter or digit")
	case len(suites) == 0:
		return wrong("suite", "the project has none; define one under `suites` in the configuration file")
	case !slices.Contains(suites, s.Suite):
		return wrong("suite", usertext.Quote(s.Suite)+" is not among the project's `suites`; did you mean "+usertext.Quote(usertext.Nearest(s.Suite, suites))+"?")
	case badSchedule != nil:
		return wrong("schedule", badSchedule.Error())
	case badStart != nil:
		return wrong("start", badStart.Error())
	case badEnd != nil:
		return wrong("end", badEnd.Error())
	case end != 0 && end <= start:
		return wrong("end", "lies before `start`; swap them")
	case s.Severity != "" && !slices.Contains(rules.Severities, s.Severity):
		return wrong("severity", "write one of "+strings.Join(rules.Severities, ", "))
	case len(s.Owner) > result.MaxName:
		return wrong("owner", "is over the limit of 256 bytes; shorten it")
	}
	return nil
}

// MonitorVerb is what is done to a monitor.
type MonitorVerb string

// The verbs.
const (
	CreateMonitor MonitorVerb = "create"
	EditMonitor   MonitorVerb = "edit"
	DeleteMonitor MonitorVerb = "delete"
	PauseMonitor  MonitorVerb = "pause"
	ResumeMonitor MonitorVerb = "resume"
	RunMonitor    MonitorVerb = "run"
)

// MonitorChange is one call of the monitors API. Only a creation or an edit needs more of the spec than its name.
type MonitorChange struct {
	Verb   MonitorVerb
	Spec   MonitorSpec
	Author string
}

// monitoring is the state of a project's monitors.
type monitoring struct {
	// Own are those made through the API. One of the same name in the file hides it.
	Own []MonitorSpec
	All []*monitor
	// Numbers outlive their monitors, so that no run's name is used twice.
	Numbers map[string]int
}

type monitor struct {
	Spec   MonitorSpec
	Own    bool
	Paused bool // as written, until the API or an edit of that key says otherwise
	// Since is up to when the schedule has been dealt with. Next is its first time after that, if it has one.
	Since, Next, End result.Time

	Runs []MonitorRun // the latest first
	// Claimed says that some process has taken up the run that is under way.
	Claimed           bool
	Completed, Failed uint64
	LastCompleted     result.Time
	Incident          incident.ID
	// Reported holds the series of the latest completed run; Lost, earlier runs' series of the checks that it lacked.
	Reported, Lost []string
}

const maxOwnMonitors = 1000

func (e *Engine) findMonitor(name string) (*monitor, *Refusal) {
	var names []string
	for _, m := range e.Monitoring.All {
		if m.Spec.Name == name {
			return m, nil
		}
		names = append(names, m.Spec.Name)
	}
	if names == nil {
		return nil, refuse(NotFound, "there is no monitor %s, nor any other", usertext.Quote(name))
	}
	return nil, refuse(NotFound, "there is no monitor %s; did you mean %q?", usertext.Quote(name), usertext.Nearest(name, names))
}

func (e *Engine) changeMonitor(c *MonitorChange) *Refusal {
	m, unknown := e.findMonitor(c.Spec.Name)
	if unknown != nil && c.Verb != CreateMonitor {
		return unknown
	}
	e.out.Reconfigured = true
	switch c.Verb {
	case RunMonitor:
		return e.addMonitorRun(m, c.Author)
	case PauseMonitor, ResumeMonitor:
		e.pauseMonitor(m, c.Verb == PauseMonitor)
		return nil
	}
	return e.writeMonitor(c, m)
}

func (e *Engine) writeMonitor(c *MonitorChange, m *monitor) *Refusal {
	own, name := &e.Monitoring.Own, usertext.Quote(c.Spec.Name)
	i := slices.IndexFunc(*own, func(spec MonitorSpec) bool { return spec.Name == c.Spec.Name })
	switch mistake := c.Spec.Validate(e.Settings.Suites); {
	case c.Verb == CreateMonitor && m != nil:
		return refuse(Conflict, "there is already a monitor %s; edit it, or choose another name", name)
	case c.Verb == CreateMonitor && len(*own) >= maxOwnMonitors:
		return refuse(TooMany, "the project is at its limit of %d monitors made through the API; delete some", maxOwnMonitors)
	case c.Verb != CreateMonitor && (i < 0 || c.Verb == EditMonitor && !m.Own):
		return refuse(Conflict, "the monitor %s comes from a file; change it there and reload, or pause it here", name)
	case c.Verb == DeleteMonitor:
		*own = slices.Delete(*own, i, i+1)
	case mistake != nil:
		return refuse(Invalid, "%s: %s", mistake.Field, mistake.Problem)
	case c.Verb == CreateMonitor:
		*own = append(*own, c.Spec)
	default:
		(*own)[i] = c.Spec
		e.pauseMonitor(m, c.Spec.Paused)
	}
	e.loadMonitors()
	return nil
}

func (e *Engine) pauseMonitor(m *monitor, paused bool) {
	if m.Paused != paused { // what a pause has missed is not made up
		m.Paused, m.Since = paused, e.Now
	}
	e.plan(m)
}

// loadMonitors puts the file's monitors and the API's to work.
func (e *Engine) loadMonitors() {
	old, loaded := map[string]*monitor{}, map[string]bool{}
	for _, m := range e.Monitoring.All {
		old[m.Spec.Name] = m
	}
	e.Monitoring.All = nil
	for i, spec := range slices.Concat(e.Settings.Monitors, e.Monitoring.Own) {
		if loaded[spec.Name] {
			e.warn("the monitor %q made through the API is hidden by one of that name in the file; delete one of them", spec.Name)
			continue
		}
		m := cmp.Or(old[spec.Name], &monitor{})
		if spec.Schedule != m.Spec.Schedule || spec.Start != m.Spec.Start || spec.End != m.Spec.End {
			m.Since = e.Now
		}
		paused := m.Paused
		if spec.Paused != m.Spec.Paused {
			paused = spec.Paused
		}
		m.Spec, m.Own = spec, i >= len(e.Settings.Monitors)
		e.pauseMonitor(m, paused)
		e.Monitoring.All, loaded[spec.Name] = append(e.Monitoring.All, m), true
	}
	for _, name := range slices.Sorted(maps.Keys(old)) {
		if m := old[name]; !loaded[name] {
			e.dropParts(m)
			e.endMonitorIncident(m, incident.RuleRemoved, "the monitor was removed")
		} else if e.Settings.Retired {
			e.endMonitorIncident(m, incident.RuleDisabled, "the project was removed")
		}
	}
}

// plan works out when the schedule next calls for a run.
func (e *Engine) plan(m *monitor) {
	schedule, err := parseSchedule(m.Spec.Schedule)
	if m.Next = 0; err != nil || m.Paused || e.Settings.Retired {
		return
	}
	zone := cmp.Or(e.calendar.Zone, time.UTC)
	start, _ := parseBound(m.Spec.Start, zone, 0) // both were checked
	m.End, _ = parseBound(m.Spec.End, zone, 1)
	if next := nextSlot(schedule, max(m.Since, start-1).Std().In(zone)); !next.IsZero() {
		m.Next = result.At(next)
	}
}

// next returns when a run is or was due, or 0. Nothing is made up after the end.
func (m *monitor) next(now result.Time) result.Time {
	if m.End != 0 && max(m.Next, now) >= m.End {
		return 0
	}
	return m.Next
}
