// Command qualm turns the results of LLM evaluations into Prometheus metrics
// and Alertmanager alerts.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	_ "time/tzdata" // a configured time zone must mean the same on every machine

	"github.com/alecthomas/kingpin/v2"
)

// commands declares each command, in the order of the help text.
var commands = []func(*cli){
	demoCommand,
	serveCommand,
	initCommand,
	checkCommand,
	pushCommand,
	testCommand,
	backtestCommand,
	gateCommand,
	whyCommand,
	incidentsCommand,
	rulesCommand,
	baselineCommand,
	monitorsCommand,
	tokenCommand,
	backupCommand,
	restoreCommand,
	restoreRedisCommand,
	completionCommand,
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	os.Exit(run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

// cli is the command line that commands declare themselves on.
type cli struct {
	*kingpin.Application
	stdin          io.Reader
	stdout, stderr io.Writer
	actions        map[string]func(context.Context) error
}

// on registers what a command does once its flags are parsed.
func (c *cli) on(command *kingpin.CmdClause, action func(context.Context) error) {
	c.actions[command.FullCommand()] = action
}

// exitError ends the process with a given status. With no error inside, nothing more is printed.
type exitError struct {
	status int
	err    error
}

func (e *exitError) Error() string { return fmt.Sprintf("exit status %d: %v", e.status, e.err) }

const usageStatus = 2

func newCLI(stdin io.Reader, stdout, stderr io.Writer) *cli {
	c := &cli{
		Application: kingpin.New("qualm", "Turns the results of LLM evaluations into metrics and pages."),
		stdin:       stdin, stdout: stdout, stderr: stderr,
		actions: map[string]func(context.Context) error{},
	}
	c.UsageWriter(stdout).ErrorWriter(stderr).Version(versionText())
	c.HelpFlag.Short('h')
	for _, declare := range commands {
		declare(c)
	}
	return c
}

func run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	c := newCLI(stdin, stdout, stderr)
	name, err := c.Parse(withoutUnfinishedWord(args))
	if err != nil {
		fmt.Fprintf(stderr, "qualm: %v; see --help\n", err)
		return usageStatus
	}
	status := 0
	if err = c.actions[name](ctx); err != nil {
		status = 1
	}
	if exit, ok := errors.AsType[*exitError](err); ok {
		status, err = exit.status, exit.err
	}
	if err != nil {
		fmt.Fprintln(stderr, "qualm:", err)
	}
	return status
}
