package service

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"github.com/qualm/qualm/bridge/alertmanager"
	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/rules"
	"github.com/qualm/qualm/rules/rulefmt"
)

// Question asks why some groups did or did not alert.
type Question struct {
	engine.Question
	// At is a past time to ask about; zero means now.
	At result.Time
	// Steps is how many of each group's steps to show.
	Steps int
}

// Why is the answer to a Question.
type Why struct {
	// Groups has the most urgent first; Total counts those past the limit too.
	Groups      []GroupWhy `json:"groups"`
	Total       int        `json:"total"`
	Explanation string     `json:"explanation"`
}

// GroupWhy explains one group.
type GroupWhy struct {
	Rule        string        `json:"rule"`
	Labels      result.Labels `json:"labels"`
	State       rules.State   `json:"state"`
	Outcome     rules.Outcome `json:"outcome"`
	Explanation string        `json:"explanation"`
	Incident    incident.ID   `json:"incident,omitzero"`
	// TooLate counts the results that came after their last window had been judged.
	TooLate  uint64               `json:"too_late,omitzero"`
	Delivery *alertmanager.Status `json:"delivery,omitzero"`
	// Steps are the latest, oldest first.
	Steps []rules.StepView `json:"steps"`
}

// Why explains groups from their recorded steps.
func (s Rules) Why(q Question) (Why, error) {
	var answers engine.Answers
	var settings engine.Settings
	var err error
	s.project.Read(func(e *engine.Engine) {
		answers, err = e.Rules.Why(q.Question)
		settings = e.Settings
	})
	why := Why{Groups: []GroupWhy{}}
	if err != nil {
		return why, err
	}
	for i := range answers.Groups {
		group, err := s.explain(&answers.Groups[i], &q)
		if err != nil {
			return why, err
		}
		if group.Incident != 0 {
			s.explainDelivery(&group, settings.Alerting)
		}
		why.Groups = append(why.Groups, group)
	}
	for _, count := range answers.States {
		why.Total += count
	}
	if q.At != 0 { // the groups are sorted by their present state
		slices.SortStableFunc(why.Groups, func(a, b GroupWhy) int { return a.State.Urgency() - b.State.Urgency() })
		answers.States = map[rules.State]int{}
		for _, g := range why.Groups {
			answers.States[g.State]++
		}
	}
	why.Explanation = summarize(why.Groups, &answers)
	return why, nil
}

func (s Rules) explain(explained *engine.ExplainedGroup, q *Question) (GroupWhy, error) {
	g := GroupWhy{Rule: explained.Rule.Name, Labels: explained.Labels.Unpack(), Steps: []rules.StepView{}}
	steps, err := s.steps(explained, q)
	if err != nil {
		return g, err
	}
	for _, step := range steps[max(0, len(steps)-q.Steps):] {
		g.Steps = append(g.Steps, step.View())
	}
	switch {
	case q.At == 0:
		g.State, g.Outcome, g.Explanation, g.Incident, g.TooLate = explained.State, explained.Last.Outcome, explained.Explanation, explained.Incident, explained.TooLate
	case len(steps) == 0:
		g.Explanation = fmt.Sprintf("Not firing: it had taken no step by %s, as far back as retention goes.", q.At)
	default:
		last := &steps[len(steps)-1]
		g.State, g.Outcome, g.Explanation = last.State, last.Outcome, explained.Rule.Explain(last, firedAt(steps))
	}
	return g, nil
}

// firedAt returns when the group last began to fire, or zero if these steps do not show it.
func firedAt(steps []rules.Evaluation) (at result.Time) {
	for i := 1; i < len(steps); i++ {
		if steps[i].State == rules.Firing && steps[i-1].State != rules.Firing {
			at = steps[i].Since
		}
	}
	return at
}

// steps returns a group's steps up to the time asked about, oldest first: as many as are asked for, or more.
func (s Rules) steps(explained *engine.ExplainedGroup, q *Question) ([]rules.Evaluation, error) {
	steps, err := rules.DecodeLog(explained.Earlier, rulefmt.Causes)
	if err != nil {
		return nil, err
	}
	if explained.Last.At != 0 {
		steps = append(steps, explained.Last)
	}
	later := func(step rules.Evaluation) bool { return q.At != 0 && step.Since > q.At }
	steps = slices.DeleteFunc(steps, later)
	if len(steps) >= max(1, q.Steps) || !explained.Archived {
		return steps, nil
	}
	_, now := position(s.project)
	for block, err := range s.project.Archive.Steps(explained.Rule.Name, explained.Labels.Unpack(), now) {
		if err != nil {
			return nil, err
		}
		if q.At != 0 && rules.LogStart(block) > q.At {
			continue
		}
		earlier, err := rules.DecodeLog(block, rulefmt.Causes)
		if err != nil {
			return nil, err
		}
		steps = append(slices.DeleteFunc(earlier, later), steps...)
		if len(steps) >= max(1, q.Steps) {
			break
		}
	}
	return steps, nil
}

// explainDelivery adds what keeps an open incident's alert from being delivered.
func (s Rules) explainDelivery(g *GroupWhy, alerting bool) {
	obstacle := "there is no receiver, since the configuration has no `alerting`"
	if alerting {
		status, wanted := s.notifier.Status(s.project.Name, g.Incident.String())
		if !wanted {
			return
		}
		g.Delivery, obstacle = &status, Obstacle(&status)
	}
	if obstacle != "" {
		g.Explanation = strings.TrimSuffix(g.Explanation, ".") + "; but " + obstacle + "."
	} else if reminders := describeReminders(g.Delivery); reminders != "" {
		g.Explanation += " " + reminders
	}
}

// alertmanagerRetention is how long an Alertmanager remembers a notification by default.
const alertmanagerRetention = model.Duration(120 * time.Hour)

// describeReminders says what Alertmanager sends again by itself, apart from a rule's repeats.
func describeReminders(s *alertmanager.Status) string {
	const unaware = "Your own Alertmanager does not know that it is acknowledged, and "
	external := s.Mode == alertmanager.ModeExternal
	byRoute := s.RemindsEvery > 0 && (!external || s.RemindsEvery <= alertmanagerRetention)
	switch {
	case external && s.Acknowledged && byRoute:
		return fmt.Sprintf(unaware+"still sends a reminder every %s; to stop that, raise the route's `repeat_interval`, and remind with the rule's `repeat`.", s.RemindsEvery)
	case external && s.Acknowledged:
		return unaware + "still sends a reminder after its `repeat_interval` or its `--data.retention`, whichever is shorter; to stop that, raise both."
	case external && byRoute:
		return fmt.Sprintf("Your own Alertmanager sends a reminder every %s, by the route's `repeat_interval`.", s.RemindsEvery)
	case byRoute:
		return fmt.Sprintf("Its route sends a reminder every %s, by `repeat_interval`, until it is acknowledged.", s.RemindsEvery)
	}
	return ""
}

// Obstacle says what keeps an alert from a person, if anything does.
func Obstacle(s *alertmanager.Status) string {
	join := func(names []string) string { return strings.Join(names, ", ") }
	switch {
	case len(s.SilencedBy) > 0:
		return "it is silenced by " + join(s.SilencedBy) + ", so nobody is told until that ends"
	case len(s.InhibitedBy) > 0:
		return "it is inhibited by " + join(s.InhibitedBy) + ", so nobody is told while that fires"
	case len(s.MutedBy) > 0:
		return "it is muted by the time interval " + join(s.MutedBy)
	case s.NoIntegration:
		return "there is no receiver for it: its route leads to " + join(s.Receivers) + ", which sends nowhere; add a channel in alertmanager.yml"
	case s.LastFailure != nil:
		f := s.LastFailure
		return fmt.Sprintf("its delivery to %s by %s failed at %s (%s), and is being retried", f.Receiver, f.Channel, f.Time, f.Error)
	case len(s.DisabledChannels) > 0:
		return "the channel " + join(s.DisabledChannels) + " is switched off by `disabled_channels`"
	}
	return ""
}

// summarize returns the overall answer: that of the only group, or of the one nearest to firing.
func summarize(groups []GroupWhy, answers *engine.Answers) string {
	switch {
	case len(groups) == 0 && len(answers.Silent) == 0:
		return "There are no rules, so nothing can alert; `qualm init` writes some to start with."
	case len(groups) == 0:
		return strings.Join(answers.Silent, " ")
	}
	var counts []string
	total := 0
	for _, state := range rules.ByUrgency {
		if n := answers.States[state]; n > 0 {
			counts, total = append(counts, fmt.Sprintf("%d %s", n, state)), total+n
		}
	}
	first := &groups[0]
	if total == 1 {
		return strings.Join(append([]string{first.Explanation}, answers.Silent...), " ")
	}
	lead := fmt.Sprintf("Of %d groups, %s. %s for %s: %s", total, strings.Join(counts, ", "), first.Rule, incident.Place(first.Labels), first.Explanation)
	return strings.Join(append([]string{lead}, answers.Silent...), " ")
}
