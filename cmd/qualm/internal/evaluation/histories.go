package main

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/qualm/qualm/bridge/backtest"
	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/exporter/formats"
	"github.com/qualm/qualm/exporter/result"
)

var histories = []string{"holmes", "holmes-mixed", "modeldrift", "monitor"}

// playHistory returns the events of the starter rules on a real history, as `qualm backtest` gives them.
func playHistory(dir, name string) (all events, err error) {
	path := filepath.Join(dir, name+"-history.csv.gz")
	options := backtest.Options{Settings: starterSettings(), OnEvent: func(e engine.Event) error {
		all = append(all, e)
		return nil
	}}
	_, err = backtest.Run(context.Background(), options, backtest.Source{Read: func(emit func(*result.Result) error) error {
		return formats.ReadFiles([]string{path}, formats.FileOptions{}, emit)
	}})
	return all, err
}

func (e *evaluation) histories() {
	if e.realData == "" {
		return
	}
	for _, name := range histories {
		if !e.rows.MatchString(name) {
			continue
		}
		all, err := playHistory(e.realData, name)
		if err != nil {
			fail(err)
		}
		waking := all.waking()
		heading(name, "subject", "event", "severity", "incident, notice", "rule", "headline")
		for _, event := range choose(e.events, all, waking) {
			fmt.Printf("| %s | %s | %s | %s | %d, %d | %s | %s |\n", event.Time.Std().Format(time.DateOnly), event.Labels.Get("subject"),
				event.Event, event.Severity, event.Incident, event.Notice, event.Rule, strings.ReplaceAll(event.Summary, "|", `\|`))
		}
		fmt.Printf("\n%s: %d incidents in %d notices, %d repeats, %d recoveries and %d notes.\n", name, len(all.pages()), len(all.pages().notices()),
			len(waking.of(engine.Repeated)), len(waking.of(engine.Recovered)), len(all.notes()))
	}
}
