package web

import (
	"bytes"
	"cmp"
	"embed"
	"fmt"
	"html/template"
	"io/fs"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/bridge/service"
	"github.com/qualm/qualm/cmd/qualm/internal/access"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
)

//go:embed templates static
var files embed.FS

// contentSecurityPolicy is the Content-Security-Policy: only qualm's own files, and no inline script or style.
const contentSecurityPolicy = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// renderer is a parsed copy of the templates, whose functions refer to the visit that is using it.
type renderer struct {
	*Visit
	templates *template.Template
}

// idleRenderers keeps renderers for reuse. A sync.Pool would have them parsed again after each garbage collection.
var idleRenderers = make(chan *renderer, 4)

func newRenderer() *renderer {
	r := &renderer{}
	r.templates = template.Must(template.New("").Funcs(template.FuncMap{
		"link":   func(path string, parameters ...string) string { return r.link(path, parameters...) },
		"linkTo": func(path string, ls result.Labels, more ...string) string { return r.linkTo(path, ls, more...) },
		"here":   func(parameters ...string) string { return r.here(parameters...) },
		"static": func(name string) string {
			return r.address("/static/"+name, map[string][]string{"v": {staticVersion()}}, nil)
		},
		"formValue": func(field string) string { return r.Form.Get(field) },
		"errorIn":   r.errorIn, "errorAttrs": r.errorAttrs, "needs": r.needs,
		"denied":     func(scope string) string { return r.denied(access.Scope(scope)) },
		"when":       func(t result.Time) string { return r.when(t) },
		"ago":        func(t result.Time) string { return r.ago(t) },
		"localTimes": func(explanation string) string { return r.localTimes(explanation) },
		"exact":      func(t result.Time) string { return r.local(t).Format("2006-01-02T15:04:05Z07:00") },
		"humanize":   humanize, "sentence": sentence, "capitalize": capitalize, "count": count, "plural": plural, "place": incident.Place,
		"plain": rules.Plain.Format, "percent": rules.Percent.Format, "webURL": webURL, "headline": headline, "stateLabel": stateLabel, "approximate": approximate,
		"alertOn": func(s series.Scope, check string, outcome result.Outcome) string { return r.alertOn(s, check, outcome) },
		"join":    strings.Join, "at": result.At, "obstacle": service.Obstacle,
		"list": func(items ...string) []string { return items },
	}).ParseFS(files, "templates/*.html"))
	return r
}

func (r *renderer) errorIn(field string) string {
	if r.formError.field != field {
		return ""
	}
	return r.formError.message
}

// errorAttrs returns the attributes of a field that has an error.
func (r *renderer) errorAttrs(field string) template.HTMLAttr {
	if r.errorIn(field) == "" {
		return ""
	}
	return `aria-invalid="true" aria-describedby="mistake" autofocus`
}

// needs returns the attributes that disable a control if the caller lacks a scope.
func (r *renderer) needs(scope access.Scope) template.HTMLAttr {
	why := r.denied(scope)
	if why == "" {
		return ""
	}
	return template.HTMLAttr(`disabled title="` + template.HTMLEscapeString(why) + `"`)
}

// frame is what surrounds every page.
type frame struct {
	Title, Section, Done string
	Menu                 []section
	Content              template.HTML
	// The rest is empty until the caller is known.
	Who, Project, Zone, Next string
	Projects                 []string
	HasToken, NobodyPaged    bool
	Broken                   error
	Stale                    time.Duration
}

// confirmations are what a page says after a form, by the parameter "done".
var confirmations = map[string]string{
	"retried":   "The delivery was tried again.",
	"pinned":    "This run is now the baseline.",
	"unpinned":  "The baseline is cleared.",
	"started":   "The run has started. Reload to see how it ends.",
	"saved":     "Saved.",
	"deleted":   "Deleted. Its incidents are kept.",
	"tested":    "A test is on its way to the rule's receivers.",
	"evaluated": "Evaluated. Whatever had been judged already was not judged again.",
}

// section is an entry of the menu, with the beginnings of its pages' paths.
type section struct {
	Name  string
	Paths []string
}

var menu = []section{
	{"Overview", []string{"/", "/subject"}},
	{"Incidents", []string{"/incidents"}},
	{"Runs", []string{"/runs", "/run", "/compare", "/checks", "/baseline"}},
	{"Rules", []string{"/rules", "/new-rule"}},
	{"Monitors", []string{"/monitors", "/new-monitor"}},
}

func (v *Visit) frame(title string) frame {
	first, _, _ := strings.Cut(strings.TrimPrefix(v.URL.Path, "/"), "/")
	f := frame{Title: title, Menu: menu, Done: confirmations[v.Form.Get("done")]}
	for _, s := range menu {
		if slices.Contains(s.Paths, "/"+first) {
			f.Section = s.Name
		}
	}
	if v.Caller != nil {
		f.Who, f.HasToken, f.Projects, f.NobodyPaged = v.author(), v.Keys.Required(), v.projectsOf(v.Caller), !v.Config.Alerting.Enabled()
	}
	if v.Project != nil {
		f.Project, f.Zone, f.Broken = v.Project.Name, cmp.Or(v.Config.Timezone, "UTC"), v.Project.Halted()
		f.Stale = v.Stale
	}
	if v.Method == http.MethodGet {
		f.Next = v.URL.RequestURI()
	}
	return f
}

// render answers with the named template, in the frame.
func (v *Visit) render(name, title string, data any) error {
	var r *renderer
	select {
	case r = <-idleRenderers:
	default:
		r = newRenderer()
	}
	defer func() {
		r.Visit = nil
		select {
		case idleRenderers <- r:
		default:
		}
	}()
	r.Visit = v
	var page bytes.Buffer
	if err := r.templates.ExecuteTemplate(&page, name, data); err != nil {
		return err
	}
	f := v.frame(title)
	f.Content = template.HTML(page.String())
	page.Reset()
	if err := r.templates.ExecuteTemplate(&page, "frame", f); err != nil {
		return err
	}
	v.setHeaders("text/html; charset=utf-8")
	v.Writer.WriteHeader(cmp.Or(v.status, http.StatusOK))
	_, _ = page.WriteTo(v.Writer) // a caller who has left needs no answer
	return nil
}

func (v *Visit) setHeaders(contentType string) {
	header := v.Writer.Header()
	header.Set("Content-Type", contentType)
	header.Set("Content-Security-Policy", contentSecurityPolicy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "same-origin")
	header.Set("Cache-Control", "no-store")
}

// staticTypes lists the static files. The system's table of types is not to be trusted on Windows.
var staticTypes = map[string]string{"qualm.css": "text/css; charset=utf-8", "qualm.js": "text/javascript; charset=utf-8", "icon.svg": "image/svg+xml"}

// staticVersion changes with the static files, so that browsers may keep them for good.
var staticVersion = sync.OnceValue(func() string {
	var sum uint64
	for name := range staticTypes {
		data, _ := fs.ReadFile(files, "static/"+name) // it is embedded
		sum ^= xxh3.Hash(data)
	}
	return fmt.Sprintf("%x", sum)
})

// Static serves the style sheet, the script and the icon.
func (v *Visit) Static() error {
	name := v.variable("file")
	if staticTypes[name] == "" {
		return notFound("there is no such file")
	}
	v.setHeaders(staticTypes[name])
	v.Writer.Header().Set("Cache-Control", "max-age=31536000, immutable")
	http.ServeFileFS(v.Writer, v.Request, files, "static/"+name)
	return nil
}
