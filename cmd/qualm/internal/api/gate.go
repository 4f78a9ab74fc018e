package api

import (
	"cmp"
	"net/http"

	trial "github.com/qualm/qualm/bridge/gate"
	"github.com/qualm/qualm/exporter/formats"
	"github.com/qualm/qualm/exporter/result"
)

const gatePath = "/api/v1/gate"

// A gate builds the state of its runs only to throw it away, so it may have less of them than an upload.
const (
	maxGateResults = 500_000
	maxGateBytes   = 2 * result.MaxRequest
	maxGateSize    = 250_000
)

var errGateTooLarge = statusf(http.StatusRequestEntityTooLarge,
	"the results are over a gate's limit of %d, or of %d MiB once read; gate each suite by itself, or use `qualm gate --config.file`", maxGateResults, maxGateBytes>>20)

// judgeTrial answers what the run rules make of the body's results, and keeps nothing.
func (c *call) judgeTrial() error {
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
	// Even a small gate goes through the pinned runs.
	if err := c.slot.take(c.Context(), &limits.turns); err != nil {
		return err
	}
	candidate := trial.Candidate{Env: options.Env, MaxSize: maxGateSize}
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
