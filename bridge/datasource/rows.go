package datasource

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/internal/usertext"
	"github.com/qualm/qualm/rules"
	"github.com/qualm/qualm/rules/query"
)

// exportedPrefix is put before a label name that is taken, as in Prometheus's scrapes.
const exportedPrefix = "exported_"

// sanitizeRows makes the rows' labels valid for alerts, and checks that no two rows have the same labels.
func sanitizeRows(rows []query.Row) error {
	if len(rows) > query.MaxRows {
		return errTooManyRows
	}
	seen := make(map[string]bool, len(rows))
	for i := range rows {
		labels := sanitizeLabels(rows[i].Labels)
		if len(labels) > result.MaxLabels {
			return fmt.Errorf("a row has %d labels, over the limit of %d; aggregate by those that matter", len(labels), result.MaxLabels)
		}
		key := labels.Key()
		if seen[key] {
			return fmt.Errorf("several rows have the labels {%s}; aggregate them, or add a label or text column that tells them apart", usertext.Cut(labels.String(), result.MaxName))
		}
		rows[i].Labels, seen[key] = labels, true
	}
	return nil
}

var invalidInName = regexp.MustCompile(`[^a-zA-Z0-9_]`)

// sanitizeLabels keeps valid names, and replaces each other name with a similar one that is valid
// and unused.
func sanitizeLabels(labels result.Labels) result.Labels {
	usable := func(name string) bool { return rules.ValidLabelName(name) && !slices.Contains(rules.AlertLabels, name) }
	sanitized := make(result.Labels, 0, len(labels))
	for _, l := range labels {
		name := l.Name
		if !usable(name) || len(name) > result.MaxName {
			name = invalidInName.ReplaceAllString(result.Shorten(name), "_")
			for !usable(name) || labels.Get(name) != "" || sanitized.Get(name) != "" {
				name = exportedPrefix + name
			}
		}
		sanitized.Set(name, result.Shorten(strings.ToValidUTF8(l.Value, "\uFFFD")))
	}
	return sanitized
}

// valueOf converts NaN to no value, and an infinity to the largest number that a threshold can be.
func valueOf(v float64) result.Number {
	switch {
	case math.IsNaN(v):
		return result.Number{}
	case math.IsInf(v, 0):
		return result.Some(math.Copysign(result.MaxNumber, v))
	}
	return result.Some(v)
}
