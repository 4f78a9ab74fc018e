package api

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"os"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/qualm/qualm/exporter/result"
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
)

// document returns a body that is not results. YAML takes a hundred times its size, so a large one waits for its turn.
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
	case err != nil || len(data) <= small:
		return data, invalid(err)
	}
	limits := &c.api.limits.documents
	if err := c.held.grow(limits.bodies, int64(len(data))); err != nil {
		return nil, err
	}
	return data, c.slot.take(c.Context(), &limits.turns)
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
	count := result.CountJSONElements(data, maxListed+1)
	if count > maxListed {
		return 0, statusf(http.StatusRequestEntityTooLarge, "the lists in the request are over the limit of %d entries together", maxListed)
	}
	return count, nil
}

// relay takes no turn, since it lasts as long as a receiver takes, and one receiver must not hold up another's pages.
func (c *call) relay() error {
	limits := &c.api.limits.relayed
	in, err := c.receive(limits)
	defer in.release(c.api)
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
	c.Notifier.Relay(c.w, c.Request, c.variable("receiver"), c.caller.Sees)
	return nil
}

func (c *call) alertmanager() error {
	if c.ContentLength != 0 {
		data, err := c.readDocument(maxAlertmanagerBody)
		if err != nil {
			return err
		}
		if _, err := countListed(data); err != nil {
			return err
		}
		c.Body = io.NopCloser(bytes.NewReader(data))
	}
	http.StripPrefix("/alertmanager", c.Notifier.Handler()).ServeHTTP(c.w, c.Request)
	return nil
}
