package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/alecthomas/kingpin/v2"

	"github.com/qualm/qualm/bridge/monitor"
	"github.com/qualm/qualm/cmd/qualm/internal/api"
	"github.com/qualm/qualm/cmd/qualm/internal/client"
	"github.com/qualm/qualm/exporter/result"
)

// monitorsCLI is `qualm monitors` and its subcommands.
type monitorsCLI struct {
	*cli
	command *kingpin.CmdClause
	flags   *clientFlags
	name    string
}

func monitorsCommand(c *cli) {
	m := &monitorsCLI{cli: c, command: c.Command("monitors", "List, change and run the suites that a server runs on a schedule.")}
	m.flags = addClientFlags(m.command)
	c.on(m.command.Command("list", "List the monitors.").Default(), func(ctx context.Context) error {
		return show(ctx, c, m.flags, client.Request{Path: "monitors"}, func(list api.Monitors) error { return m.print(list.Monitors...) })
	})
	c.on(m.named("show", "Show a monitor and its latest runs."), func(ctx context.Context) error {
		return show(ctx, c, m.flags, m.request(http.MethodGet, ""), m.printRuns)
	})
	m.write(m.named("create", "Create a monitor for a suite from the server's configuration."), true)
	m.write(m.named("edit", "Change a monitor that was created here."), false)
	c.on(m.named("delete", "Delete a monitor that was created here. Its results and incidents are kept."), func(ctx context.Context) error {
		return show(ctx, c, m.flags, m.request(http.MethodDelete, ""), func(done api.Done) error {
			_, err := fmt.Fprintln(c.stdout, printable(done.Message))
			return err
		})
	})
	for _, action := range [][2]string{
		{"pause", "Start no more scheduled runs. One under way goes on."},
		{"resume", "Follow the schedule again, from now."},
		{"run", "Start a run now, even while paused."},
	} {
		c.on(m.named(action[0], action[1]), func(ctx context.Context) error { return m.call(ctx, m.request(http.MethodPost, action[0])) })
	}
}

func (m *monitorsCLI) named(verb, help string) *kingpin.CmdClause {
	command := m.command.Command(verb, help)
	command.Arg("name", "The monitor.").Required().StringVar(&m.name)
	return command
}

func (m *monitorsCLI) request(method, action string) client.Request {
	return client.Request{Method: method, Path: path.Join("monitors", url.PathEscape(m.name), action)}
}

func (m *monitorsCLI) call(ctx context.Context, r client.Request) error {
	return show(ctx, m.cli, m.flags, r, func(monitor monitor.Status) error { return m.print(monitor) })
}

// write sends only the flags that are given, so that an edit keeps the rest.
func (m *monitorsCLI) write(command *kingpin.CmdClause, create bool) {
	fields := map[string]*string{"name": &m.name}
	for _, f := range [][2]string{
		{"suite", "The suite to run."},
		{"schedule", "hourly, 6h, daily, weekly or a cron line, in the server's timezone."},
		{"start", "The first day, such as 2027-03-01."},
		{"end", "The last day."},
		{"severity", "Severity of the incident about a failed run."},
		{"owner", "Owner of that incident."},
	} {
		flag, value := command.Flag(f[0], f[1]), new(string)
		if create && (f[0] == "suite" || f[0] == "schedule") {
			flag.Required()
		}
		flag.Action(func(*kingpin.ParseContext) error { fields[f[0]] = value; return nil }).StringVar(value)
	}
	m.on(command, func(ctx context.Context) error {
		request := m.request(http.MethodPut, "")
		if create {
			request = client.Request{Method: http.MethodPost, Path: "monitors"}
		}
		request.Body, _ = json.Marshal(fields) // text always encodes
		return m.call(ctx, request)
	})
}

func toSecond(t result.Time) string {
	if t == 0 {
		return "-"
	}
	return t.Truncate(time.Second).String()
}

func (m *monitorsCLI) print(list ...monitor.Status) error {
	rows := [][]string{{"MONITOR", "SUITE", "SCHEDULE", "SOURCE", "STATE", "NEXT RUN", "LAST RUN"}}
	for _, monitor := range list {
		last := "none yet"
		if len(monitor.Runs) > 0 {
			last = fmt.Sprintf("%d %s", monitor.Runs[0].Number, monitor.Runs[0].Status)
		}
		rows = append(rows, []string{monitor.Name, monitor.Suite, monitor.Schedule, monitor.Source, monitor.State, toSecond(monitor.NextRunAt), last})
	}
	err := printTable(m.stdout, rows)
	for _, monitor := range list {
		for _, warning := range monitor.Warnings {
			fmt.Fprintln(m.stdout, "Warning:", printable(warning))
		}
	}
	return err
}

func (m *monitorsCLI) printRuns(monitor monitor.Status) error {
	if err := m.print(monitor); err != nil || len(monitor.Runs) == 0 {
		return err
	}
	rows := [][]string{{"RUN", "STATUS", "TRIGGER", "STARTED", "ENDED", "RESULTS", "DETAIL"}}
	for _, run := range monitor.Runs {
		rows = append(rows, []string{
			strconv.Itoa(run.Number), string(run.Status), run.Trigger, toSecond(run.StartedAt), toSecond(run.EndedAt),
			strconv.Itoa(run.Results), cmp.Or(run.Error, strings.Join(run.Notes, " ")),
		})
	}
	fmt.Fprintln(m.stdout)
	err := printTable(m.stdout, rows)
	if latest := monitor.Runs[0]; latest.Output != "" {
		fmt.Fprintf(m.stdout, "\nThe output of run %d ended with:\n", latest.Number)
		for line := range strings.Lines(latest.Output) {
			fmt.Fprintln(m.stdout, " ", strings.TrimRight(printable(line), " "))
		}
	}
	return err
}
