package metrics

import (
	"maps"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/qualm/qualm/bridge/service"
	"github.com/qualm/qualm/exporter"
	"github.com/qualm/qualm/exporter/result"
)

// projectCollector is a prometheus.Collector of one project.
type projectCollector struct {
	project *service.Project
	collect func(emitter, *service.Project)
}

// Describe sends nothing, since the metrics depend on the project's rules, monitors and sources.
func (projectCollector) Describe(chan<- *prometheus.Desc) {}

func (c projectCollector) Collect(ch chan<- prometheus.Metric) {
	c.collect(emitter{ch, prometheus.Labels{"project": c.project.Name}}, c.project)
}

// emitter sends samples that have the same labels.
type emitter struct {
	ch     chan<- prometheus.Metric
	labels prometheus.Labels
}

// with returns an emitter that has one more label.
func (e emitter) with(name, value string) emitter {
	e.labels = maps.Clone(e.labels)
	e.labels[name] = value
	return e
}

func (e emitter) emit(name, help string, valueType prometheus.ValueType, value float64) {
	desc := prometheus.NewDesc(name, help, nil, e.labels)
	metric, err := prometheus.NewConstMetric(desc, valueType, value)
	if err != nil {
		metric = prometheus.NewInvalidMetric(desc, err)
	}
	e.ch <- metric
}

func (e emitter) counter(name, help string, value uint64) {
	e.emit(name, help, prometheus.CounterValue, float64(value))
}

func (e emitter) gauge(name, help string, value float64) {
	e.emit(name, help, prometheus.GaugeValue, value)
}

// boolean sends a gauge that is 1 for true and 0 for false.
func (e emitter) boolean(name, help string, value bool) {
	if value {
		e.gauge(name, help, 1)
	} else {
		e.gauge(name, help, 0)
	}
}

// timestamp sends a gauge in Unix seconds, or nothing if the time is not set.
func (e emitter) timestamp(name, help string, t result.Time) {
	if seconds := exporter.Timestamp(t); seconds.Valid {
		e.gauge(name, help, seconds.Value)
	}
}
