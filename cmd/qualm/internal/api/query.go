package api

import (
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/internal/usertext"
)

// The length of a page of a list.
const (
	defaultLimit = 100
	maxLimit     = 1000
)

// query reads a request's parameters. It keeps the first error, and tracks which were read
// so that a misspelt one is refused.
type query struct {
	values url.Values
	known  []string
	err    error
}

func (c *call) parseQuery() (err error) {
	if c.URL.RawQuery == "" {
		return nil
	}
	if c.query.values, err = url.ParseQuery(c.URL.RawQuery); err != nil {
		return statusf(http.StatusBadRequest, "the query string is malformed: %v", err)
	}
	return nil
}

func (q *query) fail(name, format string, args ...any) {
	if q.err == nil {
		q.err = statusf(http.StatusBadRequest, "parameter %s: %s", usertext.Quote(name), statusf(0, format, args...).message)
	}
}

func (q *query) all(name string) []string {
	if len(q.values) == 0 {
		return nil
	}
	if q.known == nil {
		q.known = make([]string, 0, 16)
	}
	q.known = append(q.known, name)
	return q.values[name]
}

func (q *query) text(name string) string {
	values := q.all(name)
	if len(values) == 0 {
		return ""
	}
	if len(values) > 1 {
		q.fail(name, "is given twice; keep one")
	}
	return values[0]
}

// choices reads words that are repeated or joined by commas.
func choices[T ~string](q *query, name string, allowed ...T) []T {
	var chosen []T
	for word := range strings.SplitSeq(strings.Join(q.all(name), ","), ",") {
		if word != "" && !slices.Contains(allowed, T(word)) {
			q.fail(name, "%s is unknown; write one of %v", usertext.Quote(word), allowed)
		} else if word != "" {
			chosen = append(chosen, T(word))
		}
	}
	return chosen
}

func (q *query) flag(name string) bool {
	text := q.text(name)
	if text == "" {
		return q.values.Has(name)
	}
	value, err := strconv.ParseBool(text)
	if err != nil {
		q.fail(name, "write true or false")
	}
	return value
}

func (q *query) number(name string, unset, least, most int) int {
	text := q.text(name)
	if text == "" {
		return unset
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < least || n > most {
		q.fail(name, "write a whole number from %d to %d", least, most)
		return unset
	}
	return n
}

func (q *query) limit() int { return q.number("limit", defaultLimit, 1, maxLimit) }

func (q *query) time(name string, now result.Time) result.Time {
	text := q.text(name)
	if text == "" {
		return 0
	}
	t, err := result.ParseMoment(text, now)
	if err != nil {
		q.fail(name, "%v", err)
	}
	return t
}

// labels reads the named parameters as labels, and any number of label=name=value.
func (q *query) labels(names ...string) result.Labels {
	var labels result.Labels
	for _, name := range names {
		labels.Set(name, q.text(name))
	}
	for _, pair := range q.all("label") {
		name, value, ok := strings.Cut(pair, "=")
		if !ok || name == "" {
			q.fail("label", "write it like label=language=de")
		}
		labels.Set(name, value)
	}
	return labels
}

// done returns the first mistake, once every parameter that the call takes has been asked for.
func (q *query) done() error {
	if len(q.values) == 0 {
		return q.err
	}
	for _, name := range slices.Sorted(maps.Keys(q.values)) {
		if !slices.Contains(q.known, name) {
			q.fail(name, "is unknown; did you mean %q?", usertext.Nearest(name, q.known))
		}
	}
	return q.err
}
