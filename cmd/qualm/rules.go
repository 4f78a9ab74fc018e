package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/alecthomas/kingpin/v2"
	"go.yaml.in/yaml/v3"

	"github.com/qualm/qualm/cmd/qualm/internal/api"
	"github.com/qualm/qualm/cmd/qualm/internal/client"
	"github.com/qualm/qualm/cmd/qualm/internal/config"
	"github.com/qualm/qualm/rules"
	"github.com/qualm/qualm/rules/rulefmt"
)

// rulesCLI is `qualm rules` and its subcommands.
type rulesCLI struct {
	*cli
	command *kingpin.CmdClause
	flags   *clientFlags
}

func rulesCommand(c *cli) {
	r := &rulesCLI{cli: c, command: c.Command("rules", "List and change a server's rules.")}
	r.flags = addClientFlags(r.command)
	c.on(r.command.Command("list", "List the rules.").Default(), func(ctx context.Context) error {
		return show(ctx, c, r.flags, client.Request{Path: "rules"}, func(list api.Rules) error { return r.print(list.Rules...) })
	})
	one := func(rule api.Rule) error { return r.print(rule) }
	done := func(done api.Done) error { _, err := fmt.Fprintln(c.stdout, printable(done.Message)); return err }
	onRule(r, "show", "Show one rule.", http.MethodGet, "", one)
	r.write("create", "Create the rules in a file.", false)
	r.write("edit", "Replace rules by those of the same names in a file.", true)
	r.rename()
	onRule(r, "delete", "Delete a rule that was created here. Its incidents are kept.", http.MethodDelete, "", done)
	onRule(r, "enable", "Enable a rule.", http.MethodPost, "enable", one)
	onRule(r, "disable", "Disable a rule, which forgets its streaks and ends its incidents.", http.MethodPost, "disable", one)
	onRule(r, "evaluate", "Judge a rule now, at most once a minute.", http.MethodPost, "evaluate", c.printWhy)
	onRule(r, "test", "Send a test notification along a rule's route.", http.MethodPost, "test", done)
	r.export()
	c.on(r.command.Command("starter", "Print the starter rules that are built in. Needs no server."), func(context.Context) error {
		_, err := io.WriteString(c.stdout, config.StarterRulesText)
		return err
	})
}

func rulePath(name, action string) string {
	return strings.TrimSuffix("rules/"+url.PathEscape(name)+"/"+action, "/")
}

// onRule declares a subcommand that takes a rule's name.
func onRule[Answer any](r *rulesCLI, verb, help, method, action string, printText func(Answer) error) {
	command := r.command.Command(verb, help)
	name := command.Arg("name", "The rule.").Required().String()
	r.on(command, func(ctx context.Context) error {
		return show(ctx, r.cli, r.flags, client.Request{Method: method, Path: rulePath(*name, action)}, printText)
	})
}

func (r *rulesCLI) write(verb, help string, replace bool) {
	command := r.command.Command(verb, help)
	path := command.Arg("file", "YAML or JSON: one rule, or several under `rules:`. By default standard input.").String()
	r.on(command, func(ctx context.Context) error {
		specs, err := r.read(*path)
		for i := 0; i < len(specs) && err == nil; i++ {
			request := client.Request{Method: http.MethodPost, Path: "rules"}
			if replace {
				request = client.Request{Method: http.MethodPut, Path: rulePath(specs[i].Alert, "")}
			}
			if request.Body, err = yaml.Marshal(specs[i]); err == nil {
				err = show(ctx, r.cli, r.flags, request, func(rule api.Rule) error { return r.print(rule) })
			}
		}
		return err
	})
}

func (r *rulesCLI) rename() {
	command := r.command.Command("rename", "Rename a rule that was created here. It keeps its streaks and incidents.")
	name, to := command.Arg("name", "The rule.").Required().String(), command.Arg("new-name", "Its new name.").Required().String()
	r.on(command, func(ctx context.Context) error {
		request := client.Request{Method: http.MethodPost, Path: rulePath(*name, "rename"), Query: url.Values{"to": {*to}}}
		return show(ctx, r.cli, r.flags, request, func(rule api.Rule) error { return r.print(rule) })
	})
}

func (r *rulesCLI) read(path string) ([]rulefmt.Spec, error) {
	data, err := os.ReadFile(path)
	if path == "" {
		path = "standard input"
		data, err = io.ReadAll(r.stdin)
	}
	if err != nil {
		return nil, err
	}
	return config.ParseRules(path, data)
}

func (r *rulesCLI) export() {
	command := r.command.Command("export", "Print the rules that were created here, as a file for `rule_files`.")
	all := command.Flag("all", "Those from files and the starter rules too.").Bool()
	r.on(command, func(ctx context.Context) error {
		query := url.Values{"format": {"yaml"}}
		if !*all {
			query.Set("source", "api")
		}
		server, err := client.New(r.flags.Options)
		if err != nil {
			return err
		}
		body, err := server.Open(ctx, client.Request{Path: "rules", Query: query})
		if err != nil {
			return err
		}
		defer body.Close()
		_, err = io.Copy(r.stdout, body)
		return err
	})
}

func (r *rulesCLI) print(list ...api.Rule) error {
	rows := [][]string{{"RULE", "SOURCE", "GROUPS", "WHAT IT DOES"}}
	for _, rule := range list {
		var states []string
		for _, state := range rules.ByUrgency {
			if count := rule.States[state.String()]; count > 0 {
				states = append(states, fmt.Sprintf("%d %s", count, state))
			}
		}
		if !*rule.Enabled {
			states = []string{"disabled"}
		} else if len(states) == 0 {
			states = []string{"none yet"}
		}
		rows = append(rows, []string{rule.Name, rule.Source, strings.Join(states, ", "), rule.Sentence})
		for _, warning := range rule.Warnings {
			rows = append(rows, []string{"", "", "", "WARNING: " + warning})
		}
	}
	return printTable(r.stdout, rows)
}
