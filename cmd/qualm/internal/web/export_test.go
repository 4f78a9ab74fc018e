package web

import (
	"slices"
	"testing"

	"github.com/qualm/qualm/rules"
)

// RemoveRuleForm makes a kind look like a new one, which has no fields yet. The test must not be parallel.
func RemoveRuleForm(t *testing.T, kind rules.Kind) {
	all := ruleKinds
	t.Cleanup(func() { ruleKinds = all })
	ruleKinds = withPlainForms(slices.DeleteFunc(slices.Clone(all), func(k ruleKind) bool { return k.Kind == kind }))
}
