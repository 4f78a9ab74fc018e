package web

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/cmd/qualm/internal/access"
)

const (
	sessionCookie = "qualm_session"
	// nameCookie says who acts, where there are no tokens to tell.
	nameCookie  = "qualm_name"
	sessionLife = 30 * 24 * time.Hour
)

// Session returns the session that a browser presents, if any.
func Session(r *http.Request) string { return cookie(r, sessionCookie) }

func cookie(r *http.Request, name string) string {
	c, err := r.Cookie(name)
	if err != nil {
		return ""
	}
	value, _ := url.QueryUnescape(c.Value) // an invalid cookie counts as absent
	return value
}

func (v *Visit) setCookie(name, value string, life time.Duration) {
	http.SetCookie(v.Writer, &http.Cookie{
		Name: name, Value: url.QueryEscape(value), Path: v.External.EscapedPath() + "/", MaxAge: int(life.Seconds()),
		// Strict would sign out whoever follows the link in an alert.
		HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: v.TLS != nil || v.External.Scheme == "https",
	})
}

func (v *Visit) author() string { return v.Caller.Author(cookie(v.Request, nameCookie)) }

// SignInForm asks for a token, or where there are none for a name.
func (v *Visit) SignInForm() error { return v.render("sign-in", "Sign in", v.Keys.Required()) }

// SignIn starts a session, and goes on to the page that was asked for.
func (v *Visit) SignIn() error {
	secret, name := v.text("token"), v.text("name")
	caller := v.Keys.Identify(secret)
	switch unfit := (&incident.Action{Author: name, Person: name}).Validate(); {
	case caller == nil:
		v.status, v.formError = http.StatusUnauthorized, formError{"token", "That is not one of this server's tokens."}
		return v.SignInForm()
	case v.Keys.Required():
		v.setCookie(sessionCookie, access.NewSession(secret, time.Now().Add(sessionLife)), sessionLife)
	case unfit != nil:
		v.reject("name", invalid("%v", unfit))
		return v.SignInForm()
	default:
		v.setCookie(nameCookie, name, sessionLife)
	}
	// Use only the path and the query, so that the form cannot redirect to another site.
	next, err := url.Parse(v.text("next"))
	if err != nil || next.RequestURI() == "/" {
		return v.redirect(v.home(caller))
	}
	return v.redirect(v.address("/"+strings.TrimLeft(next.Path, `/\`), next.Query(), nil))
}

// SignOut has the browser forget its session.
func (v *Visit) SignOut() error {
	v.setCookie(sessionCookie, "", -time.Second)
	return v.redirect(v.link("/sign-in"))
}

func (v *Visit) projectsOf(caller *access.Caller) []string {
	return slices.DeleteFunc(slices.Clone(v.Config.Projects), func(name string) bool { return !caller.HasProject(name) })
}

// home returns the first page that a caller may see.
func (v *Visit) home(caller *access.Caller) string {
	path, project := "/", ""
	if !caller.HasScope(access.AlertsRead) && caller.HasScope(access.IncidentsRead) {
		path = "/incidents"
	}
	if own := v.projectsOf(caller); !slices.Contains(own, incident.DefaultProject) {
		project = own[0]
	}
	return v.link(path, "project", project)
}
