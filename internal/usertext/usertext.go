// Package usertext shortens and quotes what users wrote, and suggests the name that they meant.
package usertext

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

const (
	ellipsis = "…"
	// maxCompared limits the bytes that Nearest compares, since edit distance takes quadratic time.
	maxCompared = 256
)

// Cut shortens text to limit bytes, ending it with an ellipsis if it was longer.
func Cut(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	end := limit - len(ellipsis)
	for end > 0 && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end] + ellipsis
}

// Quote writes a user's text into a message: quoted, escaped and short.
func Quote(text string) string { return strconv.Quote(Cut(text, 80)) }

// Nearest returns the known name that is closest to a misspelt one.
func Nearest(name string, known []string) string {
	name = strings.ToLower(Cut(name, maxCompared))
	nearest, least := "", 0
	for i, candidate := range known {
		lower := strings.ToLower(candidate)
		distance := 2 * levenshtein.ComputeDistance(name, lower)
		// "latency_ms" means latency and "reasoning" reason, however long the rest is.
		if len(lower) > 3 && len(name) > 3 && (strings.Contains(name, lower) || strings.HasPrefix(lower, name)) {
			distance = min(distance, 3)
		}
		if i == 0 || distance < least {
			nearest, least = candidate, distance
		}
	}
	return nearest
}
