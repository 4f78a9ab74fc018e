// Package access says who may do what: tokens, their scopes and their projects.
package access

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"os"
	"slices"
	"strings"
	"unicode"

	commoncfg "github.com/prometheus/common/config"

	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/internal/usertext"
)

// Scope is a kind of thing that a token may do.
type Scope string

// The scopes. Admin includes all the others.
const (
	ResultsWrite   Scope = "results:write"
	MetricsRead    Scope = "metrics:read"
	AlertsRead     Scope = "alerts:read"
	AlertsWrite    Scope = "alerts:write"
	IncidentsRead  Scope = "incidents:read"
	IncidentsWrite Scope = "incidents:write"
	IncidentsAck   Scope = "incidents:ack"
	MonitorsWrite  Scope = "monitors:write"
	Admin          Scope = "admin"
)

// Scopes lists them all.
var Scopes = []Scope{ResultsWrite, MetricsRead, AlertsRead, AlertsWrite, IncidentsRead, IncidentsWrite, IncidentsAck, MonitorsWrite, Admin}

// ScopeNames returns the names of all scopes.
func ScopeNames() []string {
	names := make([]string, len(Scopes))
	for i, scope := range Scopes {
		names[i] = string(scope)
	}
	return names
}

// Token is an entry of `tokens` in the configuration.
type Token struct {
	Name   string           `yaml:"name"`
	Secret commoncfg.Secret `yaml:"secret,omitempty"`
	// SecretFile holds one secret on each line, so that an old and a new one can both work for a while.
	SecretFile string   `yaml:"secret_file,omitempty"`
	Scopes     []Scope  `yaml:"scopes,flow"`
	Projects   []string `yaml:"projects,flow,omitempty"`
}

// NewSecret returns a secret of 128 random bits.
func NewSecret() string { return "qualm_" + rand.Text() }

type digest = [sha256.Size]byte

// digests reads the token's secrets.
func (t *Token) digests() ([]digest, error) {
	text := string(t.Secret)
	if t.SecretFile != "" {
		data, err := os.ReadFile(t.SecretFile)
		if err != nil {
			return nil, err
		}
		text = string(data)
	}
	var digests []digest
	for line := range strings.Lines(strings.TrimPrefix(text, "\uFEFF")) {
		if secret := strings.TrimSpace(line); secret != "" {
			digests = append(digests, sha256.Sum256([]byte(secret)))
		}
	}
	return digests, nil
}

// Validate checks the token, also against the earlier ones. If there is one project, that is the default.
func (t *Token) Validate(projects []string, earlier []Token) *result.FieldError {
	wrong := func(key, format string, args ...any) *result.FieldError {
		return &result.FieldError{Field: key, Problem: fmt.Sprintf(format, args...)}
	}
	if t.Projects == nil && len(projects) == 1 {
		t.Projects = projects
	}
	switch {
	case t.Name == "" || t.Name == incident.Automated || len(t.Name) > result.MaxName || strings.ContainsFunc(t.Name, unicode.IsControl):
		return wrong("name", "name the token after who holds it; timelines show that name")
	case slices.ContainsFunc(earlier, func(other Token) bool { return other.Name == t.Name }):
		return wrong("name", "is used twice; rename one")
	case len(t.Scopes) == 0:
		return wrong("scopes", "list what it may do, from %s", strings.Join(ScopeNames(), ", "))
	case len(t.Projects) == 0:
		return wrong("projects", "list those that it may see, from %s", strings.Join(projects, ", "))
	case (t.Secret == "") == (t.SecretFile == ""):
		return wrong("secret_file", "set either this or `secret`; `qualm token` makes one")
	}
	for _, scope := range t.Scopes {
		if !slices.Contains(Scopes, scope) {
			return wrong("scopes", "%s is unknown; did you mean %q?", usertext.Quote(string(scope)), usertext.Nearest(string(scope), ScopeNames()))
		}
	}
	for _, project := range t.Projects {
		if !slices.Contains(projects, project) {
			return wrong("projects", "%s is not under `projects`; add it there, or did you mean %q?", usertext.Quote(project), usertext.Nearest(project, projects))
		}
	}
	own, err := t.digests()
	if err != nil {
		return wrong("secret_file", "%v; `qualm token` makes one", err)
	} else if len(own) == 0 {
		return wrong("secret_file", "holds no secret; `qualm token` makes one")
	}
	for _, other := range earlier {
		theirs, _ := other.digests() // it has been checked
		if slices.ContainsFunc(own, func(d digest) bool { return slices.Contains(theirs, d) }) {
			return wrong("secret_file", "has the same secret as the token %q; give each its own", other.Name)
		}
	}
	return nil
}
