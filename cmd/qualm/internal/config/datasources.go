package config

import (
	"context"
	"maps"
	"slices"

	"github.com/qualm/qualm/bridge/datasource"
	"github.com/qualm/qualm/rules/query"
)

// checkDatasources reads no file, so that rules can be tried without the secrets.
func (c *Config) checkDatasources() error {
	for _, name := range slices.Sorted(maps.Keys(c.Datasources)) {
		if key, err := c.Datasources[name].Validate(); err != nil {
			return c.root.At("datasources", name, key).Errorf("datasource %q: %s: %w", name, key, err)
		}
	}
	return nil
}

func (c *Config) openDatasources() (err error) {
	c.clients = map[string]*datasource.Client{}
	for _, name := range slices.Sorted(maps.Keys(c.Datasources)) {
		if c.clients[name], err = datasource.New(c.Datasources[name], c.dir); err != nil {
			return c.root.At("datasources", name).Errorf("datasource %q: %w", name, err)
		}
	}
	return nil
}

// Ask puts a rule's query to its datasource. It needs a configuration from Load.
func (c *Config) Ask(ctx context.Context, query query.Spec) ([]query.Row, error) {
	// A rule made through the API can outlive its datasource.
	if _, err := c.Datasources.Check(&query); err != nil {
		return nil, err
	}
	return c.clients[query.Datasource].Ask(ctx, query)
}
