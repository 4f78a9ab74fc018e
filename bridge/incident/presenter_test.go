package incident

import (
	"strings"
	"testing"
	"time"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
)

// breached returns an open incident whose run had a low score.
func breached(s *Store) *Incident {
	in := fire(s, "ScoreFell", "bot", "")
	in.Evidence.Evaluation.Run = "n7"
	in.Evidence.Evaluation.Decide(rules.Finding{Outcome: rules.Breach, Measure: "score", Value: result.Some(0.5), Limit: result.Some(0.8), Samples: 20})
	return in
}

func TestTheWordingOfAnAlert(t *testing.T) {
	const found = "score is 0.5, below the limit of 0.8 (20 samples)."
	const firing, lastBreach = `In run "n7", ` + found, `It last breached in run "n7": ` + found
	worst := series.Worst{{Case: "refund", Outcome: "fail", Reason: "Rude\nand late.", URL: "javascript:alert(1)"}}
	for _, c := range []struct {
		name             string
		change           func(s *Store, in *Incident)
		annotation, want string
	}{
		{"firing", nil, "summary", "bot: score is 0.5, below the limit of 0.8"},
		{"firing", nil, "description", firing},
		{"firing", nil, "url", "https://q.example/incidents/1?project=a+b"},
		{"a streak", func(_ *Store, in *Incident) { in.Evidence.Need, in.Evidence.Of = 3, 3 },
			"description", firing + "\nIt has breached 3 times in a row."},
		{"worst cases", func(_ *Store, in *Incident) { in.Evidence.Worst = worst },
			"description", firing + "\nWorst cases:\n• refund (fail): Rude and late."},
		{"the rule's summary", func(_ *Store, in *Incident) { in.Annotations.Set("summary", "Ours") }, "summary", "Ours"},
		{"the rule's description", func(_ *Store, in *Incident) { in.Annotations.Set("description", "Ours") }, "description", "Ours\n" + firing},
		{"recovered", func(s *Store, in *Incident) { s.Resolve(in, Recovered, Automated, "fine") },
			"summary", "bot: score was 0.5, below the limit of 0.8"},
		{"recovered after the page", func(s *Store, in *Incident) {
			in.Paged, in.Evidence.Worst = true, worst
			s.Resolve(in, Recovered, Automated, "fine.")
		}, "description", "Recovered: fine.\n" + lastBreach},
		{"removed before the page", func(s *Store, in *Incident) {
			in.Evidence.Worst = worst
			s.Resolve(in, RuleRemoved, Automated, "gone")
		}, "description", "Ended without a recovery: gone.\n" + lastBreach + "\nWorst cases:\n• refund (fail): Rude and late."},
	} {
		s := newStore()
		in := breached(s)
		if c.change != nil {
			c.change(s, in)
		}
		p := Presenter{Project: "a b", ExternalURL: "https://q.example/"}
		if got := p.Alerts(in)[0].Annotations.Get(c.annotation); got != c.want {
			t.Errorf("%s: the %s is\n%s\nwant\n%s", c.name, c.annotation, got, c.want)
		}
	}
}

func TestAnAlertKeepsItsLabelsAndARepeatHasItsOwn(t *testing.T) {
	s := newStore()
	s.Origin = Origin{"here", "first"}
	s.Configure(true, result.LabelsOf(map[string]string{"region": "eu", "subject": "external"}))
	in := breached(s)

	nextEntry(s, time.Minute)
	s.Origin.Epoch = "second"
	s.Configure(true, nil)
	s.RenameRule(in, "Renamed")
	s.Repeat(in)
	var got []string
	for _, alert := range (&Presenter{Project: DefaultProject}).Alerts(in) {
		got = append(got, alert.ID+":")
		for _, l := range alert.Labels {
			got = append(got, l.Name+"="+l.Value)
		}
	}
	const shared = " project=default qualm_origin=here-first region=eu severity=warning subject=bot"
	const want = "1: alertname=ScoreFell incident=1 notice=1" + shared +
		" 1-repeat-2: alertname=ScoreFell incident=1 kind=repeat notice=1-repeat-2" + shared
	if strings.Join(got, " ") != want {
		t.Errorf("got  %s\nwant %s", strings.Join(got, " "), want)
	}
}

func TestPlace(t *testing.T) {
	for want, labels := range map[string]map[string]string{
		"":                                   nil,
		"bot / tone":                         {"subject": "bot", "check": "tone", "measure": "score"},
		"bot / nightly (env prod, lang d e)": {"subject": "bot", "suite": "nightly", "env": "prod", "lang": "d\ne"},
		"env prod":                           {"env": "prod"},
	} {
		if got := Place(result.LabelsOf(labels)); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
