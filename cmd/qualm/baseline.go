package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/alecthomas/kingpin/v2"

	"github.com/qualm/qualm/bridge/runs"
	"github.com/qualm/qualm/cmd/qualm/internal/api"
	"github.com/qualm/qualm/cmd/qualm/internal/client"
)

func baselineCommand(c *cli) {
	command := c.Command("baseline", "Pin the known-good run that rules compare with.")
	flags := addClientFlags(command)
	c.on(command.Command("list", "List the pinned runs.").Default(), func(ctx context.Context) error {
		return show(ctx, c, flags, client.Request{Path: "baselines"}, func(list api.Baselines) error {
			if len(list.Baselines) == 0 {
				_, err := fmt.Fprintln(c.stdout, "No run is pinned. `qualm baseline set --subject NAME` pins the latest.")
				return err
			}
			rows := [][]string{{"SUBJECT", "SUITE", "ENV", "RUN", "RUN TIME", "PINNED AT"}}
			for _, b := range list.Baselines {
				rows = append(rows, []string{b.Subject, b.Suite, b.Env, b.Name, b.Time.String(), b.PinnedAt.String()})
			}
			return printTable(c.stdout, rows)
		})
	})
	var key runs.Key
	change := func(command *kingpin.CmdClause, method, done string) {
		command.Flag("subject", "Subject of the run.").Required().StringVar(&key.Subject)
		command.Flag("suite", "Its suite, if it has one.").StringVar(&key.Suite)
		command.Flag("env", "Its environment, if it has one.").StringVar(&key.Env)
		c.on(command, func(ctx context.Context) error {
			body, err := json.Marshal(key)
			if err != nil {
				return err
			}
			return show(ctx, c, flags, client.Request{Method: method, Path: "baselines", Body: body}, func(run runs.Key) error {
				_, err := fmt.Fprintf(c.stdout, "%s run %q of {%s}.\n", done, run.Name, run.Labels())
				return err
			})
		})
	}
	set := command.Command("set", "Pin a copy of a run. It applies from the next step.").Alias("pin")
	set.Flag("run", "The run. By default the latest.").StringVar(&key.Name)
	change(set, http.MethodPut, "Pinned")
	change(command.Command("clear", "Unpin.").Alias("unpin"), http.MethodDelete, "Unpinned")
}
