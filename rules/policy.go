package rules

import (
	"fmt"
	"time"

	"github.com/qualm/qualm/rules/words"
)

// MaxStreak is the longest streak that a rule may ask for.
const MaxStreak = 1000

// AlertPolicy says when breaches become an alert, and when that repeats and ends.
type AlertPolicy struct {
	// The alert fires when Need of the last Of evaluations breached.
	Need, Of     int
	RecoverAfter int
	Cooldown     time.Duration
	Repeats      bool
	// RepeatEvery is the least time between notifications. Zero leaves it to the kind of rule.
	RepeatEvery time.Duration
	// Manual leaves resolving to a person.
	Manual bool
}

// StreakPhrase words the streak, given what one evaluation and several are called.
func (p *AlertPolicy) StreakPhrase(one, several string) string {
	switch p.Need {
	case 1:
		return one
	case p.Of:
		return fmt.Sprintf("%d %s in a row", p.Need, several)
	}
	return fmt.Sprintf("%d of the last %d %s", p.Need, p.Of, several)
}

// StreakSuffix is StreakPhrase for the end of a clause. It is empty for a streak of 1.
func (p *AlertPolicy) StreakSuffix(several string) string {
	if p.Need == 1 {
		return ""
	}
	return " in " + p.StreakPhrase("", several)
}

func (p *AlertPolicy) clauses() (clauses []string) {
	add := func(applies bool, clause string) {
		if applies {
			clauses = append(clauses, clause)
		}
	}
	add(p.RecoverAfter > 1, fmt.Sprintf("it recovers after %d ok steps", p.RecoverAfter))
	add(p.Repeats && p.RepeatEvery == 0, "it repeats on further breaches")
	add(p.RepeatEvery > 0, "it repeats at most every "+words.Duration(p.RepeatEvery))
	add(p.Cooldown > 0, "it fires at most once in "+words.Duration(p.Cooldown))
	add(p.Manual, "a person must resolve it")
	return clauses
}

func (p *AlertPolicy) recoveryPhrase() string {
	phrase := words.Plural(float64(p.RecoverAfter), "ok step") + " in a row"
	if p.Of > p.Need {
		phrase += fmt.Sprintf(", with fewer than %d breaches in the last %d", p.Need, p.Of)
	}
	return phrase
}
