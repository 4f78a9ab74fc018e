package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/qualm/qualm/bridge/gate"
	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/internal/usertext"
	"github.com/qualm/qualm/rules"
)

const (
	// maxListed keeps a report short enough for a pull request's comment.
	maxListed   = 50
	shownReason = 200
)

// gateList is one part of a gate's report. Each row is a rule or a case, its place, and why it is listed.
type gateList struct {
	title, noun string
	rows        [][]string
	more        int
}

func (l *gateList) add(name string, place result.Labels, why string) {
	if len(l.rows) == maxListed {
		l.more++
		return
	}
	l.rows = append(l.rows, []string{name, cmp.Or(incident.Place(place), "everything"), why})
}

func gateLists(r *gate.Report) []*gateList {
	breaches, held := &gateList{title: "Breaches", noun: "RULE"}, &gateList{title: "Not judged", noun: "RULE"}
	for _, step := range r.Steps {
		if step.Outcome == rules.Breach {
			breaches.add(step.Rule, step.Labels, step.Explanation)
		} else if step.Outcome.Inconclusive() {
			held.add(step.Rule, step.Labels, step.Explanation)
		}
	}
	for _, run := range r.Unmatched {
		held.add("none", run.Labels(), "no rule over runs matches it")
	}
	cases := &gateList{title: "Newly failing", noun: "CASE", more: r.MoreNewlyFailing}
	for _, broken := range r.NewlyFailing {
		cases.add(broken.Case, placeOfCase(&broken), usertext.Cut(broken.Reason, shownReason))
	}
	return slices.DeleteFunc([]*gateList{breaches, cases, held}, func(l *gateList) bool { return len(l.rows) == 0 })
}

func placeOfCase(c *gate.BrokenCase) result.Labels {
	labels := c.Labels()
	labels.Set("check", c.Check)
	return labels
}

func (l *gateList) printMore(w io.Writer) {
	if l.more > 0 {
		fmt.Fprintf(w, "\nAnd %d more.\n", l.more)
	}
}

func printGateTable(w io.Writer, r *gate.Report) error {
	for _, list := range gateLists(r) {
		fmt.Fprintf(w, "%s:\n", list.title)
		// A line that began with a case's name could be a command to the CI runner.
		rows := [][]string{{"", list.noun, "WHERE", "WHY"}}
		for _, row := range list.rows {
			rows = append(rows, append([]string{"-"}, row...))
		}
		if err := printTable(w, rows); err != nil {
			return err
		}
		list.printMore(w)
		fmt.Fprintln(w)
	}
	_, err := fmt.Fprintln(w, printable(r.Summary))
	return err
}

func printGateMarkdown(w io.Writer, r *gate.Report) error {
	var page strings.Builder
	fmt.Fprintf(&page, "### qualm gate\n\n%s\n", printable(r.Summary))
	for _, list := range gateLists(r) {
		fmt.Fprintf(&page, "\n#### %s\n\n", list.title)
		for _, row := range list.rows {
			fmt.Fprintf(&page, "- **%s** in %s", codeSpan(row[0]), codeSpan(row[1]))
			if row[2] != "" {
				page.WriteString(": " + codeSpan(row[2]))
			}
			page.WriteString("\n")
		}
		list.printMore(&page)
	}
	_, err := io.WriteString(w, page.String())
	return err
}

// codeSpan keeps users' text from being markup, a link or a mention. Escaping
// would not do: forges find mentions and links after they have rendered the text.
func codeSpan(text string) string {
	text = printable(text)
	fence := "`"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	if fence != "`" {
		text = " " + text + " "
	}
	return fence + text + fence
}
