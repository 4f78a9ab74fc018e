// Package runner runs the suites that a project's monitors call for, and stores
// their results. The engine knows which runs are due. Commands and secrets come
// from this process's own configuration.
package runner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/monitor"
	"github.com/qualm/qualm/bridge/monitor/runner/guard"
	"github.com/qualm/qualm/bridge/worker"
)

// What fails is tried again, ever more slowly; a command that cannot start, only for a while.
const (
	startTimeout = 30 * time.Minute
	firstRetry   = 5 * time.Second
	longestRetry = 5 * time.Minute
)

// Config is what the configuration says about one project's runs.
type Config struct {
	// Suites are those that the project may run.
	Suites map[string]Suite
	// OTLPLabels and Slices are as in formats.Options.
	OTLPLabels map[string]string
	Slices     []string
}

// Runner runs one project's monitors.
type Runner struct {
	worker.Worker
	// Config returns the configuration in force.
	Config func() Config
}

// Run runs suites as they fall due, until the context ends. Call it under Project.RunAsLeader.
func (m *Runner) Run(ctx context.Context) {
	var runs worker.Jobs[monitor.Task]
	defer runs.Wait()
	m.Reconcile(ctx, func() {
		tasks := m.tasks()
		runs.Prune(func(_ string, task monitor.Task) bool { return slices.Contains(tasks, task) })
		for _, task := range tasks {
			if runs.Has(task.Monitor) {
				continue
			}
			if claimed, ok := m.claim(ctx, task); ok {
				runs.Start(ctx, task.Monitor, claimed, m.run)
			}
		}
	})
}

func (m *Runner) tasks() (tasks []monitor.Task) {
	m.Read(func(e *engine.Engine) { tasks = e.Monitors.Tasks(m.Time()) })
	return tasks
}

// claim starts a due run. A run that has started but has no job here belonged to an
// earlier process, and is failed.
func (m *Runner) claim(ctx context.Context, task monitor.Task) (monitor.Task, bool) {
	if task.Number != 0 {
		r := &run{Runner: m, Task: task, interrupted: true}
		r.fail(ctx, errors.New("qualm stopped while it was running"))
		return task, false
	}
	if err := m.Store(ctx, &engine.Entry{Progress: &monitor.Progress{Monitor: task.Monitor}}); err == nil {
		for _, claimed := range m.tasks() {
			if claimed.Monitor == task.Monitor && claimed.Number != 0 {
				return claimed, true
			}
		}
	}
	return task, false
}

// run is one run of a monitor, in the process that has claimed it.
type run struct {
	*Runner
	monitor.Task
	monitor.RunReport
	suite       Suite
	dir         string
	output      tailBuffer
	secrets     []string
	interrupted bool
}

// notStarted is the error of a command that never ran.
type notStarted struct{ why string }

func (e notStarted) Error() string { return "the command cannot start: " + e.why }

func (m *Runner) run(ctx context.Context, task monitor.Task) {
	r := &run{Runner: m, Task: task}
	m.Logger.Info("A monitor's run has begun", "monitor", task.Monitor, "run", task.Number)
	giveUp := m.Time().Add(startTimeout)
	err := r.attempt(ctx)
	pauses := backoff.ExponentialBackOff{InitialInterval: firstRetry, Multiplier: 2, MaxInterval: longestRetry}
	for errors.As(err, &notStarted{}) && m.Time() < giveUp && ctx.Err() == nil {
		next := min(m.Time().Add(pauses.NextBackOff()), giveUp)
		if problem := r.redact(err.Error()); problem != r.Error {
			r.Error = problem
			m.Logger.Warn("A monitor's command is tried again for 30 minutes", "monitor", task.Monitor, "err", problem)
			_ = m.Store(ctx, &engine.Entry{Progress: r.progress(monitor.RunRunning)}) // if the run has ended, its job is about to be cancelled
		}
		if err = m.WaitUntil(ctx, next); err == nil {
			err = r.attempt(ctx)
		}
	}
	if err != nil {
		r.fail(ctx, err)
	}
}

func (r *run) progress(status monitor.RunStatus) *monitor.Progress {
	return &monitor.Progress{Monitor: r.Monitor, Number: r.Number, Status: status, Interrupted: r.interrupted, RunReport: r.RunReport}
}

func (r *run) fail(ctx context.Context, cause error) {
	r.Error, r.Output = r.redact(cause.Error()), r.lastOutput()
	if err := r.Store(ctx, &engine.Entry{Progress: r.progress(monitor.RunFailed)}); err == nil {
		r.Logger.Warn("A monitor's run failed", "monitor", r.Monitor, "run", r.Number, "err", r.Error)
	}
}

// attempt runs the command and stores its results.
func (r *run) attempt(ctx context.Context) (err error) {
	var known bool
	r.suite, known = r.Config().Suites[r.Suite]
	if !known {
		return notStarted{fmt.Sprintf("the configuration has no suite %q for this project", r.Suite)}
	}
	if r.dir, err = os.MkdirTemp("", "qualm-run-"); err != nil {
		return notStarted{err.Error()}
	}
	defer os.RemoveAll(r.dir)
	spec := guard.Spec{Workdir: r.expand(r.suite.Workdir), Scratch: r.dir}
	for _, arg := range r.suite.Command {
		spec.Args = append(spec.Args, r.expand(arg))
	}
	deadline := r.Time().Add(time.Duration(r.suite.Timeout))
	command, err := guard.Start(spec, r.environment(), &r.output)
	if err != nil {
		return notStarted{err.Error()}
	}
	defer command.Close()
	for r.Time() < deadline {
		select {
		case exit := <-command.Exited:
			return r.handleExit(ctx, exit)
		case <-ctx.Done():
			return ctx.Err()
		case <-r.NextCheck():
		}
	}
	return fmt.Errorf("the command was ended at its timeout of %s", r.suite.Timeout)
}

func (r *run) expand(text string) string { return strings.ReplaceAll(text, Dir, r.dir) }

func (r *run) handleExit(ctx context.Context, exit guard.Exit) error {
	switch {
	case exit.NotStarted != "":
		return notStarted{exit.NotStarted}
	case exit.Killed != "": // its partial results must not count as a whole run
		return fmt.Errorf("the command did not exit by itself (%s)", exit.Killed)
	}
	r.ExitCode, r.Error = &exit.ExitCode, ""
	if err := r.store(ctx); err != nil {
		return fmt.Errorf("the command exited with status %d, and %w", exit.ExitCode, err)
	}
	r.Logger.Info("A monitor's run has completed", "monitor", r.Monitor, "run", r.Number)
	var status monitor.Status
	r.Read(func(e *engine.Engine) { status, _ = e.Monitors.Status(r.Monitor, r.Time()) }) // a deleted one has no warnings
	for _, warning := range status.Warnings {
		r.Logger.Warn("A rule needs attention", "reason", warning)
	}
	return nil
}
