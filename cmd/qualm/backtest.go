package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/qualm/qualm/bridge/backtest"
	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/bridge/runs"
	"github.com/qualm/qualm/cmd/qualm/internal/config"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/internal/usertext"
)

type backtestRun struct {
	*cli
	backtest.Options
	server       *clientFlags
	files        *fileFlags
	urlGiven     bool
	configFile   string
	since, until string
	pins         []string
}

func backtestCommand(c *cli) {
	command := c.Command("backtest", "Show what rules would have done with result files or, with none, a server's stored results. Sends nothing.")
	b := &backtestRun{cli: c, server: addClientFlags(command), files: addOptionalFileFlags(command)}
	command.GetFlag("url").IsSetByUser(&b.urlGiven)
	command.Flag("env", "Environment of every result.").PlaceHolder("ENV").StringVar(&b.files.Env)
	command.Flag("config.file", "The configuration whose rules are tried.").Default(defaultConfigFile).StringVar(&b.configFile)
	command.Flag("since", "Leave out earlier results: a time, or how long ago, such as 14d.").PlaceHolder("TIME").StringVar(&b.since)
	command.Flag("until", `Run the clock to this time, or to "now", instead of to the last result.`).PlaceHolder("TIME").StringVar(&b.until)
	command.Flag("pin", "Pin this run as the baseline once it completes. May be repeated.").PlaceHolder("RUN").StringsVar(&b.pins)
	c.on(command, b.run)
}

// loadSettings reads a project's rules, and tells the readers of files what a server would.
func loadSettings(path, project string, files *fileFlags) (engine.Settings, error) {
	loaded, err := config.LoadRules(path)
	if err != nil {
		return engine.Settings{}, err
	}
	if project == incident.DefaultProject && len(loaded.Projects) == 1 {
		project = loaded.Projects[0]
	}
	// Where no rule names a project, one file serves for any.
	named := slices.ContainsFunc(loaded.AllRules(), func(r config.Rule) bool { return r.Spec.Project != "" })
	if named && !slices.Contains(loaded.Projects, project) {
		return engine.Settings{}, fmt.Errorf("%s has no project %s; set --project to one of %s", path, usertext.Quote(project), strings.Join(loaded.Projects, ", "))
	}
	files.OTLPLabels, files.Slices = loaded.OTLP.Labels, loaded.Slices
	return loaded.Settings(project), nil
}

func (b *backtestRun) parse() (err error) {
	if b.urlGiven && len(b.files.paths) > 0 {
		return errors.New("name files or a --url, not both")
	}
	if err := b.files.complete(); err != nil {
		return err
	}
	if b.since != "" {
		if b.Since, err = result.ParseMoment(b.since, b.files.Now); err != nil {
			return fmt.Errorf("--since: %w", err)
		}
	}
	if b.until != "" {
		if b.Until, err = result.ParseMoment(b.until, b.files.Now); err != nil {
			return fmt.Errorf("--until: %w", err)
		}
	}
	for _, name := range b.pins {
		b.Pins = append(b.Pins, runs.Key{Name: name})
	}
	if f := b.files; len(f.paths) == 0 && (f.Version+f.time+f.Format != "" || len(f.fields) > 0) {
		return errors.New("--subject-version, --time, --format and --map are for files; name some")
	}
	return nil
}

func (b *backtestRun) run(ctx context.Context) (err error) {
	if err := b.parse(); err != nil {
		return &exitError{usageStatus, err}
	}
	if b.Settings, err = loadSettings(b.configFile, b.server.Project, b.files); err != nil {
		return err
	}
	if len(b.Settings.Rules)+len(b.Settings.StarterRules) == 0 {
		return fmt.Errorf("%s has no rules to try; add some under `rules`, or write `starter_rules: true`", b.configFile)
	}
	if os.Getenv("GOGC") == "" { // the heap is mostly results that hold no pointers, so collecting often is cheap
		defer debug.SetGCPercent(debug.SetGCPercent(30))
	}
	sources := b.fileSources(ctx)
	if len(sources) == 0 {
		if sources, err = b.serverSources(ctx); err != nil {
			return err
		}
	}
	out := bufio.NewWriterSize(b.stdout, 64<<10)
	b.OnProgress = b.progress()
	if b.server.json() {
		b.OnEvent = func(e engine.Event) error { return printJSON(out, e) }
	}
	report, err := backtest.Run(ctx, b.Options, sources...)
	if err == nil && b.server.json() {
		printCaveats(b.stderr, report)
	} else if err == nil {
		err = printBacktest(out, report)
	}
	return cmp.Or(err, out.Flush())
}

func (b *backtestRun) printNote(sentence string) { fmt.Fprintln(b.stderr, printable(sentence)) }

func (b *backtestRun) progress() func(int, result.Time) {
	ticks := time.Tick(progressEvery)
	return func(read int, clock result.Time) {
		select {
		case <-ticks:
			if clock == 0 {
				b.printNote(fmt.Sprintf("Read %d results...", read))
			} else {
				b.printNote(fmt.Sprintf("Judged up to %s...", clock))
			}
		default:
		}
	}
}
