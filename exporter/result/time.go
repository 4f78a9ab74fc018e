package result

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"github.com/qualm/qualm/internal/usertext"
)

// Time is an instant in Unix nanoseconds. Zero means "none".
type Time int64

// maxTime leaves room to add a duration without overflow.
var maxTime = time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC)

// At converts t. A time before 1970 becomes -1, and one after 2200 becomes the
// start of that year. Normalize refuses both.
func At(t time.Time) Time {
	switch {
	case t.Unix() < 0:
		return -1
	case t.After(maxTime):
		return Time(maxTime.UnixNano())
	}
	return Time(max(1, t.UnixNano()))
}

// Std returns t in UTC, or the zero time.Time for none.
func (t Time) Std() time.Time {
	if t == 0 {
		return time.Time{}
	}
	return time.Unix(0, int64(t)).UTC()
}

// Add returns t+d.
func (t Time) Add(d time.Duration) Time { return t + Time(d) }

// Sub returns t-u.
func (t Time) Sub(u Time) time.Duration { return time.Duration(t - u) }

// Truncate rounds t down to a multiple of d since the Unix epoch.
func (t Time) Truncate(d time.Duration) Time { return t - t%Time(d) }

// String writes t in RFC 3339, to the second.
func (t Time) String() string { return t.Std().Format(time.RFC3339) }

// MarshalJSON writes RFC 3339, or null.
func (t Time) MarshalJSON() ([]byte, error) {
	if t == 0 {
		return []byte("null"), nil
	}
	return t.Std().MarshalJSON()
}

// UnmarshalJSON reads RFC 3339 or null.
func (t *Time) UnmarshalJSON(data []byte) error {
	var std *time.Time
	err := json.Unmarshal(data, &std)
	*t = 0
	if std != nil {
		*t = At(*std)
	}
	return err
}

// The seconds of each layout may have a fraction.
var timeLayouts = []string{
	time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05Z07",
	"2006-01-02T15:04Z07:00", "2006-01-02T15:04", time.DateOnly,
}

// ParseTime reads RFC 3339 or Unix seconds. A space may stand for the T, and
// no zone means UTC.
func ParseTime(text string) (Time, error) {
	if len(text) >= len(time.DateOnly) && text[4] == '-' {
		standard := strings.ToUpper(strings.Replace(text, " ", "T", 1))
		for _, layout := range timeLayouts {
			if t, err := time.Parse(layout, standard); err == nil {
				return At(t), nil
			}
		}
	} else if seconds, err := strconv.ParseFloat(text, 64); err == nil {
		return UnixSeconds(seconds)
	}
	return 0, fmt.Errorf("%s is not a time; write RFC 3339, such as 2026-01-31T08:00:00Z, or Unix seconds", usertext.Quote(text))
}

// UnixSeconds converts seconds since 1970, to the microsecond.
func UnixSeconds(seconds float64) (Time, error) {
	if !(seconds >= 0 && seconds < float64(maxTime.Unix())) {
		return 0, fmt.Errorf("%.0f is not a time in Unix seconds; if it is in milliseconds, divide it by 1000", seconds)
	}
	return At(time.UnixMicro(int64(math.Round(seconds * 1e6)))), nil
}

// ParseMoment reads a time as ParseTime does, or "now", or how long ago, such as 90m or 7d.
func ParseMoment(text string, now Time) (Time, error) {
	if text == "now" {
		return now, nil
	}
	if ago, err := model.ParseDuration(text); err == nil && text != "0" {
		return max(1, now.Add(-time.Duration(ago))), nil
	}
	return ParseTime(text)
}
