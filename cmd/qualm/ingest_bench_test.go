package main

import (
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net/http"
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/qualm/qualm/bridge/testenv"
	"github.com/qualm/qualm/cmd/qualm/internal/loadtest"
)

const benchRules = `rules:
  - {alert: Streak, when: failures > 0, streak: 3}
  - {alert: Window, over: 1h, when: pass_rate < 0.7}
  - {alert: Drift, drift: {}}
`

// load is a stream of requests over so many series, of which one result in ten fails.
type load struct {
	series, batch int
	// kind is "lone", "scores" (with no latency or cost), "shuffled" (in no order, with escapes in the reason),
	// "ids" (each result has one), "otlp" or "runs" (each request is one subject's run of 100 cases).
	kind string
}

// connections is how many senders there are. Single results share a sync only if they arrive together.
func (l load) connections() int { return max(4, 32/l.batch) }

func (l load) mediaType() string {
	if l.kind == "otlp" {
		return "application/x-protobuf"
	}
	return "text/plain"
}

// results appends the nth request's body: records of about 250 bytes.
func (l load) results(body []byte, n int, random *rand.Rand) []byte {
	for i := n * l.batch; i < (n+1)*l.batch; i++ {
		series, passed := i%l.series, random.IntN(10) > 0
		switch l.kind {
		case "runs":
			series = (10*n + i%10) % l.series
		case "shuffled":
			series = random.IntN(l.series)
		}
		body = fmt.Appendf(body, `{"subject":"agent-%d","check":"check-%d","env":"prod","version":"v4","score":0.%02d,"pass":%t,`,
			series/10, series%10, 50+random.IntN(50), passed)
		if l.kind != "scores" {
			body = fmt.Appendf(body, `"latency":%d.%03d,"cost":0.00%d,`, random.IntN(3), random.IntN(1000), 10+random.IntN(90))
		}
		switch l.kind {
		case "ids":
			body = fmt.Appendf(body, `"id":"%016x",`, random.Uint64())
		case "runs":
			body = fmt.Appendf(body, `"run":"%d","case":"case-%d",`, n, i/10%100)
		}
		body = append(body, `"reason":"`...)
		end := len(body) + 110
		if l.kind == "shuffled" {
			body = append(body, `\"Gr\u00fc\u00df dich\"\n`...)
		}
		body = loadtest.AppendWords(body, end, random)
		body = append(body, "\"}\n"...)
	}
	return body
}

// samples appends what a team would push instead: one bare sample for each result.
func (l load) samples(body []byte, n int, random *rand.Rand) []byte {
	for i := n * l.batch; i < (n+1)*l.batch; i++ {
		series := i % l.series
		body = fmt.Appendf(body, "eval_score{subject=\"agent-%d\",check=\"check-%d\",env=\"prod\"} 0.%02d\n", series/10, series%10, 50+random.IntN(50))
	}
	return body
}

// send makes the requests from one number up to another, and returns the CPU that the server spent.
func (l load) send(b *testing.B, pid, from, to int, url func(n int) string, fill func([]byte, int, *rand.Rand) []byte) float64 {
	before := testenv.CPU(b, pid)
	loadtest.Requests{Senders: l.connections(), MediaType: l.mediaType(), URL: url, AppendBody: fill}.Send(b, from, to)
	return testenv.CPU(b, pid) - before
}

func (l load) push(b *testing.B, rival *testenv.Process, from, to int) (cpu float64) {
	url := func(n int) string { return fmt.Sprint(rival.URL, "/metrics/job/evals/part/", n%(l.series/l.batch)) }
	return l.send(b, rival.Pid(), from, to, url, l.samples)
}

// BenchmarkIngest compares results per second of the server's CPU with Pushgateway's
// samples, taking turns so that both meet the same machine. qualm syncs every write.
func BenchmarkIngest(b *testing.B) {
	for _, l := range []load{
		{10_000, 1, "lone"}, {10_000, 1, "ids"},
		{10_000, 1000, "scores"}, {10_000, 1000, "lone"}, {10_000, 1000, "shuffled"}, {10_000, 1000, "ids"}, {10_000, 1000, "runs"},
		{100_000, 1000, "lone"},
	} {
		b.Run(fmt.Sprintf("series=%d/batch=%d/%s", l.series, l.batch, l.kind), func(b *testing.B) {
			dir := b.TempDir()
			testenv.WriteFile(b, dir, "qualm.yml", benchRules)
			qualm, rival := startProcess(b, dir), testenv.Pushgateway(b)
			ourURL := func(int) string {
				return qualm.url + "/api/v1/results?complete=" + strconv.FormatBool(l.kind == "runs")
			}
			turn := min(30_000, 500_000/l.batch) // requests
			sent := 0
			round := func() {
				l.send(b, qualm.Pid(), sent, sent+turn, ourURL, l.results)
				l.push(b, rival, sent, sent+turn)
				sent += turn
			}
			round() // makes the series
			// What either does during the other's turn, such as a snapshot, counts too.
			ours, theirs := -testenv.CPU(b, qualm.Pid()), -testenv.CPU(b, rival.Pid())
			for b.Loop() {
				round()
			}
			ours, theirs = ours+testenv.CPU(b, qualm.Pid()), theirs+testenv.CPU(b, rival.Pid())
			results := float64(b.N * turn * l.batch)
			_, peak := testenv.Memory(b, qualm.Pid())
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(results/ours, "results/cpu-s")
			b.ReportMetric(results/theirs, "pushgateway/cpu-s")
			b.ReportMetric(theirs/ours, "times-faster")
			b.ReportMetric(peak, "peak-MB")
			began := time.Now()
			qualm.Restart()
			b.ReportMetric(time.Since(began).Seconds(), "s-to-ready")
		})
	}
}

// serveNothing is a program that reads each request and answers it: what net/http alone costs.
func serveNothing() {
	log.Fatal(http.ListenAndServe(os.Args[1], http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		_, _ = io.WriteString(w, "{}")
	})))
}

// BenchmarkIngestCeiling shows how much faster than Pushgateway any server on net/http can be, at one result a request.
func BenchmarkIngestCeiling(b *testing.B) {
	const turn = 30_000
	l, address := load{10_000, 1, "lone"}, testenv.FreeAddress(b)
	bare, rival := testenv.Start(b, testenv.Answers("http://"+address), "serve-nothing", address), testenv.Pushgateway(b)
	l.push(b, rival, 0, turn)
	var ours, theirs float64
	for sent := turn; b.Loop(); sent += turn {
		ours += l.send(b, bare.Pid(), sent, sent+turn, func(int) string { return "http://" + address }, l.results)
		theirs += l.push(b, rival, sent, sent+turn)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(b.N*turn)/ours, "requests/cpu-s")
	b.ReportMetric(theirs/ours, "times-faster")
}

// BenchmarkFirstMessage times a failing result's reply to its page, beyond group_wait.
func BenchmarkFirstMessage(b *testing.B) {
	for name, start := range map[string]func(testing.TB, *testenv.Receiver) *process{"embedded": embedded, "external": external} {
		b.Run(name, func(b *testing.B) {
			receiver := testenv.NewReceiver(b)
			p := start(b, receiver)
			var total, longest time.Duration
			for n := 0; b.Loop(); n++ {
				failure := fmt.Sprintf(`{"subject":"support-v2","check":"tone","env":"%d","pass":false}`, n)
				if status, body, err := fetch(http.MethodPost, p.url+"/api/v1/results", failure+failure); status != http.StatusOK {
					b.Fatal(body, err)
				}
				replied := time.Now()
				beyond := receiver.Wait(b, n+1)[n].Time.Sub(replied) - time.Second
				total, longest = total+beyond, max(longest, beyond)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(total.Seconds()*1000/float64(b.N), "mean-ms")
			b.ReportMetric(longest.Seconds()*1000, "longest-ms")
		})
	}
}
