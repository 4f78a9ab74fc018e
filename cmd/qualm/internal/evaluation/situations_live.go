package main

import (
	"strconv"

	"github.com/qualm/qualm/exporter/result"
)

var flood = span{healthy: 12 * hour, changed: 4 * hour}

// liveSituations have other rates and sizes of traffic, and most have the labels and noise of an app.
var liveSituations = []situation{
	{"trickle-falls", month, demands{aPage, once}, randomly(50, func(s *scene) {
		s.emit(result.Result{Pass: s.verdict(either(s, 0.9, 0.65))})
	})},
	{"busy-falls", month, demands{aPage, once}, busy(func(s *scene, _ string) (traffic, drop float64) {
		return 1, either(s, 0, 0.03)
	})},
	{"busy-language", month, demands{aPage, once, naming("de")}, busy(func(s *scene, language string) (traffic, drop float64) {
		return 1, choose(s.changed() && language == "de", 0.1, 0)
	})},
	{"busy-mix", month, demands{noPage}, busy(func(s *scene, language string) (traffic, drop float64) {
		return choose(s.changed() && language == "ja", 10.0, 1), choose(language == "ja", 0.15, 0)
	})},

	{"tenant-among-labels", month, demands{aPage, once, naming("tenant-3")}, during(1000, func(c *call) {
		c.pass *= choose(c.name == "tenant-3", 0.55, 1)
	})},
	{"language-among-labels", month, demands{aPage, once, naming("ja")}, during(1000, func(c *call) {
		c.pass *= choose(c.language == "ja", 0.65, 1)
	})},
	{"tenant-errors", month, demands{aPage, once, naming("tenant-3")}, during(1000, func(c *call) {
		c.errors = choose(c.name == "tenant-3", 0.6, 0)
	})},
	{"score-falls", month, demands{aPage, once, naming("helpfulness")}, during(500, func(c *call) { c.score -= 0.1 })},
	{"cost-triples", month, demands{aPage, once}, during(500, func(c *call) { c.cost *= 3 })},

	{"new-tenant", month, demands{noPage}, during(1000, func(c *call) {
		if c.bucket < 0.25 {
			c.name, c.pass, c.score = "newcomer", 0.65, 0.65
		}
	})},
	// So many results are only sampled for their labels.
	{"flood-new-tenant", flood, demands{noPage}, during(130_000, func(c *call) {
		if c.bucket < 0.4 {
			c.name, c.pass, c.score = "newcomer", 0.65, 0.6
		}
	})},
	{"flood-tenant", flood, demands{aPage, once, naming("tenant-4")}, during(130_000, func(c *call) {
		c.pass *= choose(c.name == "tenant-4", 0.25, 1)
	})},
	// It comes when the rule already watches as many tenants as it can.
	{"late-tenant-falls", span{healthy: 20 * day, changed: 3 * day}, demands{aPage, once, naming("newcomer")}, app{perDay: 4000, change: func(s *scene, c *call) {
		if c.bucket < 0.05 && s.since() > -10*day {
			c.name, c.pass = "newcomer", either(s, 0.9, 0.5)
		}
	}}.script},
	{"mix-latency", month, demands{noPage}, tenantGrows(tenant{pass: 0.9, score: 0.75, latency: 12, cost: 0.004})},
	{"mix-cost", month, demands{noPage}, tenantGrows(tenant{pass: 0.9, score: 0.75, latency: 1.5, cost: 0.04})},
	{"mix-score", month, demands{noPage}, tenantGrows(tenant{pass: 0.9, score: 0.45, latency: 1.5, cost: 0.004})},
	{"stuck-among-chats", month, demands{noPage}, app{perDay: 500, conversations: inLabel, stuck: 60}.script},
	{"stuck-case", month, demands{noPage}, app{perDay: 500, conversations: inCase, stuck: 60}.script},

	{"canary-score", month, demands{aPage, once, naming("v2")}, canary(func(c *call) { c.score -= 0.15 })},
	{"canary-errors", month, demands{aPage, once, naming("v2")}, canary(func(c *call) { c.errors = 0.3 })},
	{"canary-latency", month, demands{aPage, once, naming("v2")}, canary(func(c *call) { c.latency *= 4 })},
	{"canary-good", month, demands{noPage}, canary(func(c *call) { c.pass, c.latency = withOdds(c.pass, 2), 0.8*c.latency })},
	{"canary-rolled-back", span{30 * day, 4 * day, 7 * day}, demands{aPage, once, naming("v2"), recovers}, canary(func(c *call) { c.pass *= 0.6 })},

	{"pods-bad-release", month, demands{aPage, once}, replaced("pod", 0.8)},
	{"pods-good-release", month, demands{noPage}, replaced("pod", 1)},
	{"unnamed-bad-release", month, demands{aPage, once}, replaced("tag", 0.8)},

	{"collapse", month, demands{aPage, once, criticalWithin(hour)}, randomly(500, collapses)},
	{"collapse-after-an-hour", span{healthy: hour, changed: day}, demands{aPage, once, criticalWithin(hour)}, randomly(2000, collapses)},
	{"error-blip", span{10 * day, 1, day}, demands{noPage}, randomly(20_000, func(s *scene) {
		s.emit(either(s, result.Result{Pass: s.verdict(0.9)}, result.Result{Error: "502"}))
	})},
	{"fall-then-collapse", month, demands{aPage, within(4 * day), repeatedBetween(4*day, 5*day)}, randomly(500, func(s *scene) {
		s.emit(result.Result{Pass: s.verdict(either(s, 0.9, choose(s.since() < 4*day, 0.75, 0.05)))})
	})},
}

func collapses(s *scene) { s.emit(result.Result{Pass: s.verdict(either(s, 0.9, 0.05))}) }

// busy is 50,000 results a day, as records with n every five minutes. For each language, alter gives
// a factor on its traffic, and a drop in its pass rate.
func busy(alter func(s *scene, language string) (traffic, drop float64)) script {
	const minutes = 5
	return every(minutes, func(s *scene) {
		for _, l := range languages {
			traffic, drop := alter(s, l.name)
			record := result.Result{Subject: "bot", Labels: label("language", l.name)}
			addJudged(s.project, s.rand, record, 50_000*traffic*l.share*minutes/day, l.pass-drop)
		}
	})
}

// during is an app whose calls are altered while the change lasts.
func during(perDay float64, alter func(*call)) script {
	return app{perDay: perDay, change: func(s *scene, c *call) {
		if s.changed() {
			alter(c)
		}
	}}.script
}

// tenantGrows is an app in which an unusual tenant goes from 5% of the traffic to half.
func tenantGrows(unusual tenant) script {
	unusual.name, unusual.region, unusual.language = "unusual", "us", "en"
	return app{perDay: 1000, change: func(s *scene, c *call) {
		if c.bucket < either(s, 0.05, 0.5) {
			c.tenant = unusual
		}
	}}.script
}

// canary is an app in which version v2 takes 5% of the traffic.
func canary(alter func(*call)) script {
	return app{perDay: 1000, change: func(s *scene, c *call) {
		c.version = "v1"
		if s.changed() && c.bucket < 0.05 {
			c.version = "v2"
			alter(c)
		}
	}}.script
}

// replaced is an app with no version. A release replaces all four values of a label, and multiplies the pass rate.
func replaced(name string, factor float64) script {
	return app{perDay: 1000, change: func(s *scene, c *call) {
		c.extra = result.Label{Name: name, Value: either(s, "7d9f-", "c41b-") + strconv.Itoa(s.rand.IntN(4))}
		c.pass *= either(s, 1, factor)
	}}.script
}
