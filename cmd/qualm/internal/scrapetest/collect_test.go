package scrapetest

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/common/expfmt"

	"github.com/qualm/qualm/bridge/metrics"
)

var familyName = regexp.MustCompile(`(?m)^# TYPE \S+`)

func TestEachMetricHasOneCollector(t *testing.T) {
	q := startFilled(t)
	var parts []string
	for _, collector := range metrics.Collectors {
		parts = append(parts, familyName.FindAllString(q.Get("/metrics?collect[]="+string(collector)).Want(http.StatusOK).Body, -1)...)
	}
	whole := familyName.FindAllString(q.scrape(), -1)
	slices.Sort(parts)
	slices.Sort(whole)
	if diff := cmp.Diff(whole, parts); diff != "" {
		t.Errorf("a whole scrape (-) differs from its parts (+):\n%s", diff)
	}
	q.Get("/metrics?collect[]=rules").Want(http.StatusOK, "qualm_rule_incident_timestamp_seconds{", "qualm_incidents{")
	q.Get("/metrics?collect[]=helth").Want(http.StatusBadRequest, "write one of [series rules health]")
	q.Get("/metrics?module=other").Want(http.StatusOK, "qualm_score_sum")
}

func TestHealthIsSmallAndNotLockedOut(t *testing.T) {
	q := startFilled(t)
	const health = "/metrics?collect[]=health"
	lines := func() int { return strings.Count(q.Get(health).Want(http.StatusOK, "qualm_build_info").Body, "\n") }
	before := lines()

	// More than a connection's buffers hold, so that a scrape that is not read stays under way.
	var results strings.Builder
	for i := range 10_000 {
		fmt.Fprintf(&results, `{"subject":"%0200d","score":1,"latency":1}`+"\n", i)
	}
	q.post("", results.String())
	for range 8 {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+q.Options.ListenAddress+"/metrics?collect[]=series", nil)
		check(t, err)
		request.Header = http.Header{"Authorization": {"Bearer " + rootSecret}, "Accept-Encoding": {"identity"}}
		response, err := http.DefaultClient.Do(request)
		check(t, err)
		defer func() { _ = response.Body.Close() }()
	}
	q.Get("/metrics?collect[]=health&collect[]=series").Want(http.StatusServiceUnavailable, "under way")
	if after := lines(); after != before {
		t.Errorf("10,000 series took health from %d lines to %d", before, after)
	}
}

var labelList = regexp.MustCompile(`regex: (?:&\w+ )?\((.*)\)`)

func TestScrapeConfigurationsKnowEveryLabel(t *testing.T) {
	q := startFilled(t)
	want := []string{"channel", "monitor", "source"} // of metrics that this server lacks
	for _, family := range q.families(expfmt.FmtText) {
		for _, metric := range family.Metric {
			for _, label := range metric.Label {
				if name := family.GetName(); strings.HasPrefix(name, "qualm_") && name != "qualm_build_info" && label.GetName() != "language" {
					want = append(want, label.GetName())
				}
			}
		}
	}
	slices.Sort(want)
	want = slices.Compact(want)

	lists := map[string][]string{}
	for _, file := range []string{"docs/metrics.md", "cmd/qualm/deploy/prometheus.yml", "cmd/qualm/deploy/kubernetes/servicemonitor.yml"} {
		matches := labelList.FindAllStringSubmatch(read(t, root+file), -1)
		if len(matches) == 0 {
			t.Errorf("%s moves no label aside", file)
		}
		for i, match := range matches {
			lists[fmt.Sprint(file, ", list ", i+1)] = strings.Split(match[1], "|")
		}
	}
	for _, match := range regexp.MustCompile(`up\{job=\S+ (\w+)!=`).FindAllStringSubmatch(read(t, root+"mixins/rendered/alerts.yml"), -1) {
		lists["the mixin"] = append(lists["the mixin"], match[1])
	}
	for where, got := range lists {
		slices.Sort(got)
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("qualm's labels (-) differ from those in %s (+):\n%s", where, diff)
		}
	}
}
