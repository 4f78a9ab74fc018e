package datasource

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	commoncfg "github.com/prometheus/common/config"

	"github.com/qualm/qualm/internal/usertext"
	"github.com/qualm/qualm/rules/query"
)

// Limits on one query.
const (
	timeout       = 15 * time.Second
	maxBytes      = 16 << 20
	maxErrorBytes = 500 // bytes of an error's text
)

var (
	errTimeout     = fmt.Errorf("there was no answer within %s; make the query cheaper", timeout)
	errTooManyRows = fmt.Errorf("it returned over %d rows; aggregate, or select fewer", query.MaxRows)
	errTooLarge    = fmt.Errorf("the answer is over %d MiB; select fewer rows or labels", maxBytes>>20)
)

// Client queries one datasource. It is safe for concurrent use, and needs no closing.
type Client struct {
	config  Config
	address *url.URL
	http    *http.Client
}

// New returns a client for a valid configuration, whose relative paths start at dir. It sends nothing.
func New(c Config, dir string) (*Client, error) {
	address, err := c.address()
	if err != nil {
		return nil, err
	}
	options := commoncfg.HTTPClientConfig(c.HTTPClient)
	if err := options.Validate(); err != nil {
		return nil, err
	}
	options.SetDirectory(dir)
	if err := checkSecretFiles(&options); err != nil {
		return nil, err
	}
	// Queries are far apart, so a connection is not worth keeping across reloads.
	client, err := commoncfg.NewClientFromConfig(options, "datasource", commoncfg.WithKeepAlivesDisabled(), commoncfg.WithUserAgent("qualm"))
	if err != nil {
		return nil, err
	}
	client.Transport = limitedTransport{client.Transport}
	return &Client{c, address, client}, nil
}

// checkSecretFiles reports a missing file at load time, rather than at the first query.
func checkSecretFiles(o *commoncfg.HTTPClientConfig) error {
	var paths []string
	if o.BasicAuth != nil {
		paths = append(paths, o.BasicAuth.UsernameFile, o.BasicAuth.PasswordFile)
	}
	if o.Authorization != nil {
		paths = append(paths, o.Authorization.CredentialsFile)
	}
	for _, path := range paths {
		if _, err := os.Stat(path); path != "" && err != nil {
			return fmt.Errorf("%w; paths start at the configuration file's folder", err)
		}
	}
	return nil
}

// limitedTransport limits the size of response bodies.
type limitedTransport struct{ http.RoundTripper }

func (t limitedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.RoundTripper.RoundTrip(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, maxBytes)
	}
	return response, err
}

// Ask runs a query and returns all its rows, with labels that are valid for alerts. Its error is
// one short line with no secret in it.
func (c *Client) Ask(ctx context.Context, spec query.Spec) ([]query.Row, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	run := c.queryPrometheus
	if c.config.Type == ClickHouse {
		run = c.queryClickHouse
	}
	rows, err := run(ctx, spec)
	if err == nil {
		err = sanitizeRows(rows)
	}
	if err != nil {
		return nil, describeError(err)
	}
	return rows, nil
}

func describeError(err error) error {
	if _, large := errors.AsType[*http.MaxBytesError](err); large {
		return errTooLarge
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return errTimeout
	}
	if withAddress, ok := errors.AsType[*url.Error](err); ok { // the address may hold a password
		err = withAddress.Err
	}
	line := strings.Join(strings.Fields(strings.ToValidUTF8(err.Error(), "\uFFFD")), " ")
	return errors.New(usertext.Cut(line, maxErrorBytes))
}
