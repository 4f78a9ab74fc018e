// Package gate judges a pull request's results by the rules over runs, and
// stores and sends nothing.
package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/ingest"
	"github.com/qualm/qualm/bridge/runs"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
)

// Verdict is what a gate comes to.
type Verdict string

// The verdicts.
const (
	Passed    Verdict = "pass"
	Breached  Verdict = "breach"
	Undecided Verdict = "undecided"
)

// Report is a verdict with its grounds. The steps that breach come first, then those that hold.
type Report struct {
	Verdict Verdict `json:"verdict"`
	Summary string  `json:"summary"`
	*DryRun
}

// The names of runs that the results do not name.
const (
	unnamedRun  = "gate"
	baselineRun = "--baseline"
)

// Candidate gathers the results that are to be judged.
type Candidate struct {
	// Env replaces that of every result, even if it is empty.
	Env string
	// MaxSize bounds the series, groups and steps of the judgement together. Zero means no limit.
	MaxSize int
	request ingest.Request
}

// Add has the shape of a reader's emit function. The results with no run form
// one, and none is history, however old.
func (c *Candidate) Add(r *result.Result) error {
	judged := *r
	judged.Env, judged.Run, judged.Time = c.Env, cmp.Or(r.Run, unnamedRun), 0
	return c.request.Add(&judged)
}

// Request returns the results so far, for their size.
func (c *Candidate) Request() *ingest.Request { return &c.request }

func (c *Candidate) upload() *ingest.Upload {
	return c.request.Upload(ingest.Sending{})
}

// Judge uses the rules and baselines of the engine that read gives access to.
func (c *Candidate) Judge(ctx context.Context, read func(func(*engine.Engine))) (*Report, error) {
	dry, err := dryRun(ctx, read, c.upload(), cmp.Or(c.MaxSize, math.MaxInt))
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(dry.Steps, func(a, b Step) int { return cmp.Compare(rank(a.Outcome), rank(b.Outcome)) })
	r := &Report{DryRun: dry}
	r.Verdict, r.Summary = conclude(dry)
	return r, nil
}

// The ranks of outcomes, the most telling first.
const (
	breached = iota
	held
	fine
)

func rank(o rules.Outcome) int {
	switch o {
	case rules.Breach:
		return breached
	case rules.OK:
		return fine
	}
	return held
}

func conclude(t *DryRun) (Verdict, string) {
	var steps [fine + 1]int
	for i := range t.Steps {
		steps[rank(t.Steps[i].Outcome)]++
	}
	counts := fmt.Sprintf("%d breached, %d ok, %d not judged.", steps[breached], steps[fine], steps[held]+len(t.Unmatched))
	switch {
	case steps[breached] > 0:
		return Breached, "Failed: " + counts
	case t.Baselines.Missed():
		return Undecided, "Could not judge: nothing was compared with a baseline. Check that --env, --subject and --suite name an earlier run's, or with --config.file give --baseline."
	case t.Quality.Missed():
		return Undecided, "Could not judge: no condition on scores or verdicts had the samples that it needs."
	case steps[fine] > 0:
		return Passed, "Passed: " + counts
	case steps[held] > 0:
		return Undecided, "Could not judge: no rule had the samples that it needs."
	case len(t.Runs) == 0:
		return Undecided, "Could not judge: there are no results, other than simulated ones."
	case t.RunRules == 0:
		return Undecided, "Could not judge: no rule over runs is enabled. Add one, such as `when: pass_rate < 0.9`."
	}
	return Undecided, "Could not judge: no rule over runs matches these results. Check each rule's `match`, and --subject, --suite and --env."
}

// JudgeAlone needs no server. The baseline, if there is one, is both the pinned and the previous run.
func (c *Candidate) JudgeAlone(settings engine.Settings, baseline *Candidate, now result.Time) (*Report, error) {
	sim := engine.NewSimulation(settings, now)
	if baseline != nil {
		if err := baseline.pin(sim, scopesOf(c.upload().Runs)); err != nil {
			return nil, err
		}
	}
	return c.Judge(context.Background(), func(read func(*engine.Engine)) { read(sim.Engine) })
}

func scopesOf(runs []runs.Key) []series.Scope {
	var scopes []series.Scope
	for _, run := range runs {
		scopes = append(scopes, run.Scope)
	}
	slices.SortFunc(scopes, func(a, b series.Scope) int { return strings.Compare(a.Key(), b.Key()) })
	return slices.Compact(scopes)
}

// pin makes the results the baseline of the scopes that are to be judged.
func (c *Candidate) pin(sim *engine.Simulation, judged []series.Scope) error {
	upload := c.upload()
	scopes := scopesOf(upload.Runs)
	// One run is meant for the other, though each may have taken its file's name for a subject.
	oneToOne := len(scopes) == 1 && len(judged) == 1
	switch {
	case len(scopes) == 0:
		return errors.New("the baseline has no results, other than simulated ones")
	case len(scopes) < len(upload.Runs):
		return errors.New("the baseline holds several runs of one subject and suite; keep one, or merge them with --run")
	case !oneToOne && len(judged) > 0 && !slices.ContainsFunc(judged, func(s series.Scope) bool { return slices.Contains(scopes, s) }):
		return fmt.Errorf("the baseline is of {%s} and the results are of {%s}; name them alike with --subject or --suite", scopes[0].Labels(), judged[0].Labels())
	}
	var request ingest.Request
	for _, r := range upload.Results.All() {
		r.Run = baselineRun
		if oneToOne {
			r.Subject, r.Suite = judged[0].Subject, judged[0].Suite
		}
		if err := request.Add(r); err != nil {
			return err
		}
	}
	entry := &engine.Entry{Upload: request.Upload(ingest.Sending{Complete: true})}
	refusal := sim.Submit(entry).Err
	for _, run := range entry.Upload.Runs {
		refusal = cmp.Or(refusal, sim.Submit(&engine.Entry{Pin: &engine.PinChange{Run: run}}).Err)
	}
	if refusal != nil {
		return fmt.Errorf("the baseline: %w", refusal)
	}
	return nil
}
