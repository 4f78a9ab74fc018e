package gate

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/ingest"
	"github.com/qualm/qualm/bridge/refusal"
	"github.com/qualm/qualm/bridge/runs"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
	"github.com/qualm/qualm/rules/when"
)

// maxBrokenCases is how many newly failing results a dry run lists.
const maxBrokenCases = 1000

// DryRun is what a project's rules over runs make of runs that it does not keep.
type DryRun struct {
	Steps []Step `json:"steps"`
	// NewlyFailing lists the first results that fail where the pinned run passed, else the previous one.
	NewlyFailing     []BrokenCase `json:"newly_failing"`
	MoreNewlyFailing int          `json:"more_newly_failing,omitzero"`
	Runs             []runs.Key   `json:"runs"`
	// Unmatched are those of the runs that no rule evaluated.
	Unmatched []runs.Key `json:"unmatched_runs,omitempty"`
	// RunRules counts the enabled rules over runs, whether they matched or not.
	RunRules int `json:"run_rules"`
	// Baselines is about the conditions that compare with one; Quality, about those on scores and verdicts.
	Baselines, Quality Decisions `json:"-"`
}

// Decisions says whether the conditions of one sort could be decided.
type Decisions struct{ some, lacking bool }

// Missed reports whether an evaluation was inconclusive for want of such a condition, and none was decided anywhere.
func (d Decisions) Missed() bool { return d.lacking && !d.some }

func (d *Decisions) add(ev *rules.Evaluation, f *rules.Finding) {
	d.some = d.some || !f.Outcome.Inconclusive()
	d.lacking = d.lacking || f.Outcome.Inconclusive() && ev.Outcome.Inconclusive()
}

// Step is one group's evaluation of one run.
type Step struct {
	Rule     string        `json:"rule"`
	Severity string        `json:"severity"`
	Labels   result.Labels `json:"labels"`
	Run      string        `json:"run"`
	rules.FindingView
}

// BrokenCase is a result that fails where an earlier run passed.
type BrokenCase struct {
	series.Scope
	series.Example
}

// dryRun judges an upload's runs by a project's rules and baselines, with no regard to
// streaks. It calls read only to copy what it needs, and judges in an engine of its own.
// It refuses to make more than maxSize series, groups and steps together.
func dryRun(ctx context.Context, read func(func(*engine.Engine)), upload *ingest.Upload, maxSize int) (*DryRun, error) {
	var in input
	read(func(live *engine.Engine) { in = copyInput(live, upload.Runs) })
	sim := engine.NewSimulation(in.settings, in.now)
	size, err := estimateSize(ctx, sim, in.series, upload, maxSize)
	if err != nil {
		return nil, err
	}
	for _, pin := range in.pins {
		sim.AdoptPin(pin)
	}
	// A series that the runs lack still has its share of a pin, and its groups can be missing.
	for _, key := range in.series {
		sim.AddSeries(key)
	}
	switch out := sim.Submit(&engine.Entry{Upload: upload}); {
	case out.Err != nil:
		return nil, out.Err
	case len(out.LeftOut) > 0: // a verdict on the rest could be a false pass
		return nil, refusal.New(refusal.TooMany, "the new series %s would pass the project's limit of %d series, so the results cannot all be judged. %s",
			out.LeftOutSeries[0], sim.Settings.SeriesLimit(), engine.SeriesAdvice)
	}
	read(func(live *engine.Engine) { copyBaselines(sim, live) })

	d := &DryRun{Steps: []Step{}, NewlyFailing: []BrokenCase{}, Runs: []runs.Key{}, RunRules: len(sim.Rules.All())}
	for _, run := range sim.Runs.InMemory {
		completed, shares := sim.Divide(run)
		if size+len(d.Steps)+len(shares) > maxSize {
			return nil, tooLarge(maxSize)
		}
		pin, _ := sim.Series.PinnedRun(run.Scope)
		if err := d.judge(ctx, completed, shares, pin); err != nil {
			return nil, err
		}
	}
	return d, nil
}

func (d *DryRun) judge(ctx context.Context, run *rules.CompletedRun, shares []engine.Share, pin *series.Run) error {
	var broken []series.Example
	if pin != nil {
		broken = series.Parts(run.Parts).NewlyFailing(series.Parts(pin.Parts).Verdicts())
	}
	distinct, steps := len(broken), len(d.Steps)
	for _, share := range shares {
		if err := ctx.Err(); err != nil {
			return err
		}
		if len(broken) > 2*distinct+maxBrokenCases { // each rule may name the same cases again
			broken = distinctCases(broken)
			distinct = len(broken)
		}
		if tried := when.Try(share.Group, run, share.Parts); tried != nil {
			d.addStep(share.Group, tried)
			broken = append(broken, tried.NewlyFailing...)
		}
	}
	key := runs.Key{Scope: run.Scope, Name: run.Name}
	d.Runs = append(d.Runs, key)
	if len(d.Steps) == steps {
		d.Unmatched = append(d.Unmatched, key)
	}
	d.listBroken(run.Scope, broken)
	return ctx.Err()
}

func (d *DryRun) addStep(g *rules.Group, tried *when.DryRun) {
	ev := tried.Evaluation
	view := ev.Leading().View()
	view.Outcome, view.Explanation = ev.Outcome, ev.DryRunSentence()
	d.Steps = append(d.Steps, Step{g.Rule.Name, g.Rule.Severity, g.Labels.Unpack(), ev.Run, view})

	total, _ := tried.Parts.Total()
	graded := total.Counts.Judged+total.Counts.Errors > 0 // else the run only measures, as a load test does
	for i, c := range tried.Conditions {
		f := &ev.Findings[i]
		if f.Origin != rules.Fixed {
			d.Baselines.add(ev, f)
		}
		if graded && c.Measure.IsQuality() {
			d.Quality.add(ev, f)
		}
	}
}

// distinctCases sorts examples by case and check, and keeps the first of each.
func distinctCases(examples []series.Example) []series.Example {
	byCase := func(a, b series.Example) int {
		return cmp.Or(strings.Compare(a.Case, b.Case), strings.Compare(a.Check, b.Check))
	}
	slices.SortStableFunc(examples, byCase)
	return slices.CompactFunc(examples, func(a, b series.Example) bool { return byCase(a, b) == 0 })
}

// listBroken lists each case once for each check, and as a whole only if no other check explains it.
func (d *DryRun) listBroken(scope series.Scope, broken []series.Example) {
	explained := map[string]bool{}
	for _, example := range broken {
		explained[example.Case] = explained[example.Case] || example.Check != result.Overall
	}
	broken = slices.DeleteFunc(broken, func(e series.Example) bool { return e.Check == result.Overall && explained[e.Case] })
	for _, example := range distinctCases(broken) {
		if len(d.NewlyFailing) < maxBrokenCases {
			d.NewlyFailing = append(d.NewlyFailing, BrokenCase{scope, example})
		} else {
			d.MoreNewlyFailing++
		}
	}
}
