package main

import (
	"fmt"
	"io"
	"strconv"

	"github.com/qualm/qualm/bridge/backtest"
)

func printBacktest(w io.Writer, r *backtest.Report) error {
	fmt.Fprintf(w, "Replayed %s and %s, from %s to %s. Nothing was sent.\n\n", plural(r.Results, "result"), plural(r.Runs, "run"), r.From, r.To)
	if err := printTimeline(w, r); err != nil {
		return err
	}
	rows := [][]string{{"RULE", "PAGES", "PER WEEK", "INCIDENTS", "REPEATS", "STILL FIRING", "NOTES"}}
	for _, rule := range r.Rules {
		if rule.Untried == "" || rule.Incidents+rule.Notes > 0 {
			rows = append(rows, countsRow(rule.Name, rule.Counts))
		} else {
			rows = append(rows, []string{rule.Name, "-", "-", "-", "-", "-", "-"})
		}
	}
	if len(r.Rules) > 1 {
		rows = append(rows, countsRow("all rules", r.Total))
	}
	if r.Total.Notes == 0 {
		for i, row := range rows {
			rows[i] = row[:len(row)-1]
		}
	}
	fmt.Fprintln(w)
	err := printTable(w, rows)
	printCaveats(w, r)
	return err
}

func printTimeline(w io.Writer, r *backtest.Report) error {
	if len(r.Events) == 0 {
		_, err := fmt.Fprintln(w, "No alert would have fired.")
		return err
	}
	rows := [][]string{{"TIME", "EVENT", "RULE", "SUMMARY"}}
	for _, e := range r.Events {
		event := string(e.Event)
		if e.Note {
			event = "note"
		}
		rows = append(rows, []string{e.Time.String(), event, e.Rule, e.Summary})
	}
	err := printTable(w, rows)
	if r.MoreEvents > 0 {
		fmt.Fprintf(w, "And %d more; --output=json lists them all.\n", r.MoreEvents)
	}
	return err
}

func countsRow(name string, c backtest.Counts) []string {
	perWeek := "-"
	if c.PagesPerWeek.Valid {
		perWeek = strconv.FormatFloat(c.PagesPerWeek.Value, 'f', 1, 64)
	}
	return []string{name, strconv.Itoa(c.Pages), perWeek, strconv.Itoa(c.Incidents), strconv.Itoa(c.Repeats), strconv.Itoa(c.StillFiring), strconv.Itoa(c.Notes)}
}

// printCaveats lists the rules that were not fully tried, and the report's notes.
func printCaveats(w io.Writer, r *backtest.Report) {
	gap := "\n"
	printNote := func(sentence string) {
		fmt.Fprintln(w, gap+printable(sentence))
		gap = ""
	}
	for _, rule := range r.Rules {
		if rule.Untried != "" {
			printNote(fmt.Sprintf("%s was not fully tried: %s.", rule.Name, rule.Untried))
		}
	}
	for _, note := range r.Notes {
		printNote(note)
	}
}
