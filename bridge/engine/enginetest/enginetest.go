// Package enginetest has what tests of the engine and of kinds of rule share.
package enginetest

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/ingest"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/rules/rulefmt"
)

// Epoch is when simulations begin.
var Epoch = result.At(time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC))

// Must returns a value, or panics with the error.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Settings returns settings with a YAML list of rules, and the slice "language".
func Settings(t testing.TB, rulesYAML string) engine.Settings {
	t.Helper()
	s := engine.Settings{Slices: []string{"language"}}
	if err := yaml.Unmarshal([]byte(rulesYAML), &s.Rules); err != nil {
		t.Fatal(err)
	}
	for _, spec := range s.Rules {
		if _, err := rulefmt.Compile(spec, s.Slices); err != nil {
			t.Fatal(err)
		}
	}
	return s
}

// Upload returns the entry of a request with some results.
func Upload(now result.Time, sending ingest.Sending, results ...result.Result) *engine.Entry {
	var request ingest.Request
	request.Reset(now)
	for i := range results {
		Must(0, results[i].Normalize(now))
		Must(0, request.Add(&results[i]))
	}
	return &engine.Entry{Upload: request.Upload(sending)}
}

// WantPlainWords fails the test if `why` prints what is no number or word.
func WantPlainWords(t *testing.T, s *engine.Simulation) {
	t.Helper()
	for _, g := range Must(s.Rules.Why(engine.Question{Limit: 1000})).Groups {
		Must(json.Marshal(g.Last.View()))
		text := g.Explanation
		if !strings.HasSuffix(text, ".") || strings.Contains(text, "NaN") || strings.Contains(text, "Inf") || strings.Contains(text, "%!") {
			t.Fatal(text)
		}
	}
}

// Format1 returns a simulation whose entries are of format 1, until a Term upgrades it.
func Format1(settings engine.Settings) *engine.Simulation {
	s := engine.NewSimulation(engine.Settings{}, Epoch)
	s.Engine, s.KeepUploads = engine.New(), true
	s.Submit(&engine.Entry{Settings: &settings})
	return s
}
