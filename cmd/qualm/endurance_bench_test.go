package main

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/qualm/qualm/bridge/testenv"
)

func (p *process) storeBytes() float64 {
	found := regexp.MustCompile(`(?m)^qualm_storage_bytes (\S+)$`).FindStringSubmatch(p.get("/metrics"))
	if found == nil {
		p.t.Fatal("there is no qualm_storage_bytes")
	}
	value, err := strconv.ParseFloat(found[1], 64)
	if err != nil {
		p.t.Fatal(err)
	}
	return value
}

// BenchmarkEndurance sends 50 million results with ids, and shows memory on the way and disk at the end, then with a limit.
func BenchmarkEndurance(b *testing.B) {
	const stages, requests = 5, 10_000
	l := load{10_000, 1000, "ids"}
	for b.Loop() {
		p := startWithRules(b)
		for stage := range stages {
			p.take(b, l, stage*requests, (stage+1)*requests)
			_, peak := testenv.Memory(b, p.Pid())
			b.ReportMetric(peak, "peak-MB-at-"+strconv.Itoa(10*(stage+1))+"M")
		}
		b.ReportMetric(p.storeBytes()/(stages*requests*float64(l.batch)), "disk-B/result")
		p.Kill()
		p = startProcess(b, p.dir, "--storage.retention.size", "1GB")
		testenv.WaitFor(b, "retention to free the disk", func() bool { return p.storeBytes() <= 1<<30 })
		b.ReportMetric(p.storeBytes()/1e6, "MB-under-a-limit-of-1GiB")
	}
}

// BenchmarkOverload offers far more than the server can take, until a minute's tick has been due.
func BenchmarkOverload(b *testing.B) {
	for _, size := range []struct{ senders, batch int }{{3000, 1000}, {300, 10_000}} {
		b.Run(fmt.Sprintf("senders=%d/batch=%d", size.senders, size.batch), func(b *testing.B) {
			for b.Loop() {
				overload(b, size.senders, load{10_000, size.batch, "lone"})
			}
			b.ReportMetric(0, "ns/op")
		})
	}
}

func overload(b *testing.B, senders int, l load) {
	receiver := testenv.NewReceiver(b)
	p := startPaging(b, receiver)
	var bodies []string
	for n, random := 0, rand.New(rand.NewPCG(1, 1)); n < l.series/l.batch; n++ {
		bodies = append(bodies, string(l.results(nil, n, random)))
	}
	due := time.Now().Add(15 * time.Second).Truncate(time.Minute).Add(time.Minute)
	var mu sync.Mutex
	waits := map[int][]time.Duration{} // by status
	var sending sync.WaitGroup
	for sender := range senders {
		sending.Go(func() {
			time.Sleep(time.Duration(sender) * time.Second / time.Duration(senders))
			for began := time.Now(); began.Before(due.Add(5 * time.Second)); began = time.Now() {
				status, _, _ := fetch(http.MethodPost, p.url+"/api/v1/results", bodies[sender%len(bodies)]) // 0 if there was no answer
				mu.Lock()
				waits[status] = append(waits[status], time.Since(began))
				mu.Unlock()
				time.Sleep(time.Second) // as Retry-After asks
			}
		})
	}
	time.Sleep(time.Until(due))
	testenv.WaitFor(b, "the tick", func() bool {
		return strings.Contains(p.get("/api/v1/why?rule=Drift&limit=1&steps=1"), `"time":"`+due.UTC().Format("2006-01-02T15:04:"))
	})
	b.ReportMetric(time.Since(due).Seconds(), "s-to-tick")
	failed := time.Now()
	if status, body, err := fetch(http.MethodPost, p.url+"/api/v1/results", `{"subject":"canary","error":"timeout"}`); status != http.StatusOK {
		b.Fatal(body, err)
	}
	b.ReportMetric((receiver.Wait(b, 1)[0].Time.Sub(failed) - time.Second).Seconds(), "s-to-page")
	sending.Wait()
	_, peak := testenv.Memory(b, p.Pid())
	b.ReportMetric(peak, "peak-MB")
	for status, all := range waits {
		slices.Sort(all)
		b.ReportMetric(float64(len(all)), strconv.Itoa(status)+"s")
		b.ReportMetric(all[len(all)/2].Seconds(), "s-median-"+strconv.Itoa(status))
		b.ReportMetric(all[len(all)-1].Seconds(), "s-longest-"+strconv.Itoa(status))
	}
}

// startPaging starts a server with the usual rules, of which none pages, and one that pages after a second's group_wait.
func startPaging(b *testing.B, receiver *testenv.Receiver) *process {
	dir := b.TempDir()
	testenv.WriteFile(b, dir, "qualm.yml", benchRules+`  - {alert: Canary, match: 'subject="canary"', event: {}}
alerting: {config_file: alertmanager.yml}`)
	testenv.WriteFile(b, dir, "alertmanager.yml", fmt.Sprintf(`
route: {receiver: nobody, routes: [{matchers: [alertname=Canary], receiver: oncall, group_wait: 1s}]}
receivers: [{name: nobody}, {name: oncall, webhook_configs: [{url: %q}]}]`, receiver.URL))
	return startProcess(b, dir)
}
