// Package client calls a qualm server's HTTP API for the commands.
package client

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/qualm/qualm/internal/usertext"
)

// DefaultURL is where a server listens unless told otherwise.
const DefaultURL = "http://127.0.0.1:9783"

// answerTimeout bounds the wait for a server that accepts a request and then hangs.
const answerTimeout = 2 * time.Minute

// Options say which server and project to talk to.
type Options struct{ URL, Project string }

// Client talks to one project of one server.
type Client struct {
	base    *url.URL
	project string
	token   string
	http    *http.Client
}

// New returns a client. Its token comes from QUALM_TOKEN, never from a flag,
// which the process list would show.
func New(o Options) (*Client, error) {
	base, err := url.Parse(o.URL)
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		return nil, fmt.Errorf("--url is not an HTTP address; write it like %s", DefaultURL)
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.ResponseHeaderTimeout = answerTimeout
	// Following a redirect would turn a POST into a GET that stores nothing.
	noRedirect := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Client{
		base: base, project: o.Project, token: strings.TrimSpace(os.Getenv("QUALM_TOKEN")),
		http: &http.Client{Transport: transport, CheckRedirect: noRedirect},
	}, nil
}

// Request is one call. Path is below /api/v1, with its parts escaped.
type Request struct {
	Method, Path string
	Query        url.Values
	Header       http.Header
	Body         []byte
}

// StatusError is a server's refusal.
type StatusError struct {
	Status     int
	Message    string
	RetryAfter time.Duration
}

func (e *StatusError) Error() string { return fmt.Sprintf("%s (HTTP %d)", e.Message, e.Status) }

// Open makes a call and returns the body of a successful answer.
func (c *Client) Open(ctx context.Context, r Request) (io.ReadCloser, error) {
	query := url.Values{"project": {c.project}}
	maps.Copy(query, r.Query)
	address := c.base.JoinPath("api/v1", r.Path)
	address.RawQuery = query.Encode()
	request, err := http.NewRequestWithContext(ctx, cmp.Or(r.Method, http.MethodGet), address.String(), bytes.NewReader(r.Body))
	if err != nil {
		return nil, err
	}
	maps.Copy(request.Header, r.Header)
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, fmt.Errorf("no answer from %s; start one with `qualm serve`, or set --url: %w", c.base.Redacted(), err)
	}
	if response.StatusCode/100 == 2 {
		return newAnswerBody(response.Body), nil
	}
	defer response.Body.Close()
	return nil, refusal(response)
}

func refusal(response *http.Response) error {
	body, _ := io.ReadAll(io.LimitReader(response.Body, 1<<16)) // the status is reported even without one
	var answer struct{ Error string }
	if json.Unmarshal(body, &answer) != nil || answer.Error == "" {
		answer.Error = "the answer is not from qualm's API; check --url: " + usertext.Quote(string(body))
	}
	seconds, _ := strconv.Atoi(response.Header.Get("Retry-After")) // absent means no wait
	return &StatusError{response.StatusCode, answer.Error, time.Duration(seconds) * time.Second}
}

// Call makes a call and decodes its JSON answer.
func Call[Answer any](ctx context.Context, c *Client, r Request) (Answer, error) {
	var answer Answer
	body, err := c.Open(ctx, r)
	if err != nil {
		return answer, err
	}
	defer body.Close()
	if err := json.NewDecoder(body).Decode(&answer); err != nil {
		return answer, fmt.Errorf("reading the answer of %s: %w", c.base.Redacted(), err)
	}
	return answer, nil
}
