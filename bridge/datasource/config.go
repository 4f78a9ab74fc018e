// Package datasource runs the queries of rules against Prometheus and ClickHouse. A partial
// response is an error, because a missing row could resolve an alert.
package datasource

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	commoncfg "github.com/prometheus/common/config"

	"github.com/qualm/qualm/internal/usertext"
	"github.com/qualm/qualm/rules/query"
)

// The types of datasource.
const (
	Prometheus = "prometheus"
	ClickHouse = "clickhouse"
)

// Config is one datasource.
type Config struct {
	Type string           `yaml:"type"`
	URL  commoncfg.Secret `yaml:"url"` // It may hold a password.
	// Database is ClickHouse's, for tables that name none.
	Database   string `yaml:"database,omitempty"`
	HTTPClient `yaml:",inline"`
}

// HTTPClient is Prometheus's HTTP client options, without the UnmarshalYAML
// that would hide the fields beside them.
type HTTPClient commoncfg.HTTPClientConfig

// Validate finds the errors that can be found without reading a file, and returns the key at fault.
func (c Config) Validate() (key string, err error) {
	if c.Type != Prometheus && c.Type != ClickHouse {
		return "type", fmt.Errorf("%s is unknown; write %s or %s", usertext.Quote(c.Type), Prometheus, ClickHouse)
	}
	if c.Database != "" && c.Type != ClickHouse {
		return "database", errors.New("is only for ClickHouse; remove it")
	}
	_, err = c.address()
	return "url", err
}

func (c Config) address() (*url.URL, error) {
	u, err := url.Parse(string(c.URL))
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("write an address that begins with http:// or https://; ClickHouse serves HTTP on port 8123")
	}
	return u, nil
}

// Configs are the datasources by name.
type Configs map[string]Config

// Check reports why a query cannot be run, and returns the query's key at fault.
func (cs Configs) Check(spec *query.Spec) (key string, err error) {
	c, known := cs[spec.Datasource]
	switch name, isSQL := usertext.Quote(spec.Datasource), strings.TrimSpace(spec.SQL) != ""; {
	case len(cs) == 0:
		return "datasource", fmt.Errorf("there is no datasource %s; add it under `datasources` in the configuration file", name)
	case !known:
		return "datasource", fmt.Errorf("there is no datasource %s; add it under `datasources`, or did you mean %q?",
			name, usertext.Nearest(spec.Datasource, slices.Sorted(maps.Keys(cs))))
	case isSQL && c.Type == Prometheus:
		return "sql", fmt.Errorf("the datasource %s is a Prometheus; write `promql`, or name one of type clickhouse", name)
	case !isSQL && c.Type == ClickHouse:
		return "promql", fmt.Errorf("the datasource %s is a ClickHouse; write `sql`, or name one of type prometheus", name)
	}
	return "", nil
}
