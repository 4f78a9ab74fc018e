package api

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"os"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/qualm/qualm/internal/jsonscan"
	"github.com/qualm/qualm/rules/rulefmt"
)

const (
	// maxDocument limits a body that is not results.
	maxDocument = 1 << 20
	// maxDocumentDepth is far more than a rule or a monitor has.
	maxDocumentDepth = 32
	// maxAlertmanagerBody leaves room for a batch of alerts from Prometheus.
	maxAlertmanagerBody = 4 << 20
	// maxListed bounds the alerts or matchers in a body for Alertmanager's API or the relay.
	maxListed = 200_000
	// listedMemory is about what each of them takes once decoded, however short it is.
	listedMemory = 256
	// regexpOverhead is how many characters the shortest regular expression counts for.
	regexpOverhead = 16
)

// document returns a body that is not results. Parsing YAML takes a hundred times its size
// in memory, so a large one waits for a permit.
func (c *call) document() ([]byte, error) {
	data, err := c.readDocument(maxDocument)
	if err == nil && tooDeep(data) {
		err = statusf(http.StatusRequestEntityTooLarge, "the nesting of the JSON is over the limit of %d levels", maxDocumentDepth)
	}
	return data, err
}

func (c *call) readDocument(limit int64) ([]byte, error) {
	data, err := io.ReadAll(http.MaxBytesReader(c.w, c.Body, limit))
	_, tooLarge := errors.AsType[*http.MaxBytesError](err)
	switch {
	case tooLarge:
		return nil, statusf(http.StatusRequestEntityTooLarge, "the request is over the limit of %d MiB", limit>>20)
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, errStalled
	case err != nil || len(data) <= smallSize:
		return data, invalid(err)
	}
	limits := &c.api.limits.documents
	if err := c.held.grow(limits.bodies, int64(len(data))); err != nil {
		return nil, err
	}
	return data, c.permit.acquire(c.Context(), &limits.decoding)
}

func tooDeep(data []byte) bool {
	d := jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for d.StackDepth() <= maxDocumentDepth {
		if _, err := d.ReadToken(); err != nil {
			return false
		}
	}
	return true
}

// bufferForm puts a large form through the limits for documents. The page refuses one that is too large.
func (c *call) bufferForm() error {
	if c.Method != http.MethodPost || c.ContentLength > maxDocument {
		return nil
	}
	data, err := c.readDocument(maxDocument)
	c.Body = io.NopCloser(bytes.NewReader(data))
	return err
}

// countListed refuses JSON that lists too much, before a handler decodes it whole.
func countListed(data []byte) (int, error) {
	count := jsonscan.CountElements(data, maxListed+1)
	if count > maxListed {
		return 0, statusf(http.StatusRequestEntityTooLarge, "the lists in the request are over the limit of %d entries together", maxListed)
	}
	return count, nil
}

// relay takes no permit. It lasts as long as the receiver does, and one receiver must not delay another's pages.
func (c *call) relay() error {
	limits := &c.api.limits.relayed
	in, err := c.receive(limits)
	defer in.release()
	if err != nil {
		return err
	}
	count, err := countListed(in.body.Bytes())
	if err != nil {
		return err
	}
	if err := c.held.grow(limits.decoded, int64(count)*listedMemory); err != nil {
		return err
	}
	c.Body = io.NopCloser(bytes.NewReader(in.body.Bytes()))
	c.Notifier.Relay(c.w, c.Request, c.variable("receiver"), c.caller.HasProject)
	return nil
}

var errMatchersTooLarge = statusf(http.StatusRequestEntityTooLarge,
	"the matchers are over the limit of %d characters, with repeats such as {100} written out; use + or * instead, and quote each value", rulefmt.MaxSize)

// checkMatchers refuses filters, or a silence, that Alertmanager would take too much memory to compile.
func checkMatchers(query url.Values, body []byte) error {
	size := 0
	for name, values := range query {
		for _, value := range values {
			if name == "receiver" {
				size += rulefmt.RegexpSize(value)
			} else {
				more, _ := rulefmt.MatchersSize(value) // Alertmanager reports a syntax error itself, or accepts its older syntax
				size += more
			}
			if size > rulefmt.MaxSize {
				return errMatchersTooLarge
			}
		}
	}
	var silence struct {
		Matchers []struct {
			Value   string
			IsRegex bool
		}
	}
	_ = json.NewDecoder(bytes.NewReader(body)).Decode(&silence) // the body may be alerts, or invalid, which Alertmanager reports
	for _, m := range silence.Matchers {
		if !m.IsRegex {
			continue
		}
		size += rulefmt.RegexpSize(m.Value) + regexpOverhead
		if size > rulefmt.MaxSize {
			return errMatchersTooLarge
		}
	}
	return nil
}

func (c *call) alertmanager() (err error) {
	var data []byte
	if c.ContentLength != 0 {
		if data, err = c.readDocument(maxAlertmanagerBody); err != nil {
			return err
		}
		if _, err := countListed(data); err != nil {
			return err
		}
		c.Body = io.NopCloser(bytes.NewReader(data))
	}
	if err := checkMatchers(c.URL.Query(), data); err != nil {
		return err
	}
	http.StripPrefix("/alertmanager", c.Notifier.Handler()).ServeHTTP(c.w, c.Request)
	return nil
}
