package web

import (
	"fmt"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
)

// humanize writes a name such as insufficient_data for people.
func humanize(name string) string { return strings.ReplaceAll(name, "_", " ") }

func capitalize(text string) string {
	if text == "" {
		return ""
	}
	first, size := utf8.DecodeRuneInString(text)
	return string(unicode.ToUpper(first)) + text[size:]
}

// camel writes a check's name as rules are named: answer-relevance gives AnswerRelevance.
func camel(name string) (joined string) {
	for word := range strings.FieldsFuncSeq(name, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		joined += capitalize(word)
	}
	return joined
}

// sentence capitalizes a message, and ends it with a full stop.
func sentence(text string) string {
	if text == "" || strings.ContainsAny(text[len(text)-1:], ".?") {
		return capitalize(text)
	}
	return capitalize(text) + "."
}

// count writes a number of results, with commas.
func count(n float64) string {
	digits := strconv.FormatFloat(n, 'f', 0, 64)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return count(float64(n)) + " " + noun
}

// webURL returns an address if it is safe to link to, and otherwise nothing.
func webURL(address string) string {
	if link, err := url.Parse(address); err == nil && link.Host != "" && (link.Scheme == "http" || link.Scheme == "https") {
		return link.String()
	}
	return ""
}

// approximate writes a duration in the one unit that suits it.
func approximate(d time.Duration) string {
	d = d.Abs()
	switch {
	case d < time.Minute:
		return "under a minute"
	case d < time.Hour:
		return fmt.Sprintf("%d min", d/time.Minute)
	case d < 48*time.Hour:
		return plural(int(d/time.Hour), "hour")
	}
	return fmt.Sprintf("%d days", d/(24*time.Hour))
}

func (v *Visit) ago(t result.Time) string {
	switch d := v.now.Sub(t); {
	case d.Abs() < time.Minute:
		return "just now"
	case d < 0:
		return "in " + approximate(d)
	default:
		return approximate(d) + " ago"
	}
}

func (v *Visit) when(t result.Time) string {
	return v.date(v.calendar.Day(t)) + v.local(t).Format(", 15:04")
}

var timestamp = regexp.MustCompile(`(^|\s)\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ`)

// localTimes shows the RFC 3339 times in a text in the project's time zone. Some such texts are stored, so they cannot be values.
func (v *Visit) localTimes(explanation string) string {
	return timestamp.ReplaceAllStringFunc(explanation, func(match string) string {
		stamp := strings.TrimSpace(match)
		t, err := result.ParseTime(stamp)
		if err != nil {
			return match
		}
		return strings.TrimSuffix(match, stamp) + v.when(t)
	})
}

// date writes a day, with its year once that could be mistaken.
func (v *Visit) date(day series.Day) string {
	layout := "Jan 2"
	if v.today()-day > 300 {
		layout = "Jan 2, 2006"
	}
	return series.Calendar{Zone: time.UTC}.Start(day).Std().UTC().Format(layout)
}
