package main

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/qualm/qualm/bridge/backtest"
	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/cmd/qualm/internal/client"
	"github.com/qualm/qualm/exporter/result"
)

// fileSources reads each argument as one push would, so that a month of suite files is a month of runs.
func (b *backtestRun) fileSources(ctx context.Context) (sources []backtest.Source) {
	for _, path := range b.files.paths {
		files, saved := *b.files, b.files.Now
		files.paths = []string{path}
		if info, err := os.Stat(path); err == nil { // reading it reports the error
			saved = result.At(info.ModTime())
			if info.IsDir() && len(b.files.paths) == 1 {
				b.printNote(fmt.Sprintf("The suite files in %s that name no run form one together. To make each a run, write %s.", path, filepath.Join(path, "*")))
			}
		}
		sources = append(sources, backtest.Source{Time: saved, Read: func(emit func(*result.Result) error) error {
			return files.read(ctx, b.stdin, b.printNote, emit)
		}})
	}
	return sources
}

// serverSources reads the stored results that the flags select, and takes the server's pins unless --pin is given.
func (b *backtestRun) serverSources(ctx context.Context) ([]backtest.Source, error) {
	server, err := client.New(b.server.Options)
	if err != nil {
		return nil, err
	}
	if len(b.Pins) == 0 {
		pinned, err := client.Call[struct{ Baselines []engine.Baseline }](ctx, server, client.Request{Path: "baselines"})
		if err != nil {
			return nil, fmt.Errorf("with no files named, the results come from a server: %w", err)
		}
		for _, baseline := range pinned.Baselines {
			b.Pins = append(b.Pins, baseline.Key)
		}
	}
	f := b.files
	query := url.Values{"subject": {f.Subject}, "suite": {f.Suite}, "env": {f.Env}, "run": {f.Run}, "label": f.labels}
	if b.Since != 0 {
		query.Set("since", b.Since.Std().Format(time.RFC3339Nano))
	}
	return []backtest.Source{{Stored: func(begin func(backtest.Request) error, emit func(*result.Result) error) error {
		body, err := server.Open(ctx, client.Request{Path: "uploads", Query: query})
		if err != nil {
			return err
		}
		defer body.Close()
		if err := backtest.StoredLines(body)(begin, emit); err != nil {
			return fmt.Errorf("reading the server's results: %w", client.Explain(body, err))
		}
		return nil
	}}}, nil
}
