package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/internal/usertext"
	"github.com/qualm/qualm/rules"
)

// Question selects the groups to explain: those of a rule, or of all, that have these labels.
type Question struct {
	Rule   string
	Labels result.Labels
	Limit  int
}

// ExplainedGroup is where one group stands, and why.
type ExplainedGroup struct {
	Rule *rules.Rule
	GroupStatus
	// Explanation says why the group is or is not firing.
	Explanation string
	TooLate     uint64
	// Earlier has the evaluations before the last that are not yet in the archive, for rules.DecodeLog.
	Earlier []byte
	// Archived says that the archive has more.
	Archived bool
}

// Answers is what the engine can say to a question.
type Answers struct {
	// Groups has the most urgent first. States counts them all, those past the limit too.
	Groups []ExplainedGroup
	States map[rules.State]int
	// Silent says, for each rule that has no such group, why not.
	Silent []string
}

// explainer answers one question. It has an Env of its own, so that it writes to no shared cache.
type explainer struct {
	*RuleSet
	readEnv *rules.Env
}

// Why explains the groups that a question selects.
func (set *RuleSet) Why(q Question) (Answers, error) {
	asked := set.listed()
	if q.Rule != "" {
		r := set.byName[q.Rule]
		if r == nil {
			return Answers{}, set.unknown(q.Rule)
		}
		asked = []*ruleState{r}
	}
	x, answers := explainer{set, set.env.ForReading()}, Answers{States: map[rules.State]int{}}
	ranked := make([][]*rules.Group, 2*len(rules.ByUrgency))
	for _, r := range asked {
		found := false
		for _, g := range r.Groups {
			if g.Detector.Hidden() || !selects(g, q.Labels) {
				continue
			}
			rank := 2 * g.Streak.State.Urgency()
			if g.Log.Last.Outcome == rules.OK { // those that could not be judged come first
				rank++
			}
			ranked[rank], found = append(ranked[rank], g), true
			answers.States[g.Streak.State]++
		}
		if !found {
			answers.Silent = append(answers.Silent, x.whyNoGroup(r, q.Labels))
		}
	}
	groups := slices.Concat(ranked...)
	for _, g := range groups[:min(len(groups), q.Limit)] {
		explained := ExplainedGroup{Rule: g.Rule, TooLate: g.TooLate, Earlier: slices.Clone(g.Log.Earlier()), Archived: g.Log.Archived}
		explained.Read(g)
		explained.Explanation = x.whyGroup(g, &explained.Last)
		answers.Groups = append(answers.Groups, explained)
	}
	return answers, nil
}

// selects reports whether a group has the labels, or where it is not grouped by one, a series that has.
func selects(g *rules.Group, wanted result.Labels) bool {
	var rest result.Labels
	for _, l := range wanted {
		if value := g.Labels.Get(l.Name); value == "" {
			rest = append(rest, l)
		} else if value != l.Value {
			return false
		}
	}
	return len(rest) == 0 || slices.ContainsFunc(g.Members, func(s *series.Series) bool { return s.Has(rest) })
}

func (x explainer) whyNoGroup(r *ruleState, wanted result.Labels) string {
	name := r.Rule.Name
	if !r.Enabled {
		return name + " is disabled; enable it with `qualm rules enable`."
	}
	if why := r.Evaluator.WhyNoGroups(); why != "" {
		return why
	}
	if len(x.series.all) == 0 {
		return "No result has matched " + name + ", since none has arrived; send some with `qualm push`."
	}
	nearest, failed := x.nearestSeries(r.Rule, wanted)
	if len(failed) > 0 && x.series.isFull() {
		return fmt.Sprintf("No series matches %s. The project is at its limit of %d series, so the results of new ones are left out.", name, x.Settings.SeriesLimit())
	}
	if len(failed) == 0 {
		return fmt.Sprintf("No result has given %s a sample of its measures, though {%s} matches.", name, nearest)
	}
	return fmt.Sprintf("No result has matched %s; the nearest is {%s}, which fails %s.", name, nearest, strings.Join(failed, " and "))
}

// nearestSeries returns the series that fails the fewest of the rule's matchers and the question's labels, and which it fails.
func (x explainer) nearestSeries(rule *rules.Rule, wanted result.Labels) (result.Labels, []string) {
	lacks := func(s *series.Series, l result.Label) bool { return l.Name != "measure" && s.Label(l.Name) != l.Value }
	var best *series.Series
	least := 0
	for s := range x.series.All() {
		distance := rule.CountMismatches(&s.Identity)
		for _, l := range wanted {
			if lacks(s, l) {
				distance += 2 // the asker's own subject is nearer than another that the rule would take
			}
		}
		if best == nil || distance < least || distance == least && s.Last > best.Last {
			best, least = s, distance
		}
	}
	failed := rule.Mismatches(&best.Identity)
	for _, l := range wanted {
		if lacks(best, l) {
			failed = append(failed, result.Labels{l}.String())
		}
	}
	return best.Labels(), failed
}

func (x explainer) whyGroup(g *rules.Group, last *rules.Evaluation) string {
	if !g.Instance.Enabled {
		return "The rule is disabled, so it takes no step; enable it with `qualm rules enable`."
	}
	notes := []string{
		x.gateNote(g.Instance.Rule.Name), x.reportedNote(g), heldNote(g.Instance), x.waitingNote(g),
		historyNote(g, last), tooLateNote(g), x.assumptionNote(g, last),
	}
	notes = slices.DeleteFunc(notes, func(note string) bool { return note == "" })
	if last.At != 0 && last.State != rules.Disabled {
		sentence := strings.TrimSuffix(g.Rule.Explain(last, g.Streak.FiredAt), ".")
		return strings.Join(append([]string{sentence}, notes...), "; ") + "."
	}
	if len(notes) == 0 {
		notes = append(notes, g.Detector.WhyNotEvaluated(x.readEnv))
	}
	return "Not firing: " + strings.Join(notes, "; ") + "."
}

func (x explainer) reportedNote(g *rules.Group) string {
	in := x.incidentOf(g)
	if in == nil {
		return ""
	}
	reported := fmt.Sprintf("it was already reported as incident %s at %s", in.ID, in.OpenedAt)
	if in.WorsenedAt != 0 {
		reported += fmt.Sprintf(" and again at %s, when it had got worse", in.WorsenedAt)
	}
	unless := ""
	if in.WorsenedAt != 0 || in.Evidence.Evaluation.Leading().Regression != nil && x.Format >= 2 {
		unless = " unless it gets much worse"
	}
	switch {
	case in.ClearedAt != 0:
		return reported + ", which stays open until a person resolves it"
	case in.State == incident.Acknowledged:
		return reported + ", and " + in.AcknowledgedBy[0] + " has acknowledged it, which stops repeats" + unless
	case !g.Rule.Policy.Repeats:
		return reported + ", and the rule does not repeat" + unless
	}
	return reported + ", and last announced at " + in.NoticedAt.String()
}

// waitingNote names what keeps results that have arrived from being judged.
func (x explainer) waitingNote(g *rules.Group) string {
	if g.Instance.FillBefore != 0 {
		return "its window is still being filled from stored results"
	}
	if !g.Rule.JudgesRuns || x.runs.CountOpen() == 0 {
		return ""
	}
	for _, run := range slices.Backward(x.runs.InMemory) {
		inRun := func(s *series.Series) bool { return run.Scope == s.Scope && run.Part(s.Key) != nil }
		if !run.Open || !slices.ContainsFunc(g.Members, inRun) {
			continue
		}
		how := "a request says complete=true"
		if run.ShardsMissing() > 0 {
			how = fmt.Sprintf("all %d shards have arrived (%d so far)", run.Shards, len(run.ShardsIn))
		}
		return fmt.Sprintf("run %s is still open, and is judged when %s, or at %s if no more of it comes",
			usertext.Quote(run.Name), how, run.Due.Add(x.env.Downtime.Total))
	}
	return ""
}

// assumptionNote says what is taken to be good in the group's check, where that decides the evaluation.
func (x explainer) assumptionNote(g *rules.Group, last *rules.Evaluation) string {
	f := last.Leading()
	name, _ := f.MeasureParts()
	measure, known := series.ParseMeasure(name)
	if !known || !measure.IsQuality() || len(g.Members) == 0 || strings.HasSuffix(f.Note, rules.NoDirection) {
		return ""
	}
	s := g.Members[0]
	ruleGivesDirection := g.Rule.Key == "when"
	if measure == series.Score && ruleGivesDirection || measure != series.Score && s.Yes == "" {
		return ""
	}
	return x.Settings.Checks.Assumption(s)
}

func historyNote(g *rules.Group, last *rules.Evaluation) string {
	if g.HistoryAt == 0 || g.HistoryAt < g.Log.Last.At || last.Leading().Cause == rules.OnlyHistory {
		return ""
	}
	return fmt.Sprintf("what arrived at %s was history, over 24h old, which takes no step, so only a fresh result would be judged", g.HistoryAt)
}

func tooLateNote(g *rules.Group) string {
	if g.TooLate == 0 {
		return ""
	}
	return fmt.Sprintf("%d of its results came too late for every window, and a longer `delay` would wait for such", g.TooLate)
}
