// Package web draws qualm's pages and takes their forms. The api package routes
// to it, and has checked the caller's token, scope and project by then.
package web

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gorilla/mux"

	"github.com/qualm/qualm/bridge/alertmanager"
	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/bridge/refusal"
	"github.com/qualm/qualm/bridge/service"
	"github.com/qualm/qualm/cmd/qualm/internal/access"
	"github.com/qualm/qualm/cmd/qualm/internal/config"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/internal/usertext"
)

// Visit is one request for a page. For one that has been refused, only the first group of fields need be set.
type Visit struct {
	*http.Request
	Writer   http.ResponseWriter
	External *url.URL
	// Refuse returns the HTTP status of an error, and sets the headers that go with it.
	Refuse func(error) int

	Config   *config.Config
	Keys     *access.Keys
	Notifier *alertmanager.Notifier
	Caller   *access.Caller
	Project  *service.Project
	// Stale is how old what the page shows may be, on a replica that has lost the journal.
	Stale time.Duration

	calendar series.Calendar
	now      result.Time
	// formError is what was wrong with a submitted form, and status is the response's status in that case.
	formError formError
	status    int
}

// formError is an error in a form. With no field, it concerns the whole form.
type formError struct{ field, message string }

const maxForm = 1 << 20

// Serve reads the request's parameters and form, and calls a page's handler.
func (v *Visit) Serve(handle func(*Visit) error) error {
	v.Body = http.MaxBytesReader(v.Writer, v.Body, maxForm)
	if err := v.ParseForm(); err != nil {
		return invalid("the form cannot be read, or is over the limit of %d MiB: %v", maxForm>>20, err)
	}
	if v.Project != nil {
		v.now = v.Project.Time()
		v.calendar = v.Project.Calendar()
	}
	return handle(v)
}

func invalid(format string, args ...any) error {
	return &refusal.Error{Problem: refusal.Invalid, Message: fmt.Sprintf(format, args...)}
}

func notFound(format string, args ...any) error {
	return &refusal.Error{Problem: refusal.NotFound, Message: fmt.Sprintf(format, args...)}
}

func isNotFound(err error) bool {
	refused, ok := errors.AsType[*refusal.Error](err)
	return ok && refused.Problem == refusal.NotFound
}

// reject notes why a form was refused, for the page that shows it again. Only bad input marks the field.
func (v *Visit) reject(field string, err error) {
	v.status = v.Refuse(err)
	if v.status != http.StatusBadRequest {
		field = ""
	}
	v.formError = formError{field, sentence(err.Error())}
}

// rejectSaving is reject for the engine's refusal of a rule or a monitor. For a new one, a conflict is about its name.
func (v *Visit) rejectSaving(nameField string, err error) {
	v.reject("", err)
	if v.status == http.StatusConflict && v.variable("name") == "" {
		v.formError.field = nameField
	}
}

// finishAction redirects to a page after an action. After an error it shows that page directly,
// to keep what was typed, if the caller may see it.
func (v *Visit) finishAction(path string, scope access.Scope, show func() error, field string, err error, done string) error {
	switch {
	case err == nil:
		return v.redirect(v.link(path, "done", done))
	case !v.Caller.HasScope(scope):
		return err
	}
	v.reject(field, err)
	return show()
}

// Fail answers with an error's page, or with the sign-in form where a token would help.
func (v *Visit) Fail(err error) {
	v.status = v.Refuse(err)
	switch {
	case v.status == http.StatusUnauthorized:
		v.Form = url.Values{}
		if v.Method == http.MethodGet {
			v.Form.Set("next", v.URL.RequestURI())
		}
		_ = v.SignInForm() // it depends on no data
	case v.status == http.StatusNotFound && v.Project == nil && v.URL.RequestURI() == "/":
		_ = v.redirect(v.home(v.Caller)) // no project is called default
	default:
		_ = v.render("failure", http.StatusText(v.status), sentence(err.Error()))
	}
}

// text returns a parameter, or a field of the form.
func (v *Visit) text(name string) string {
	return strings.TrimSpace(strings.ReplaceAll(v.Form.Get(name), "\r\n", "\n"))
}

func (v *Visit) number(name string) int {
	n, _ := strconv.ParseUint(v.text(name), 10, 31) // an invalid number means the default
	return int(n)
}

// labels returns those of the named parameters that are set.
func (v *Visit) labels(names ...string) result.Labels {
	var labels result.Labels
	for _, name := range names {
		labels.Set(name, v.Form.Get(name))
	}
	return labels
}

func (v *Visit) variable(name string) string { return mux.Vars(v.Request)[name] }

func (v *Visit) today() series.Day { return v.calendar.Day(v.now) }

// link returns the address of a page of this project. Parameters come as names and values; empty ones are left out.
func (v *Visit) link(path string, parameters ...string) string {
	query := url.Values{}
	if v.Project != nil && v.Project.Name != incident.DefaultProject {
		query.Set("project", v.Project.Name)
	}
	return v.address(path, query, parameters)
}

// here returns this page's address with some parameters changed, and at the start of its list.
func (v *Visit) here(parameters ...string) string {
	query := v.URL.Query()
	for _, passing := range []string{"page", "before", "done"} {
		query.Del(passing)
	}
	return v.address(v.URL.Path, query, parameters)
}

func (v *Visit) address(path string, query url.Values, parameters []string) string {
	for pair := range slices.Chunk(parameters, 2) {
		query.Del(pair[0])
		if pair[1] != "" {
			query.Set(pair[0], pair[1])
		}
	}
	return (&url.URL{Path: v.External.Path + path, RawQuery: query.Encode()}).String()
}

// linkTo returns the address of a page with labels as its parameters.
func (v *Visit) linkTo(path string, labels result.Labels, parameters ...string) string {
	for _, l := range labels {
		if l.Name != "project" { // a query's answer may have such a label
			parameters = append(parameters, l.Name, l.Value)
		}
	}
	return v.link(path, parameters...)
}

func (v *Visit) redirect(address string) error {
	http.Redirect(v.Writer, v.Request, address, http.StatusSeeOther)
	return nil
}

// denied says why the caller may not do what takes a scope, or nothing if it may.
func (v *Visit) denied(scope access.Scope) string {
	if v.Caller == nil || v.Caller.HasScope(scope) {
		return ""
	}
	return fmt.Sprintf("The token %s lacks the scope %s.", usertext.Quote(v.Caller.Name), scope)
}

func (v *Visit) local(t result.Time) time.Time { return t.Std().In(v.calendar.Zone) }

const pageSize = 50

// pager says which part of a list a page shows.
type pager struct {
	First, Last, Total int
	Previous, Next     string
}

// paged returns the part of a list that the parameter "page" asks for.
func paged[T any](v *Visit, all []T) ([]T, pager) {
	pages := (len(all) + pageSize - 1) / pageSize
	page := max(1, min(v.number("page"), pages))
	p := pager{First: (page-1)*pageSize + 1, Last: min(page*pageSize, len(all)), Total: len(all)}
	if page > 1 {
		p.Previous = v.here("page", strconv.Itoa(page-1))
	}
	if page < pages {
		p.Next = v.here("page", strconv.Itoa(page+1))
	}
	return all[p.First-1 : p.Last], p
}
