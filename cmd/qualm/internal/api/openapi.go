package api

import _ "embed"

//go:embed openapi.yaml
var description []byte

func (c *call) getOpenAPI() error {
	c.w.Header().Set("Content-Type", "application/yaml")
	_, _ = c.w.Write(description) // a caller who has left needs no answer
	return nil
}
