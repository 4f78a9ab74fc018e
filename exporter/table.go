// Package exporter turns series into Prometheus metrics.
//
// A scrape can have millions of lines, and client_golang builds several objects
// for each and holds them all until the last is written. So the metrics that grow
// with the number of series are tables here: a row is a copy of a few numbers, a
// column is a metric, and an Encoder streams them out. All other metrics belong
// in an ordinary registry, whose families the same Encoder takes.
package exporter

import (
	dto "github.com/prometheus/client_model/go"

	"github.com/qualm/qualm/exporter/result"
)

// Desc describes a metric. Its help holds no quote, backslash or line break.
type Desc struct {
	Name, Help string
	Type       dto.MetricType
}

// Metric is one column of a table. Samples gives what one row has of it, which
// may be nothing, and must give the same if it is called again.
type Metric[Row any] struct {
	Desc
	Samples func(*Row, *Encoder)
}

// Counter defines a counter.
func Counter[Row any](name, help string, samples func(*Row, *Encoder)) Metric[Row] {
	return Metric[Row]{Desc{name, help, dto.MetricType_COUNTER}, samples}
}

// Gauge defines a gauge.
func Gauge[Row any](name, help string, samples func(*Row, *Encoder)) Metric[Row] {
	return Metric[Row]{Desc{name, help, dto.MetricType_GAUGE}, samples}
}

func histogram[Row any](name, help string, samples func(*Row, *Encoder)) Metric[Row] {
	return Metric[Row]{Desc{name, help, dto.MetricType_HISTOGRAM}, samples}
}

// Table defines the metrics of one kind of row.
type Table[Row any] struct {
	// Labels calls Label for those that the row's samples share: at least one, and not the same as another row's.
	Labels  func(*Row, *Encoder)
	Metrics []Metric[Row]
}

// Write encodes each metric for the rows of all the lists. It may be called once a scrape.
func (t *Table[Row]) Write(e *Encoder, lists ...[]Row) {
	var row *Row
	e.labelRow = func() { t.Labels(row, e) }
	for i := range t.Metrics {
		metric := &t.Metrics[i]
		e.family(&metric.Desc, func() {
			for _, rows := range lists {
				for j := 0; j < len(rows) && e.err == nil; j++ {
					row, e.labels = &rows[j], e.labels[:0]
					metric.Samples(row, e)
				}
			}
		})
	}
}

// Timestamp returns t as Unix seconds, or nothing if it is not set.
func Timestamp(t result.Time) result.Number {
	return result.Number{Value: float64(t/1e6) / 1e3, Valid: t != 0}
}
