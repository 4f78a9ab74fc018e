package upgradetest

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/qualm/qualm/bridge/testenv"
)

// transcript is what a release did with a frozen store.
type transcript struct {
	// Opening only looks. Continuation sends results, acts on incidents and lets time pass.
	Opening, Continuation []step
}

type action string

const (
	call     action = "call"     // of the API
	scrape   action = "scrape"   // /metrics
	listen   action = "listen"   // to the messages since the last time
	poll     action = "poll"     // from when the source was first read
	setClock action = "setClock" // and tick
	restart  action = "restart"
)

// step is one action and its answer.
type step struct {
	Action             action
	Method, Path, Body string    `json:",omitempty"`
	Time               time.Time `json:",omitzero"`
	// Answer is decoded JSON.
	Answer any `json:",omitempty"`
}

func (s step) String() string {
	if s.Action == call {
		return s.Method + " " + s.Path
	}
	return string(s.Action)
}

// onlyLooks reports whether the step can be repeated until work in the background has caught up.
func (s step) onlyLooks() bool {
	return s.Method == http.MethodGet || s.Action == scrape || s.Action == listen || s.Action == poll
}

// do takes a step and returns its answer.
func (r *rig) do(s step) any {
	switch s.Action {
	case call:
		response := r.With("Content-Type", "application/json").Do(s.Method, s.Path, s.Body)
		return map[string]any{"status": float64(response.Status), "body": r.decode(response.Body)}
	case scrape:
		return r.scrape()
	case listen:
		return r.unheard()
	case poll:
		return r.decode(string(must(json.Marshal(r.firstPoll.Load()))(r.t)))
	case setClock:
		r.setClock(s.Time)
	case restart:
		r.Stop()
		r.firstPoll.Store(nil)
		r.Restart()
		testenv.WaitFor(r.t, "the source to be read before the clock moves", func() bool { return r.firstPoll.Load() != nil })
	}
	return nil
}

// decode reads JSON, or JSON Lines as a list.
func (r *rig) decode(body string) any {
	var values []any
	for decoder := json.NewDecoder(strings.NewReader(body)); decoder.More(); {
		var value any
		if err := decoder.Decode(&value); err != nil {
			r.t.Fatalf("%v: %s", err, body)
		}
		values = append(values, value)
	}
	switch len(values) {
	case 0:
		return nil
	case 1:
		return values[0]
	}
	return values
}

// scrape returns the value of each of qualm's samples.
func (r *rig) scrape() map[string]any {
	samples := map[string]any{}
	for line := range strings.Lines(r.Get("/metrics").Want(http.StatusOK).Body) {
		if !strings.HasPrefix(line, "qualm_") {
			continue
		}
		space := strings.LastIndexByte(line, ' ')
		name, value := line[:space], strings.TrimSpace(line[space:])
		samples[name] = value
		if json.Valid([]byte(value)) { // NaN is not
			samples[name] = r.decode(value)
		}
	}
	return samples
}

// unheard returns the alerts in the messages that no step has covered yet. Each
// is under its receiver, project and incident, in the order in which it came.
func (r *rig) unheard() map[string]any {
	alerts := map[string]any{}
	for i, receiver := range []*testenv.Receiver{r.receiver, r.flaky} {
		for _, message := range receiver.Messages()[r.heard[i]:] {
			for _, alert := range message.Alerts {
				labels := alert.Labels
				key := fmt.Sprint(message.Path, " ", labels["project"], " ", labels["alertname"], " ", labels["incident"])
				earlier, _ := alerts[key].([]any)
				if message.Path == "/team" { // how often a group's updates list an alert depends on timing
					earlier = nil
				}
				alerts[key] = append(earlier, map[string]any{"status": alert.Status, "labels": asJSON(labels)})
			}
		}
	}
	return alerts
}

func (r *rig) markHeard() { r.heard = [2]int{len(r.receiver.Messages()), len(r.flaky.Messages())} }

func asJSON(labels map[string]string) map[string]any {
	object := map[string]any{}
	for name, value := range labels {
		object[name] = value
	}
	return object
}

// play takes the steps, and ends the test at the first whose answer is not the recorded one.
func (r *rig) play(c *comparer, steps []step) {
	r.t.Helper()
	for i, s := range steps {
		differences := c.compare(s, r.do(s))
		deadline := time.Now().Add(20 * time.Second)
		for len(differences) > 0 && s.onlyLooks() && time.Now().Before(deadline) {
			time.Sleep(20 * time.Millisecond)
			differences = c.compare(s, r.do(s))
		}
		if len(differences) > 0 {
			r.t.Fatalf("step %d, %s at %s, differs from the release in %d places:\n%s",
				i, s, r.now().Format(time.DateTime), len(differences), strings.Join(differences[:min(len(differences), 30)], "\n"))
		}
		if s.Action == listen {
			r.markHeard()
		}
	}
}

func sortedKeys(object map[string]any) []string { return slices.Sorted(maps.Keys(object)) }
