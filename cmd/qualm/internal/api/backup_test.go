package api_test

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/qualm/qualm/bridge/journal/disk"
	"github.com/qualm/qualm/bridge/testenv"
	"github.com/qualm/qualm/cmd/qualm/internal/server/servertest"
)

// stateMetrics are the lines about results, rules and incidents, not those about the process.
var stateMetrics = regexp.MustCompile(`(?m)^qualm_(\w+\{[^\n]*subject=|incidents)[^\n]*$`)

// counters are the values that a restore sets to zero, in the metrics and in the list of series.
var counters = regexp.MustCompile(`(?m)(^qualm_\w+_(?:total|bucket|sum|count)\{.*\} |"scored":)[\d.]+`)

// onlyScored is a counter that is not exported while it is zero.
var onlyScored = regexp.MustCompile(`(?m)^qualm_results_total.*outcome="scored".*\n`)

func TestARestoredBackupGivesTheSameIncidentsStreaksAndMetrics(t *testing.T) {
	_, stopped := stoppedAt(time.Now())
	s, hook := startPaging(t, "projects: [default, other]\nrules: [{alert: Low, when: score < 0.5, streak: 3}]\n"+alerting, stopped)
	runs := 0
	push := func(c servertest.Client, subject string, scores ...float64) servertest.Response {
		var results []string
		for _, score := range scores {
			runs++
			results = append(results, fmt.Sprintf(`{"subject":%q,"run":"%d","case":"a","score":%v,"latency":0.3,"reason":"Why."}`, subject, runs, score))
		}
		return c.Push(results...)
	}
	push(s.Client, "recovered", 0.1, 0.1, 0.1, 0.9)
	s.Restart() // so that the backup has a snapshot, and entries after it
	push(s.Client, "firing", 0.1, 0.1, 0.1)
	push(s.Client, "pending", 0.1, 0.1)
	push(s.In("other"), "firing", 0.2, 0.2, 0.2)
	s.Post(v1+"/incidents/2/ack", `{"note":"Mine."}`).Want(ok)
	s.Post(v1+"/rules", `{alert: Own, when: score < pinned}`).Want(201)
	s.Do("PUT", v1+"/baselines", `{"subject":"recovered"}`).Want(ok)
	typed(s.Client).Post(silences, silenceOf("nobody", "kept")).Want(ok)
	waitForQuiet(t, s, "default")
	waitForQuiet(t, s, "other")
	testenv.WaitFor(t, "Alertmanager to know of the acknowledgement", func() bool {
		return strings.Contains(s.Get(v1+"/why").Body, `"acknowledged":true`)
	})

	state := func() (answers []string) {
		for _, path := range []string{"incidents", "incidents/1", "incidents/2", "incidents?project=other", "why", "rules", "baselines", "runs", "series", "results", "deliveries"} {
			answers = append(answers, s.Get(v1+"/"+path).Want(ok).Body)
		}
		return append(answers, s.Get(silences).Want(ok, "kept").Body, strings.Join(stateMetrics.FindAllString(s.Get("/metrics").Body, -1), "\n"))
	}
	before, backup, told := state(), s.Get(v1+"/backup").Want(ok).Body, len(hook.Messages())
	contains(t, before[len(before)-1], "qualm_rule_streak{", "qualm_results_total{", "qualm_incidents{")
	s.Options.StoragePath = filepath.Join(t.TempDir(), "restored")
	if err := disk.Restore(s.Options.StoragePath, strings.NewReader(backup)); err != nil {
		t.Fatal(err)
	}
	s.Restart()
	for i, after := range state() {
		if strings.HasPrefix(after, `{"series":`) || strings.HasPrefix(after, "qualm_") {
			before[i] = counters.ReplaceAllString(onlyScored.ReplaceAllString(before[i], ""), "${1}0")
		}
		equal(t, "after the restore", after, before[i])
	}
	push(s.Client, "pending", 0.1).Want(ok, `"event":"firing"`, `"incident":"3"`)
	waitForQuiet(t, s, "default")
	equal(t, "messages since, of which none is a page sent again", len(hook.Messages())-told, 1)
}
