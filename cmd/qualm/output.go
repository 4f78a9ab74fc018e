package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/alecthomas/kingpin/v2"

	"github.com/qualm/qualm/cmd/qualm/internal/client"
)

// clientFlags are the flags of every command that talks to a server.
type clientFlags struct {
	client.Options
	output string
}

func addClientFlags(command *kingpin.CmdClause) *clientFlags {
	f := &clientFlags{}
	command.Flag("url", "Address of the qualm server. A token is taken from QUALM_TOKEN.").
		Envar("QUALM_URL").Default(client.DefaultURL).StringVar(&f.URL)
	command.Flag("project", "Project on the server.").Envar("QUALM_PROJECT").Default("default").StringVar(&f.Project)
	command.Flag("output", "Output format: table or json.").Short('o').Default("table").EnumVar(&f.output, "table", "json")
	return f
}

func (f *clientFlags) json() bool { return f.output == "json" }

// printJSON writes a value on one line.
func printJSON[T any](w io.Writer, value T) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// printTable writes rows in aligned columns. The first row is the header.
func printTable(w io.Writer, rows [][]string) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i, cell := range row {
			row[i] = printable(cell)
		}
		fmt.Fprintln(table, strings.Join(row, "\t"))
	}
	return table.Flush()
}

// printable replaces control characters, so that users' text stays on one line and cannot control the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}

// show makes a call. It prints the response as JSON if the flags ask for that, and otherwise with printText.
func show[Answer any](ctx context.Context, c *cli, f *clientFlags, r client.Request, printText func(Answer) error) error {
	server, err := client.New(f.Options)
	if err != nil {
		return err
	}
	if f.json() {
		answer, err := client.Call[json.RawMessage](ctx, server, r)
		if err != nil {
			return err
		}
		return printJSON(c.stdout, answer)
	}
	answer, err := client.Call[Answer](ctx, server, r)
	if err != nil {
		return err
	}
	return printText(answer)
}
