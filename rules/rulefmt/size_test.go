package rulefmt

import (
	"fmt"
	"regexp/syntax"
	"strings"
	"testing"

	"github.com/qualm/qualm/rules"
)

func TestCheckSize(t *testing.T) {
	var names []string
	overrides := map[string]Tuning{}
	for i := range 1000 {
		names = append(names, fmt.Sprintf(`%d-bot\\.v1`, i))
		overrides[names[i]] = Tuning{}
	}
	list, repeats := `subject=~"`+strings.Join(names, "|")+`"`, strings.Repeat("a{1000}", 200)
	const tooLarge = "match: is over the limit of 250000 characters"
	for name, c := range map[string]struct {
		spec Spec
		want string
	}{
		"a long list of names":       {spec: Spec{Match: rules.List{list}}},
		"many overrides":             {spec: Spec{Match: rules.List{`suite=~"safety|tone", env!="pr"`}, Overrides: overrides}},
		"a short mistake":            {spec: Spec{Match: rules.List{`suite=~"a`}}},
		"repeats within the limit":   {spec: Spec{Match: rules.List{`check=~"` + repeats + `"`}}},
		"repeats in two texts":       {Spec{Match: rules.List{`check=~"` + repeats + `"`, `env!~"` + repeats + `"`}}, tooLarge},
		"escaped repeats":            {Spec{Match: rules.List{`check=~"` + strings.Repeat(`a\x7b1000}`, 300) + `"`}}, tooLarge},
		"nested repeats":             {Spec{Match: rules.List{`check=~"((` + strings.Repeat("ab", 150) + `){30}){30}"`}}, tooLarge},
		"valid only within brackets": {Spec{Match: rules.List{`check=~"` + repeats + `)(` + repeats + `"`}}, tooLarge},
		"a mistake after repeats":    {Spec{Match: rules.List{`check=~"` + repeats + `", env`}}, "write matchers like"},
		"a long list, overridden":    {Spec{Match: rules.List{list}, Overrides: overrides}, "overrides: take the rule over the limit"},
	} {
		if err := c.spec.CheckSize(); (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}

func FuzzRegexpSize(f *testing.F) {
	for _, pattern := range []string{"a{1000}", `(a|b*|\pL){2,30}`, "(){100}", "((a?){9,}){9}", "(^$){0,50}"} {
		f.Add(pattern)
	}
	f.Fuzz(func(t *testing.T, pattern string) {
		size := RegexpSize(pattern)
		parsed, err := syntax.Parse(pattern, syntax.Perl)
		if err != nil || size > MaxSize {
			return
		}
		program, err := syntax.Compile(parsed.Simplify())
		if err != nil {
			t.Fatal(err)
		}
		if len(program.Inst) > 4*size+4 {
			t.Errorf("%q counts for %d, but compiles to %d instructions", pattern, size, len(program.Inst))
		}
	})
}
