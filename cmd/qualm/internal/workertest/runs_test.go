//go:build unix

package workertest_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/bridge/monitor"
)

const (
	hourly = `
suites: {safety: {command: [sh, suite.sh, '{dir}'], timeout: 150m, subject: bot}}
monitors: [{name: m, suite: safety, schedule: hourly}]
rules: [{alert: Failing, when: failures > 0}]
`
	passes = `echo '{"subject":"x","case":"a","pass":true}' > "$1/out.json"` + "\n"
	fails  = `echo '{"subject":"x","case":"a","pass":false}' > "$1/out.json"` + "\n"
)

// spawns leaves children that ignore a polite signal; on Linux, one is outside the process group too.
func spawns() string {
	script := "(trap '' TERM; exec sleep 600) &\npids=$!\n"
	if runtime.GOOS == "linux" {
		script += "setsid sleep 600 &\npids=\"$pids $!\"\n"
	}
	return script + "echo $1 > dir; echo $$ $pids > pids\n"
}

func hangs() string { return "echo half way\n" + fails + spawns() + "wait\n" }

func (r *rig) status() monitor.Status {
	status, err := r.Monitors.Get("m")
	r.check(err)
	return status
}

func (r *rig) change(verb monitor.Verb) error {
	return r.Monitors.Change(context.Background(), monitor.Change{Verb: verb, Spec: monitor.Spec{Name: "m", Suite: "safety", Schedule: "hourly"}, Author: "ada"})
}

// ended waits for a run to end as it should, and to be the latest.
func (r *rig) ended(number int, want monitor.RunStatus, problem string) (run monitor.Run) {
	r.Helper()
	r.await(fmt.Sprint("the end of run ", number), func() bool {
		if runs := r.status().Runs; len(runs) > 0 {
			run = runs[0]
		}
		return run.Number >= number && run.Status != monitor.RunRunning
	})
	if run.Number != number || run.Status != want || !strings.Contains(run.Error, problem) {
		r.Fatalf("got %+v, want run %d %s with %q", run, number, want, problem)
	}
	return run
}

func (r *rig) runNow(script string) {
	r.write("suite.sh", script)
	r.check(r.change(monitor.RunNow))
}

func (r *rig) awaitChildren() {
	r.await("the command's children", func() bool { return r.read("pids") != "" })
}

func (r *rig) wantNothingLeft() {
	r.Helper()
	for pid := range strings.FieldsSeq(r.read("pids")) {
		number, err := strconv.Atoi(pid)
		r.check(err)
		r.await("the end of process "+pid, func() bool { return syscall.Kill(number, 0) != nil })
	}
	r.await("the removal of the run's folder", func() bool { _, err := os.Stat(strings.TrimSpace(r.read("dir"))); return err != nil })
	r.check(os.Remove(filepath.Join(r.dir, "pids")))
}

func (r *rig) wantNext(want string) {
	r.Helper()
	equal(r, "the next run", r.status().NextRunAt.String(), want)
}

func TestAMonitorsLife(t *testing.T) {
	r := newRig(t, hourly)
	r.wantNext("2027-01-06T11:00:00Z")

	t.Log("A failing exit code with readable results is a completed run.")
	r.write("suite.sh", fails+spawns()+"exit 100")
	r.pass(30 * time.Minute)
	run := r.ended(1, monitor.RunCompleted, "")
	equal(r, "the run", fmt.Sprint(run.Trigger, *run.ExitCode, run.Results), "schedule100 1")
	stored := r.results()[0]
	equal(r, "the result", stored.Subject+" "+stored.Suite+" "+stored.Run, "bot safety m-1")
	equal(r, "incidents of the rule", len(r.open("Failing")), 1)
	r.wantNothingLeft()

	t.Log("A pause outlasts a restart, and what it missed is not made up.")
	r.check(r.change(monitor.Pause))
	r.restartAfter(5*time.Hour + time.Minute)
	equal(r, "the state", r.status().State, "paused")
	r.check(r.change(monitor.Resume))
	r.wantNext("2027-01-06T17:00:00Z")

	t.Log("A run that hangs is not overlapped, and is ended at its timeout.")
	r.write("suite.sh", hangs())
	r.pass(59 * time.Minute)
	r.awaitChildren()
	r.pass(149 * time.Minute)
	if err := r.change(monitor.RunNow); err == nil || !strings.Contains(err.Error(), "run 2 of") {
		t.Fatalf("asking for a second run gave %v", err)
	}
	r.pass(time.Minute)
	equal(r, "the output", r.ended(2, monitor.RunFailed, "timeout of 2h30m").Output, "half way\n")
	r.wantNothingLeft()
	r.wantNext("2027-01-06T20:00:00Z")
	equal(r, "results", r.stats().Accepted, 1)
	equal(r, "the incident", r.open(monitor.FailedRule)[0].Detail, "Run 2 failed: the command was ended at its timeout of 2h30m.")

	t.Log("A restart in mid-run fails it, and one of the runs that were missed is made up.")
	r.runNow(hangs())
	r.awaitChildren()
	r.Close()
	r.wantNothingLeft()
	r.write("suite.sh", "exit 7")
	r.restartAfter(72 * time.Hour)
	r.ended(4, monitor.RunFailed, "status 7, and its results cannot be read")
	equal(r, "the interrupted run", r.status().Runs[1].Error+" "+r.status().Runs[1].Trigger, "qualm stopped while it was running ada")
	r.wantNext("2027-01-09T20:00:00Z")
	equal(r, "failures in the one incident", r.open(monitor.FailedRule)[0].FireCount, 3)

	t.Log("A completed run ends the incident.")
	r.runNow(passes)
	r.ended(5, monitor.RunCompleted, "")
	equal(r, "open incidents", len(r.open(monitor.FailedRule))+len(r.open("Failing")), 0)
}

func TestACommandThatCannotStartIsRetried(t *testing.T) {
	r := newRig(t, strings.Replace(hourly, "sh, suite.sh", "./late", 1))
	waiting := func() bool { return strings.Contains(r.status().Runs[0].Error, "cannot start") }
	r.runNow("")
	r.await("the first attempt", waiting)
	r.pass(20 * time.Minute)
	r.check(os.WriteFile(filepath.Join(r.dir, "early"), []byte("#!/bin/sh\n"+passes), 0o700))
	r.check(os.Rename(filepath.Join(r.dir, "early"), filepath.Join(r.dir, "late")))
	r.pass(time.Minute)
	equal(r, "the error", r.ended(1, monitor.RunCompleted, "").Error, "")

	r.check(os.Remove(filepath.Join(r.dir, "late")))
	r.runNow("")
	r.await("the first attempt", waiting)
	equal(r, "incidents", len(r.open(monitor.FailedRule)), 0)
	r.pass(30 * time.Minute)
	r.ended(2, monitor.RunFailed, "no such file")
}

func TestAFailedRunStoresNothing(t *testing.T) {
	r := newRig(t, hourly)
	for i, c := range [][2]string{
		{fails + `echo '{"subject":"x","pa' > "$1/second.json"`, "cannot be read: {dir}/second.json"},
		{fails + "kill -9 $$", "did not exit by itself (signal: killed)"},
	} {
		r.runNow(c[0])
		r.ended(i+1, monitor.RunFailed, c[1])
	}
	equal(r, "results", r.stats().Accepted, 0)
}

func TestSecretsStayOutOfARun(t *testing.T) {
	t.Setenv("QUALM_TOKEN", "the-servers-token")
	t.Setenv("MODEL_API_KEY", "sk-inherited")
	r := newRig(t, strings.Replace(hourly, "subject: bot", "env: {JUDGE: from-the-file, OUT: '{dir}/x'}", 1))
	r.runNow(`env > env; seq 9999; printf '\033[31m%s\033[0m\n' "$MODEL_API_KEY $JUDGE https://u:pw@db/ $OUT"`)
	output := r.ended(1, monitor.RunFailed, "").Output
	if len(output) != 4096 || !strings.HasSuffix(output, "9999\n<secret> <secret> https://<secret>@db/ {dir}/x\n") {
		t.Errorf("kept %d bytes that end in %q", len(output), output[len(output)-80:])
	}
	if env := r.read("env"); strings.Contains(env, "QUALM_TOKEN") || !strings.Contains(env, "MODEL_API_KEY=sk-inherited") {
		t.Error("the command has qualm's token, or lacks the server's other variables")
	}
}

func TestALargeRunIsOneStep(t *testing.T) {
	r := newRig(t, strings.Replace(hourly, "failures > 0", "count == 3000", 1))
	r.write("big.jsonl", strings.Repeat(`{"subject":"x","pass":true,"reason":"`+strings.Repeat("r", 4000)+"\"}\n", 3000))
	r.runNow(`cp big.jsonl "$1"`)
	equal(r, "results", r.ended(1, monitor.RunCompleted, "").Results, 3000)
	equal(r, "steps on the whole run", len(r.open("Failing")), 1)
	parts := 0
	for _, err := range r.Results.Uploads(0) {
		r.check(err)
		parts++
	}
	equal(r, "parts", parts, 3)

	t.Log("A later part that passes the series limit does not fail the run.")
	r.maxSeries = 1
	r.reload(hourly)
	r.runNow(`(cat big.jsonl; echo '{"subject":"x","check":"new"}') > "$1/big.jsonl"`)
	equal(r, "results", r.ended(2, monitor.RunCompleted, "").Results, 3001)
	equal(r, "left out", r.stats().LeftOut, 1)
	equal(r, "left out of the run", r.status().Runs[0].LeftOut, 1)
	equal(r, "open runs", r.stats().OpenRuns, 0)
}

func TestDeletingEndsTheRunAndKeepsTheIncident(t *testing.T) {
	r := newRig(t, strings.Replace(hourly, "monitors:", "#", 1))
	r.check(r.change(monitor.Create))
	r.runNow("exit 1")
	r.ended(1, monitor.RunFailed, "")
	r.runNow(hangs())
	r.awaitChildren()
	r.check(r.change(monitor.Delete))
	r.wantNothingLeft()
	kept, err := r.Incidents.Get(1)
	r.check(err)
	equal(r, "the resolution", kept.Resolution, incident.RuleRemoved)

	r.check(r.change(monitor.Create))
	r.runNow(passes)
	r.ended(3, monitor.RunCompleted, "")
}

func TestARenamedMonitorKeepsItsIncidentAndItsRun(t *testing.T) {
	r := newRig(t, hourly)
	r.runNow("exit 1")
	r.ended(1, monitor.RunFailed, "")
	r.runNow(hangs())
	r.awaitChildren()
	r.reload(strings.Replace(hourly, "name: m, suite: safety, schedule: hourly", "name: other, suite: safety, schedule: daily", 1))
	renamed, err := r.Monitors.Get("other")
	r.check(err)
	equal(r, "the incident", renamed.Incident, 1)
	equal(r, "the run", renamed.Runs[0].Run, "other-3")

	r.write("next.sh", passes)
	r.check(os.Rename(filepath.Join(r.dir, "next.sh"), filepath.Join(r.dir, "suite.sh")))
	r.reload(hourly)
	r.ended(4, monitor.RunCompleted, "")
	ended, err := r.Incidents.Get(1)
	r.check(err)
	equal(r, "the resolution", ended.Resolution, incident.Recovered)
}

func TestAnIncidentOutlivesAMomentWithoutItsMonitor(t *testing.T) {
	without := strings.Replace(hourly, "monitors:", "#", 1)
	r := newRig(t, hourly)
	for i, remove := range []func(){func() { r.check(r.change(monitor.Delete)) }, func() { r.pass(incident.HoldTime + time.Minute) }} {
		r.reload(hourly)
		r.runNow("exit 1")
		r.ended(i+1, monitor.RunFailed, "")
		r.reload(without)
		r.reload(hourly)
		equal(r, "the incident", r.status().Incident, incident.ID(i+1))

		r.reload(without)
		r.restartAfter(0)
		equal(r, "the next run", r.status().NextRunAt, 0)
		remove()
		r.await("the end of the incident", func() bool { return len(r.open(monitor.FailedRule)) == 0 })
	}
}

func TestALostCheckIsWarnedOf(t *testing.T) {
	r := newRig(t, strings.Replace(hourly, "when: failures > 0}", `when: failures > 0},
  {alert: ByMatch, match: 'check=~"tone|style"', when: score < 1},
  {alert: ByMeasure, when: score(tone) < 1},
  {alert: ByOverride, when: score < 1, overrides: {tone: {severity: info}}},
  {alert: Elsewhere, match: 'check="tone", suite="other"', when: score < 1}`, 1))
	for i, c := range []struct {
		check string
		want  int
	}{{"tone", 0}, {"facts", 3}, {"facts", 3}, {"tone", 0}} {
		r.runNow(fmt.Sprintf(`echo '{"subject":"x","check":"%s","score":1}' > "$1/out.json"`, c.check))
		r.ended(i+1, monitor.RunCompleted, "")
		equal(r, fmt.Sprint("warnings ", r.status().Warnings), len(r.status().Warnings), c.want)
	}
}

func TestSchedules(t *testing.T) {
	const file = "timezone: %s\nsuites: {safety: {command: [\"true\"]}}\nmonitors: [{name: m, suite: safety, %s}]"
	r := newRig(t, "")
	for _, c := range []struct{ zone, monitor, want string }{
		{"UTC", "schedule: 6h", "2027-01-06T12:00:00Z"},
		{"UTC", "schedule: 20m", "2027-01-06T10:40:00Z"},
		{"UTC", "schedule: weekly", "2027-01-11T00:00:00Z"},
		{"Asia/Kolkata", "schedule: hourly", "2027-01-06T11:30:00Z"},
		{"Europe/Berlin", "schedule: daily", "2027-01-06T23:00:00Z"},
		{"Europe/Berlin", "schedule: daily, start: 2027-02-01", "2027-01-31T23:00:00Z"},
		{"UTC", "schedule: daily, end: 2027-01-07", "2027-01-07T00:00:00Z"},
		{"UTC", "schedule: daily, end: 2027-01-06", "ended"},
		// The clocks skip these times.
		{"Europe/Berlin", "schedule: 30 2 * * *, start: 2027-03-28", "2027-03-28T01:30:00Z"},
		{"America/New_York", "schedule: 30 2 * * *, start: 2027-03-14", "2027-03-14T07:30:00Z"},
		// They repeat this one, which has had its run at 05:30.
		{"America/New_York", "schedule: 30 1 * * *, start: 2027-11-07T05:31:00Z", "2027-11-08T06:30:00Z"},
		{"America/New_York", "schedule: hourly, start: 2027-11-07T05:31:00Z", "2027-11-07T06:00:00Z"},
	} {
		r.reload(fmt.Sprintf(file, c.zone, c.monitor))
		got := r.status().State
		if got == "scheduled" {
			got = r.status().NextRunAt.String()
		}
		equal(r, c.monitor+" in "+c.zone, got, c.want)
	}
	r.reload(fmt.Sprintf(file, "UTC", "schedule: hourly, end: 2027-01-06"))
	r.restartAfter(24 * time.Hour)
	equal(r, "after downtime past the end", r.status().State, "ended")
}
