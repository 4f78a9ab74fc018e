package alertmanager

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/qualm/qualm/bridge/incident"
)

type metrics struct {
	attempts      *prometheus.CounterVec
	duration      *prometheus.HistogramVec
	storeFailures prometheus.Counter
}

func newMetrics(registerer prometheus.Registerer, pending func() float64) *metrics {
	factory := promauto.With(registerer)
	factory.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "qualm_notifications_pending",
		Help: "Alerts whose page or recovery has not yet reached every receiver.",
	}, pending)
	m := &metrics{
		attempts: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "qualm_notifications_total",
			Help: "Attempts to deliver a message, or alerts to an external Alertmanager, by how they ended.",
		}, []string{"channel", "status"}),
		duration: factory.NewHistogramVec(prometheus.HistogramOpts{
			Name:    "qualm_notifications_duration_seconds",
			Help:    "How long an attempt to deliver took.",
			Buckets: []float64{0.01, 0.1, 0.5, 2.5, 10, 60},
		}, []string{"channel"}),
		storeFailures: factory.NewCounter(prometheus.CounterOpts{
			Name: "qualm_notifications_store_failures_total",
			Help: "Failed writes of silences, the notification log or the delivery log. Each is tried again.",
		}),
	}
	m.create(channelWebhook, incident.DeliverySent, incident.DeliveryUnknown, incident.DeliverySkipped)
	return m
}

// initSeries creates a configuration's series at zero, so that increase() sees the first failure.
func (m *metrics) initSeries(loaded *loadedConfig) {
	for _, integrations := range loaded.integrations {
		for _, in := range integrations {
			m.create(in.channel, incident.DeliverySent, incident.DeliveryUnknown, incident.DeliverySkipped)
		}
	}
	if len(loaded.clients) > 0 {
		m.create(channelAlertmanager, incident.DeliveryAccepted)
	}
}

func (m *metrics) create(channel string, besideFailed ...incident.DeliveryStatus) {
	m.duration.WithLabelValues(channel)
	for _, status := range append(besideFailed, incident.DeliveryFailed) {
		m.attempts.WithLabelValues(channel, string(status))
	}
}

// startTimer starts timing an attempt, and returns the function that stops it.
func (m *metrics) startTimer(channel string) func() {
	timer := prometheus.NewTimer(m.duration.WithLabelValues(channel))
	return func() { timer.ObserveDuration() }
}
