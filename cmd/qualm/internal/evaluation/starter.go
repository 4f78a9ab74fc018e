package main

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/cmd/qualm/internal/config"
	"github.com/qualm/qualm/exporter/result"
)

const quarter = 91 // days

func starterSettings() engine.Settings {
	return must(config.Starter()).Settings(incident.DefaultProject)
}

func starterProject(slices ...string) *project {
	settings := starterSettings()
	settings.Slices = slices
	return newProject(settings)
}

// falseNotices returns the rule behind each notice of the starter rules, where play sends a new project so many healthy days.
func falseNotices(seed uint64, runs, days int, play func(*project, *rand.Rand, int)) []string {
	return slices.Concat(inParallel(runs, func(run int) []string {
		p := starterProject("language")
		play(p, random(seed, "starter", run), days)
		return p.pages()
	})...)
}

// nights plays a suite with two checks, and pins its run after a week.
func (s suite) nights(p *project, r *rand.Rand, days int) {
	for night := range days {
		s.run(p, r, night, "tone", "json")
		if night == 7 {
			p.pin()
		}
	}
}

// fleet is 40 agents with 8 checks and 6 languages at two million results a day, sent every half hour.
// Each check has a pass rate of its own, which wanders by the hour and by the day. One result in 100 is an error.
func fleet(p *project, r *rand.Rand, days int) {
	const agents, checks, every = 40, 8, 30
	var usual, today [agents * checks]float64
	for i := range usual {
		usual[i] = 0.75 + 0.24*r.Float64()
	}
	for minute := 0; minute < days*day; minute += every {
		angle := 2 * math.Pi * float64(minute) / day
		for i := range usual {
			if minute%day == 0 {
				today[i] = math.Exp(0.1 * r.NormFloat64())
			}
			record := result.Result{Subject: "agent-" + strconv.Itoa(i/checks)}
			if i%checks > 0 {
				record.Check = "check-" + strconv.Itoa(i%checks)
			}
			for _, l := range languages {
				record.Labels = label("language", l.name)
				count := 2e6 / float64(len(usual)) * l.share * every / day * (1 + 0.5*math.Cos(angle))
				addJudged(p, r, record, count, withOdds(usual[i], today[i]*(1+0.1*math.Sin(angle))*l.pass/(1-l.pass)/9))
			}
		}
		p.send(minute)
	}
}

// addJudged adds about so many results with scores and verdicts, of which one in 100 is an error instead.
func addJudged(p *project, r *rand.Rand, record result.Result, count, pass float64) {
	failed := record
	failed.Error = "the judge timed out"
	p.add(failed, poisson(r, count/100))
	for _, passed := range [...]bool{true, false} {
		if n := poisson(r, 0.99*count*pass); n > 0 {
			record.Pass, record.Score = result.VerdictOf(passed), score(r, passed, n)
			p.add(record, n)
		}
		pass = 1 - pass
	}
}

// sparseTraffic is 15 results on a working day, in office hours, and about one on each day of the weekend.
func sparseTraffic(p *project, r *rand.Rand, days int) {
	for minute := range days * day {
		count := 15.0 / (9 * 60)
		if isWeekend(minute) {
			count /= 15
		}
		if hour := minute % day / 60; hour >= 9 && hour < 18 {
			addJudged(p, r, result.Result{Subject: "bot"}, count, 0.85)
			p.send(minute)
		}
	}
}

func sqrt(n int) float64 { return math.Sqrt(float64(n)) }
