//go:build unix

package upgradetest

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/qualm/qualm/bridge/testenv"
)

// releasedCommit is the last release.
const releasedCommit = "67599c4"

const (
	lease = 2 * time.Second
	// oldReplicaCounts is for how long an old replica holds the new format back after it has stopped.
	oldReplicaCounts = 5 * lease
	moduleRoot       = "../../../.."
	// journalTail is after how many bytes the journal needs trimming, in a Redis with 32 times that.
	journalTail = 1 << 20
	maxSeries   = 10_000
)

const rollingConfig = `
rules: [{alert: Failing, when: failures > 0}]
alerting: {config_file: alertmanager.yml}
`

const rollingRoutes = `
route: {receiver: team, group_by: ['...'], group_wait: 10ms, group_interval: 100ms, repeat_interval: 10y}
receivers: [{name: team, webhook_configs: [{url: %q}]}]
`

func command(t *testing.T, dir string, stdin []byte, program string, args ...string) []byte {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.Stdin, cmd.Stderr = dir, bytes.NewReader(stdin), &stderr
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, &stderr)
	}
	return output
}

func build(t *testing.T, source string) (binary string) {
	binary = filepath.Join(t.TempDir(), "qualm")
	command(t, source, nil, "go", "build", "-buildvcs=false", "-o", binary, "./cmd/qualm")
	return binary
}

func buildRelease(t *testing.T) (binary string) {
	if err := exec.Command("git", "cat-file", "-e", releasedCommit+"^{commit}").Run(); err != nil {
		t.Skipf("the release is built from the commit %s, which git does not find here; use a clone with all its history: %v", releasedCommit, err)
	}
	source := t.TempDir()
	command(t, source, command(t, moduleRoot, nil, "git", "archive", releasedCommit), "tar", "-x")
	return build(t, source)
}

// installation is two replicas, and a user who sends results and acknowledges incidents.
type installation struct {
	t        *testing.T
	config   string
	redis    *testenv.RedisServer
	receiver *testenv.Receiver
	replicas [2]replica
	// failures is how many subjects have had a failure sent, and its incident acknowledged.
	failures atomic.Int64
	requests atomic.Int64
}

type replica struct {
	address, storage string
	process          *testenv.Process
}

func (in *installation) serveArgs(r *replica) []string {
	return []string{
		"serve", "--config.file", in.config, "--storage.path", r.storage, "--web.listen-address", r.address,
		"--web.external-url", "http://localhost", "--redis.url", in.redis.URL, "--redis.lease", lease.String(),
		"--storage.max-series", fmt.Sprint(maxSeries),
	}
}

// run stops a replica as a supervisor would, if it runs, and starts a binary in its place.
func (in *installation) run(r *replica, binary string) {
	in.stop(r)
	r.process = testenv.Start(in.t, testenv.Answers("http://"+r.address+"/-/ready"), binary, in.serveArgs(r)...)
}

func (in *installation) stop(r *replica) {
	if r.process != nil {
		pid := r.process.Pid()
		r.process.Signal(syscall.SIGTERM)
		testenv.WaitFor(in.t, "a replica to stop", func() bool { return syscall.Kill(pid, 0) != nil })
		r.process = nil
	}
}

func (r *replica) request(ctx context.Context, method, path, body string) (answer []byte, err error) {
	request, err := http.NewRequestWithContext(ctx, method, "http://"+r.address+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.Header.Get("X-Qualm-Stale") != "" {
		return nil, fmt.Errorf("%s %s: the answer is stale", method, path)
	}
	answer, err = io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s %s: %s: %s", method, path, response.Status, answer)
	}
	return answer, err
}

// request goes to the replicas in turn until one answers, as behind a load balancer.
func (in *installation) request(method, path, body string) (answer []byte, err error) {
	ctx, cancel := context.WithTimeout(in.t.Context(), time.Minute)
	defer cancel()
	for {
		answer, err = in.replicas[in.requests.Add(1)%2].request(ctx, method, path, body)
		if err == nil || ctx.Err() != nil {
			return answer, err
		}
		time.Sleep(10 * time.Millisecond)
	}
}

type incidentList struct {
	Incidents []struct {
		ID, State string
		FireCount int `json:"fire_count"`
		Labels    struct{ Subject string }
	}
}

// failAndAcknowledge opens an incident about a new subject, and acknowledges it.
func (in *installation) failAndAcknowledge(subject string) error {
	if _, err := in.request(http.MethodPost, "/api/v1/results", fmt.Sprintf(`{"subject":%q,"id":"bad","pass":false}`, subject)); err != nil {
		return err
	}
	answer, err := in.request(http.MethodGet, "/api/v1/incidents?subject="+subject, "")
	if err != nil {
		return err
	}
	var list incidentList
	if err := json.Unmarshal(answer, &list); err != nil || len(list.Incidents) != 1 {
		return fmt.Errorf("want one incident about %s, got %s", subject, answer)
	}
	_, err = in.request(http.MethodPost, "/api/v1/incidents/"+list.Incidents[0].ID+"/ack", `{"author":"ana"}`)
	return err
}

// keepFailing works until stop is called.
func (in *installation) keepFailing() (stop func()) {
	ctx, cancel := context.WithCancel(in.t.Context())
	var user sync.WaitGroup
	user.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
			if err := in.failAndAcknowledge(fmt.Sprint("s", in.failures.Load())); err != nil {
				in.t.Error(err)
				return
			}
			in.failures.Add(1)
		}
	})
	stop = func() {
		cancel()
		user.Wait()
	}
	in.t.Cleanup(stop)
	return stop
}

// awaitPages returns once a few more incidents have opened and paged.
func (in *installation) awaitPages() {
	last := fmt.Sprint("s", in.failures.Load()+3)
	testenv.WaitFor(in.t, "the page about "+last, func() bool { return len(in.alerts()[last]) > 0 })
}

// alerts returns what the receiver has been told, by subject.
func (in *installation) alerts() map[string][]testenv.Alert {
	alerts := map[string][]testenv.Alert{}
	for _, message := range in.receiver.Messages() {
		for _, alert := range message.Alerts {
			alerts[alert.Labels["subject"]] = append(alerts[alert.Labels["subject"]], alert)
		}
	}
	return alerts
}

func (in *installation) format() string {
	return must(in.redis.Client.HGet(in.t.Context(), "qualm:{default}:head", "format").Result())(in.t)
}

func (in *installation) wantOldFormat(when string) {
	in.t.Helper()
	if format := in.format(); format != "1" {
		in.t.Fatalf("%s, the journal has format %s", when, format)
	}
}

func (in *installation) get(r *replica, path string) []byte {
	return must(r.request(in.t.Context(), http.MethodGet, path, ""))(in.t)
}

func (in *installation) awaitLease(r *replica) {
	testenv.WaitFor(in.t, "the lease to move", func() bool {
		return bytes.Contains(in.get(r, "/metrics"), []byte(`qualm_replica_lease_held{project="default"} 1`))
	})
}

// fillJournalUntilTrimmed sends duplicates, which take room in the journal and change nothing else.
func (in *installation) fillJournalUntilTrimmed() {
	var duplicates strings.Builder
	for duplicates.Len() < journalTail { // the reasons are random, so that they do not compress
		fmt.Fprintf(&duplicates, `{"subject":"s0","id":"bad","pass":false,"reason":%q}`+"\n", rand.Text()+rand.Text()+rand.Text())
	}
	mark := func() string { return in.redis.Client.HGet(in.t.Context(), "qualm:{default}:head", "mark").Val() }
	before := mark()
	for sent := 0; mark() == before; sent += duplicates.Len() {
		if sent > 20*journalTail {
			in.t.Fatalf("the journal was not trimmed after %d bytes", sent)
		}
		must(in.request(http.MethodPost, "/api/v1/results", duplicates.String()))(in.t)
		time.Sleep(lease / 2)
	}
}

func TestARollingUpgradeLosesNothingAndPagesNobodyTwice(t *testing.T) {
	t.Parallel()
	in := &installation{t: t, redis: testenv.Redis(t, fmt.Sprint("maxmemory ", 32*journalTail)), receiver: testenv.NewReceiver(t)}
	released, current := buildRelease(t), build(t, moduleRoot)
	dir := t.TempDir()
	in.config = testenv.WriteFile(t, dir, "qualm.yml", rollingConfig)
	testenv.WriteFile(t, dir, "alertmanager.yml", fmt.Sprintf(rollingRoutes, in.receiver.URL))
	for i := range in.replicas {
		in.replicas[i] = replica{address: testenv.FreeAddress(t), storage: filepath.Join(dir, fmt.Sprint("data", i))}
		in.run(&in.replicas[i], released)
	}
	first, second := &in.replicas[0], &in.replicas[1]
	stop := in.keepFailing()
	in.awaitPages()

	in.stop(first)
	in.awaitLease(second)
	in.run(first, current)
	in.awaitPages()
	in.wantOldFormat("while an old replica holds the lease")

	// The old version can still start, and it follows what the new one writes.
	in.stop(second)
	in.awaitLease(first)
	in.wantOldFormat("just after an old replica has stopped")
	in.run(second, released)
	time.Sleep(oldReplicaCounts + 2*lease)
	in.awaitPages()
	in.wantOldFormat("while an old replica follows a new one")
	in.wantExportPastTheLimitRetried(first)

	// Only the old version can write a snapshot that both read, so the new one hands it the lease.
	in.fillJournalUntilTrimmed()
	in.awaitLease(second)
	in.awaitPages()
	in.wantOldFormat("after an old replica has trimmed the journal")
	beforeUpgrade := in.failures.Load()

	in.run(second, current)
	testenv.WaitFor(t, "the new format", func() bool { return in.format() != "1" })
	in.awaitPages()
	in.run(first, current) // which replays entries of both formats
	in.awaitPages()
	stop()

	in.wantAllAcknowledged()
	in.wantOnePageAndOneRecoveryEach(beforeUpgrade)
	in.stop(first)
	wantRefusal(t, released, in.serveArgs(first))
	wantRefusal(t, released, in.serveArgs(&replica{address: first.address, storage: filepath.Join(dir, "empty")}))
	in.get(second, "/api/v1/incidents")
}

// wantExportPastTheLimitRetried checks the answer to an OTLP export that format 1 cannot store whole.
func (in *installation) wantExportPastTheLimitRetried(r *replica) {
	records := make([]string, maxSeries+1)
	for i := range records {
		records[i] = fmt.Sprintf(`{"eventName":"gen_ai.evaluation.result","attributes":[{"key":"gen_ai.evaluation.name","value":{"stringValue":"c%d"}},`+
			`{"key":"gen_ai.evaluation.score.value","value":{"doubleValue":1}}]}`, i)
	}
	export := `{"resourceLogs":[{"resource":{"attributes":[{"key":"service.name","value":{"stringValue":"app"}}]},"scopeLogs":[{"logRecords":[` +
		strings.Join(records, ",") + `]}]}]}`
	response, err := http.Post("http://"+r.address+"/v1/logs", "application/json", strings.NewReader(export))
	check(in.t, err)
	defer response.Body.Close()
	if response.StatusCode != http.StatusServiceUnavailable || response.Header.Get("Retry-After") == "" {
		in.t.Errorf("an export past the series limit got %s, with Retry-After %q", response.Status, response.Header.Get("Retry-After"))
	}
}

func (in *installation) wantAllAcknowledged() {
	t, failures := in.t, int(in.failures.Load())
	for i := range in.replicas {
		r := &in.replicas[i]
		if stored := bytes.Count(in.get(r, "/api/v1/results"), []byte("\n")); stored != failures {
			t.Errorf("replica %d has %d results, want %d", i, stored, failures)
		}
		var list incidentList
		check(t, json.Unmarshal(in.get(r, "/api/v1/incidents?limit=1000"), &list))
		if len(list.Incidents) != failures {
			t.Fatalf("replica %d has %d incidents, want %d", i, len(list.Incidents), failures)
		}
		for age, incident := range list.Incidents {
			if subject := fmt.Sprint("s", failures-1-age); incident.Labels.Subject != subject || incident.State != "acknowledged" || incident.FireCount != 1 {
				t.Errorf("replica %d has %+v, want an acknowledged incident about %s that fired once", i, incident, subject)
			}
		}
	}
}

// wantOnePageAndOneRecoveryEach lets every subject recover. The first so many failed while an old replica ran.
func (in *installation) wantOnePageAndOneRecoveryEach(beforeUpgrade int64) {
	t, failures := in.t, in.failures.Load()
	var passes strings.Builder
	for i := range failures {
		fmt.Fprintf(&passes, `{"subject":"s%d","id":"good","pass":true}`+"\n", i)
	}
	must(in.request(http.MethodPost, "/api/v1/results", passes.String()))(t)
	for i := range failures {
		subject := fmt.Sprint("s", i)
		var told []testenv.Alert
		testenv.WaitFor(t, "the recovery of "+subject, func() bool {
			told = in.alerts()[subject]
			return len(told) > 0 && told[len(told)-1].Status == "resolved"
		})
		if len(told) != 2 || told[0].Status != "firing" || !maps.Equal(told[0].Labels, told[1].Labels) {
			t.Errorf("about %s, want a page and a recovery with the same labels, got %+v", subject, told)
		}
		if origin := told[0].Labels["qualm_origin"]; i < beforeUpgrade && origin != "" || i == failures-1 && origin == "" {
			t.Errorf("%s has the origin %q; only alerts from after the upgrade have one", subject, origin)
		}
	}
}

func wantRefusal(t *testing.T, binary string, args []string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	output, err := exec.CommandContext(ctx, binary, args...).CombinedOutput()
	if err == nil || ctx.Err() != nil || !bytes.Contains(output, []byte("reads only up to 1; use a newer qualm")) {
		t.Errorf("the release should refuse an upgraded store and say why; it ended with %v, and wrote:\n%s", err, output)
	}
}
