package web

import (
	"cmp"
	"net/url"
	"slices"

	"github.com/qualm/qualm/bridge/monitor"
	"github.com/qualm/qualm/cmd/qualm/internal/access"
	"github.com/qualm/qualm/rules"
)

// monitorRuns is how many runs the list shows of each monitor.
const monitorRuns = 10

// Monitors lists the monitors with their latest runs.
func (v *Visit) Monitors() error {
	var p struct {
		Monitors []monitor.Status
		Suites   []string
		Pager    pager
	}
	p.Suites = v.Project.Monitors.Suites()
	p.Monitors, p.Pager = paged(v, v.Project.Monitors.List())
	for i := range p.Monitors {
		m := &p.Monitors[i]
		m.Runs = slices.Clone(m.Runs[:min(len(m.Runs), monitorRuns)])
		slices.Reverse(m.Runs)
	}
	return v.render("monitors", "Monitors", p)
}

// Monitor shows one monitor and its runs.
func (v *Visit) Monitor() error {
	monitor, err := v.Project.Monitors.Get(v.variable("name"))
	if err != nil {
		return err
	}
	return v.render("monitor", monitor.Name, monitor)
}

// NewMonitor shows the monitor form, which is also that of an edit.
func (v *Visit) NewMonitor() error {
	suites, editing := v.Project.Monitors.Suites(), v.variable("name")
	if chosen := v.text("suite"); chosen != "" && !slices.Contains(suites, chosen) {
		suites = append(suites, chosen) // so that the form keeps it
	}
	fields := []field{
		{Name: "name", Label: "Name", Example: "nightly", Required: true, Wide: true},
		{Name: "suite", Label: "Suite", Choices: suites, Hint: "Suites come from the configuration file."},
		{Name: "schedule", Label: "Schedule", Example: "daily", Required: true, Hint: "hourly, 6h, daily, weekly or a cron line"},
		{Name: "start", Label: "First day", Example: "YYYY-MM-DD"}, {Name: "end", Label: "Last day", Example: "YYYY-MM-DD"},
		{Name: "severity", Label: "Severity of a failed run", Choices: append([]string{""}, rules.Severities...), Example: "default (warning)"},
		{Name: "owner", Label: "Owner"}, {Name: "paused", Label: "Paused", Shape: flag},
	}
	if editing != "" {
		fields = fields[1:]
	}
	return v.render("monitor-form", "Monitor", struct {
		Editing   string
		Fields    []field
		HasSuites bool
	}{editing, fields, len(suites) > 0})
}

// EditMonitor shows the form for a monitor that exists.
func (v *Visit) EditMonitor() error {
	m, err := v.Project.Monitors.Get(v.variable("name"))
	if err != nil {
		return err
	}
	v.Form = url.Values{"suite": {m.Suite}, "schedule": {m.Schedule}, "start": {m.Start}, "end": {m.End}, "severity": {m.Severity}, "owner": {m.Owner}}
	if m.Paused {
		v.Form.Set("paused", "on")
	}
	return v.NewMonitor()
}

// SaveMonitor takes the form.
func (v *Visit) SaveMonitor() error {
	change := monitor.Change{Verb: monitor.Create, Author: v.author(), Spec: monitor.Spec{
		Name: cmp.Or(v.variable("name"), v.text("name")), Suite: v.text("suite"), Schedule: v.text("schedule"),
		Start: v.text("start"), End: v.text("end"), Paused: v.text("paused") != "", Severity: v.text("severity"), Owner: v.text("owner"),
	}}
	if v.variable("name") != "" {
		change.Verb = monitor.Edit
	}
	if wrong := change.Spec.Validate(v.Project.Monitors.Suites()); wrong != nil {
		v.reject(wrong.Field, invalid("%s", wrong.Problem))
		return v.NewMonitor()
	}
	if err := v.Project.Monitors.Change(v.Context(), change); err != nil {
		v.rejectSaving("name", err)
		return v.NewMonitor()
	}
	return v.redirect(v.link("/monitors/"+change.Spec.Name, "done", "saved"))
}

// ChangeMonitor returns the handler of a monitor's button. done names what the next page says.
func ChangeMonitor(verb monitor.Verb, done string) func(*Visit) error {
	return func(v *Visit) error {
		name := v.variable("name")
		err := v.Project.Monitors.Change(v.Context(), monitor.Change{Verb: verb, Spec: monitor.Spec{Name: name}, Author: v.author()})
		if err == nil && verb == monitor.Delete {
			return v.redirect(v.link("/monitors", "done", done))
		}
		return v.finishAction("/monitors/"+name, access.AlertsRead, v.Monitor, "", err, done)
	}
}
