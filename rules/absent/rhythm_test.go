package absent

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
)

// A sender returns the hour of its next result. Hour 0 is a Monday's midnight.
type sender func(r *rand.Rand, hour float64) float64

func isWeekend(hour float64) bool { return int(hour/24)%7 >= 5 }

func atRandom(perDay float64) sender {
	return func(r *rand.Rand, hour float64) float64 { return hour + r.ExpFloat64()*24/perDay }
}

func inOfficeHours(perDay, atWeekends float64) sender {
	return func(r *rand.Rand, hour float64) float64 {
		for {
			hour += r.ExpFloat64() * 9 / perDay
			if ofDay := math.Mod(hour, 24); ofDay >= 9 && ofDay < 18 && (!isWeekend(hour) || r.Float64() < atWeekends/perDay) {
				return hour
			}
		}
	}
}

func onWeeknights(r *rand.Rand, hour float64) float64 {
	hour = 24*math.Floor(hour/24) + 26 + r.Float64()
	for isWeekend(hour) {
		hour += 24
	}
	return hour
}

func inBursts(r *rand.Rand, hour float64) float64 { return hour + 24*math.Exp(1.5*r.NormFloat64()) }

func TestHealthySendersSeldomPassTheirLimit(t *testing.T) {
	const years = 200
	for name, next := range map[string]sender{
		"one a week": atRandom(1.0 / 7), "one in three days": atRandom(1.0 / 3), "one a day": atRandom(1), "3 a day": atRandom(3), "20 a day": atRandom(20),
		"a trickle": inOfficeHours(15, 1), "3 a working day": inOfficeHours(3, 0.5), "by hand": inOfficeHours(0.5, 0),
		"weeknights": onWeeknights, "bursts": inBursts,
	} {
		pages, r := 0, rand.New(rand.NewPCG(1, 2))
		for range years { // each begins young
			var a arrivals
			for hour := next(r, 24*7*r.Float64()); hour < 365*24; hour = next(r, hour) {
				now := result.Time(hour * float64(time.Hour))
				if wait := now.Sub(a.Last); wait >= 2*a.longest() {
					if learned := a.rhythm(); learned.allowed > 0 && wait >= learned.allowed && learned.busyShare >= busyJob {
						pages++
					}
				}
				a.add(now, series.Day(hour/24), true)
			}
		}
		t.Logf("%s: %.3f false pages a year", name, float64(pages)/years)
		if pages > years/10 && name != "bursts" || pages > years/5 {
			t.Errorf("%s: %d false pages in %d years", name, pages, years)
		}
	}
}
