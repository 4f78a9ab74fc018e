package api

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/klauspost/compress/gzhttp"
	"github.com/klauspost/compress/gzip"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	dto "github.com/prometheus/client_model/go"

	"github.com/qualm/qualm/bridge/metrics"
	"github.com/qualm/qualm/exporter"
)

// refusalReasons names why results were not stored, by the status of the answer.
var refusalReasons = map[int]string{
	http.StatusBadRequest: "invalid", http.StatusUnsupportedMediaType: "invalid", http.StatusNotFound: "invalid", http.StatusMisdirectedRequest: "invalid",
	http.StatusUnauthorized: "unauthorized", http.StatusForbidden: "unauthorized", http.StatusRequestEntityTooLarge: "too_large",
	http.StatusTooManyRequests: "limit", http.StatusServiceUnavailable: "unavailable", http.StatusInternalServerError: "unavailable",
}

func newRefusedCounter(registry prometheus.Registerer) *prometheus.CounterVec {
	refused := promauto.With(registry).NewCounterVec(prometheus.CounterOpts{
		Name: "qualm_refused_requests_total", Help: "Requests with results that were refused.",
	}, []string{"reason"})
	for _, reason := range refusalReasons {
		refused.WithLabelValues(reason)
	}
	return refused
}

func (c *call) isIngest() bool {
	return c.Method == http.MethodPost && (c.URL.Path == "/api/v1/results" || strings.HasPrefix(c.URL.Path, otlpPrefix))
}

func (c *call) countRefusal(status int) {
	if reason, known := refusalReasons[status]; known && c.isIngest() {
		c.api.refused.WithLabelValues(reason).Inc()
	}
}

// A scrape holds a copy of every series' numbers until its reader has taken the last line.
// Scrapes of health alone are counted apart, so that large ones cannot lock them out.
const (
	maxScrapes    = 8
	scrapeTimeout = 2 * time.Minute
)

// compressed takes the fastest level, since lines this alike shrink well at any.
var compressed, _ = gzhttp.NewWrapper(gzhttp.CompressionLevel(gzip.BestSpeed)) // the level is valid

func (c *call) metrics() error {
	// Unknown parameters are ignored, since a scrape configuration may add its own.
	collectors := choices(&c.query, "collect[]", metrics.Collectors...)
	if c.query.err != nil {
		return c.query.err
	}
	if len(collectors) == 0 {
		collectors = metrics.Collectors
	}
	inFlight := &c.api.healthScrapes
	if slices.ContainsFunc(collectors, func(name metrics.Collector) bool { return name != metrics.CollectHealth }) {
		inFlight = &c.api.scrapes
	}
	defer inFlight.Add(-1)
	if inFlight.Add(1) > maxScrapes {
		return statusf(http.StatusServiceUnavailable, "%d such scrapes are under way, which is the limit", maxScrapes)
	}
	_ = http.NewResponseController(c.w).SetWriteDeadline(time.Now().Add(scrapeTimeout)) // only a test's recorder has none
	write := func(w http.ResponseWriter, _ *http.Request) { c.writeMetrics(w, collectors) }
	compressed(http.HandlerFunc(write)).ServeHTTP(c.w, c.Request)
	return nil
}

func (c *call) writeMetrics(w http.ResponseWriter, collectors []metrics.Collector) {
	format := exporter.Negotiate(c.Header)
	w.Header().Set("Content-Type", string(format))
	w.Header()["X-Content-Type-Options"] = noSniff
	w.Header().Add("Vary", "Accept")
	out := exporter.NewEncoder(w, format)
	projects := c.ownProjects()
	c.writeGathered(out, metrics.Gatherer(projects, collectors...))
	if slices.Contains(collectors, metrics.CollectHealth) {
		c.writeGathered(out, c.api.Registry)
	}
	metrics.WriteSeries(out, projects, collectors...)
	if err := out.Close(); err != nil {
		c.abort(err)
	}
}

func (c *call) writeGathered(out *exporter.Encoder, gatherer prometheus.Gatherer) {
	families, err := gatherer.Gather()
	if err != nil { // the other metrics are still worth sending
		c.api.Logger.Warn("Some of qualm's own metrics are missing from a scrape", "err", err)
	}
	for _, family := range families {
		family.Metric = slices.DeleteFunc(family.Metric, c.ofOtherProject)
		if len(family.Metric) > 0 {
			out.WriteFamily(family)
		}
	}
}

func (c *call) ofOtherProject(m *dto.Metric) bool {
	return slices.ContainsFunc(m.Label, func(l *dto.LabelPair) bool { return l.GetName() == "project" && !c.caller.HasProject(l.GetValue()) })
}
