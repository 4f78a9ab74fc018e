package monitor

import (
	"strings"
	"testing"
	"time"
	_ "time/tzdata"
)

func TestTheNextTimeOfASchedule(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ schedule, after, want string }{
		{"hourly", "2027-03-01T10:00:00+01:00", "2027-03-01T11:00:00+01:00"},
		{"15m", "2027-03-01T10:20:00+01:00", "2027-03-01T10:30:00+01:00"},
		{"6h", "2027-03-01T10:20:00+01:00", "2027-03-01T12:00:00+01:00"},
		{"weekly", "2027-03-02T10:00:00+01:00", "2027-03-08T00:00:00+01:00"},
		// The clocks skip 02:30 in spring, and show it twice in autumn.
		{"30 2 * * *", "2027-03-28T00:00:00+01:00", "2027-03-28T03:30:00+02:00"},
		{"30 2 * * *", "2027-10-31T02:30:00+01:00", "2027-11-01T02:30:00+01:00"},
		{"30 2 * * *", "2027-10-31T02:30:00+02:00", "2027-11-01T02:30:00+01:00"},
		{"hourly", "2027-10-31T02:00:00+02:00", "2027-10-31T02:00:00+01:00"},
	} {
		schedule, err := parseSchedule(c.schedule)
		if err != nil {
			t.Fatal(err)
		}
		after, err := time.Parse(time.RFC3339, c.after)
		if err != nil {
			t.Fatal(err)
		}
		if got := nextTime(schedule, after.In(berlin)).Format(time.RFC3339); got != c.want {
			t.Errorf("%q after %s: got %s, want %s", c.schedule, c.after, got, c.want)
		}
	}
}

func TestBadSchedulesAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"7h":               "is no schedule",
		"* * *":            "is no schedule",
		"0 0 30 2 *":       "never comes",
		"TZ=UTC 0 0 * * *": "leave the zone out",
	} {
		if _, err := parseSchedule(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}
