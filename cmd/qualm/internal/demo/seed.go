package demo

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"time"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/bridge/monitor"
	"github.com/qualm/qualm/bridge/runs"
	"github.com/qualm/qualm/bridge/service"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
	"github.com/qualm/qualm/rules/drift"
	"github.com/qualm/qualm/rules/rulefmt"
)

// The story ends well, which would leave the web UI little to show. So a third
// agent joins afterwards: sql-assistant, whose release of today breaks its joins and costs more.
const benchmarkRuns = 30

var benchmark = series.Scope{Subject: "sql-assistant", Suite: "benchmark", Env: "staging"}

// smokeSuite is the configuration of a suite that any machine can run: this program.
func smokeSuite() (string, error) {
	self, err := os.Executable()
	return fmt.Sprintf("suites:\n  smoke: {command: [%q, demo, '--write-results={dir}/smoke.jsonl'], results: '{dir}/smoke.jsonl'}\n", self), err
}

// WriteResults is that suite's command.
func WriteResults(path string) error {
	random := rand.New(rand.NewPCG(rand.Uint64(), 0))
	var lines []byte
	for _, topic := range topics {
		r := judged(random, result.Result{Subject: nightly.Subject, Env: nightly.Env, Case: topic, Version: "v5"}, result.Overall, 0.9, "Answers the question.")
		lines = append(r.AppendJSON(lines), '\n')
	}
	return os.WriteFile(path, lines, 0o600)
}

// seedDemo gives every page of the web UI something to show.
func (p *player) seedDemo(ctx context.Context) error {
	p.receiver.mute()
	random, now := rand.New(rand.NewPCG(3, 3)), result.At(p.now())
	for run := range benchmarkRuns - 1 {
		if err := p.send(ctx, benchmarkRun(random, run, now.Add(time.Duration(run+1-benchmarkRuns)*24*time.Hour))); err != nil {
			return err
		}
	}
	smoke := monitor.Spec{Name: "smoke-test", Suite: "smoke", Schedule: "6h"}
	costDrift := &rulefmt.Spec{Alert: "CostDrift", Drift: &drift.Spec{Measures: []string{"cost"}}}
	joins := &rulefmt.Spec{Alert: "WrongRows", Match: rules.List{`check="right-rows"`}, Tuning: rulefmt.Tuning{When: rules.List{"pass_rate < 80%"}, Severity: "critical"}}
	_, err := p.project.Runs.ChangeBaseline(ctx, engine.PinChange{Run: runs.Key{Scope: benchmark}})
	err = cmp.Or(err,
		p.project.Rules.Change(ctx, engine.RuleChange{Verb: engine.CreateRule, Name: costDrift.Alert, Spec: costDrift}),
		p.project.Rules.Change(ctx, engine.RuleChange{Verb: engine.CreateRule, Name: joins.Alert, Spec: joins}),
		p.project.Monitors.Change(ctx, monitor.Change{Verb: monitor.Create, Spec: smoke}),
		p.project.Monitors.Change(ctx, monitor.Change{Verb: monitor.RunNow, Spec: smoke, Author: "demo"}),
	)
	if err != nil {
		return err
	}
	if err := p.send(ctx, benchmarkRun(random, benchmarkRuns-1, now)); err != nil {
		return err
	}
	page, err := p.project.Incidents.List(service.IncidentFilter{Limit: 1})
	if err != nil || len(page.Incidents) == 0 {
		return err
	}
	latest := page.Incidents[0].ID
	return cmp.Or(
		p.project.Incidents.Act(ctx, incident.Action{Incident: latest, Verb: incident.Acknowledge, Author: "demo"}),
		p.project.Incidents.Act(ctx, incident.Action{Incident: latest, Verb: incident.Comment, Author: "demo", Text: "1.9 puts the whole schema into the prompt. Trying it without."}),
	)
}

var (
	queries = []string{"filter", "aggregate", "join", "self-join", "window"}
	tables  = []string{"orders", "customers", "invoices", "shipments", "returns"}
	// What the judge says of 1.9's joins.
	wrongJoins = []string{
		"Joins on the name instead of the id, which returns some rows twice.",
		"Uses an inner join, so rows with no match are left out.",
	}
)

func benchmarkRun(random *rand.Rand, run int, at result.Time) (results []result.Result) {
	version, broken := "1.7", run == benchmarkRuns-1
	if broken {
		version = "1.9"
	} else if run >= benchmarkRuns/2 {
		version = "1.8"
	}
	for i := range len(queries) * len(tables) {
		query := queries[i/len(tables)]
		base := result.Result{
			Subject: benchmark.Subject, Suite: benchmark.Suite, Env: benchmark.Env, Run: strconv.Itoa(41 + run), Case: query + "-" + tables[i%len(tables)], Version: version, Time: at,
		}
		rows := judged(random, base, "right-rows", 0.93, "Returns the expected rows.")
		if broken && (query == "join" || query == "self-join") {
			rows = judged(random, base, "right-rows", 0.2, wrongJoins[i%len(wrongJoins)])
		} else if query == "window" && random.IntN(8) == 0 {
			rows = judged(random, base, "right-rows", 0.45, "Ranks ties in another order.")
		}
		valid, style := judged(random, base, "valid-sql", 0.97, "Parses and runs."), judged(random, base, "readability", 0.8, "Clear aliases, no needless subquery.")
		whole := overall(random, base, rows, valid, style)
		if broken {
			whole.Cost.Value *= 1.6
		}
		results = append(results, rows, valid, style, whole)
	}
	return results
}
