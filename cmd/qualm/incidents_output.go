package main

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/cmd/qualm/internal/api"
	"github.com/qualm/qualm/rules"
)

func stateText(v *incident.View) string {
	if v.State != incident.Resolved && v.ClearedAt != 0 {
		return string(v.State) + ", cleared"
	}
	return string(v.State)
}

func (in *incidentsCLI) printList(list api.Incidents) error {
	n := list.Counters
	fmt.Fprintf(in.stdout, "Open: %d critical, %d warning, %d info. Opened in the last 7 days: %d. Enabled rules: %d.\n\n",
		n.OpenCritical, n.OpenWarning, n.OpenInfo, n.LastWeek, n.EnabledRules)
	rows := [][]string{{"ID", "STATE", "SEVERITY", "RULE", "OPENED", "ASSIGNEE", "SUMMARY"}}
	for _, v := range list.Incidents {
		rows = append(rows, []string{v.ID.String(), stateText(&v), v.Severity, v.Rule, v.OpenedAt.String(), cmp.Or(v.Assignee, "-"), v.Summary})
	}
	err := in.printTableOr("No incidents.", rows)
	if list.Next != 0 {
		fmt.Fprintf(in.stdout, "There are more; continue with --before %s.\n", list.Next)
	}
	return err
}

// printTableOr writes a table, or the text empty if it has only its header.
func (in *incidentsCLI) printTableOr(empty string, rows [][]string) error {
	if len(rows) == 1 {
		rows = [][]string{{empty}}
	}
	return printTable(in.stdout, rows)
}

func deliveryRows(deliveries []incident.Delivery) [][]string {
	const mostIncidents = 5
	rows := [][]string{{"TIME", "DELIVERY", "ATTEMPT", "RECEIVER", "CHANNEL", "EVENT", "INCIDENTS", "STATUS"}}
	for _, d := range deliveries {
		incidents := strings.Join(d.Incidents[:min(len(d.Incidents), mostIncidents)], ",")
		if more := len(d.Incidents) - mostIncidents; more > 0 {
			incidents += fmt.Sprintf(" and %d more", more)
		}
		status := strings.TrimSuffix(string(d.Status)+": "+cmp.Or(d.Error, d.Detail), ": ")
		rows = append(rows, []string{d.Time.String(), d.ID, strconv.Itoa(d.Attempt), d.Receiver, d.Channel, string(d.Event), cmp.Or(incidents, "-"), status})
	}
	return rows
}

func (in *incidentsCLI) printDeliveries(deliveries ...incident.Delivery) error {
	return in.printTableOr("No deliveries.", deliveryRows(deliveries))
}

func (in *incidentsCLI) printReport(r *incidentReport) error {
	fmt.Fprintf(in.stdout, "Incident %s: %s\n", r.ID, printable(r.Summary))
	worst := [][]string{{"CASE", "CHECK", "OUTCOME", "SCORE", "REASON"}}
	for _, e := range r.Evidence.Worst {
		score := "-"
		if e.Score.Valid {
			score = rules.Plain.Format(e.Score)
		}
		worst = append(worst, []string{cmp.Or(e.Case, "-"), e.Check, e.Outcome, score, strings.TrimSpace(e.Reason + " " + e.URL)})
	}
	timeline := [][]string{{"TIME", "WHO", "WHAT"}}
	for _, change := range r.Timeline {
		timeline = append(timeline, []string{change.Time.String(), change.Author, strings.TrimSuffix(change.Action+": "+change.Text, ": ")})
	}
	earlier := [][]string{{"ID", "OPENED", "RESOLVED", "HOW", "NOTE"}}
	for _, e := range r.Earlier {
		earlier = append(earlier, []string{e.ID.String(), e.OpenedAt.String(), e.ResolvedAt.String(), string(e.Resolution), e.Note})
	}
	err := printTable(in.stdout, nonEmpty(incidentFacts(&r.View)))
	for _, section := range []struct {
		title string
		rows  [][]string
	}{
		{"Evidence", nonEmpty(evidenceFacts(&r.View))}, {"Worst cases", worst}, {"Timeline", timeline},
		{"Earlier incidents", earlier}, {"Deliveries", deliveryRows(r.Deliveries.Deliveries)},
	} {
		if len(section.rows) > 1 && err == nil {
			fmt.Fprintf(in.stdout, "\n%s\n", section.title)
			for _, row := range section.rows {
				row[0] = "  " + row[0]
			}
			err = printTable(in.stdout, section.rows)
		}
	}
	return err
}

// nonEmpty drops the rows that have no value.
func nonEmpty(facts [][]string) [][]string {
	return slices.DeleteFunc(facts, func(fact []string) bool { return fact[1] == "" })
}

func incidentFacts(v *incident.View) [][]string {
	return [][]string{
		{"State", stateText(v)}, {"Severity", v.Severity}, {"Rule", v.Rule}, {"Labels", v.Labels.String()}, {"Detail", v.Detail},
		{"Assignee", v.Assignee}, {"Acknowledged by", strings.Join(v.AcknowledgedBy, ", ")}, {"Subscribers", strings.Join(v.Subscribers, ", ")},
		{"Resolution", strings.TrimSuffix(string(v.Resolution)+": "+v.Note, ": ")}, {"Page", v.URL},
	}
}

func evidenceFacts(v *incident.View) [][]string {
	e := &v.Evidence
	if e.Outcome != rules.Breach { // it was opened by hand
		return nil
	}
	facts := [][]string{{"Finding", e.Explanation}}
	for i := 0; len(e.Conditions) > 1 && i < len(e.Conditions); i++ {
		facts = append(facts, []string{"Condition", e.Conditions[i].Outcome.String() + ": " + e.Conditions[i].Explanation})
	}
	facts = append(facts, []string{"Streak", fmt.Sprintf("%d of the last %d steps, where %d fire; breaches since it opened: %d", e.Streak, e.StreakOf, e.StreakNeeded, v.FireCount)})
	if e.Window != nil {
		facts = append(facts, []string{"Window", fmt.Sprintf("%s to %s", e.Window.From, e.Window.To)})
	}
	version := e.Version
	if c := e.VersionChange; c != nil {
		version = fmt.Sprintf("%s, changed from %s at %s", c.To, c.From, c.At)
	}
	facts = append(facts, [][]string{{"Runs", strings.Join(e.Runs, ", ")}, {"Day", e.Day}, {"Version", version}, {"Slice", e.Slice.String()}}...)
	if c := e.Coverage; c.Check > 0 {
		facts = append(facts, []string{"Coverage", fmt.Sprintf("%.0f of %.0f results judged; overall results: %.0f", c.Judged, c.Check, c.Overall)})
	}
	return append(facts, []string{"Signature", e.Signature})
}
