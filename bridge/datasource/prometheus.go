package datasource

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"time"

	"github.com/prometheus/client_golang/api"
	v1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/rules/query"
)

func (c *Client) queryPrometheus(ctx context.Context, spec query.Spec) ([]query.Row, error) {
	client, err := api.NewClient(api.Config{Address: c.address.String(), Client: c.http})
	if err != nil {
		return nil, err
	}
	// With no time, the server uses its own clock, which also stamped the samples.
	prometheus := v1.NewAPI(rejectPartial{client})
	value, warnings, _, err := prometheus.Query(ctx, spec.PromQL, time.Time{}, v1.WithTimeout(timeout), v1.WithLimit(query.MaxRows+1))
	if failure, ok := errors.AsType[*v1.Error](err); ok && failure.Type == v1.ErrBadResponse {
		return nil, fmt.Errorf("%w; check that the datasource's url is that of a Prometheus", err)
	}
	if err != nil {
		return nil, err
	}
	rows, err := rowsOf(value)
	warnings = slices.DeleteFunc(warnings, infoAnnotation.MatchString)
	if len(warnings) > 0 && len(rows) <= query.MaxRows {
		return nil, fmt.Errorf("the answer may be partial, since it came with a warning: %s", warnings[0])
	}
	return rows, err
}

// infoAnnotation matches annotations that do not indicate missing data. Newer servers send them as
// `infos`. Older ones and Thanos send them as warnings, and Thanos may prefix the remote engine.
// It does not match "PromQL warning", which often means a dropped row, or "N more annotations
// omitted", which may hide a failed store.
var infoAnnotation = regexp.MustCompile(`^(remote query warning \(\S*\): )*PromQL info: |^\d+ more info annotations omitted$`)

func rowsOf(value model.Value) ([]query.Row, error) {
	switch v := value.(type) {
	case *model.Scalar:
		return []query.Row{{Value: valueOf(float64(v.Value))}}, nil
	case model.Vector:
		rows := make([]query.Row, len(v))
		for i, sample := range v {
			rows[i].Labels = make(result.Labels, 0, len(sample.Metric))
			for name, value := range sample.Metric {
				if name != model.MetricNameLabel {
					rows[i].Labels.Set(string(name), string(value))
				}
			}
			if sample.Histogram == nil {
				rows[i].Value = valueOf(float64(sample.Value))
			}
		}
		return rows, nil
	case model.Matrix:
		return nil, errors.New("it returned a range of samples for each series; reduce that to one, as with avg_over_time()")
	}
	return nil, errors.New("the answer holds no result; check that the datasource's url is that of a Prometheus")
}

// rejectPartial fails on a response that VictoriaMetrics marks as partial, which it does without a
// warning.
type rejectPartial struct{ api.Client }

func (r rejectPartial) Do(ctx context.Context, request *http.Request) (*http.Response, []byte, error) {
	response, body, err := r.Client.Do(ctx, request)
	var answer struct {
		IsPartial bool `json:"isPartial"`
	}
	if err == nil && json.Unmarshal(body, &answer) == nil && answer.IsPartial {
		err = errors.New("the answer is partial, since some of the datasource's storage is down")
	}
	return response, body, err
}
