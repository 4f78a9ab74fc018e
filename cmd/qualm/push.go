package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/qualm/qualm/cmd/qualm/internal/api"
	"github.com/qualm/qualm/cmd/qualm/internal/client"
	"github.com/qualm/qualm/cmd/qualm/internal/upload"
	"github.com/qualm/qualm/exporter/result"
)

type push struct {
	*cli
	server *clientFlags
	files  *fileFlags
	upload upload.Options
	dryRun bool
}

func pushCommand(c *cli) {
	command := c.Command("push", "Send result files to the server. Their format is told from their content.")
	p := &push{cli: c, server: addClientFlags(command), files: addFileFlags(command)}
	command.Flag("env", `Environment of every result. In a pull request's CI job it is "pr" unless set.`).
		Default(defaultEnv()).PlaceHolder("ENV").StringVar(&p.files.Env)
	command.Flag("partial", "Leave the run open, because more of it will follow.").BoolVar(&p.upload.Partial)
	command.Flag("shard", "These files are part I of N of the run named by --run.").PlaceHolder("I/N").SetValue(&p.upload.Shard)
	command.Flag("retries", "How often to try again while the server is busy or out of reach.").Default("7").IntVar(&p.upload.Retries)
	command.Flag("dry-run", "Show what the files hold, and send nothing.").BoolVar(&p.dryRun)
	c.on(command, p.run)
}

// defaultEnv keeps the runs of unmerged code away from the rules that page.
func defaultEnv() string {
	github := os.Getenv("GITHUB_EVENT_NAME")
	if strings.HasPrefix(github, "pull_request") || github == "merge_group" ||
		os.Getenv("CI_PIPELINE_SOURCE") == "merge_request_event" ||
		os.Getenv("CI_MERGE_REQUEST_IID") != "" || os.Getenv("CI_EXTERNAL_PULL_REQUEST_IID") != "" {
		return "pr"
	}
	return ""
}

func (p *push) run(ctx context.Context) error {
	switch sharded := p.upload.Shard.Of > 0; {
	case sharded && p.files.Run == "":
		return &exitError{usageStatus, errors.New("--shard needs --run, the same in every shard, such as the CI pipeline's id")}
	case sharded && p.upload.Partial:
		return &exitError{usageStatus, errors.New("--shard and --partial exclude each other; a sharded run stays open until its last shard")}
	}
	status := startProgress(p.stderr)
	defer status.stop()
	if p.dryRun {
		return p.preview(ctx, status)
	}
	return p.send(ctx, status)
}

// read reads every file, and fails if they hold nothing: a job whose suite ran
// no case must not look as if all were well.
func (p *push) read(ctx context.Context, status *progress, emit func(*result.Result) error) error {
	err := p.files.read(ctx, p.stdin, status.printNote, func(r *result.Result) error {
		status.read.Add(1)
		return emit(r)
	})
	if err == nil && status.read.Load() == 0 {
		return fmt.Errorf("found no results in %s", printable(strings.Join(p.files.paths, ", ")))
	}
	return err
}

func (p *push) send(ctx context.Context, status *progress) error {
	server, err := client.New(p.server.Options)
	if err != nil {
		return err
	}
	p.upload.OnSent = func(results int) { status.sent.Store(int64(results)) }
	p.upload.OnRetry = func(err error, wait time.Duration) {
		status.printNote(fmt.Sprintf("Trying again in %s: %v", wait.Round(100*time.Millisecond), err))
	}
	results := upload.New(p.upload)
	defer results.Close()
	if err := p.read(ctx, status, results.Add); err != nil {
		return fmt.Errorf("nothing was stored: %w", err)
	}
	status.sending.Store(true)
	reply, err := results.Send(ctx, server)
	status.stop()
	switch stored := reply.Accepted + reply.Duplicates; {
	case err != nil && stored > 0:
		return fmt.Errorf("stopped after %d of %s; pushing again counts none twice that has an id or a run: %w",
			stored, plural(int(status.read.Load()), "result"), err)
	case err != nil:
		return err
	case p.server.json():
		return printJSON(p.stdout, reply)
	}
	return printPushed(p.stdout, reply)
}

func printPushed(w io.Writer, reply api.Stored) error {
	fmt.Fprintf(w, "Stored %s.\n", plural(reply.Accepted, "result"))
	if reply.Duplicates > 0 {
		fmt.Fprintf(w, "Ignored %s that the server already had.\n", plural(reply.Duplicates, "duplicate"))
	}
	if reply.LeftOut > 0 {
		fmt.Fprintf(w, "%s will not be judged, for lack of room for new series.\n", plural(reply.LeftOut, "result"))
	}
	printHistory(w, reply.History)
	if reply.OpenRuns > 0 {
		fmt.Fprintf(w, "%s still open, to be judged once complete.\n", plural(reply.OpenRuns, "run"))
	}
	for _, warning := range reply.Warnings {
		fmt.Fprintln(w, "Warning:", printable(warning))
	}
	printAssumptions(w, reply.Assumptions)
	if len(reply.Events) == 0 {
		_, err := fmt.Fprintln(w, "No alert changed.")
		return err
	}
	rows := [][]string{{"EVENT", "RULE", "SEVERITY", "INCIDENT", "SUMMARY"}}
	for _, e := range reply.Events {
		if e.Summary == "" {
			e.Summary = e.Labels.String()
		}
		rows = append(rows, []string{string(e.Event), e.Rule, e.Severity, e.Incident.String(), e.Summary})
	}
	fmt.Fprintln(w)
	err := printTable(w, rows)
	if reply.MoreEvents > 0 {
		fmt.Fprintf(w, "And %d more; see `qualm incidents`.\n", reply.MoreEvents)
	}
	return err
}

func printAssumptions(w io.Writer, assumptions []string) {
	for _, assumption := range assumptions {
		fmt.Fprintf(w, "Direction: %s.\n", printable(assumption))
	}
}

func printHistory(w io.Writer, results int) {
	if results > 0 {
		fmt.Fprintf(w, "History: %s over 24 hours old. History counts in baselines and charts, but pages nobody and moves no counter.\n"+
			"To have results judged as new, use --time now on their first push. A run that is already stored needs a new --run too.\n",
			plural(results, "result"))
	}
}

func plural(count int, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return fmt.Sprint(count, " ", noun)
}
