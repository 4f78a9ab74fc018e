package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// layer is a set of packages that may import each other, and those of the layers below.
type layer struct {
	// A package belongs to the longest of all the paths that it lies under.
	paths []string
	// pure packages reach no disk, network, log or random source.
	pure bool
}

// layers lists them from the top.
var layers = []layer{
	{paths: []string{"cmd"}},
	{paths: []string{"bridge", "bridge/monitor/runner", "bridge/source/poller"}},
	{paths: []string{"bridge/alertmanager"}},
	{paths: []string{"bridge/journal"}},
	{paths: []string{"bridge/engine"}, pure: true},
	{paths: []string{"bridge/stored", "bridge/ingest"}, pure: true},
	{paths: []string{"bridge/monitor", "bridge/source", "bridge/review"}, pure: true},
	{paths: []string{"bridge/incident", "bridge/runs"}, pure: true},
	{paths: []string{"bridge/dedup", "bridge/refusal"}, pure: true},
	{paths: []string{"rules"}, pure: true},
	{paths: []string{"exporter"}},
	{paths: []string{"exporter/series", "exporter/compare"}, pure: true},
	{paths: []string{"exporter/formats"}},
	{paths: []string{"exporter/result"}},
	{paths: []string{"internal"}},
}

func layerOf(path string) (index int) {
	longest := 0
	for i, l := range layers {
		for _, root := range l.paths {
			if strings.HasPrefix(path+"/", root+"/") && len(root) > longest {
				index, longest = i, len(root)
			}
		}
	}
	return index
}

func TestImportsRunOneWayAndTheEngineIsPure(t *testing.T) {
	const module = "github.com/qualm/qualm/"
	impure := []string{"os", "net", "net/http", "math/rand", "math/rand/v2", "crypto/rand", "log/slog"}
	output, err := exec.Command("go", "list", "-deps", "-f", `{{.ImportPath}} {{join .Imports " "}}`, ".").Output()
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(output)) {
		fields := strings.Fields(line)
		if strings.Contains(fields[0], "jsonnet") || strings.Contains(fields[0], "grafana-foundation") {
			t.Errorf("%s is linked into the program", fields[0])
		}
		from, ours := strings.CutPrefix(fields[0], module)
		for _, imported := range fields[1:] {
			if to, own := strings.CutPrefix(imported, module); own && layerOf(to) < layerOf(from) {
				t.Errorf("%s imports %s, which is above it", from, to)
			} else if ours && layers[layerOf(from)].pure && slices.Contains(impure, imported) {
				t.Errorf("%s must stay pure, but imports %s", from, imported)
			}
		}
	}
}
