package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"

	"github.com/qualm/qualm/bridge/gate"
	"github.com/qualm/qualm/cmd/qualm/internal/client"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/internal/usertext"
)

// The statuses of a gate that does not pass.
const (
	breachStatus    = 1
	undecidedStatus = 2
)

type gateRun struct {
	*cli
	server     *clientFlags
	files      *fileFlags
	configFile string
	baseline   []string
}

func gateCommand(c *cli) {
	command := c.Command("gate", "Judge a pull request's results by the rules over runs. Exits 1 on a breach, and 2 if it could not judge.")
	g := &gateRun{cli: c, server: addClientFlags(command), files: addFileFlags(command)}
	command.GetFlag("output").Help("Output format: table, markdown or json.").EnumVar(&g.server.output, "table", "markdown", "json")
	command.Flag("env", "Judge as if the run belonged to this environment, against its baselines.").PlaceHolder("ENV").StringVar(&g.files.Env)
	command.Flag("config.file", "Judge by this file's rules, with no server.").PlaceHolder("FILE").StringVar(&g.configFile)
	command.Flag("baseline", "With --config.file: results to compare with. May be repeated.").PlaceHolder("FILE").StringsVar(&g.baseline)
	c.on(command, func(ctx context.Context) error {
		verdict, err := g.run(ctx)
		if exit, ok := errors.AsType[*exitError](err); ok {
			err = exit.err
		}
		switch {
		case err == nil && verdict == gate.Passed:
			return nil
		case err == nil && verdict == gate.Breached:
			return &exitError{status: breachStatus}
		}
		return &exitError{undecidedStatus, err}
	})
}

func (g *gateRun) run(ctx context.Context) (gate.Verdict, error) {
	judge := g.askServer
	if g.configFile != "" {
		judge = g.judgeAlone
	} else if len(g.baseline) > 0 {
		return "", errors.New("--baseline needs --config.file; a server compares with its own pinned and previous runs")
	}
	report, err := judge(ctx)
	switch {
	case err != nil:
		return "", err
	case g.server.json():
		return report.Verdict, printJSON(g.stdout, report)
	case g.server.output == "markdown":
		return report.Verdict, printGateMarkdown(g.stdout, report)
	}
	return report.Verdict, printGateTable(g.stdout, report)
}

// read fails on files that hold nothing: a suite that ran no case must not pass.
func (g *gateRun) read(ctx context.Context, files fileFlags, emit func(*result.Result) error) error {
	found := false
	note := func(sentence string) { fmt.Fprintln(g.stderr, printable(sentence)) }
	err := files.read(ctx, g.stdin, note, func(r *result.Result) error {
		found = true
		return emit(r)
	})
	if err == nil && !found {
		return fmt.Errorf("found no results in %s", printable(strings.Join(files.paths, ", ")))
	}
	return err
}

func (g *gateRun) judgeAlone(ctx context.Context) (*gate.Report, error) {
	settings, err := loadSettings(g.configFile, g.server.Project, g.files)
	if err != nil {
		return nil, err
	}
	candidate := &gate.Candidate{Env: g.files.Env}
	if err := g.read(ctx, *g.files, candidate.Add); err != nil {
		return nil, err
	}
	var baseline *gate.Candidate
	if files := *g.files; len(g.baseline) > 0 {
		files.paths, baseline = g.baseline, &gate.Candidate{Env: g.files.Env}
		if err := g.read(ctx, files, baseline.Add); err != nil {
			return nil, fmt.Errorf("--baseline: %w", err)
		}
	}
	return candidate.JudgeAlone(settings, baseline, result.At(time.Now()))
}

func (g *gateRun) askServer(ctx context.Context) (*gate.Report, error) {
	server, err := client.New(g.server.Options)
	if err != nil {
		return nil, err
	}
	var body bytes.Buffer
	var line []byte
	zip, size := gzip.NewWriter(&body), 0
	err = g.read(ctx, *g.files, func(r *result.Result) error {
		r.Reason, r.Error = usertext.Cut(r.Reason, series.MaxReason), usertext.Cut(r.Error, series.MaxReason) // no more is shown
		line = r.AppendJSON(line[:0])
		size += len(line)
		if size > result.MaxRequest {
			return fmt.Errorf("the results are over the limit of %d MiB for one request; gate each suite by itself, or use --config.file", result.MaxRequest>>20)
		}
		_, err := zip.Write(line)
		return err
	})
	if err = cmp.Or(err, zip.Close()); err != nil {
		return nil, err
	}
	report, err := client.Call[gate.Report](ctx, server, client.Request{
		Method: http.MethodPost, Path: "gate", Query: url.Values{"env": {g.files.Env}}, Body: body.Bytes(),
		Header: http.Header{"Content-Type": {"application/x-ndjson"}, "Content-Encoding": {"gzip"}},
	})
	if err == nil && (report.Verdict == "" || report.DryRun == nil) {
		err = errors.New("the answer has no verdict, so it is not from qualm's API; check --url")
	}
	return &report, err
}
