package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/alecthomas/kingpin/v2"

	"github.com/qualm/qualm/exporter/formats"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/internal/usertext"
)

// fileFlags are the arguments and flags of a command that reads result files.
// --env is left to each command, because its default differs.
type fileFlags struct {
	formats.Options
	paths          []string
	time           string
	labels, fields []string
}

func addFileFlags(command *kingpin.CmdClause) *fileFlags {
	f := addOptionalFileFlags(command)
	command.GetArg("file").Required()
	return f
}

func addOptionalFileFlags(command *kingpin.CmdClause) *fileFlags {
	f := &fileFlags{}
	command.Arg("file", `Result files, folders of them, or "-" for standard input.`).StringsVar(&f.paths)
	command.Flag("subject", "The agent, model or system that every result is about.").StringVar(&f.Subject)
	command.Flag("suite", "Suite of every result.").StringVar(&f.Suite)
	command.Flag("run", "Run of every result, such as the CI pipeline's id.").StringVar(&f.Run)
	command.Flag("subject-version", "Version of the subject.").PlaceHolder("VERSION").StringVar(&f.Version)
	command.Flag("time", `Time of every result: RFC 3339, Unix seconds or "now".`).StringVar(&f.time)
	command.Flag("label", "A label for every result. May be repeated.").PlaceHolder("NAME=VALUE").StringsVar(&f.labels)
	command.Flag("format", "Read as this format: "+strings.Join(formats.Names(), ", ")+".").EnumVar(&f.Format, formats.Names()...)
	command.Flag("map", "The column of a table that holds a field. May be repeated.").PlaceHolder("FIELD=COLUMN").StringsVar(&f.fields)
	return f
}

// read streams the files' results, and tells note what the user may not expect.
func (f *fileFlags) read(ctx context.Context, stdin io.Reader, note func(string), emit func(*result.Result) error) error {
	if err := f.complete(); err != nil {
		return &exitError{usageStatus, err}
	}
	return formats.ReadFiles(f.paths, formats.FileOptions{Options: f.Options, Stdin: stdin, Note: note}, func(r *result.Result) error {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return emit(r)
	})
}

// complete parses the flags into options.
func (f *fileFlags) complete() (err error) {
	for i, path := range f.paths {
		f.paths[i] = cmp.Or(path, "-") // kingpin passes a lone dash as ""
	}
	f.Now = result.At(time.Now())
	if f.time == "now" {
		f.Time = f.Now
	} else if f.time != "" {
		if f.Time, err = result.ParseTime(f.time); err != nil {
			return fmt.Errorf(`--time: %w, or "now"`, err)
		}
	}
	labels, err := pairs("--label", "language=de", f.labels)
	if err != nil {
		return err
	}
	f.Labels = result.LabelsOf(labels)
	if f.Map, err = pairs("--map", "score=rating", f.fields); err != nil {
		return err
	}
	probe := result.Result{Subject: "any"}
	f.Apply(&probe)
	if err := probe.Normalize(f.Now); err != nil {
		return fmt.Errorf("the flags set %w", err)
	}
	return nil
}

func pairs(flag, example string, given []string) (map[string]string, error) {
	values := map[string]string{}
	for _, pair := range given {
		name, value, found := strings.Cut(pair, "=")
		if !found || name == "" {
			return nil, fmt.Errorf("%s %s needs a name and a value; write it like %s", flag, usertext.Quote(pair), example)
		}
		if _, twice := values[name]; twice {
			return nil, fmt.Errorf("%s names %s twice; keep one", flag, usertext.Quote(name))
		}
		values[name] = value
	}
	return values, nil
}
