package main

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"strconv"

	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/bridge/service"
	"github.com/qualm/qualm/cmd/qualm/internal/client"
	"github.com/qualm/qualm/exporter/series"
)

func whyCommand(c *cli) {
	command := c.Command("why", "Say why a rule or a subject did or did not alert.")
	flags := addClientFlags(command)
	named := command.Arg("rule", "The rule. By default all.").String()
	parameters := map[string]*string{
		"rule": command.Flag("rule", "The same as the argument.").String(),
		"at":   command.Flag("at", "A past time to ask about, or how long ago, such as 3h.").PlaceHolder("TIME").String(),
	}
	for _, name := range series.OwnLabels {
		parameters[name] = command.Flag(name, "Only groups of this "+name+".").String()
	}
	labels := command.Flag("label", "Only groups with this label; may be repeated.").PlaceHolder("NAME=VALUE").Strings()
	limit := command.Flag("limit", "Most groups to show, the most urgent first.").Default("10").Int()
	steps := command.Flag("steps", "Most steps to show of each.").Default("5").Int()
	c.on(command, func(ctx context.Context) error {
		*parameters["rule"] = cmp.Or(*parameters["rule"], *named)
		query := url.Values{"label": *labels, "limit": {strconv.Itoa(*limit)}, "steps": {strconv.Itoa(*steps)}}
		for name, value := range parameters {
			if *value != "" {
				query.Set(name, *value)
			}
		}
		return show(ctx, c, flags, client.Request{Path: "why", Query: query}, c.printWhy)
	})
}

func (c *cli) printWhy(why service.Why) error {
	fmt.Fprintln(c.stdout, printable(why.Explanation))
	for i, g := range why.Groups {
		fmt.Fprintf(c.stdout, "\n%s for %s: %s\n", printable(g.Rule), printable(cmp.Or(incident.Place(g.Labels), "all results")), g.State)
		if i > 0 { // the first has been explained above
			fmt.Fprintln(c.stdout, "  "+printable(g.Explanation))
		}
		if len(g.Steps) == 0 {
			continue
		}
		rows := [][]string{{"  SINCE", "RUN", "OUTCOME", "STATE", "FINDING"}}
		for _, step := range g.Steps {
			rows = append(rows, []string{"  " + step.Since.String(), cmp.Or(step.Run, "-"), step.Outcome.String(), step.State.String(), step.Explanation})
		}
		if err := printTable(c.stdout, rows); err != nil {
			return err
		}
	}
	if more := why.Total - len(why.Groups); more > 0 {
		fmt.Fprintf(c.stdout, "\n%d more groups; narrow the question with --subject or --check, or raise --limit.\n", more)
	}
	return nil
}
