package api

import (
	"cmp"
	"net/http"

	"github.com/qualm/qualm/bridge/gate"
	"github.com/qualm/qualm/exporter/formats"
	"github.com/qualm/qualm/exporter/result"
)

const gatePath = "/api/v1/gate"

// A gate's state is temporary and held in memory, so its limits are lower than an upload's.
const (
	maxGateResults = 500_000
	maxGateBytes   = 2 * result.MaxRequest
	maxGateSize    = 250_000
)

var errGateTooLarge = statusf(http.StatusRequestEntityTooLarge,
	"the results are over a gate's limit of %d, or of %d MiB once read; gate each suite by itself, or use `qualm gate --config.file`", maxGateResults, maxGateBytes>>20)

// postGate judges the body's results by the rules over runs, and stores nothing.
func (c *call) postGate() error {
	options := c.readOptions()
	if err := c.query.done(); err != nil {
		return err
	}
	limits := &c.api.limits.gates
	in, err := c.receive(limits)
	defer in.release()
	if err != nil {
		return err
	}
	// Even a small gate reads the pinned runs, so it needs a permit.
	if err := c.permit.acquire(c.Context(), &limits.decoding); err != nil {
		return err
	}
	candidate := gate.Candidate{Env: options.Env, MaxSize: maxGateSize}
	err = formats.ReadBody(in.body.Bytes(), options, func(r *result.Result) error {
		if err := cmp.Or(c.Context().Err(), candidate.Add(r)); err != nil {
			return err
		}
		if request := candidate.Request(); request.Count() > maxGateResults || request.Size() > maxGateBytes {
			return errGateTooLarge
		}
		return in.request.count(candidate.Request())
	})
	if err != nil {
		return invalid(err)
	}
	report, err := c.project.Results.Gate(c.Context(), &candidate)
	return reply(c, http.StatusOK, report, err)
}
