package main

import (
	"fmt"
	"strconv"
)

// healthyApp releases a harmless version every week, which has a tenth of the traffic on its first day.
func healthyApp(perDay float64) script {
	return app{perDay: perDay, conversations: inLabel, change: func(s *scene, c *call) {
		age := s.minute - s.begin + choose(c.bucket < 0.1, day, 0)
		c.version = "v" + strconv.Itoa(1+age/(7*day))
	}}.script
}

// playHealthy plays so many days in which nothing changes. Its onset is their beginning.
func playHealthy(sc script, days int, seed uint64, name string, run int) *outcome {
	return span{fixed: days * day}.play(sc, random(seed, name, run))
}

var healthyColumns = []string{"years", "false notices a year", "incidents a year", "notes a year", "begun by"}

// printHealthy prints a row of healthyColumns. Each run is at most a year, and starts a new project.
func (e *evaluation) printHealthy(name string, years int, scriptOf func(run int) script) {
	if !e.rows.MatchString(name) {
		return
	}
	runs := e.times(years)
	days := min(365, e.times(365*years))
	var rules []string
	var incidents, notes float64
	for run, o := range inParallel(runs, func(run int) *outcome { return playHealthy(scriptOf(run), days, e.seed, name, run) }) {
		rules = append(rules, o.pages().notices().rules()...)
		incidents += float64(len(o.pages()))
		notes += float64(len(o.events.notes()))
		if len(o.pages()) > 0 {
			e.explain(name, run, "paged", o)
		}
	}
	played := float64(runs*days) / 365
	fmt.Printf("| %s | %.3g | %.2f | %.2f | %.1f | %s |\n", name, played, float64(len(rules))/played, incidents/played, notes/played, counted(rules))
}

func (e *evaluation) healthyApps() {
	heading(append([]string{"healthy live traffic"}, healthyColumns...)...)
	e.printHealthy("app, 500 a day", 20, func(int) script { return healthyApp(500) })
	e.printHealthy("app, 20,000 a day", 4, func(int) script { return healthyApp(20_000) })
}
