package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// layers lists the packages from the top; a package below one of them belongs to it.
var layers = []string{
	"cmd", "bridge", "bridge/alertmanager", "bridge/journal", "bridge/engine", "bridge/incident",
	"rules", "exporter", "exporter/series", "exporter/formats", "exporter/result", "internal",
}

func layerOf(path string) (layer int) {
	for i, name := range layers {
		if path == name || strings.HasPrefix(path, name+"/") {
			layer = i // later names are the more exact
		}
	}
	return layer
}

func TestImportsRunOneWayAndTheFoldIsPure(t *testing.T) {
	const module = "github.com/qualm/qualm/"
	pure := []string{"bridge/engine", "bridge/incident", "rules", "exporter/series"}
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
			} else if ours && slices.Contains(pure, from) && slices.Contains(impure, imported) {
				t.Errorf("%s must stay pure, but imports %s", from, imported)
			}
		}
	}
}
