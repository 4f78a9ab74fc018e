package runner

import (
	"cmp"
	"os"
	"regexp"
	"slices"
	"strings"
)

const (
	keptOutput = 4 << 10
	// minSecret keeps values such as 1 and true from being masked everywhere.
	minSecret = 8
)

// tail keeps the end of what is written to it: more than is shown, so that a secret which the cut would halve is still found.
type tail struct{ end []byte }

func (t *tail) Write(p []byte) (int, error) {
	t.end = append(t.end, p...)
	t.end = slices.Delete(t.end, 0, max(0, len(t.end)-4*keptOutput))
	return len(p), nil
}

var (
	secretName = regexp.MustCompile(`(?i)key|token|secret|passw|credential|auth|webhook|dsn`)
	urlUser    = regexp.MustCompile(`://[^/@\s]+@`)
	colours    = regexp.MustCompile(`\x1b\[[0-9;?]*[a-zA-Z]`)
)

// variables returns the command's: the server's but for qualm's own, then the suite's. It notes which values to mask.
func (r *run) variables() (env []string) {
	r.secrets = nil
	for _, pair := range os.Environ() {
		name, value, _ := strings.Cut(pair, "=")
		if !strings.HasPrefix(strings.ToUpper(name), "QUALM_") {
			env = append(env, pair)
		}
		if secretName.MatchString(name) {
			r.secrets = append(r.secrets, value)
		}
	}
	for name, value := range r.suite.Env {
		if env = append(env, name+"="+r.expand(string(value))); !strings.Contains(string(value), Dir) {
			r.secrets = append(r.secrets, string(value))
		}
	}
	r.secrets = slices.DeleteFunc(r.secrets, func(value string) bool { return len(value) < minSecret })
	slices.SortFunc(r.secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) }) // one may hold another
	return env
}

// masked makes text that came from the command fit for the journal, the API and the log.
func (r *run) masked(text string) string {
	if text = colours.ReplaceAllString(text, ""); r.dir != "" {
		text = strings.ReplaceAll(text, r.dir, Dir)
	}
	for _, secret := range r.secrets {
		text = strings.ReplaceAll(text, secret, "<secret>")
	}
	return strings.ToValidUTF8(urlUser.ReplaceAllString(text, "://<secret>@"), "\uFFFD")
}

func (r *run) lastOutput() string {
	text := r.masked(string(r.output.end))
	return strings.ToValidUTF8(text[max(0, len(text)-keptOutput):], "")
}
