package demo

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/runs"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
)

// The story: support-bot's nightly suite is steady until a release makes it curt with
// upset customers. The next release fixes that.
const (
	storyDays   = 21
	pinnedDay   = 7
	brokenDay   = 16
	fixedDay    = 18
	nightlyHour = 2
)

var nightly = series.Scope{Subject: "support-bot", Suite: "nightly", Env: "prod"}

func (p *player) play(ctx context.Context) error {
	p.receiver.printf("Playing %d made-up days of two agents through qualm's engine and its embedded Alertmanager.\n", storyDays)
	random := rand.New(rand.NewPCG(7, 7))
	for hour := range storyDays * 24 {
		day := hour / 24
		if err := p.advance(ctx, p.day(0).Add(time.Duration(hour)*time.Hour)); err != nil {
			return err
		}
		if err := p.send(ctx, liveTraffic(random, hour)); err != nil {
			return err
		}
		if hour%24 != nightlyHour {
			continue
		}
		if line, ok := narration[day]; ok {
			p.receiver.printf("Day %2d  %s", day+1, line)
		}
		if err := p.send(ctx, nightlyRun(random, day)); err != nil {
			return err
		}
		if day == pinnedDay {
			if _, err := p.project.Runs.ChangeBaseline(ctx, engine.PinChange{Run: runs.Key{Scope: nightly}}); err != nil {
				return err
			}
		}
	}
	defer p.clock.Store(0)
	return p.advance(ctx, p.end)
}

var narration = map[int]string{
	0:             "support-bot v3 runs its nightly suite of 40 cases. One or two are flaky, which pages nobody.",
	pinnedDay:     "The team pins the run as known good.",
	brokenDay:     "v4 ships, with a shorter system prompt. Every request still returns 200.",
	brokenDay + 1: "Still red, and already reported, so there is no second page.",
	fixedDay:      "v5 puts the instructions on tone back.",
}

var (
	topics = []string{"refund", "late-delivery", "password-reset", "invoice", "cancellation", "warranty", "address-change", "double-charge", "damaged-item", "plan-upgrade"}
	moods  = []string{"calm", "confused", "hurried", "upset"}
	// What the judge says of v4's answers to upset customers.
	complaints = []string{
		"Dismissive: tells the customer to read the policy, and offers no apology.",
		"Blames the customer for the problem and ends the conversation.",
		"Correct but cold: two words in answer to a third complaint.",
	}
)

func nightlyRun(random *rand.Rand, day int) (results []result.Result) {
	version, broken := "v3", day >= brokenDay && day < fixedDay
	if broken {
		version = "v4"
	} else if day >= fixedDay {
		version = "v5"
	}
	for i := range len(topics) * len(moods) {
		topic, mood := topics[i/len(moods)], moods[i%len(moods)]
		base := result.Result{
			Subject: nightly.Subject, Suite: nightly.Suite, Env: nightly.Env, Run: strconv.Itoa(101 + day), Case: topic + "-" + mood, Version: version,
		}
		tone, accuracy := judged(random, base, "tone", 0.88, "Warm, and owns the problem."), judged(random, base, "accuracy", 0.92, "Agrees with the policy.")
		if broken && mood == "upset" {
			tone = judged(random, base, "tone", 0.25, complaints[i/len(moods)%len(complaints)])
		}
		if topic == "warranty" && mood == "confused" && random.IntN(3) == 0 {
			accuracy = judged(random, base, "accuracy", 0.4, "Gives 12 months of warranty, where the policy says 24.")
		}
		results = append(results, tone, accuracy, overall(random, base, tone, accuracy))
	}
	return results
}

func liveTraffic(random *rand.Rand, hour int) (results []result.Result) {
	for i := range 6 + random.IntN(6) {
		call := result.Result{Subject: "search-agent", Env: "prod", Case: fmt.Sprintf("trace-%d-%d", hour, i), Version: "2.4"}
		call.Labels.Set("language", []string{"en", "en", "de", "fr"}[random.IntN(4)])
		relevance := judged(random, call, "relevance", 0.86, "Answers the question from the right page.")
		if random.IntN(20) == 0 {
			relevance = judged(random, call, "relevance", 0.35, "Cites a page that does not mention the product.")
		}
		results = append(results, relevance, overall(random, call, relevance))
	}
	return results
}

func judged(random *rand.Rand, r result.Result, check string, about float64, reason string) result.Result {
	score := math.Round(100*min(1, max(0, about+0.04*random.NormFloat64()))) / 100
	r.Check, r.Score, r.Pass, r.Reason, r.Judge = check, result.Some(score), result.VerdictOf(score >= 0.6), reason, "rubric-2"
	return r
}

// overall sums up a case as eval tools do: its mean score, and the reason of a check that failed.
func overall(random *rand.Rand, r result.Result, checks ...result.Result) result.Result {
	r.Score, r.Pass = result.Some(0), result.Passed
	for _, check := range checks {
		r.Score.Value += check.Score.Value / float64(len(checks))
		if check.Pass == result.Failed {
			r.Pass, r.Reason = result.Failed, check.Reason
		}
	}
	tokens := float64(600 + random.IntN(500))
	r.Tokens, r.Cost, r.Latency = result.Some(tokens), result.Some(tokens*4e-6), result.Some(1.4*math.Exp(0.3*random.NormFloat64()))
	return r
}
