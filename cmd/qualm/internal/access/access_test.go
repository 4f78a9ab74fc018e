package access

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

func TestValidateSaysWhatIsWrong(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("empty", []byte("\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	earlier := []Token{{Name: "first", Secret: "taken"}}
	for text, want := range map[string]string{
		`{secret: s, scopes: [admin], projects: [a]}`:                              "name: name the token",
		`{name: automated, secret: s, scopes: [admin], projects: [a]}`:             "name: name the token",
		`{name: first, secret: s, scopes: [admin], projects: [a]}`:                 "name: is used twice",
		`{name: n, secret: s, projects: [a]}`:                                      "scopes: list what it may do",
		`{name: n, secret: s, scopes: [result:write], projects: [a]}`:              `did you mean "results:write"`,
		`{name: n, secret: s, scopes: [admin]}`:                                    "projects: list those that it may see",
		`{name: n, secret: s, scopes: [admin], projects: [c]}`:                     "is not under `projects`",
		`{name: n, scopes: [admin], projects: [a]}`:                                "set either this or `secret`",
		`{name: n, secret: s, secret_file: empty, scopes: [admin], projects: [a]}`: "set either this or `secret`",
		`{name: n, secret_file: empty, scopes: [admin], projects: [a]}`:            "holds no secret",
		`{name: n, secret_file: missing, scopes: [admin], projects: [a]}`:          "open missing",
		`{name: n, secret: taken, scopes: [admin], projects: [a]}`:                 `same secret as the token "first"`,
	} {
		var token Token
		if err := yaml.Unmarshal([]byte(text), &token); err != nil {
			t.Fatal(err)
		}
		if err := token.Validate([]string{"a", "b"}, earlier); err == nil || !strings.Contains(err.Field+": "+err.Problem, want) {
			t.Errorf("%s gave %v, want %s", text, err, want)
		}
	}
}

// BenchmarkTokenCheck is all that a token adds to a request, the rereading of its file included.
func BenchmarkTokenCheck(b *testing.B) {
	for _, count := range []int{1, 10, 100, 1000} {
		b.Run(fmt.Sprint(count, " tokens"), func(b *testing.B) {
			var tokens []Token
			var secret string
			dir := b.TempDir()
			for i := range count {
				token := Token{Name: fmt.Sprint(i), SecretFile: filepath.Join(dir, fmt.Sprint(i)), Scopes: []Scope{ResultsWrite}, Projects: []string{"default"}}
				tokens, secret = append(tokens, token), NewSecret()
				if err := os.WriteFile(token.SecretFile, []byte(secret), 0o600); err != nil {
					b.Fatal(err)
				}
			}
			keys := NewKeys(tokens)
			for b.Loop() {
				if caller := keys.Identify(secret); caller == nil || !caller.HasScope(ResultsWrite) || !caller.HasProject("default") {
					b.Fatal("refused")
				}
			}
		})
	}
}
