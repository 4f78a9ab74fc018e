package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
)

// MaxBrokenCases is how many newly failing results a trial lists.
const MaxBrokenCases = 1000

// Trial is what a project's run rules make of runs that it does not keep.
type Trial struct {
	Steps []TrialStep `json:"steps"`
	// NewlyFailing lists the first results that fail where the pinned run passed, else the previous one.
	NewlyFailing     []BrokenCase `json:"newly_failing"`
	MoreNewlyFailing int          `json:"more_newly_failing,omitzero"`
	Runs             []RunKey     `json:"runs"`
	// Unmatched are those of the runs that no rule had a step for.
	Unmatched []RunKey `json:"unmatched_runs,omitempty"`
	// RunRules counts the enabled rules over runs, whether they matched or not.
	RunRules int `json:"run_rules"`
	// Baselines are the conditions that compare with one; Quality, those on scores and verdicts.
	Baselines, Quality Reach `json:"-"`
}

// Reach says how far the conditions of one sort came.
type Reach struct{ decided, held bool }

// Missed reports whether a step held for want of such a condition, and none was decided anywhere.
func (r Reach) Missed() bool { return r.held && !r.decided }

func (r *Reach) note(step *rules.Step, f *rules.Finding) {
	r.decided = r.decided || !f.Outcome.Holds()
	r.held = r.held || f.Outcome.Holds() && step.Outcome.Holds()
}

func (t *Trial) noteReach(rule *rules.Rule, step *rules.Step, parts series.Parts) {
	total, _ := parts.Total()
	graded := total.Counts.Judged+total.Counts.Errors > 0 // else it is a run that only measures, as a load test does
	for i := range step.Findings {
		f := &step.Findings[i]
		if f.Origin != rules.Fixed {
			t.Baselines.note(step, f)
		}
		if graded && rule.When.Conditions[i].Measure.IsQuality() {
			t.Quality.note(step, f)
		}
	}
}

// TrialStep is one group's judgement of one run.
type TrialStep struct {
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

// Try judges an upload's runs by another engine's rules and baselines, with no
// regard to streaks. It changes nothing there, and calls read only to copy what
// it needs: the judging happens in an engine of its own.
// It stops when ctx ends, and refuses to make more than maxSize series, groups and steps together.
func Try(ctx context.Context, read func(func(*Engine)), upload *Upload, maxSize int) (*Trial, error) {
	var loan loan
	read(func(live *Engine) { loan = live.lend(upload.Runs) })
	e := NewSimulation(loan.settings, loan.now)
	size, err := e.trialSize(ctx, loan.series, upload, maxSize)
	if err != nil {
		return nil, err
	}
	for _, pin := range loan.pins {
		e.AdoptPin(pin)
	}
	// A series that the runs lack still has its share of a pin, and its groups can be missing.
	for _, key := range loan.series {
		id := series.ParseKey(key)
		e.nodeOf(&result.Result{Subject: id.Subject, Suite: id.Suite, Env: id.Env, Check: id.Check, Labels: id.Slices})
	}
	switch out := e.Submit(&Entry{Upload: upload}); {
	case out.Err != nil:
		return nil, out.Err
	case len(out.LeftOut) > 0: // a verdict on the rest could be a false pass
		return nil, refuse(TooMany, "the new series %s would pass the project's limit of %d series, so the results cannot all be judged. %s",
			out.LeftOutSeries[0], e.Settings.SeriesLimit(), seriesAdvice)
	}
	read(e.borrowBaselines)
	trial := &Trial{Steps: []TrialStep{}, NewlyFailing: []BrokenCase{}, Runs: []RunKey{}, RunRules: len(e.Watches)}
	for _, run := range e.Runs {
		if err := e.try(ctx, run, trial, maxSize-size); errors.Is(err, ErrTooLarge) {
			return nil, trialTooLarge(maxSize)
		} else if err != nil {
			return nil, err
		}
	}
	return trial, nil
}

func trialTooLarge(maxSize int) error {
	return &sizeError{maxSize, "series, groups and steps in one gate; gate each suite by itself, or use `qualm gate --config.file`"}
}

// linksPerGroup is how many of a group's members take as much memory as the group.
const linksPerGroup = 32

// trialSize counts the series and groups that a trial would make, before any of them is made.
func (e *Engine) trialSize(ctx context.Context, known []string, upload *Upload, maxSize int) (int, error) {
	type ruleGroup struct {
		rule   *watch
		labels result.PackedLabels
	}
	keys, groups, links := map[string]bool{}, map[ruleGroup]bool{}, 0
	size := func() int { return len(keys) + len(groups) + links/linksPerGroup }
	add := func(key string) error {
		keys[key] = true
		id := series.ParseKey(key)
		for _, w := range e.Watches {
			if w.rule.Matches(&id) {
				groups[ruleGroup{w, w.rule.GroupOf(&id).Pack()}] = true
				links++
			}
		}
		if size() > maxSize {
			return trialTooLarge(maxSize)
		}
		return ctx.Err()
	}
	for _, key := range known {
		if err := add(key); err != nil {
			return 0, err
		}
	}
	var key []byte
	for _, r := range upload.Results.All() {
		key = series.AppendKey(key[:0], r, e.Settings.Slices)
		if r.Simulated || keys[string(key)] {
			continue
		}
		if err := add(string(key)); err != nil {
			return 0, err
		}
	}
	return size(), nil
}

// loan is what a trial needs before it can read the runs.
type loan struct {
	settings Settings
	now      result.Time
	pins     []*series.Run
	series   []string
}

func (e *Engine) lend(runs []RunKey) loan {
	l := loan{settings: e.Settings, now: e.Now}
	l.settings.Rules, l.settings.Public = nil, nil
	for _, w := range e.Watches {
		if spec := w.Spec; w.Enabled && w.rule.Kind == rules.KindRun {
			spec.Enabled = nil // it may have been switched on since it was written
			l.settings.Rules = append(l.settings.Rules, spec)
		}
	}
	lent := map[*scope]bool{nil: true}
	for _, run := range runs {
		s := e.byScope[run.Scope]
		if lent[s] {
			continue
		}
		if lent[s] = true; s.Pin != nil {
			l.pins = append(l.pins, s.lendPin())
		}
		for _, n := range s.nodes {
			l.series = append(l.series, n.Key)
		}
	}
	return l
}

// borrowBaselines gives each group the previous run that its counterpart remembers.
func (e *Engine) borrowBaselines(live *Engine) {
	for _, w := range e.Watches {
		theirs := live.byRule[w.rule.Name]
		if theirs == nil {
			continue
		}
		for key, g := range w.byGroup {
			other := theirs.byGroup[key]
			if other == nil {
				continue
			}
			memory := &other.Memory
			// A run that was also pushed must not be its own baseline.
			if other.Run != nil && len(g.members) > 0 && e.byRun[RunKey{g.members[0].Scope, other.Run.Name}] != nil {
				memory = &other.Run.Before
			}
			g.Memory.Previous, g.Last.At = slices.Clone(memory.Previous), other.Last.At
		}
	}
}

func (e *Engine) try(ctx context.Context, run *Run, trial *Trial, maxSteps int) error {
	run.Seal()
	trial.Runs = append(trial.Runs, run.Key())
	c, pinned := e.shareOut(run, nil), e.scopeOf(run.Scope).Pin
	if len(trial.Steps)+len(c.groups) > maxSteps {
		return ErrTooLarge
	}
	var broken []series.Example
	if pinned != nil {
		broken = series.Parts(run.Parts).Broken(series.Parts(pinned.Parts).Verdicts())
	}
	distinct := len(broken)
	for _, g := range c.groups {
		if err := ctx.Err(); err != nil {
			return err
		}
		if len(broken) > 2*distinct+MaxBrokenCases { // each rule may name the same cases again
			broken = distinctCases(broken)
			distinct = len(broken)
		}
		step, parts, pin := e.newStep(), c.shares[g], e.pinOfRun(g, run.Scope)
		if len(parts) > 0 {
			g.rule.JudgeRun(step, &g.Memory, &run.Run, parts, pin)
			trial.noteReach(g.rule, step, parts)
			broken = append(broken, g.rule.NewlyFailing(&g.Memory, parts, pin)...)
		} else {
			g.rule.JudgeMissing(step, &run.Run)
		}
		view := step.Leading().View()
		view.Outcome, view.Explanation = step.Outcome, step.TrialSentence()
		trial.Steps = append(trial.Steps, TrialStep{g.rule.Name, g.rule.Severity, g.Labels.Unpack(), run.Name, view})
	}
	if len(c.groups) == 0 {
		trial.Unmatched = append(trial.Unmatched, run.Key())
	}
	trial.listBroken(run.Scope, broken)
	return ctx.Err()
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
func (t *Trial) listBroken(scope series.Scope, broken []series.Example) {
	explained := map[string]bool{}
	for _, example := range broken {
		explained[example.Case] = explained[example.Case] || example.Check != result.Overall
	}
	broken = slices.DeleteFunc(broken, func(e series.Example) bool { return e.Check == result.Overall && explained[e.Case] })
	for _, example := range distinctCases(broken) {
		if len(t.NewlyFailing) < MaxBrokenCases {
			t.NewlyFailing = append(t.NewlyFailing, BrokenCase{scope, example})
		} else {
			t.MoreNewlyFailing++
		}
	}
}
