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
	// minSecret keeps values such as 1 and true from being redacted everywhere.
	minSecret = 8
)

// tailBuffer keeps the end of what is written to it. It keeps more than is shown, so that a
// secret that spans the cut is still redacted.
type tailBuffer struct{ end []byte }

func (t *tailBuffer) Write(p []byte) (int, error) {
	t.end = append(t.end, p...)
	t.end = slices.Delete(t.end, 0, max(0, len(t.end)-4*keptOutput))
	return len(p), nil
}

var (
	secretName = regexp.MustCompile(`(?i)key|token|secret|passw|credential|auth|webhook|dsn`)
	urlUser    = regexp.MustCompile(`://[^/@\s]+@`)
	colours    = regexp.MustCompile(`\x1b\[[0-9;?]*[a-zA-Z]`)
)

// environment returns the server's variables without qualm's own, then the suite's. It notes which values to redact.
func (r *run) environment() (env []string) {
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
		env = append(env, name+"="+r.expand(string(value)))
		if !strings.Contains(string(value), Dir) {
			r.secrets = append(r.secrets, string(value))
		}
	}
	r.secrets = slices.DeleteFunc(r.secrets, func(value string) bool { return len(value) < minSecret })
	slices.SortFunc(r.secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) }) // longest first, since one may contain another
	return env
}

// redact removes secrets, colours and the run's folder from a command's output.
func (r *run) redact(text string) string {
	text = colours.ReplaceAllString(text, "")
	if r.dir != "" {
		text = strings.ReplaceAll(text, r.dir, Dir)
	}
	for _, secret := range r.secrets {
		text = strings.ReplaceAll(text, secret, "<secret>")
	}
	return strings.ToValidUTF8(urlUser.ReplaceAllString(text, "://<secret>@"), "\uFFFD")
}

func (r *run) lastOutput() string {
	text := r.redact(string(r.output.end))
	return strings.ToValidUTF8(text[max(0, len(text)-keptOutput):], "")
}
