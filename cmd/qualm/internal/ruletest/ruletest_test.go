package ruletest

import (
	"path/filepath"
	"testing"
)

// TestScenarios runs the rule tests that lie beside each kind of rule. cmd/qualm tests how a mismatch is shown.
func TestScenarios(t *testing.T) {
	shared, _ := filepath.Glob("../../../../rules/testdata/*.yml")
	ofKinds, _ := filepath.Glob("../../../../rules/*/testdata/*.yml")
	if len(shared) == 0 || len(ofKinds) == 0 {
		t.Fatal("the scenarios are not where they were")
	}
	for _, path := range append(shared, ofKinds...) {
		results, err := Run(path)
		if err != nil {
			t.Error(err)
		}
		for _, r := range results {
			t.Run(filepath.Base(path)+"/"+r.Name, func(t *testing.T) {
				if r.Failure != "" {
					t.Error(r.Failure)
				}
			})
		}
	}
}
