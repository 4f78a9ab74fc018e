package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/ingest"
	"github.com/qualm/qualm/bridge/monitor"
	"github.com/qualm/qualm/exporter/formats"
	"github.com/qualm/qualm/exporter/result"
)

const (
	// partSize is how much goes into one entry. Smaller entries delay other writes less.
	partSize = 4 << 20
	maxNotes = 10
)

// store reads the run's files twice. The first pass only checks them, so that nothing is
// stored unless all can be read.
func (r *run) store(ctx context.Context) error {
	now, count := r.Time(), 0
	if err := r.read(ctx, now, func(*result.Result) error { count++; return nil }); err != nil {
		return fmt.Errorf("its results cannot be read: %w", err)
	} else if count == 0 {
		return errors.New("it wrote no results to " + r.suite.Results)
	}
	var request ingest.Request
	request.Reset(now)
	send := func(status monitor.RunStatus) error {
		defer request.Reset(now)
		entry := &engine.Entry{Upload: request.Upload(ingest.Sending{Complete: status == monitor.RunCompleted, Token: r.dir})}
		entry.Progress = r.progress(status)
		return r.Store(ctx, entry)
	}
	ids := result.Identifier{Whole: true} // the engine would count identical records anew in each part
	err := r.read(ctx, now, func(next *result.Result) error {
		if request.Size() >= partSize {
			if err := send(monitor.RunRunning); err != nil {
				return err
			}
		}
		next.Suite, next.ID = cmp.Or(next.Suite, r.Suite), cmp.Or(next.ID, string(ids.Derive(next)))
		return request.Add(next)
	})
	if err == nil {
		err = send(monitor.RunCompleted)
	}
	if err != nil {
		return fmt.Errorf("its results cannot be stored: %w", err)
	}
	return nil
}

func (r *run) read(ctx context.Context, now result.Time, emit func(*result.Result) error) error {
	paths, err := fs.Glob(os.DirFS(r.dir), cmp.Or(strings.TrimPrefix(r.suite.Results[len(Dir):], "/"), "."))
	if err != nil || len(paths) == 0 {
		return err
	}
	for i, path := range paths {
		paths[i] = filepath.Join(r.dir, path)
	}
	c := r.Config()
	o := formats.FileOptions{Options: formats.Options{
		Overrides: r.suite.With(r.suite.ResultEnv), Now: now, Format: r.suite.Format, Map: r.suite.Map, OTLPLabels: c.OTLPLabels, Slices: c.Slices,
	}}
	o.Run, r.Notes = r.Task.Run, nil
	if r.suite.Time != "" {
		o.Time = now
	}
	o.Note = func(sentence string) {
		if len(r.Notes) < maxNotes {
			r.Notes = append(r.Notes, r.redact(sentence))
		}
	}
	return formats.ReadFiles(paths, o, func(next *result.Result) error { return cmp.Or(ctx.Err(), emit(next)) })
}
