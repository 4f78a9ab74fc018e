package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/internal/usertext"
	"github.com/qualm/qualm/rules"
)

// Question selects the groups to explain: those of a rule, or of all, that have these labels.
type Question struct {
	Rule   string
	Labels result.Labels
	Limit  int
}

// Standing is where one group stands, and why.
type Standing struct {
	Rule     *rules.Rule
	Labels   result.Labels
	State    rules.State
	Incident incident.ID
	// Explanation says why the group is or is not firing.
	Explanation string
	TooLate     uint64
	// Trail and Last are the steps that are not yet in the archive.
	Trail []byte
	Last  rules.Step
	// Archived says that there are earlier ones.
	Archived bool
}

// Answers is what the engine can say to a question.
type Answers struct {
	// Groups has the most urgent first. States counts them all, those past the limit too.
	Groups []Standing
	States map[rules.State]int
	// Silent says, for each rule that has no such group, why not.
	Silent []string
}

// Why explains the groups that a question selects.
func (e *Engine) Why(q Question) (Answers, error) {
	watches := e.Watches
	if q.Rule != "" {
		if watches = []*watch{e.byRule[q.Rule]}; watches[0] == nil {
			return Answers{}, e.unknownRule(q.Rule)
		}
	}
	answers := Answers{States: map[rules.State]int{}}
	ranked := make([][]*group, 2*len(rules.ByUrgency))
	for _, w := range watches {
		found := false
		for _, g := range w.Groups {
			if !g.hidden() && e.selects(g, q.Labels) {
				state := g.Memory.Streak.State
				rank := 2 * state.Urgency()
				if g.Last.Outcome == rules.OK { // those that could not be judged come first
					rank++
				}
				ranked[rank], found = append(ranked[rank], g), true
				answers.States[state]++
			}
		}
		if !found {
			answers.Silent = append(answers.Silent, e.whyNoGroup(w, q.Labels))
		}
	}
	groups, shares := slices.Concat(ranked...), pinShares{}
	for _, g := range groups[:min(len(groups), q.Limit)] {
		last := g.lastStep()
		e.bringUpToDate(g, &last)
		answers.Groups = append(answers.Groups, Standing{
			Rule: g.rule, Labels: g.Labels.Unpack(), State: g.Memory.Streak.State, Incident: g.Incident,
			Explanation: e.whyGroup(g, &last, shares), TooLate: g.TooLate, Trail: slices.Clone(g.Trail[:g.Earlier]), Last: last, Archived: g.Archived,
		})
	}
	return answers, nil
}

// selects reports whether a group has the labels, or where it is not grouped by one, a series that has.
func (e *Engine) selects(g *group, wanted result.Labels) bool {
	var rest result.Labels
	for _, l := range wanted {
		if value := g.Labels.Get(l.Name); value != "" && value != l.Value {
			return false
		} else if value == "" {
			rest = append(rest, l)
		}
	}
	for _, member := range g.members {
		if member.Has(rest) {
			return true
		}
	}
	return len(rest) == 0
}

func (e *Engine) whyNoGroup(w *watch, wanted result.Labels) string {
	name := w.rule.Name
	switch {
	case !w.Enabled:
		return name + " is disabled; enable it with `qualm rules enable`."
	case w.rule.Kind == rules.KindQuery && w.Problem != "":
		return name + " is blocked, since its query failed: " + strings.TrimSuffix(w.Problem, ".") + "."
	case w.rule.Kind == rules.KindQuery && w.Answered == 0:
		return name + " has not had an answer to its query yet."
	case w.rule.Kind == rules.KindQuery:
		return fmt.Sprintf("%s has no such group: its query returned none at %s.", name, w.Answered)
	case len(e.Series) == 0:
		return "No result has matched " + name + ", since none has arrived; send some with `qualm push`."
	}
	nearest, failed := e.nearestSeries(w, wanted)
	if len(failed) == 0 {
		return fmt.Sprintf("No result has given %s a sample of its measures, though {%s} matches.", name, nearest)
	}
	return fmt.Sprintf("No result has matched %s; the nearest is {%s}, which fails %s.", name, nearest, strings.Join(failed, " and "))
}

// nearestSeries returns the series that fails the fewest of the rule's matchers and the question's labels.
func (e *Engine) nearestSeries(w *watch, wanted result.Labels) (result.Labels, []string) {
	var best *node
	least := 0
	for _, n := range e.Series {
		distance := w.rule.CountMismatches(&n.Identity)
		for _, l := range wanted {
			if l.Name != "measure" && n.Label(l.Name) != l.Value {
				distance += 2 // the asker's own subject is nearer than another that the rule would take
			}
		}
		if best == nil || distance < least || distance == least && n.Last > best.Last {
			best, least = n, distance
		}
	}
	failed := w.rule.Mismatches(&best.Identity)
	for _, l := range wanted {
		if l.Name != "measure" && best.Label(l.Name) != l.Value {
			failed = append(failed, result.Labels{l}.String())
		}
	}
	return best.Labels(), failed
}

func (e *Engine) whyGroup(g *group, last *rules.Step, shares pinShares) string {
	if !g.watch.Enabled {
		return "The rule is disabled, so it takes no step; enable it with `qualm rules enable`."
	}
	notes := slices.DeleteFunc([]string{e.whyReported(g), e.whyWaiting(g), whyHistory(g, last), whyTooLate(g)}, func(s string) bool { return s == "" })
	sentence := "Not firing"
	if last.At != 0 && last.State != rules.Disabled {
		sentence = strings.TrimSuffix(g.rule.Standing(last, g.Memory.Streak.FiredAt), ".") + "; "
	} else if sentence += ": "; len(notes) == 0 {
		notes = append(notes, e.whyNoStep(g, shares))
	}
	return strings.TrimSuffix(sentence+strings.Join(notes, "; "), "; ") + "."
}

func (e *Engine) whyNoStep(g *group, shares pinShares) string {
	switch g.kind() {
	case rules.KindRun:
		if g.rule.Spec.RunsOnly {
			return "no run has completed since the rule was loaded, and it judges runs only"
		}
		return "no run or lone result has come since the rule was loaded, and a rule does not look back"
	case rules.KindWindow:
		window := g.rule.Window
		return fmt.Sprintf("its first window will be judged at %s", g.watch.Slot.Add(window.Every+window.Delay))
	case rules.KindRegression:
		return e.whyUntracked(g, shares)
	case rules.KindEvent:
		return "no result has matched the event"
	}
	return fmt.Sprintf("its first step is due at %s", e.Minute.Add(time.Minute))
}

func (e *Engine) whyReported(g *group) string {
	in := e.Book.Incidents[g.Incident]
	if in == nil {
		return ""
	}
	reported := fmt.Sprintf("it was already reported as incident %s at %s", in.ID, in.OpenedAt)
	switch {
	case in.ClearedAt != 0:
		return reported + ", which stays open until a person resolves it"
	case in.State == incident.Acknowledged:
		return reported + ", and " + in.AcknowledgedBy[0] + " has acknowledged it, which stops repeats"
	case !g.rule.Pace.Repeats:
		return reported + ", and the rule does not repeat"
	}
	return reported + ", and last announced at " + in.NoticedAt.String()
}

// whyWaiting names what keeps results that have arrived from being judged.
func (e *Engine) whyWaiting(g *group) string {
	if g.watch.FillBefore != 0 {
		return "its window is still being filled from stored results"
	}
	if g.kind() != rules.KindRun && g.kind() != rules.KindRegression || e.runLoad.open == 0 {
		return ""
	}
	for _, run := range slices.Backward(e.Runs) {
		for _, member := range g.members {
			if !run.Open || run.Scope != member.Scope || run.Part(member.Key) == nil {
				continue
			}
			how := "a request says complete=true"
			if missing := run.shardsMissing(); missing > 0 {
				how = fmt.Sprintf("all %d shards have arrived (%d so far)", run.Shards, len(run.ShardsIn))
			}
			return fmt.Sprintf("run %s is still open, and is judged when %s, or at %s if no more of it comes",
				usertext.Quote(run.Name), how, run.Due.Add(e.Downtime.Total))
		}
	}
	return ""
}

func whyHistory(g *group, last *rules.Step) string {
	if g.History == 0 || g.History < cmp.Or(g.Last.At, g.Seen) || last.Leading().Cause == rules.OnlyHistory || g.kind() == rules.KindWindow {
		return ""
	}
	return fmt.Sprintf("what arrived at %s was history, over 24h old, which takes no step, so only a fresh result would be judged", g.History)
}

func whyTooLate(g *group) string {
	if g.TooLate == 0 {
		return ""
	}
	return fmt.Sprintf("%d of its results came too late for every window, and a longer `delay` would wait for such", g.TooLate)
}
