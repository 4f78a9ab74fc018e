package rules

import (
	"slices"
	"time"

	"github.com/qualm/qualm/exporter/result"
)

const (
	// Ticks come each minute, so a longer gap between entries means that nothing was running or being stored.
	longestGap = 2 * time.Minute
	// outagesKept covers the longest window, the one before it, and the longest delay.
	outagesKept = 90 * Day
	maxOutages  = 1000
)

// Downtime records when qualm was not listening. Silence during it is no evidence.
type Downtime struct {
	Total   time.Duration
	Outages []Interval
}

// note counts the gap between two entries as downtime, if it is long or ended with a start.
func (d *Downtime) note(from, to result.Time, afterStart bool) {
	if from == 0 || to == from || !afterStart && to.Sub(from) <= longestGap {
		return
	}
	d.Total += to.Sub(from)
	d.Outages = slices.DeleteFunc(d.Outages, func(o Interval) bool { return to.Sub(o.To) > outagesKept })
	if len(d.Outages) == maxOutages {
		// Joining the oldest two overstates downtime, which can delay an alert but cannot cause one.
		d.Outages[1].From = d.Outages[0].From
		d.Outages = d.Outages[1:]
	}
	d.Outages = append(d.Outages, Interval{From: from, To: to})
}

// Within returns how much of [from, to) was downtime.
func (d *Downtime) Within(from, to result.Time) (down time.Duration) {
	for _, o := range slices.Backward(d.Outages) {
		if o.To <= from {
			break
		}
		down += max(0, min(o.To, to).Sub(max(o.From, from)))
	}
	return down
}
