package monitor

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/prometheus/common/model"
	"github.com/robfig/cron/v3"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/internal/usertext"
)

var namedSchedules = map[string]string{"hourly": "0 * * * *", "daily": "0 0 * * *", "weekly": "0 0 * * MON"}

// cronLine spells a name, or a period that divides an hour or a day, as cron does.
func cronLine(text string) string {
	parsed, _ := model.ParseDuration(text) // what is no period is 0
	switch period := time.Duration(parsed); {
	case namedSchedules[text] != "":
		return namedSchedules[text]
	case period > 0 && period%time.Hour == 0 && 24*time.Hour%period == 0:
		return fmt.Sprintf("0 */%d * * *", period/time.Hour)
	case period > 0 && period%time.Minute == 0 && time.Hour%period == 0:
		return fmt.Sprintf("*/%d * * * *", period/time.Minute)
	}
	return text
}

func parseSchedule(text string) (cron.Schedule, error) {
	const fix = `write hourly, 6h, daily, weekly, or a cron line of five fields such as "30 2 * * MON-FRI"`
	if strings.Contains(text, "TZ=") {
		return nil, errors.New("a schedule follows the configuration's `timezone`; leave the zone out")
	}
	schedule, err := cron.ParseStandard(cronLine(strings.TrimSpace(text)))
	if err != nil || len(text) > result.MaxName {
		return nil, fmt.Errorf("%s is no schedule; %s", usertext.Quote(text), fix)
	}
	if schedule.Next(time.Unix(0, 0).UTC()).IsZero() {
		return nil, fmt.Errorf("%s names a day that never comes; %s", usertext.Quote(text), fix)
	}
	return schedule, nil
}

const everyHour = 1<<24 - 1

// nextTime returns the schedule's first time after another. When the clocks
// change, cron itself would skip a time of day in spring and repeat it in
// autumn, so a schedule that names hours is worked out in wall-clock time.
func nextTime(schedule cron.Schedule, after time.Time) time.Time {
	if spec, ok := schedule.(*cron.SpecSchedule); !ok || spec.Hour&everyHour == everyHour {
		return schedule.Next(after)
	}
	for wall := schedule.Next(sameWallClock(after, time.UTC)); !wall.IsZero(); wall = schedule.Next(wall) {
		next := sameWallClock(wall, after.Location())
		next = next.Add(max(0, wall.Sub(sameWallClock(next, time.UTC)))) // a time that was skipped comes late, never early
		if next.After(after) {
			return next
		}
	}
	return time.Time{}
}

func sameWallClock(t time.Time, zone *time.Location) time.Time {
	return time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), 0, zone)
}

// parseBound reads a start or an end. A date stands for its beginning, so many days on.
func parseBound(text string, zone *time.Location, days int) (result.Time, error) {
	if text == "" {
		return 0, nil
	}
	bound, err := time.ParseInLocation(time.DateOnly, text, zone)
	if bound = bound.AddDate(0, 0, days); err != nil {
		bound, err = time.Parse(time.RFC3339, text)
	}
	if err != nil || bound.Year() < 1971 || bound.Year() > 2200 {
		return 0, fmt.Errorf("%s is no date from 1971 to 2200; write it like 2027-03-01 or 2027-03-01T18:00:00Z", usertext.Quote(text))
	}
	return result.At(bound), nil
}
