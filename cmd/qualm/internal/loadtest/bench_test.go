package loadtest

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/qualm/qualm/bridge/testenv"
)

var programs = flag.String("programs", "", "builds of qualm to compare, as absolute paths with commas between; by default, one from this source")

const (
	checks = 10
	// A request has every check of so many cases.
	casesPerRequest   = 100
	resultsPerRequest = casesPerRequest * checks
	// The history makes every series, and gives the rules baselines.
	historyDays, requestsPerDay = 10, 100
	requestsPerTurn             = 100
)

// traffic is a shape of load. In live traffic each case is from a random subject.
// Otherwise each request is a complete run of one subject.
type traffic struct {
	name     string
	live     bool
	subjects int
	// users is how many values a fourth label takes in turn. A million are all sent during the history.
	users int
}

var shapes = []traffic{
	{name: "live-200-series", live: true, subjects: 20}, {name: "million-values", live: true, subjects: 20, users: 1_000_000},
	{name: "live-10000-series", live: true, subjects: 1000}, {name: "runs-10000-series", subjects: 1000},
}

var languages = []string{"en", "de", "fr", "es", "ja"}

// appendResults appends results of about 400 bytes. One in ten fails, and one in a hundred is an error.
func (t traffic) appendResults(body []byte, n int, random *rand.Rand) []byte {
	var shared []byte
	for i := range casesPerRequest {
		if t.live {
			shared = fmt.Appendf(shared[:0], `{"subject":"agent-%d","case":"%016x",`, random.IntN(t.subjects), random.Uint64())
		} else {
			shared = fmt.Appendf(shared[:0], `{"subject":"agent-%d","suite":"nightly","run":"%d","case":"case-%d",`, n%t.subjects, n, i)
		}
		shared = fmt.Appendf(shared, `"env":"prod","version":"v4","labels":{"language":%q,"model":"model-%d","tenant":"tenant-%d"`,
			languages[random.IntN(len(languages))], random.IntN(3), random.IntN(200))
		latency := 3 * random.Float64()
		for check := range checks {
			body = append(body, shared...)
			if t.users > 0 {
				body = fmt.Appendf(body, `,"user":"user-%d"`, (n*resultsPerRequest+i*checks+check)%t.users)
			}
			body = fmt.Appendf(body, `},"latency":%.3f,"check":"check-%d","id":"%016x",`, latency, check, random.Uint64())
			body = appendVerdict(body, random)
		}
	}
	return body
}

func appendVerdict(body []byte, random *rand.Rand) []byte {
	if random.IntN(100) == 0 {
		return fmt.Appendf(body, `"error":"the judge timed out after %d ms"}`+"\n", random.IntN(60_000))
	}
	score := random.IntN(100)
	body = fmt.Appendf(body, `"score":0.%02d,"pass":%t,"reason":"`, score, score >= 10)
	if random.IntN(4) == 0 {
		body = fmt.Appendf(body, `\"Order %d\"\n`, random.IntN(1e6))
	}
	body = AppendWords(body, len(body)+40+random.IntN(260), random)
	return append(body, "\"}\n"...)
}

// server is one build of qualm, running with the files that its `qualm init` writes.
type server struct {
	*testenv.Process
	traffic
	sent int
}

func startServer(b *testing.B, program string, t traffic) *server {
	dir, address := b.TempDir(), testenv.FreeAddress(b)
	run(b, program, "init", dir)
	process := testenv.Start(b, testenv.Answers("http://"+address+"/-/ready"), program, "serve", "--web.listen-address", address,
		"--config.file", filepath.Join(dir, "qualm.yml"), "--storage.path", filepath.Join(dir, "data"))
	process.URL = "http://" + address
	return &server{Process: process, traffic: t}
}

func (s *server) send(b *testing.B, count int, at time.Time) {
	url := fmt.Sprintf("%s/api/v1/results?complete=%t&time=%d", s.URL, !s.live, at.Unix())
	requests := Requests{Senders: 4, MediaType: "text/plain", URL: func(int) string { return url }, AppendBody: s.appendResults}
	requests.Send(b, s.sent, s.sent+count)
	s.sent += count
}

func run(b *testing.B, program string, args ...string) {
	if output, err := exec.Command(program, args...).CombinedOutput(); err != nil {
		b.Fatalf("%s: %v\n%s", program, err, output)
	}
}

func programsToCompare(b *testing.B) []string {
	if *programs != "" {
		return strings.Split(*programs, ",")
	}
	program := filepath.Join(b.TempDir(), "qualm")
	run(b, "go", "build", "-o", program, "../..")
	return []string{program}
}

// BenchmarkStarterRules measures the server's CPU for each result and its peak memory.
// Several programs take short turns, so that other work on the machine slows them alike.
func BenchmarkStarterRules(b *testing.B) {
	paths := programsToCompare(b)
	for _, t := range shapes {
		b.Run(t.name, func(b *testing.B) {
			servers := make([]*server, len(paths))
			for i, path := range paths {
				servers[i] = startServer(b, path, t)
				for day := historyDays; day > 0; day-- {
					servers[i].send(b, requestsPerDay, time.Now().AddDate(0, 0, -day))
				}
			}
			// What a server does during another's turn, such as a snapshot, counts too.
			before := make([]float64, len(servers))
			for i, s := range servers {
				before[i] = testenv.CPU(b, s.Pid())
			}
			for b.Loop() {
				for _, s := range servers {
					s.send(b, requestsPerTurn, time.Now())
				}
			}
			b.ReportMetric(0, "ns/op")
			results := float64(b.N * requestsPerTurn * resultsPerRequest)
			for i, s := range servers {
				name := filepath.Base(paths[i])
				_, peak := testenv.Memory(b, s.Pid())
				seconds := testenv.CPU(b, s.Pid()) - before[i]
				b.ReportMetric(results/seconds, name+"-results/cpu-s")
				b.ReportMetric(1e9*seconds/results, name+"-cpu-ns/result")
				b.ReportMetric(peak, name+"-peak-MB")
			}
		})
	}
}
