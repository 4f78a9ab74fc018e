package engine_test

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/engine/enginetest"
	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/bridge/ingest"
	"github.com/qualm/qualm/bridge/runs"
	"github.com/qualm/qualm/bridge/stored"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/internal/codec"
	"github.com/qualm/qualm/rules"
)

var update = flag.Bool("update", false, "rewrite testdata/schema.txt")

// schema lists the stored fields of types, and of all that they hold.
type schema struct {
	t     *testing.T
	seen  map[reflect.Type]bool
	lines []string
}

func (s *schema) add(t reflect.Type) {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice || t.Kind() == reflect.Array || t.Kind() == reflect.Map {
		if _, own := t.MethodByName("MarshalBinary"); own {
			return
		}
		t = t.Elem()
	}
	if _, own := t.MethodByName("MarshalBinary"); own || t.Kind() != reflect.Struct || s.seen[t] {
		return
	}
	s.seen[t] = true
	blank, _ := t.FieldByName("_")
	var keys []string
	for field := range t.Fields() {
		key, _, _ := strings.Cut(cmp.Or(field.Tag.Get("cbor"), field.Tag.Get("json")), ",")
		switch {
		case !field.IsExported() && !field.Anonymous || key == "-":
			continue
		case strings.Contains(blank.Tag.Get("cbor"), "toarray"):
			key = "#" + field.Name
		case field.Anonymous:
			key = "+"
		case key == "":
			s.t.Errorf("%s.%s is stored under its Go name, so a rename would lose it; give it a key", t, field.Name)
		}
		keys = append(keys, key+":"+field.Type.Kind().String())
		s.add(field.Type)
	}
	s.lines = append(s.lines, t.String()+" "+strings.Join(keys, " "))
}

// TestStoredSchema makes each change to what is stored show in a diff.
func TestStoredSchema(t *testing.T) {
	s := &schema{t: t, seen: map[reflect.Type]bool{}}
	for _, root := range []reflect.Type{
		reflect.TypeFor[engine.Entry](), reflect.TypeFor[stored.Project](), reflect.TypeFor[stored.Incident](), reflect.TypeFor[stored.Scope](),
		reflect.TypeFor[stored.Series](), reflect.TypeFor[stored.Rule](), reflect.TypeFor[stored.Group](),
		reflect.TypeFor[runs.Summary](), reflect.TypeFor[runs.CheckFigures](),
	} {
		s.add(root)
	}
	sim := engine.NewSimulation(enginetest.Settings(t, everyKind), enginetest.Epoch)
	for _, rule := range sim.Rules.All() {
		in := sim.Rules.Instance(rule.Name)
		for _, holder := range []rules.StateHolder{in.Evaluator, in.Group(result.Labels{{Name: "measure", Value: "score"}}).Detector} {
			state, _ := reflect.TypeOf(holder).Elem().FieldByName("State")
			s.add(state.Type)
		}
	}
	slices.Sort(s.lines)
	got := strings.Join(s.lines, "\n") + "\n"
	if *update {
		enginetest.Must(0, os.WriteFile("testdata/schema.txt", []byte(got), 0o644))
	}
	for line := range strings.Lines(string(enginetest.Must(os.ReadFile("testdata/schema.txt")))) {
		name, keys, _ := strings.Cut(strings.TrimSpace(line), " ")
		i := slices.IndexFunc(s.lines, func(l string) bool { return strings.HasPrefix(l, name+" ") })
		for key := range strings.FieldsSeq(keys) {
			// A new key is fine. A type that is stored by position cannot change at all.
			if i < 0 || !slices.Contains(strings.Fields(s.lines[i]), key) || key[0] == '#' && s.lines[i] != name+" "+keys {
				t.Errorf("%s no longer stores %s as it did. If only Go names have changed, run with -update; else old stores need a migration, or the kind a new StateVersion", name, key)
				break
			}
		}
	}
}

func TestAnEntryWithAnythingUnknownIsRefused(t *testing.T) {
	type keyed = map[int]map[string]string
	for name, data := range map[string][]byte{
		"a kind of entry": codec.Encode(map[int]bool{99: true}),
		"a field":         codec.Encode(keyed{4: {"Verb": "enable", "Until": "noon"}}),
		"a verb":          codec.Encode(keyed{6: {"Verb": "snooze"}}),
		"a format":        codec.Encode(&engine.Entry{Term: &engine.Term{Format: engine.Format + 1}}),
	} {
		if entry, err := engine.DecodeEntry(data); err == nil {
			t.Errorf("an entry with %s that is unknown was read as %+v", name, entry)
		}
	}
	if _, err := engine.DecodeEntry(codec.Encode(keyed{4: {"Verb": "enable"}})); err != nil {
		t.Error(err)
	}
}

func TestAnAcknowledgementCannotSlipToAnotherIncident(t *testing.T) {
	failing := func(subjects ...string) *engine.Simulation {
		settings := enginetest.Settings(t, "[{alert: Failing, when: failures > 0}]")
		settings.Alerting = true
		s := engine.NewSimulation(settings, enginetest.Epoch)
		for _, subject := range subjects {
			s.Submit(enginetest.Upload(s.Clock(), ingest.Sending{}, result.Result{Subject: subject, Pass: result.Failed}))
		}
		return s
	}
	reference := failing("bot").Incidents.Reference(1)
	entry := &engine.Entry{
		Action:   &incident.Action{Incident: 1, Fingerprint: reference, Verb: incident.Acknowledge, Author: "on call"},
		Receipts: []incident.Receipt{{Alert: "1", Stage: incident.Paged, Fingerprint: reference}},
	}
	// A later release opens one incident more on replay, or another one instead.
	for want, replayed := range map[string]*engine.Simulation{
		"[other open false bot acknowledged true]": failing("other", "bot"),
		"[other open false]":                       failing("other"),
	} {
		replayed.Submit(entry)
		var got []string
		for _, in := range replayed.Incidents.All() {
			got = append(got, fmt.Sprint(in.Group.Get("subject"), " ", in.State, " ", in.Paged))
		}
		if fmt.Sprint(got) != want {
			t.Errorf("got %v, want %s", got, want)
		}
	}
}

// restartWithNewStateVersion is a restart with a release that cannot read the first rule's own state.
func restartWithNewStateVersion(s *engine.Simulation) {
	data, ids := s.Snapshot()
	snapshot := enginetest.Must(stored.ReadSnapshot(data))
	snapshot.Rules[0].StateVersion, snapshot.Rules[0].Evaluator = 0, []byte("of another layout")
	for _, g := range snapshot.Groups[0] {
		g.Detector = []byte("of another layout")
	}
	s.Engine = enginetest.Must(engine.RestoreFrom(snapshot, ids))
}

func TestAKindWithANewStateVersionIsRebuiltAndLosesNoFact(t *testing.T) {
	for _, rule := range []string{"regression: {}", "drift: {}", "when: pass_rate < previous - 0.2", "over: 1d, every: 1d, when: pass_rate < previous - 0.2"} {
		settings := enginetest.Settings(t, "[{alert: Fell, "+rule+"}]")
		s := engine.NewSimulation(settings, enginetest.Epoch)
		s.KeepUploads = true
		for night := range 18 {
			failed := 5 + 55*(night/15)
			sendNight(s, failed, failed)
		}
		s.Submit(&engine.Entry{Action: &incident.Action{Incident: 1, Verb: incident.Acknowledge, Author: "on call"}})

		restartWithNewStateVersion(s)
		sendNight(s, 60, 60) // as the tail of the journal, before the rebuild
		s.Submit(&engine.Entry{Term: &engine.Term{Format: engine.Format}, Settings: &settings})
		sendNight(s, 60, 60)
		sendNight(s, 60, 60)
		if got := describeEvents(s.Events); got != "Fell firing" || s.Incidents.ByID[1].State != incident.Acknowledged {
			t.Errorf("%s: while it stayed bad, got %q", rule, got)
		}
		for range 10 {
			sendNight(s, 5, 5)
		}
		if got := describeEvents(s.Events); got != "Fell firing, Fell recovered" {
			t.Errorf("%s: once it was mended, got %q", rule, got)
		}
	}
}

func TestDaysFollowTheZoneRulesInTheSettings(t *testing.T) {
	for _, name := range []string{"Europe/Berlin", "Australia/Lord_Howe", "Asia/Kolkata", "America/Sao_Paulo"} {
		host := series.Calendar{Zone: enginetest.Must(time.LoadLocation(name))}
		settings := engine.Settings{Timezone: name}.WithZoneRules()
		settings.Timezone = "Unknown/To_This_Host"
		calendar := engine.NewSimulation(settings, enginetest.Epoch).Calendar()
		for day := series.Day(17000); day < 40000; day++ {
			if got, want := calendar.Start(day), host.Start(day); got != want || calendar.Day(got-1) != host.Day(got-1) {
				t.Fatalf("in %s, %s begins at %s, want %s", name, day, got, want)
			}
		}
	}
}

// Released stores have these examples, and replicas compare them.
func TestADaysExamplesDoNotDependOnTheOrderOfRules(t *testing.T) {
	const drift, event, regression = "{alert: D, drift: {}}", `{alert: E, match: 'outcome="pass"', event: {}}`, "{alert: R, regression: {measure: score}}"
	examples := func(rules ...string) string {
		s := engine.NewSimulation(enginetest.Settings(t, "["+strings.Join(rules, ",")+"]"), enginetest.Epoch)
		for i := range 20 { // each is the slowest so far, and none is among the worst or the best
			score := []float64{0, 0, 0, 1, 1, 1, 0.5}[min(i, 6)]
			send(s, result.Result{Subject: "bot", Pass: result.Passed, Score: result.Some(score), Reason: "because", Latency: result.Some(float64(i))})
			s.AdvanceTo(s.Clock().Add(time.Minute))
		}
		return fmt.Sprint(slices.Collect(s.Series.All())[0].Notable)
	}
	for _, other := range []string{event, regression} {
		if first, last := examples(drift, other), examples(other, drift); first != last {
			t.Errorf("before %s:\n%q\nafter it:\n%q", other, first, last)
		}
	}
}

func TestCoverageIsTrimmedWhenDowntimeSkipsTheFullHour(t *testing.T) {
	s := engine.NewSimulation(enginetest.Settings(t, "[{alert: Failing, over: 10m, when: failures > 0}]"), enginetest.Epoch)
	for range 30 {
		send(s, result.Result{Subject: "bot"})
		s.AdvanceTo(s.Clock().Add(time.Minute))
	}
	size := func() int {
		data, _ := s.Snapshot()
		return len(enginetest.Must(stored.ReadSnapshot(data)).Rules[0].Evaluator)
	}
	before := size()
	s.RestartAt(enginetest.Epoch.Add(65 * time.Minute))
	if after := size(); after > before/2 {
		t.Errorf("the rule's state has %d bytes, and had %d while its results were in the window", after, before)
	}
}
