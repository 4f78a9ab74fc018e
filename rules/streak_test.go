package rules

import (
	"strings"
	"testing"
	"time"

	"github.com/qualm/qualm/exporter/result"
)

func TestStreak(t *testing.T) {
	for _, c := range []struct {
		name         string
		policy       AlertPolicy
		start        State
		incidentOpen bool
		// outcomes has one a minute: x is a breach, and a dot is ok. want has the first letter of each state after it.
		outcomes, want string
	}{
		{name: "in a row", policy: AlertPolicy{Need: 3, Of: 3}, outcomes: "xx.xxx.", want: "ppoppfo"},
		{name: "some of the last few", policy: AlertPolicy{Need: 2, Of: 3}, outcomes: "x..x.x", want: "poopof"},
		{name: "no recovery while enough breaches count", policy: AlertPolicy{Need: 2, Of: 4}, outcomes: "xx...", want: "pfffo"},
		{name: "a breach restarts the recovery", policy: AlertPolicy{Need: 1, Of: 1, RecoverAfter: 2}, outcomes: "x.x..", want: "ffffo"},
		{name: "a recovery forgets the breaches", policy: AlertPolicy{Need: 2, Of: 3}, outcomes: "x.x.x", want: "pofop"},
		{name: "cooldown", policy: AlertPolicy{Need: 1, Of: 1, Cooldown: 4 * time.Minute}, outcomes: "x.xxx", want: "foccf"},
		{name: "no cooldown with an open incident", policy: AlertPolicy{Need: 1, Of: 1, Cooldown: time.Hour}, incidentOpen: true, outcomes: "x.x", want: "fof"},
		{name: "suppressed until it recovers", policy: AlertPolicy{Need: 1, Of: 1}, start: Suppressed, outcomes: "xx.x", want: "ssof"},
	} {
		streak, now := Streak{State: c.start}, result.At(time.Date(2027, 3, 1, 0, 0, 0, 0, time.UTC))
		var got strings.Builder
		for _, letter := range c.outcomes {
			outcome := OK
			if letter == 'x' {
				outcome = Breach
			}
			streak.Add(&c.policy, outcome, now, c.incidentOpen)
			got.WriteByte(streak.State.String()[0])
			now = now.Add(time.Minute)
		}
		if got.String() != c.want {
			t.Errorf("%s: %s gave %s, want %s", c.name, c.outcomes, &got, c.want)
		}
	}
}
