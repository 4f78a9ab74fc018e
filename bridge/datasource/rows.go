package datasource

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/internal/usertext"
	"github.com/qualm/qualm/rules"
)

// renamed goes before a name that is taken, as in Prometheus's scrapes.
const renamed = "exported_"

// fit makes an answer's labels fit for alerts, and checks that each row is a group of its own.
func fit(rows []rules.Row) error {
	if len(rows) > engine.MaxRows {
		return errManyRows
	}
	seen := make(map[string]bool, len(rows))
	for i := range rows {
		labels := fitLabels(rows[i].Labels)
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

var unfitInName = regexp.MustCompile(`[^a-zA-Z0-9_]`)

// fitLabels lets a name that is fit keep it, and gives the others the nearest that is free.
func fitLabels(labels result.Labels) result.Labels {
	usable := func(name string) bool { return rules.ValidLabelName(name) && !slices.Contains(rules.AlertLabels, name) }
	fitted := make(result.Labels, 0, len(labels))
	for _, l := range labels {
		name := l.Name
		if !usable(name) || len(name) > result.MaxName {
			name = unfitInName.ReplaceAllString(result.Shorten(name), "_")
			for !usable(name) || labels.Get(name) != "" || fitted.Get(name) != "" {
				name = renamed + name
			}
		}
		fitted.Set(name, result.Shorten(strings.ToValidUTF8(l.Value, "\uFFFD")))
	}
	return fitted
}

// valueOf takes NaN for no value, and an infinity for the largest that a limit can be.
func valueOf(v float64) result.Number {
	switch {
	case math.IsNaN(v):
		return result.Number{}
	case math.IsInf(v, 0):
		return result.Some(math.Copysign(result.MaxNumber, v))
	}
	return result.Some(v)
}
