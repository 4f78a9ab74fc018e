package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/alecthomas/kingpin/v2"

	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/bridge/service"
	"github.com/qualm/qualm/cmd/qualm/internal/api"
	"github.com/qualm/qualm/cmd/qualm/internal/client"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
)

// incidentsCLI is `qualm incidents` and its subcommands.
type incidentsCLI struct {
	*cli
	command *kingpin.CmdClause
	flags   *clientFlags
	// What the subcommands that act on incidents were given.
	id   string
	ids  []string
	body api.Triage
}

func incidentsCommand(c *cli) {
	in := &incidentsCLI{cli: c, command: c.Command("incidents", "List incidents and work on them.").Alias("incident")}
	in.flags = addClientFlags(in.command)
	in.declareList()
	in.declareShow()
	in.declareTriage()
	in.declareOpen()
	in.declareDeliveries()
}

// parameters are flags that go to the server as they are.
type parameters struct {
	command *kingpin.CmdClause
	values  map[string]*[]string
}

func parametersOf(command *kingpin.CmdClause) parameters {
	return parameters{command, map[string]*[]string{}}
}

func (p parameters) add(name, placeholder, help string) {
	p.values[name] = p.command.Flag(name, help).PlaceHolder(placeholder).Strings()
}

func (p parameters) query() url.Values {
	query := url.Values{}
	for name, values := range p.values {
		query[name] = *values
	}
	return query
}

func (in *incidentsCLI) declareList() {
	p := parametersOf(in.command.Command("list", "List incidents, the latest first.").Default())
	p.add("state", "STATES", "Only these: open, acknowledged, resolved.")
	p.add("severity", "SEVERITIES", "Only these: "+strings.Join(rules.Severities, ", ")+".")
	for _, name := range append([]string{"rule", "assignee", "owner", "measure"}, series.OwnLabels...) {
		p.add(name, "NAME", "Only incidents of this "+name+".")
	}
	p.add("label", "NAME=VALUE", "Only incidents with this label; may be repeated.")
	p.add("since", "TIME", "Only those opened from this time on, or this long ago, such as 7d.")
	p.add("until", "TIME", "Only those opened before this time.")
	p.add("limit", "100", "Most incidents to show.")
	p.add("before", "ID", "Continue a list after this incident.")
	in.on(p.command, func(ctx context.Context) error {
		return show(ctx, in.cli, in.flags, client.Request{Path: "incidents", Query: p.query()}, in.printList)
	})
}

// incidentReport is all that is known of an incident.
type incidentReport struct {
	service.IncidentDetail
	api.Deliveries
}

func (in *incidentsCLI) declareShow() {
	command := in.command.Command("show", "Show an incident's evidence, timeline, earlier incidents and deliveries.")
	id := command.Arg("id", "The incident.").Required().String()
	in.on(command, func(ctx context.Context) error {
		server, err := client.New(in.flags.Options)
		if err != nil {
			return err
		}
		var report incidentReport
		if report.IncidentDetail, err = client.Call[service.IncidentDetail](ctx, server, client.Request{Path: "incidents/" + url.PathEscape(*id)}); err != nil {
			return err
		}
		query := url.Values{"incident": {report.ID.String()}, "since": {report.OpenedAt.String()}}
		if report.Deliveries, err = client.Call[api.Deliveries](ctx, server, client.Request{Path: "deliveries", Query: query}); err != nil {
			return err
		}
		if in.flags.json() {
			return printJSON(in.stdout, report)
		}
		return in.printReport(&report)
	})
}

func (in *incidentsCLI) declareTriage() {
	several := func(command *kingpin.CmdClause) *kingpin.CmdClause {
		command.Arg("ids", "The incidents.").Required().StringsVar(&in.ids)
		return command
	}
	one := func(command *kingpin.CmdClause) *kingpin.CmdClause {
		command.Arg("id", "The incident.").Required().StringVar(&in.id)
		return command
	}
	several(in.verb("ack", "ack", "Acknowledged", "Acknowledge incidents, which stops their repeats.")).
		Flag("note", "What you are doing about them.").StringVar(&in.body.Note)
	assign := one(in.verb("assign", "assign", "Assigned", "Assign an incident."))
	assignee := assign.Arg("person", `Who takes it; "" for nobody.`).Required().String()
	assign.Action(func(*kingpin.ParseContext) error {
		in.body.Assignee = assignee
		return nil
	})
	one(in.verb("subscribe", "subscribe", "Subscribed to", "Add a subscriber, whom a route can mail.")).
		Arg("person", "By default you.").StringVar(&in.body.Subscriber)
	one(in.verb("unsubscribe", "unsubscribe", "Unsubscribed from", "Remove a subscriber.")).
		Arg("person", "By default you.").StringVar(&in.body.Subscriber)
	one(in.verb("comment", "comments", "Commented on", "Add a comment to an incident's timeline.")).
		Arg("text", "The comment.").Required().StringVar(&in.body.Text)
	resolve := several(in.verb("resolve", "resolve", "Resolved", "Resolve incidents for good. A group that still fails opens no other until it has recovered."))
	resolve.Flag("note", "What was done, for whoever meets this next.").Required().StringVar(&in.body.Note)
	resolve.Flag("rearm", "Start the group afresh, so that it fires again if it still fails.").BoolVar(&in.body.Rearm)
}

func addAuthorFlag(command *kingpin.CmdClause, author *string) {
	command.Flag("author", "Your name in the timeline, on a server with no tokens. By default your login.").StringVar(author)
}

func login() string { return cmp.Or(os.Getenv("USER"), os.Getenv("USERNAME")) }

// verb declares a subcommand that posts the body to each incident. One that is refused does not stop the rest.
func (in *incidentsCLI) verb(name, path, done, help string) *kingpin.CmdClause {
	command := in.command.Command(name, help)
	addAuthorFlag(command, &in.body.Author)
	in.on(command, func(ctx context.Context) error {
		in.body.Author = cmp.Or(in.body.Author, login())
		if len(in.ids) == 0 {
			in.ids = []string{in.id}
		}
		var failures []error
		for _, id := range in.ids {
			err := post(ctx, in, "incidents/"+url.PathEscape(id)+"/"+path, in.body, done)
			failures = append(failures, err)
			if refusal, ok := errors.AsType[*client.StatusError](err); err != nil &&
				(!ok || refusal.Status != http.StatusConflict && refusal.Status != http.StatusNotFound) {
				break // the others would fail in the same way
			}
		}
		return errors.Join(failures...)
	})
	return command
}

// post sends a body to an endpoint that returns an incident, and prints what was done.
func post[Body any](ctx context.Context, in *incidentsCLI, path string, body Body, done string) error {
	data, err := json.Marshal(body)
	if err != nil {
		return err
	}
	return show(ctx, in.cli, in.flags, client.Request{Method: http.MethodPost, Path: path, Body: data}, func(v incident.View) error {
		_, err := fmt.Fprintf(in.stdout, "%s incident %s.\n", done, v.ID)
		return err
	})
}

func (in *incidentsCLI) declareOpen() {
	command := in.command.Command("open", "Open an incident by hand. It pages as a rule's does.")
	var opening incident.Opening
	command.Arg("summary", "What is wrong, in one line.").Required().StringVar(&opening.Title)
	command.Flag("detail", "More about it.").StringVar(&opening.Detail)
	command.Flag("severity", "One of "+strings.Join(rules.Severities, ", ")+".").Default("warning").EnumVar(&opening.Severity, rules.Severities...)
	labels := command.Flag("label", "A label to route and filter by, such as subject=bot; may be repeated.").PlaceHolder("NAME=VALUE").StringMap()
	addAuthorFlag(command, &opening.Author)
	in.on(command, func(ctx context.Context) error {
		opening.Labels, opening.Author = result.LabelsOf(*labels), cmp.Or(opening.Author, login())
		return post(ctx, in, "incidents", opening, "Opened")
	})
}

func (in *incidentsCLI) declareDeliveries() {
	p := parametersOf(in.command.Command("deliveries", "List attempts to deliver messages, the latest first."))
	p.add("incident", "ID", "Only messages that list this incident.")
	p.add("receiver", "NAME", "Only messages to this receiver.")
	p.add("channel", "NAME", "Only messages by this channel, such as slack.")
	p.add("status", "STATUSES", "Only these: sent, failed, outcome_unknown, skipped_disabled, accepted.")
	p.add("since", "TIME", "Only attempts from this time on, or this long ago, such as 2h.")
	p.add("until", "TIME", "Only attempts before this time.")
	p.add("limit", "100", "Most attempts to show.")
	in.on(p.command, func(ctx context.Context) error {
		return show(ctx, in.cli, in.flags, client.Request{Path: "deliveries", Query: p.query()}, func(log api.Deliveries) error {
			return in.printDeliveries(log.Deliveries...)
		})
	})

	retry := in.command.Command("retry", "Send a logged message again, with its incidents as they are now.")
	id := retry.Arg("delivery", "Its id in `qualm incidents deliveries`.").Required().String()
	in.on(retry, func(ctx context.Context) error { return in.retry(ctx, *id) })
}

func (in *incidentsCLI) retry(ctx context.Context, id string) error {
	server, err := client.New(in.flags.Options)
	if err != nil {
		return err
	}
	attempt, err := client.Call[incident.Delivery](ctx, server, client.Request{Method: http.MethodPost, Path: "deliveries/" + url.PathEscape(id) + "/retry"})
	switch {
	case err != nil:
	case in.flags.json():
		err = printJSON(in.stdout, attempt)
	default:
		err = in.printDeliveries(attempt)
	}
	if err == nil && attempt.Status != incident.DeliverySent {
		return fmt.Errorf("the retry ended as %s", attempt.Status)
	}
	return err
}
