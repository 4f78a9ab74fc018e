package engine

import (
	"cmp"
	"slices"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
)

// Figures sums up some results for the API.
type Figures struct {
	Results  float64       `json:"results"`
	Passed   float64       `json:"passed"`
	Failed   float64       `json:"failed"`
	Errors   float64       `json:"errors"`
	Score    result.Number `json:"score"`
	PassRate result.Number `json:"pass_rate"`
}

func figuresOf(parts series.Parts) Figures {
	t := series.Tally{Counts: parts.Count()}
	c := &t.Counts
	return Figures{c.Results, c.Passed, c.Failed, c.Errors, t.Value(series.Score), t.Value(series.PassRate)}
}

// RunSummary is a run as the API lists it. Its figures are those of the check
// "overall", or of all checks if it has none of that.
type RunSummary struct {
	RunKey
	Time     result.Time `json:"time"`
	Complete bool        `json:"complete"`
	History  bool        `json:"history"`
	Shards   int         `json:"shards,omitzero"`
	ShardsIn int         `json:"shards_arrived,omitzero"`
	Version  string      `json:"version,omitzero"`
	Figures
	Ref RunRef `json:"-" cbor:"ref"`
}

// Summary sums the run up.
func (r *Run) Summary() RunSummary {
	parts := series.Parts(r.Parts)
	if overall := parts.Of(result.Overall); len(overall) > 0 {
		parts = overall
	}
	return RunSummary{r.Key(), r.Time, !r.Open, !r.Live, r.Shards, len(r.ShardsIn), parts.Version(), figuresOf(parts), r.Ref}
}

// RunCheck is one series' share of a run.
type RunCheck struct {
	Check  string        `json:"check"`
	Labels result.Labels `json:"labels,omitempty"`
	Figures
	Worst []series.Example `json:"worst"`
}

// Checks sums the run up for each series.
func (r *Run) Checks() []RunCheck {
	var checks []RunCheck
	for _, part := range r.Parts {
		id := series.ParseKey(part.Key)
		worst := series.Parts{part}.Worst(series.Ranking{Measure: series.PassRate}, nil)
		checks = append(checks, RunCheck{id.Check, id.Slices, figuresOf(series.Parts{part}), append([]series.Example{}, worst...)})
	}
	slices.SortFunc(checks, func(a, b RunCheck) int {
		return cmp.Or(cmp.Compare(a.Check, b.Check), cmp.Compare(a.Labels.Key(), b.Labels.Key()))
	})
	return checks
}

// OpenRuns sums up the open runs that a filter accepts, the latest first.
func (e *Engine) OpenRuns(accept func(RunKey) bool, limit int) []RunSummary {
	var summaries []RunSummary
	for _, run := range slices.Backward(e.Runs) {
		if run.Open && len(summaries) < limit && accept(run.Key()) {
			summaries = append(summaries, run.Summary())
		}
	}
	return summaries
}

// FindRun returns a run that is in memory, or else where the archive has it, if anywhere.
func (e *Engine) FindRun(key RunKey) (*Run, RunRef) { return e.byRun[key], e.Archived[key.hash()] }
