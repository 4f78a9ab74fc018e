package ruletest

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/bridge/runs"
	"github.com/qualm/qualm/cmd/qualm/internal/config"
	"github.com/qualm/qualm/cmd/qualm/internal/strictyaml"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/internal/usertext"
	"github.com/qualm/qualm/rules/query"
)

// start is when every test's clock begins, and its rules are loaded.
var start = result.At(time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC))

// maxOffset keeps a mistyped time from playing centuries of ticks.
const maxOffset = model.Duration(5 * 365 * 24 * time.Hour)

// player plays one test.
type player struct {
	*test
	sim *engine.Simulation
}

func (t *test) run(at strictyaml.Node) error {
	settings, err := t.load(at)
	if err != nil {
		return err
	}
	if len(t.Steps) == 0 {
		return at.Errorf("the test has no `steps`, so it checks nothing")
	}
	p := &player{t, engine.NewSimulation(settings, start)}
	p.sim.KeepUploads = true
	for i := range t.Steps {
		if err := p.play(&t.Steps[i], at.Item("steps", i)); err != nil {
			return err
		}
	}
	return nil
}

func (t *test) load(at strictyaml.Node) (engine.Settings, error) {
	switch {
	case t.Config.IsZero() == (t.ConfigFile == ""):
		return engine.Settings{}, at.Errorf("a test needs either `config` or `config_file`")
	case t.ConfigFile == "":
		return t.settings(config.Decode(at.At("config")))
	case filepath.IsAbs(t.ConfigFile):
		return t.settings(config.LoadRules(t.ConfigFile))
	}
	return t.settings(config.LoadRules(filepath.Join(filepath.Dir(at.File), t.ConfigFile)))
}

func (t *test) settings(c *config.Config, err error) (engine.Settings, error) {
	if err != nil {
		return engine.Settings{}, err
	}
	return c.Settings(cmp.Or(t.Project, c.Projects[0])), nil
}

func (p *player) play(s *step, at strictyaml.Node) error {
	now := start.Add(time.Duration(s.At))
	switch {
	case s.At > maxOffset:
		return at.Errorf("`at` is over %s; shorten the test", maxOffset)
	case now < p.sim.Clock() && s.At != 0:
		return at.Errorf("at %s: the clock never goes back; put the steps in order", s.At)
	case s.Restart:
		p.sim.RestartAt(now)
	default:
		p.sim.AdvanceTo(now)
	}
	for _, act := range []func(*step, strictyaml.Node) error{p.send, p.answer, p.pin, p.triage, p.changeRules, p.check} {
		if err := act(s, at); err != nil {
			return at.Errorf("at %s: %w", s.At, err)
		}
	}
	return nil
}

func (p *player) submit(entry *engine.Entry) error {
	if refusal := p.sim.Submit(entry).Err; refusal != nil {
		return refusal
	}
	return nil
}

func (p *player) send(s *step, _ strictyaml.Node) error {
	if s.Results == nil && s.Refused == "" {
		return nil
	}
	entry, err := p.request(s)
	if err == nil {
		err = p.submit(entry)
	}
	switch {
	case s.Refused == "" && err != nil:
		return fmt.Errorf("the results were refused: %w", err)
	case s.Refused != "" && err == nil:
		return mismatch("refused", []string{"a refusal with " + usertext.Quote(s.Refused)}, []string{"accepted"})
	case s.Refused != "" && !strings.Contains(err.Error(), s.Refused):
		return mismatch("refused", []string{"a refusal with " + usertext.Quote(s.Refused)}, []string{err.Error()})
	}
	return nil
}

func (p *player) answer(s *step, _ strictyaml.Node) error {
	if s.Answer == nil {
		return nil
	}
	rule, err := p.sim.Rules.Get(s.Answer.Rule)
	if err != nil {
		return err
	}
	if rule.Kind != query.Kind {
		return fmt.Errorf("`answer` is for a query rule, which %s is not", rule.Name)
	}
	a := &query.Answer{Rule: rule.Name, Query: *rule.Spec.Query, Problem: s.Answer.Error}
	for _, row := range s.Answer.Rows {
		a.Rows = append(a.Rows, query.Row{Labels: result.LabelsOf(row.Labels), Value: number(row.Value)})
	}
	return p.submit(&engine.Entry{Answer: a})
}

func number(v *float64) result.Number {
	if v == nil {
		return result.Number{}
	}
	return result.Some(*v)
}

func (p *player) pin(s *step, _ strictyaml.Node) error {
	for _, target := range []*pin{s.Pin, s.Unpin} {
		if target == nil {
			continue
		}
		field := func(name string, value *string) string {
			if value != nil {
				return *value
			}
			return p.Defaults[name].Value
		}
		scope := series.Scope{Subject: field("subject", target.Subject), Suite: field("suite", target.Suite), Env: field("env", target.Env)}
		change := &engine.PinChange{Run: runs.Key{Scope: scope, Name: field("run", target.Run)}, Clear: target == s.Unpin}
		if err := p.submit(&engine.Entry{Pin: change}); err != nil {
			return err
		}
	}
	return nil
}

func (p *player) triage(s *step, _ strictyaml.Node) error {
	for _, target := range []*pick{s.Ack, s.Resolve} {
		if target == nil {
			continue
		}
		open := slices.DeleteFunc(p.sim.Incidents.All(), func(in *incident.Incident) bool {
			return in.Kind == incident.Note || in.Rule != target.Rule || !hasLabels(in.Group, target.Labels)
		})
		if len(open) != 1 {
			return fmt.Errorf("%d open incidents of %s have {%s}; name exactly one", len(open), usertext.Quote(target.Rule), result.LabelsOf(target.Labels))
		}
		action := &incident.Action{Incident: open[0].ID, Verb: incident.Acknowledge, Author: "test", Rearm: target.Rearm}
		if target == s.Resolve {
			action.Verb = incident.Resolve
		}
		if err := p.submit(&engine.Entry{Action: action}); err != nil {
			return err
		}
	}
	return nil
}

func (p *player) changeRules(s *step, at strictyaml.Node) error {
	var errs []error
	for _, change := range []engine.RuleChange{{Verb: engine.DisableRule, Name: s.Disable}, {Verb: engine.EnableRule, Name: s.Enable}} {
		if change.Name != "" {
			errs = append(errs, p.submit(&engine.Entry{Rule: &change}))
		}
	}
	if !s.Config.IsZero() {
		settings, err := p.settings(config.Decode(at.At("config")))
		if err != nil {
			return err
		}
		errs = append(errs, p.submit(&engine.Entry{Settings: &settings}))
	}
	return errors.Join(errs...)
}
