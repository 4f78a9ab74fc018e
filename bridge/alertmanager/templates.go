package alertmanager

import (
	_ "embed"
	"fmt"
	"regexp"
	"strings"

	"github.com/prometheus/alertmanager/config"
	"github.com/prometheus/alertmanager/notify/email"
	"github.com/prometheus/alertmanager/template"
)

// TemplateFile is the name under which the starter configuration expects Templates.
const TemplateFile = "qualm.tmpl"

//go:embed qualm.tmpl
var templateText string

// Templates returns the Slack and e-mail templates. The embedded Alertmanager
// has them built in; an external one needs them as TemplateFile.
func Templates() string { return templateText }

// defaults make a receiver with no templates of its own say what happened, and
// link to qualm, since the embedded Alertmanager has no pages.
const defaults = `
{{ define "__alertmanager" }}qualm{{ end }}
{{ define "__alertmanagerURL" }}{{ template "qualm.link" . }}{{ end }}
{{ define "__subject" }}{{ template "qualm.title" . }}{{ end }}
{{ define "slack.default.title" }}{{ template "qualm.slack.title" . }}{{ end }}
{{ define "slack.default.text" }}{{ template "qualm.slack.text" . }}{{ end }}
{{ define "slack.default.fallback" }}{{ template "slack.default.title" . }}{{ end }}
{{ define "email.default.html" }}{{ template "qualm.email.html" . }}{{ end }}
`

// loadTemplates reads Alertmanager's templates, then qualm's, then the user's. Later definitions
// override earlier ones.
func loadTemplates(globs []string) (*template.Template, error) {
	t, err := template.FromGlobs(nil)
	if err != nil {
		return nil, err
	}
	if err := t.Parse(strings.NewReader(templateText + defaults)); err != nil {
		return nil, err
	}
	for _, glob := range globs {
		if err := t.FromGlob(glob); err != nil {
			return nil, err
		}
	}
	return t, nil
}

var templateCall = regexp.MustCompile(`{{-?\s*template\s+"([^"\\]+)"`)

// checkTemplateNames reports undefined templates at load time. Alertmanager would fail only at the
// first page.
func checkTemplateNames(file *config.Config, t *template.Template) error {
	text := file.String()
	checked := map[string]bool{}
	for _, call := range templateCall.FindAllStringSubmatch(text, -1) {
		name := call[1]
		if checked[name] || strings.Contains(text, `define "`+name+`"`) {
			continue
		}
		checked[name] = true
		// With no data a template may well fail, but for another reason.
		_, err := t.ExecuteTextString(call[0]+"}}", nil)
		if err != nil && strings.HasSuffix(err.Error(), `template "`+name+`" not defined`) {
			return fmt.Errorf("no template is named %q; define it in a file listed under templates", name)
		}
	}
	return nil
}

// addTextPart gives a mail with the default body a plain-text version too.
func addTextPart(c *email.EmailConfig) {
	if c.Text == "" && c.HTML == email.DefaultEmailConfig.HTML {
		c.Text = `{{ template "qualm.email.text" . }}`
	}
}
