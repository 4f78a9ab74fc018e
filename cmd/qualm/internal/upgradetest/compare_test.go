package upgradetest

import (
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// difference is a place where an answer is not the recorded one. A value that is absent is nil.
type difference struct {
	path      string
	want, got any
	// untouched says that the store has only been opened and read so far.
	untouched bool
}

// intendedChanges lists what has changed on purpose since a release.
var intendedChanges = []struct {
	path *regexp.Regexp
	// allows may narrow that down. It gets the path's submatches.
	allows func(d difference, match []string) bool
}{
	// Format 2 gives an origin to the alerts of new incidents, and to a repeat.
	{regexp.MustCompile(`^listen\./(\w+) .* (\d+)\[\d+\]\.labels\.qualm_origin$`), func(_ difference, match []string) bool {
		return match[1] == "once" || isNewSinceFormat1(match[2])
	}},
	// A regression rule watches every label, not only slices.
	{regexp.MustCompile(`\.sentence$`), func(d difference, _ []string) bool {
		return strings.ReplaceAll(fmt.Sprint(d.got), "for one value of a label", "in a slice") == d.want
	}},
	{regexp.MustCompile(`^scrape\.qualm_rule_\w+\{.*rule="Regressed`), func(d difference, _ []string) bool { return !d.untouched }},
	// The subject "dropped" is back at its level on the last day, which now ends its incident at once.
	{regexp.MustCompile(`^listen\./(each|team) default Regressed 5\b`), func(d difference, _ []string) bool {
		return !d.untouched && strings.Contains(fmt.Sprint(d.got), "resolved")
	}},
	{regexp.MustCompile(`^scrape\.qualm_incidents\{project="default",severity="warning"|default\.body\.(counters\.open_warning|rules\[10\]\.states\.\w+|states\.\w+)$`), func(d difference, _ []string) bool {
		want, _ := d.want.(float64)
		got, _ := d.got.(float64)
		return !d.untouched && math.Abs(got-want) == 1
	}},
	{regexp.MustCompile(`/why\S*\.body\.explanation$`), func(d difference, _ []string) bool {
		counts := strings.NewReplacer("29 firing", "30 firing", "92 ok", "91 ok")
		return !d.untouched && counts.Replace(fmt.Sprint(d.got)) == d.want
	}},
	// A regression that gets much worse is announced again.
	{regexp.MustCompile(`^listen\./once default RegressedCases 32$`), func(d difference, _ []string) bool { return !d.untouched }},
	{regexp.MustCompile(`\.explanation$`), func(d difference, _ []string) bool {
		return strings.ReplaceAll(fmt.Sprint(d.got), " unless it gets much worse", "") == d.want
	}},
	// `absent: auto` has a limit for a young group, from its first result after the upgrade.
	{regexp.MustCompile(`^scrape\.qualm_rule_(limit|value)\{.*rule="SilentAuto",subject="young"`), func(d difference, _ []string) bool {
		return !d.untouched && d.want == nil
	}},
	// A new incident joins no notice of format 1, so a route that groups by notice lists
	// the firing alerts at other times. The route that groups nothing is held to every page.
	{regexp.MustCompile(`\.notice$`), func(d difference, _ []string) bool { return isNewSinceFormat1(d.got) }},
	{regexp.MustCompile(`^listen\./team .* \d+$`), func(d difference, _ []string) bool {
		if d.untouched {
			return false
		}
		listed, ok := d.want.([]any)
		if !ok {
			listed = d.got.([]any)
		}
		return listed[0].(map[string]any)["status"] == "firing"
	}},
}

// isJudgedOtherwise reports whether an item of a list is the repeat or the recovery that format 1 did not give.
func isJudgedOtherwise(item any) bool {
	object, _ := item.(map[string]any)
	labels, _ := object["labels"].(map[string]any)
	return object["rule"] == "RegressedCases" && object["event"] == "repeated" || object["rule"] == "Regressed" && labels["subject"] == "dropped"
}

// isNewSinceFormat1 reports whether an incident or notice came after the stores of format 1 were frozen.
func isNewSinceFormat1(id any) bool {
	const lastFrozen = 42
	number, err := strconv.Atoi(fmt.Sprint(id))
	return err == nil && number > lastFrozen
}

func (d difference) isIntended() bool {
	for _, change := range intendedChanges {
		if match := change.path.FindStringSubmatch(d.path); match != nil && (change.allows == nil || change.allows(d, match)) {
			return true
		}
	}
	return false
}

// unrepeatable has the paths of what differs between two runs of one version.
var unrepeatable = patterns(
	// These describe the process, not the store.
	`^scrape\.qualm_(build_info|config_|storage_|journal_|snapshot|write_queue|replica_|notifications_|refused_|http_)`,
	// This answer comes while the alert is on its way to Alertmanager.
	`^POST \S+/evaluate\.body\.groups\[\d+\]\.(delivery|explanation)`,
	// A repeat is named after its place in the journal.
	`^listen\./once .*\.labels\.(notice|occurrence)$`,
)

// notKeptByRestore is what a restore sets to zero, besides the counters in /metrics.
var notKeptByRestore = patterns(
	`^GET /api/v1/series\S*\.series\[\d+\]\.results\.`,
	`^GET /api/v1/monitors\S*\.(completed|failed)_runs$`,
	`^scrape\.qualm_monitor_runs_total`,
)

var counter = regexp.MustCompile(`^qualm_\w+_(total|bucket|sum|count)\b`)

func patterns(list ...string) (compiled []*regexp.Regexp) {
	for _, pattern := range list {
		compiled = append(compiled, regexp.MustCompile(pattern))
	}
	return compiled
}

// comparer holds answers against a transcript. A field or metric whose name the
// transcript has nowhere is new, and may appear.
type comparer struct {
	ignored []*regexp.Regexp
	known   map[string]bool
	// atRestore has the counters' values in the backup, if the store was restored.
	atRestore map[string]any

	touched     bool
	differences []string
}

func newComparer(recorded transcript, restored bool) *comparer {
	c := &comparer{ignored: slices.Clone(unrepeatable), known: map[string]bool{}}
	for _, s := range slices.Concat(recorded.Opening, recorded.Continuation) {
		c.learnNames(s.Answer)
		if restored && s.Action == scrape && c.atRestore == nil {
			c.atRestore, c.ignored = withSortedLabels(s.Answer), append(c.ignored, notKeptByRestore...)
		}
	}
	return c
}

// nameOf leaves out a sample's labels.
func nameOf(key string) string {
	name, _, _ := strings.Cut(key, "{")
	return name
}

func (c *comparer) learnNames(value any) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			c.learnNames(item)
		}
	case map[string]any:
		for key, item := range value {
			c.known[nameOf(key)] = true
			c.learnNames(item)
		}
	}
}

// compare lists where an answer differs from the step's.
func (c *comparer) compare(s step, got any) []string {
	c.differences = nil
	c.touched = c.touched || !s.onlyLooks()
	want := s.Answer
	if s.Action == scrape {
		samples := withSortedLabels(got)
		want, got = c.sinceRestore(withSortedLabels(want), samples), samples
	}
	c.walk(s.String(), want, got)
	return c.differences
}

var labelPair = regexp.MustCompile(`\w+="(?:[^"\\]|\\.)*"`)

// withSortedLabels returns a scrape's samples with their labels sorted, since the order of labels means nothing.
func withSortedLabels(samples any) map[string]any {
	sorted := map[string]any{}
	for key, value := range samples.(map[string]any) {
		labels := labelPair.FindAllString(key, -1)
		slices.Sort(labels)
		sorted[nameOf(key)+"{"+strings.Join(labels, ",")+"}"] = value
	}
	return sorted
}

// sinceRestore returns the recorded samples with each counter less its value in the backup.
func (c *comparer) sinceRestore(recorded, got map[string]any) map[string]any {
	since := maps.Clone(recorded)
	for name, value := range recorded {
		before, restored := c.atRestore[name].(float64)
		if !restored || !counter.MatchString(name) {
			continue
		}
		since[name] = value.(float64) - before
		if value == before && got[name] == nil { // a rare outcome is exported only once it has occurred
			delete(since, name)
		}
	}
	return since
}

// withoutYoungSilence leaves out the group that `absent: auto` now judges sooner, which moves it among the others.
func withoutYoungSilence(groups []any) []any {
	return slices.DeleteFunc(slices.Clone(groups), func(item any) bool {
		group, _ := item.(map[string]any)
		labels, _ := group["labels"].(map[string]any)
		return group["rule"] == "SilentAuto" && labels["subject"] == "young"
	})
}

func (c *comparer) walk(path string, want, got any) {
	wantObject, isObject := want.(map[string]any)
	gotObject, bothObjects := got.(map[string]any)
	wantList, isList := want.([]any)
	gotList, bothLists := got.([]any)
	if c.touched && strings.HasSuffix(path, ".groups") {
		wantList, gotList = withoutYoungSilence(wantList), withoutYoungSilence(gotList)
	}
	switch {
	case isObject && bothObjects && c.touched && strings.HasPrefix(fmt.Sprint(wantObject["rule"]), "Regressed"):
		// A regression rule weighs new results in another way, but its incidents are the same ones.
		for _, key := range []string{"rule", "labels", "id", "incident", "event", "opened_at"} {
			c.walk(path+"."+key, wantObject[key], gotObject[key])
		}
	case isObject && bothObjects:
		for _, key := range sortedKeys(wantObject) {
			c.walk(path+"."+key, wantObject[key], gotObject[key])
		}
		for _, key := range sortedKeys(gotObject) {
			// In messages nothing may be new: one more label makes another alert.
			if _, wanted := wantObject[key]; !wanted && (c.known[nameOf(key)] || strings.HasPrefix(path, string(listen))) {
				c.walk(path+"."+key, nil, gotObject[key])
			}
		}
	case isList && bothLists && c.touched && slices.ContainsFunc(gotList, isJudgedOtherwise):
		c.walk(path, slices.DeleteFunc(slices.Clone(wantList), isJudgedOtherwise), slices.DeleteFunc(slices.Clone(gotList), isJudgedOtherwise))
	case isList && bothLists && len(wantList) == len(gotList):
		for i := range wantList {
			c.walk(fmt.Sprintf("%s[%d]", path, i), wantList[i], gotList[i])
		}
	case isList && bothLists:
		c.report(path, fmt.Sprintf("%d items: %v", len(wantList), want), fmt.Sprintf("%d items: %v", len(gotList), got))
	case isObject || isList || !alike(path, want, got):
		c.report(path, want, got)
	}
}

func (c *comparer) report(path string, want, got any) {
	ignored := slices.ContainsFunc(c.ignored, func(pattern *regexp.Regexp) bool { return pattern.MatchString(path) })
	if !ignored && !(difference{path, want, got, !c.touched}).isIntended() {
		c.differences = append(c.differences, fmt.Sprintf("%s\n\twas %.400s\n\tis  %.400s", path, fmt.Sprint(want), fmt.Sprint(got)))
	}
}

// clockSlack allows for a replica's clock, which runs on between its looks at Redis's. The fake clock moves by minutes.
const clockSlack = 30 * time.Second

var clockReading = regexp.MustCompile(`^scrape\.\w+_(lag|timestamp)_seconds`)

// alike compares plain values, and allows for rounding.
func alike(path string, want, got any) bool {
	if want == got {
		return true
	}
	switch want := want.(type) {
	case float64:
		got, ok := got.(float64)
		if clockReading.MatchString(path) {
			return ok && math.Abs(want-got) < clockSlack.Seconds()
		}
		return ok && math.Abs(want-got) <= 1e-9*max(1, math.Abs(want))
	case string:
		wantTime, wantErr := time.Parse(time.RFC3339, want)
		gotTime, gotErr := time.Parse(time.RFC3339, fmt.Sprint(got))
		return wantErr == nil && gotErr == nil && wantTime.Sub(gotTime).Abs() < clockSlack
	}
	return false
}
