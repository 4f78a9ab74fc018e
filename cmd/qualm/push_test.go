package main

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
)

const pushSample = "../../exporter/formats/testdata/promptfoo/results.json"

// runPush returns what a push prints, followed by its exit status unless that is 0.
func runPush(stdin string, args ...string) string {
	var out strings.Builder
	if status := run(context.Background(), append([]string{"push"}, args...), strings.NewReader(stdin), &out, &out); status != 0 {
		fmt.Fprint(&out, "exit ", status)
	}
	return out.String()
}

func leavePullRequest(t *testing.T) {
	for _, name := range []string{"GITHUB_EVENT_NAME", "CI_PIPELINE_SOURCE", "CI_MERGE_REQUEST_IID", "CI_EXTERNAL_PULL_REQUEST_IID"} {
		t.Setenv(name, "")
	}
}

func TestPushDryRun(t *testing.T) {
	leavePullRequest(t)
	const record = `{"subject":"b","grade":"Correct"}`
	for args, want := range map[string]string{
		"-o json": `{"subject":"b","check":"overall","grade":"Correct","pass":true}`,
		"-o json --subject s --suite u --env e --run r --subject-version v --time 2026-01-01 --label a=b=c": `{"subject":"s","check":"overall",` +
			`"suite":"u","env":"e","run":"r","version":"v","grade":"Correct","pass":true,"time":"2026-01-01T00:00:00Z","labels":{"a":"b=c"}}`,
		"--time 2020-01-01":             "use --time now on their first push",
		"--time soon":                   `--time: "soon" is not a time`,
		"--time 2199-01-01":             "more than a day ahead",
		"--label a":                     "write it like language=de\nexit 2",
		"--shard 1/2":                   "--shard needs --run",
		"--shard 3/2 --run r":           "I from 1 to N",
		"--shard 1/2 --run r --partial": "exclude each other",
	} {
		if got := runPush(record, append(strings.Fields(args), "--dry-run", "-")...); !strings.Contains(got, want) {
			t.Errorf("%s printed\n%s\nwant %s", args, got, want)
		}
	}
}

func TestPushInPullRequest(t *testing.T) {
	for name, value := range map[string]string{"GITHUB_EVENT_NAME": "pull_request", "CI_MERGE_REQUEST_IID": "7"} {
		leavePullRequest(t)
		t.Setenv(name, value)
		const record = `{"subject":"b","env":"prod"}`
		if got := runPush(record, "--dry-run", "-ojson", "-") + runPush(record, "--dry-run", "-ojson", "--env=ci", "-"); !regexp.MustCompile(`"pr".*\n.*"ci"`).MatchString(got) {
			t.Errorf("with %s, got %s", name, got)
		}
	}
}

func TestPushReports(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		fmt.Fprint(w, `{"accepted":48,"duplicates":2,"history":1,"open_runs":0,"more_events":3,"warnings":["Odd."],
			"events":[{"event":"firing","rule":"Broke","severity":"warning","incident":"4","summary":"tone\u001b[2J fell"}]}`)
	}))
	defer server.Close()

	got := runPush(`{"subject":"b"`, "--url", server.URL, pushSample, "-")
	if !strings.Contains(got, "nothing was stored: standard input: line 1: the JSON is cut off") || requests.Load() > 0 {
		t.Errorf("a cut-off file after a good one made %d requests and printed %s", requests.Load(), got)
	}
	if got := runPush("[]", "--url", server.URL, "-"); !strings.Contains(got, "found no results") {
		t.Errorf("an empty list printed %s", got)
	}
	const want = `Stored 48 results.
Ignored 2 duplicates that the server already had.
History: 1 result over 24 hours old. History counts in baselines and charts, but pages nobody and moves no counter.
To have results judged as new, use --time now on their first push. A run that is already stored needs a new --run too.
Warning: Odd.

EVENT   RULE   SEVERITY  INCIDENT  SUMMARY
firing  Broke  warning   4         tone [2J fell
And 3 more; see ` + "`qualm incidents`.\n"
	if got := runPush("", "--url", server.URL, "--time=now", pushSample); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}
