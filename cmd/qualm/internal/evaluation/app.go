package main

import (
	"math"
	"slices"
	"strconv"

	"github.com/qualm/qualm/exporter/result"
)

// app is the messy live traffic of a made-up product. It has 200 tenants with a long tail, which differ in
// everything. Each has a region and a main language. The load, and the latency with it, follow a daily cycle.
// One call in 100 is an error, in bursts of one to five. Every call has a label with a unique id.
type app struct {
	perDay float64
	// conversations says where a call names its conversation. If it does, these have four turns on average.
	conversations idField
	// stuck is the number of turns of one conversation that begins at the onset and fails throughout.
	stuck int
	// change alters a call before its outcome is drawn.
	change func(*scene, *call)
}

// idField is where a call has the id of its conversation.
type idField int

const (
	nowhere idField = iota
	inLabel
	inCase
)

// tenant has a pass rate, a mean score, and a median latency and cost.
type tenant struct {
	name, region, language     string
	pass, score, latency, cost float64
}

// call is a request whose outcome has yet to be drawn.
type call struct {
	tenant
	version string
	extra   result.Label
	errors  float64
	// bucket is from 0 to 1, and the same in all turns. It routes a share of the conversations.
	bucket float64
}

type conversation struct {
	call
	id    string
	turns int
	// luck, if set, decides the verdict of every turn.
	luck result.Number
}

// appState is an app while it is played.
type appState struct {
	app
	tenants []tenant
	// shares are running totals. The nth tenant has 1/n of the traffic of the first, which has 17%.
	shares []float64
	open   []conversation
	burst  int
	labels result.Labels
}

func (a app) script(s *scene) {
	state, total := &appState{app: a}, 0.0
	for i := range 200 {
		ease := s.rand.NormFloat64()
		total += 1 / float64(i+1)
		state.shares = append(state.shares, total)
		state.tenants = append(state.tenants, tenant{
			name: "tenant-" + strconv.Itoa(i+1), region: [...]string{"us", "eu", "asia"}[i%3], language: languages[i%len(languages)].name,
			pass: withOdds(0.9, math.Exp(0.6*ease)), score: 0.75 + 0.04*ease, latency: 1.5 * s.factor(0.3), cost: 0.004 * s.factor(0.4),
		})
	}
	every(1, state.step)(s)
}

// factor draws a log-normal number with a median of 1.
func (s *scene) factor(deviation float64) float64 { return math.Exp(deviation * s.rand.NormFloat64()) }

func (s *scene) uniqueID() string { return strconv.FormatUint(s.rand.Uint64(), 16) }

func (a *appState) step(s *scene) {
	load := 1 + 0.6*math.Cos(2*math.Pi*float64(s.minute)/day)
	turns := choose(a.conversations == nowhere, 1.0, 4)
	for range poisson(s.rand, a.perDay*load/turns/day) {
		a.open = append(a.open, a.converse(s, turns))
	}
	if a.stuck > 0 && s.since() == 0 {
		stuck := a.converse(s, 1)
		stuck.turns, stuck.luck = a.stuck, result.Some(1)
		a.open = append(a.open, stuck)
	}
	for i := range a.open {
		a.turn(s, &a.open[i], load)
	}
	a.open = slices.DeleteFunc(a.open, func(c conversation) bool { return c.turns == 0 })
}

// converse begins a conversation with so many turns on average. In three of ten, all turns share one verdict.
func (a *appState) converse(s *scene, turns float64) conversation {
	i, _ := slices.BinarySearch(a.shares, s.rand.Float64()*a.shares[len(a.shares)-1])
	c := conversation{call: call{tenant: a.tenants[i], bucket: s.rand.Float64()}, id: s.uniqueID(), turns: 1}
	if s.chance(0.2) {
		c.language = "en"
	}
	if c.language != "en" {
		c.pass = withOdds(c.pass, 0.8)
	}
	for !s.chance(1 / turns) {
		c.turns++
	}
	if s.chance(0.3) {
		c.luck = result.Some(s.rand.Float64())
	}
	return c
}

// turn emits a call with its verdict, latency and cost, and a judge's score of it.
func (a *appState) turn(s *scene, in *conversation, load float64) {
	in.turns--
	c := in.call
	if a.change != nil {
		a.change(s, &c)
	}
	r := a.describe(s, &c, in.id)
	if s.chance(0.01 / 3) {
		a.burst += 1 + s.rand.IntN(5)
	}
	if a.burst > 0 || s.chance(c.errors) {
		a.burst, r.Error = max(0, a.burst-1), "503 overloaded"
		s.emit(r)
		return
	}
	judged, passed := r, choose(in.luck.Valid, in.luck.Value, s.rand.Float64()) < c.pass
	r.Pass = result.VerdictOf(passed)
	r.Latency, r.Cost = result.Some(c.latency*(0.85+0.15*load)*s.factor(0.5)), result.Some(c.cost*s.factor(0.6))
	s.emit(r)
	score := c.score + choose(passed, 0, -0.3) + 0.1*s.rand.NormFloat64()
	judged.Check, judged.Score = "helpfulness", rounded(min(max(score, 0), 1), 2)
	s.emit(judged)
}

// describe returns what the results of a call share, which is valid until the next call.
func (a *appState) describe(s *scene, c *call, conversation string) result.Result {
	a.labels = append(a.labels[:0],
		result.Label{Name: "language", Value: c.language}, result.Label{Name: "region", Value: c.region},
		result.Label{Name: "request_id", Value: s.uniqueID()}, result.Label{Name: "tenant", Value: c.name})
	a.labels.Set(c.extra.Name, c.extra.Value)
	a.labels.Set("conversation", choose(a.conversations == inLabel, conversation, ""))
	return result.Result{Labels: a.labels, Version: c.version, Case: choose(a.conversations == inCase, conversation, "")}
}
