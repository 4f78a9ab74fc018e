package api

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/gorilla/mux"

	"github.com/qualm/qualm/bridge/ingest"
	"github.com/qualm/qualm/bridge/journal"
	"github.com/qualm/qualm/bridge/refusal"
	"github.com/qualm/qualm/bridge/service"
	"github.com/qualm/qualm/cmd/qualm/internal/access"
	"github.com/qualm/qualm/exporter/formats"
	"github.com/qualm/qualm/internal/usertext"
)

// call is one HTTP request being handled.
type call struct {
	*http.Request
	*State
	api     *API
	w       http.ResponseWriter
	query   query
	caller  *access.Caller
	project *service.Project
	stale   time.Duration // how old what it reads may be
	// page says that the answer is for a browser.
	page bool

	// What the call holds of the API's limits, until it ends.
	permit       permit
	held, answer reservation
}

func (c *call) end() {
	c.permit.release()
	c.held.release()
	c.answer.release()
}

func (c *call) variable(name string) string { return mux.Vars(c.Request)[name] }

// ownProjects returns the projects that the caller sees, in the configured order.
func (c *call) ownProjects() []*service.Project {
	var projects []*service.Project
	for _, name := range c.Config.Projects {
		if c.caller.HasProject(name) && c.Projects[name] != nil {
			projects = append(projects, c.Projects[name])
		}
	}
	return projects
}

var (
	jsonType = []string{"application/json"}
	noSniff  = []string{"nosniff"}
)

func (c *call) start(status int) {
	header := c.w.Header()
	header["Content-Type"], header["X-Content-Type-Options"] = jsonType, noSniff
	c.w.WriteHeader(status)
}

// reply answers with a value as JSON, unless there was an error in getting it.
func reply[T any](c *call, status int, value T, err error) error {
	if err != nil {
		return err
	}
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false) // "score < 0.8" should read so; nosniff keeps it from being a page
	if err := encoder.Encode(value); err != nil {
		return err
	}
	// A slow client keeps a large response in memory, so that counts towards a budget. A
	// write's response is never refused.
	if c.Method == http.MethodGet || c.URL.Path == gatePath {
		if err := c.answer.grow(c.api.limits.answers, int64(body.Len())); err != nil {
			return err
		}
	}
	c.permit.release()
	c.start(status)
	_, _ = c.w.Write(body.Bytes()) // a caller who has left needs no answer
	return nil
}

// statusError is a refusal with its HTTP status.
type statusError struct {
	status     int
	message    string
	retryAfter time.Duration
}

func (e *statusError) Error() string { return e.message }

func statusf(status int, format string, args ...any) *statusError {
	return &statusError{status: status, message: fmt.Sprintf(format, args...)}
}

// invalid turns an error into a 400 or 413.
func invalid(err error) error {
	if known, ok := errors.AsType[*statusError](err); ok { // such as a full budget, passed up through a reader
		return known
	}
	switch {
	case err == nil:
		return nil
	case errors.Is(err, formats.ErrTooLarge) || errors.Is(err, ingest.ErrTooLarge):
		return statusf(http.StatusRequestEntityTooLarge, "%v", err)
	}
	return statusf(http.StatusBadRequest, "%v", err)
}

var problemStatuses = map[refusal.Problem]int{
	refusal.Invalid: http.StatusBadRequest, refusal.NotFound: http.StatusNotFound, refusal.Conflict: http.StatusConflict,
	refusal.Forbidden: http.StatusForbidden, refusal.TooMany: http.StatusTooManyRequests,
}

func classify(err error) *statusError {
	if known, ok := errors.AsType[*statusError](err); ok {
		return known
	}
	if refused, ok := errors.AsType[*refusal.Error](err); ok {
		return &statusError{cmp.Or(problemStatuses[refused.Problem], http.StatusInternalServerError), refused.Message, refused.RetryAfter}
	}
	if errors.Is(err, ingest.ErrTooLarge) {
		return statusf(http.StatusRequestEntityTooLarge, "%v", err)
	}
	if errors.Is(err, journal.ErrUnavailable) {
		return statusf(http.StatusServiceUnavailable, "%v", err)
	}
	return statusf(http.StatusInternalServerError, "%v", err)
}

// refuse sets the headers of an error response, and returns its status and message.
func (c *call) refuse(err error) *statusError {
	refusal := classify(err)
	if refusal.status == http.StatusInternalServerError && c.Context().Err() == nil {
		c.api.Logger.Error("A request failed", "method", c.Method, "path", c.URL.Path, "err", err)
	}
	if refusal.status == http.StatusServiceUnavailable || refusal.retryAfter > 0 {
		c.w.Header().Set("Retry-After", strconv.Itoa(max(1, int((refusal.retryAfter+time.Second-1)/time.Second))))
	}
	c.countRefusal(refusal.status)
	return refusal
}

func (c *call) fail(err error) {
	if c.page {
		c.visit().Fail(err)
		return
	}
	refusal := c.refuse(err)
	if strings.HasPrefix(c.URL.Path, otlpPrefix) {
		c.failOTLP(refusal)
		return
	}
	_ = reply(c, refusal.status, struct { // text always encodes
		Error string `json:"error"`
	}{refusal.message}, nil)
}

// decode reads a JSON body into a struct. No body leaves it as it is.
func decode[T any](c *call, into *T) error {
	data, err := c.document()
	if err != nil || len(bytes.TrimSpace(data)) == 0 {
		return err
	}
	var fields []string
	for _, field := range reflect.VisibleFields(reflect.TypeFor[T]()) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
			fields = append(fields, name)
		}
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	err = decoder.Decode(into)
	if err == nil && !json.Valid(data) {
		err = errors.New("there is more after the first value")
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = fmt.Errorf("%s cannot be a JSON %s", cmp.Or(mismatch.Field, "the body"), mismatch.Value)
	}
	if err != nil {
		return statusf(http.StatusBadRequest, "%s; send a JSON object with %s", usertext.Cut(strings.TrimPrefix(err.Error(), "json: "), 200), strings.Join(fields, ", "))
	}
	return nil
}
