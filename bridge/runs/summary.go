package runs

import (
	"cmp"
	"maps"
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

// Summary is a run as the API lists it. Its figures are those of the check
// "overall", or of all checks if it has none of that.
type Summary struct {
	Key
	Time     result.Time `json:"time"`
	Complete bool        `json:"complete"`
	History  bool        `json:"history"`
	Shards   int         `json:"shards,omitzero"`
	ShardsIn int         `json:"shards_arrived,omitzero"`
	Version  string      `json:"version,omitzero"`
	Figures
	Ref Ref `json:"-" cbor:"ref"`
}

// Summary sums the run up.
func (r *Run) Summary() Summary {
	parts := series.Parts(r.Parts)
	if overall := parts.Of(result.Overall); len(overall) > 0 {
		parts = overall
	}
	return Summary{r.Key(), r.Time, !r.Open, !r.Live, r.Shards, len(r.ShardsIn), parts.Version(), figuresOf(parts), r.Ref}
}

// Check is one series' share of a run.
type Check struct {
	Check  string        `json:"check"`
	Labels result.Labels `json:"labels,omitempty"`
	Figures
	Worst []series.Example `json:"worst"`
}

// Checks sums the run up for each series.
func (r *Run) Checks() []Check {
	var checks []Check
	for _, part := range r.Parts {
		id := series.ParseKey(part.Key)
		worst := series.Parts{part}.Worst(series.Ranking{Measure: series.PassRate}, nil)
		checks = append(checks, Check{id.Check, id.Slices, figuresOf(series.Parts{part}), append([]series.Example{}, worst...)})
	}
	slices.SortFunc(checks, func(a, b Check) int {
		return cmp.Or(cmp.Compare(a.Check, b.Check), cmp.Compare(a.Labels.Key(), b.Labels.Key()))
	})
	return checks
}

// CheckFigures is one check's share of a run, over all its slices.
type CheckFigures struct {
	Check string `cbor:"Check"`
	Figures
}

// ByCheck sums the run up for each check, in the order of their names.
func (r *Run) ByCheck() []CheckFigures { return ByCheck(r.Parts) }

// ByCheck sums up the parts of a run likewise.
func ByCheck(parts series.Parts) []CheckFigures {
	byCheck := map[string]series.Parts{}
	for _, part := range parts {
		check := part.Check()
		byCheck[check] = append(byCheck[check], part)
	}
	checks := make([]CheckFigures, 0, len(byCheck))
	for _, check := range slices.Sorted(maps.Keys(byCheck)) {
		checks = append(checks, CheckFigures{check, figuresOf(byCheck[check])})
	}
	return checks
}
