package rulefmt

import (
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

func TestPairRenamed(t *testing.T) {
	compileAll := func(text string) (all []*Compiled) {
		var specs []Spec
		if err := yaml.Unmarshal([]byte("["+text+"]"), &specs); err != nil {
			t.Fatal(err)
		}
		for _, spec := range specs {
			rule, err := Compile(spec, nil)
			if err != nil {
				t.Fatal(err)
			}
			all = append(all, &Compiled{spec, rule})
		}
		return all
	}
	for _, c := range []struct{ name, removed, added, want string }{
		{"only the name", "{alert: A, absent: 1h}", "{alert: X, absent: 1h}", "A=X"},
		{"and the limit", "{alert: A, when: score < 0.8}", "{alert: X, when: score < 0.7, streak: 2}", "A=X"},
		{"two that differ in severity", "{alert: A, drift: {}, severity: info}, {alert: B, drift: {}}", "{alert: Y, drift: {}}, {alert: X, drift: {}, severity: info}", "A=X B=Y"},
		{"two that differ in their limit", "{alert: A, when: score < 0.8}, {alert: B, when: score < 0.5}", "{alert: Y, when: score < 0.5, owner: me}, {alert: X, when: score < 0.8, owner: me}", "A=X B=Y"},
		{"one split in two", "{alert: A, when: score < 0.8}", "{alert: X, when: score < 0.7}, {alert: Y, when: score < 0.6}", ""},
		{"two made one", "{alert: A, when: score < 0.8}, {alert: B, when: score < 0.6}", "{alert: X, when: score < 0.7}", ""},
		{"another measure", "{alert: A, when: score < 0.8}", "{alert: X, when: pass_rate < 0.8}", ""},
		{"another direction", "{alert: A, when: score < 0.8}", "{alert: X, when: score > 0.8}", ""},
		{"other series", `{alert: A, when: score < 0.8, match: 'env="a"'}`, `{alert: X, when: score < 0.8, match: 'env="b"'}`, ""},
		{"other groups", "{alert: A, absent: 1h}", "{alert: X, absent: 1h, by: [subject]}", ""},
		{"another event", "{alert: A, event: {contains: a}}", "{alert: X, event: {contains: b}}", ""},
		{"another query", "{alert: A, query: {datasource: p, promql: a}}", "{alert: X, query: {datasource: p, promql: b}}", ""},
	} {
		var got []string
		for _, pair := range PairRenamed(compileAll(c.removed), compileAll(c.added)) {
			got = append(got, pair.Old.Name+"="+pair.New.Name)
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}
