// Package exporter turns series into Prometheus metrics.
//
// A scrape can have millions of lines. client_golang would build several objects
// for each, and hold them all until the last is written. So the metrics whose
// number grows with series or groups are defined as a Table, which an Encoder
// streams: a row is a copy of one series' numbers, and a column is a metric.
// All other metrics belong in a client_golang registry; see Encoder.WriteFamily.
package exporter

import (
	dto "github.com/prometheus/client_model/go"

	"github.com/qualm/qualm/exporter/result"
)

// Desc describes a metric. Help is not escaped, so it must have no quote, backslash or line break.
type Desc struct {
	Name, Help string
	Type       dto.MetricType
}

// Metric is one column of a table. Samples writes one row's samples, if it has
// any. It may be called twice for a row, and must write the same each time.
type Metric[Row any] struct {
	Desc
	Samples func(*Row, *Encoder)
}

func counter[Row any](name, help string, samples func(*Row, *Encoder)) Metric[Row] {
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
	// Labels writes the labels that all of a row's samples have. There must be at least one, and they must identify the row.
	Labels  func(*Row, *Encoder)
	Metrics []Metric[Row]
}

// Write encodes each metric for the rows of all the lists. Call it at most once in a scrape.
func (t *Table[Row]) Write(e *Encoder, lists ...[]Row) {
	var row *Row
	e.writeRowLabels = func() { t.Labels(row, e) }
	for i := range t.Metrics {
		metric := &t.Metrics[i]
		e.streamFamily(&metric.Desc, func() {
			for _, rows := range lists {
				for j := 0; j < len(rows) && e.err == nil; j++ {
					row = &rows[j]
					e.labels = e.labels[:0]
					metric.Samples(row, e)
				}
			}
		})
	}
}

// Timestamp returns t as Unix seconds, or an absent number if t is not set.
func Timestamp(t result.Time) result.Number {
	return result.Number{Value: float64(t/1e6) / 1e3, Valid: t != 0}
}
