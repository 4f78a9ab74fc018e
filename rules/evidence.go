package rules

import (
	"slices"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
)

// Evidence is what a breach rested on. Text that can be worked out from the
// numbers is not kept; View adds it.
type Evidence struct {
	Evaluation Evaluation
	Need, Of   int      // the streak that the rule asks for
	Runs       []string // the latest that breached
	Day        string
	Version    string
	Change     *VersionChange
	Slice      result.Labels
	Coverage   Coverage
	Worst      series.Worst
	// Critical makes the incident critical, whatever the rule's severity. If it is open, it is announced again.
	Critical bool
	// Worsened announces an open incident again, whatever the rule's `repeat`, and even if it is acknowledged.
	Worsened bool
}

// VersionChange is the subject's change of version around the time that it got worse.
type VersionChange struct {
	From string      `json:"from"`
	To   string      `json:"to"`
	At   result.Time `json:"at"`
}

// Evidence starts the description of any evaluation that breached.
func (g *Group) Evidence(ev *Evaluation) Evidence {
	e := Evidence{Evaluation: *ev, Need: g.Rule.Policy.Need, Of: g.Rule.Policy.Of, Runs: slices.Clone(g.Runs)}
	e.Evaluation.Findings = slices.Clone(ev.Findings)
	return e
}

// ResultEvidence describes a lone result's evaluation that breached, with the cases that KeepCase has noted.
func (g *Group) ResultEvidence(ev *Evaluation, o *series.Observation) Evidence {
	e := g.Evidence(ev)
	e.Version = o.Version
	e.Coverage = Coverage{Check: o.Counts.Results, Judged: o.Counts.Judged}
	if o.Check == result.Overall {
		e.Coverage.Overall = o.Counts.Results
	}
	for _, kept := range slices.Backward(g.Cases) {
		e.Worst.Offer(kept.Example())
	}
	return e
}

// DescribeRun sets the version and the coverage from a group's parts of a run.
func (e *Evidence) DescribeRun(parts series.Parts) {
	total, _ := parts.Total()
	e.Coverage.Check, e.Coverage.Judged = total.Counts.Results, total.Counts.Judged
	e.Version = parts.Version()
}

// FindChange looks for a change to the evidence's version since the given time.
func (e *Evidence) FindChange(members []*series.Series, since result.Time) {
	for _, s := range members {
		from, at := s.Versions.Change(e.Version)
		if from != "" && at > since && (e.Change == nil || at < e.Change.At) {
			e.Change = &VersionChange{From: from, To: e.Version, At: at}
		}
	}
}

// LatestVersion returns the version that any of some series has used last.
func LatestVersion(members []*series.Series) string {
	var latest series.Span
	for _, s := range members {
		if version := s.Versions.Latest(); version.Last > latest.Last {
			latest = version
		}
	}
	return latest.Name
}
