package web_test

import (
	"encoding/csv"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/net/html"

	"github.com/qualm/qualm/cmd/qualm/internal/server"
	"github.com/qualm/qualm/cmd/qualm/internal/server/servertest"
)

// TestEveryLinkWorksAndNamesStayText follows all links from the overview, in a
// second project behind a path prefix, with markup in every name and reason.
func TestEveryLinkWorksAndNamesStayText(t *testing.T) {
	const odd, oddRule = `"><blink a='1'>&x=/..?#%é`, `"><blink> 100% a?b#c`
	s := servertest.Start(t, "projects: [default, team]\nslices: [language]\nsuites: {smoke: {command: [none], results: '{dir}/r.json'}}",
		servertest.Flags(func(o *server.Options) { o.RoutePrefix = "/under/qualm" }))
	c := s.In("team")
	c.URL += "/under/qualm"
	c.Post("/api/v1/rules", fmt.Sprintf(`{"alert":%[1]s,"when":"failures > 0","owner":%[1]s,"annotations":{"runbook_url":"javascript:void(0)"}}`, quoted(oddRule))).Want(http.StatusCreated)
	c.Post("/api/v1/monitors", `{"name":"my monitor","suite":"smoke","schedule":"daily","paused":true}`).Want(http.StatusCreated)
	for i := range 6 {
		c.Push(fmt.Sprintf(`{"subject":%[1]s,"suite":%[1]s,"env":%[1]s,"check":%[1]s,"case":%[1]s,"reason":%[1]s,"labels":{"language":%[1]s},`+
			`"run":%[2]s,"version":%[2]s,"score":0.5,"pass":%[3]t,"url":"javascript:void(0)"}`, quoted(odd), quoted(fmt.Sprint(odd, i)), i < 5))
	}
	c.Post("/api/v1/incidents/1/comments", `{"text":`+quoted(odd)+`}`).Want(http.StatusOK)

	seen, paths := map[string]bool{}, map[string]bool{}
	for queue := []string{"/under/qualm/?project=team"}; len(queue) > 0; queue = queue[1:] {
		link, err := url.Parse(queue[0])
		if err != nil || !strings.HasPrefix(queue[0], "/under/qualm/") {
			t.Fatalf("the link %s leaves the prefix: %v", queue[0], err)
		}
		query := link.Query()
		sort := fmt.Sprint(link.Path, slices.Sorted(maps.Keys(query)), query["view"], query["kind"])
		if seen[sort] || query.Get("project") == "default" {
			continue
		}
		seen[sort], paths[strings.TrimPrefix(link.Path, "/under/qualm")] = true, true
		response := s.Get(queue[0]).Want(http.StatusOK)
		if !strings.HasPrefix(response.Header.Get("Content-Type"), "text/html") || strings.HasSuffix(link.Path, "/sign-in") {
			continue
		}
		p := parse(t, response)
		checkInert(t, queue[0], response, p)
		for _, address := range slices.Concat(p.values("href"), p.values("action"), p.values("formaction")) {
			if address[0] != '#' && !strings.Contains(address, "project=") && !strings.Contains(address, "/static/") {
				t.Errorf("%s: %s loses the project", queue[0], address)
			}
		}
		queue = append(queue, slices.DeleteFunc(append(p.values("href"), p.values("src")...), func(address string) bool { return address[0] == '#' })...)
	}
	for _, path := range []string{
		"/subject", "/incidents/1", "/incidents/new", "/run", "/run.csv", "/compare", "/checks", "/rules/" + oddRule + "/edit", "/new-rule", "/monitors/my monitor/edit",
	} {
		if !paths[path] {
			t.Errorf("no link led to %s", path)
		}
	}
	visit(t, c, "/incidents/1").shows(odd, oddRule, "Failures by run")
}

// checkInert fails the test if a page has markup that is not qualm's own, or that its policy would block.
func checkInert(t *testing.T, path string, response servertest.Response, p page) {
	t.Helper()
	if policy := response.Header.Get("Content-Security-Policy"); !strings.Contains(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
		t.Errorf("%s has the policy %q", path, policy)
	}
	if strings.Contains(response.Body, "ZgotmplZ") { // what html/template puts for a value that it refuses
		t.Errorf("%s has a refused value", path)
	}
	for n := range p.Descendants() {
		inline := slices.ContainsFunc(n.Attr, func(a html.Attribute) bool { return a.Key == "style" || a.Key == "onclick" })
		if n.Type == html.ElementNode && (inline || n.Data == "blink" || n.Data == "style" || n.Data == "script" && n.FirstChild != nil) {
			t.Errorf("%s has the element %s %v", path, n.Data, n.Attr)
		}
	}
}

func TestEmptyPagesSayWhatToDoNext(t *testing.T) {
	s := servertest.Start(t, "")
	for path, advice := range map[string]string{
		"/": "qualm push", "/incidents": "See what the rules watch", "/runs": "qualm push", "/rules": "qualm init", "/monitors": "suites:",
		"/subject?subject=none": "qualm push", "/checks?subject=none": "qualm push",
	} {
		visit(t, s.Client, path).shows(advice, "Nobody is paged.")
	}
	for _, path := range []string{"/incidents/1", "/incidents/x", "/run?subject=a&run=1", "/rules/None", "/monitors/none/edit", "/?project=none", "/none"} {
		parse(t, s.With("Accept", "text/html").Get(path).Want(http.StatusNotFound)).shows("That did not work")
	}
}

func TestTheOverviewPutsTroubleFirstAndNamesDrift(t *testing.T) {
	clock := newClock()
	s := servertest.Start(t, "rules: [{alert: Drifting, drift: {measures: [score]}}]", clock.option())
	for ago := 7; ago >= 0; ago-- {
		for subject, today := range map[string]float64{"a-steady": 0.9, "b-falling": 0.5} {
			score := map[bool]float64{true: today, false: 0.9}[ago == 0]
			s.Push(fmt.Sprintf(`{"subject":%q,"run":"%d","score":%v,"time":%d}`, subject, 8-ago, score, clock.now().AddDate(0, 0, -ago).Unix()))
		}
	}
	p := visit(t, s.Client, "/").shows("b-falling / overall : score was 0.5 on Jun 15, against 0.9 in the 14 days before", "0.9 in run 7, 0.5 in run 8", "Open, warning 1")
	if _, table, _ := strings.Cut(textOf(p.Node), "Subjects"); strings.Index(table, "b-falling") > strings.Index(table, "a-steady") {
		t.Errorf("the healthy subject comes first: %s", table)
	}
	visit(t, s.Client, "/?q=FALL").lacks("a-steady")
}

func TestASubjectMarksVersionsAndAlertsThatLeadToTheirRun(t *testing.T) {
	clock := newClock()
	s := servertest.Start(t, failingRule, clock.option())
	for i, cases := range []string{"pppp", "ppff", "pfff"} {
		s.Push(run(fmt.Sprint(i+1), map[bool]string{true: "v3", false: "v4"}[i == 0], cases)...)
		clock.advance(t, s, day)
	}
	act(t, s.Client, "/baseline?run=1&"+nightly)
	p := visit(t, s.Client, "/subject?"+nightly).shows("v3 → v4", "baseline run 1: 100%", "From 100% (Jun 15) to 25% (Jun 17); lowest 25%, highest 100%.")
	for n := range p.Descendants() {
		if class, _ := attribute(n, "class"); class == "mark warning" {
			if link, _ := attribute(n, "href"); link != "/run?run=2&"+nightly {
				t.Errorf("the marker leads to %s, want the run that opened the incident", link)
			}
			return
		}
	}
	t.Error("there is no marker")
}

func TestARegressionShowsItsOnset(t *testing.T) {
	clock := newClock()
	s := servertest.Start(t, "rules: [{alert: Fell, regression: {measure: pass_rate}}]", clock.option())
	for i := range 12 {
		cases := strings.Repeat("p", 40)
		if i >= 10 {
			cases = strings.Repeat("pf", 20)
		}
		s.Push(run(fmt.Sprint(i), "v1", cases)...)
		clock.advance(t, s, day)
	}
	visit(t, s.Client, "/incidents/1").shows("Since when Jun 25, 12:00", "Began, Jun 25, 12:00", "Pass rate by day")
}

func TestIncidentsAboutErrorsSkipsAndGradesSaySo(t *testing.T) {
	for _, c := range []struct {
		measure, changed string
		shows            []string
	}{
		{"error_rate", `"error":"bad key"`, []string{"24 steady cases ended in an error", "a collapse is critical"}},
		{"skip_rate", `"skip":true`, []string{"24 steady cases got skipped", "16 of 16 results that were not skipped"}},
		{"grades", `"grade":"partial"`, []string{"24 steady cases got another grade", `c0 "partial"`, "under `checks`", "has risen above"}},
	} {
		clock := newClock()
		s := servertest.Start(t, "rules: [{alert: Rose, regression: {collapse: critical, measure: "+c.measure+"}}]", clock.option())
		for night := range 12 {
			var records []string
			for i := range 40 {
				outcome := `"pass":true`
				if night == 11 && i < 24 || night == 0 && i == 39 {
					outcome = c.changed
				}
				records = append(records, fmt.Sprintf(`{"subject":"bot","run":"r%d","case":"c%d",%s}`, night, i, outcome))
			}
			s.Push(records...)
			clock.advance(t, s, day)
		}
		visit(t, s.Client, "/incidents/1").shows(c.shows...).lacks("Count by day")
	}
}

func TestDaysAreChartedLongAfterRetention(t *testing.T) {
	clock := newClock()
	s := servertest.Start(t, "slices: [language]", clock.option(), servertest.Flags(func(o *server.Options) { o.RetentionTime = 2 * day }))
	push := func(check, language string, ago int, score float64) {
		s.Push(fmt.Sprintf(`{"subject":"bot","check":%q,"labels":{"language":%q},"score":%v,"time":%d}`, check, language, score, clock.now().AddDate(0, 0, -ago).Unix()))
	}
	expect := func(query, readings string) {
		t.Helper()
		var got []string
		for line := range strings.Lines(strings.Join(visit(t, s.Client, "/subject?subject=bot&days=400"+query).values("data-readings"), "")) {
			got = append(got, strings.Fields(line)[1])
		}
		if strings.Join(got, " ") != readings {
			t.Errorf("%q: the points are %v, want %s", query, got, readings)
		}
	}
	push("tone", "de", 450, 1)
	push("tone", "de", 300, 0.2)
	push("tone", "en", 300, 0.4)
	push("facts", "en", 300, 0.9)
	push("tone", "de", 0, 0.7)
	expect("&check=tone", "0.3 0.7")
	clock.advance(t, s, day) // the old day leaves memory
	expect("&check=tone", "0.3 0.7")
	push("tone", "de", 301, 0.9) // and comes again
	expect("&check=tone", "0.5 0.7")
	clock.advance(t, s, 10*day) // the series are dropped as idle
	s.Restart()
	expect("&check=tone", "0.5 0.7")
	expect("&check=tone&language=de", "0.55 0.7")
	expect("", "0.6 0.7")
	clock.advance(t, s, 100*day)
	expect("&check=tone", "0.7")
}

func TestRunsAreShownAndComparedFromMemoryAndFromTheArchive(t *testing.T) {
	clock := newClock()
	s := servertest.Start(t, "", clock.option())
	s.Push(run("1", "v1", "ppfp")...)
	clock.advance(t, s, time.Minute)
	s.Push(run("2", "v2", "pfp")...)
	act(t, s.Client, "/baseline?run=1&"+nightly).shows("This run is now the baseline.")
	const compared = "/compare?run=2&with=1&" + nightly
	for range 2 {
		visit(t, s.Client, "/run?run=2&"+nightly).shows("Reason case-1 tone fail 0.2 Curt with the customer. Alert on this case-0")
		visit(t, s.Client, "/run?run=2&outcome=pass&"+nightly).lacks("Curt")
		visit(t, s.Client, "/run?run=2&view=chart&"+nightly).shows("tone 66.7% baseline 75%")
		visit(t, s.Client, "/run?run=2&view=heatmap&"+nightly).shows("Case tone case-1 ✗ 0.2 case-0 0.9")
		visit(t, s.Client, compared).shows("Broke 1 Fixed 1 Gone 1 Same 1", "case-1 tone broke 0.9 → ✗ 0.2 Curt", "v1 → v2")
		visit(t, s.Client, "/checks?"+nightly).shows("Check 1 2 tone 75% 66%")
		clock.advance(t, s, 3*day)
	}
	clock.advance(t, s, 40*day)
	s.Push(run("3", "v2", "ffff")...)
	visit(t, s.Client, "/compare?run=3&with=1&"+nightly).shows("Broke 3 Same 1") // the pin has outlived its run
	act(t, s.Client, "/baseline?"+nightly, "clear", "1").shows("The baseline is cleared.").lacks("The baseline is run")
}

func TestTheChecksOfTheLatestRunsComeInPages(t *testing.T) {
	clock := newClock()
	s := servertest.Start(t, "", clock.option())
	const record = `{"subject":"bot","run":"%d","check":%q,"score":%d}`
	s.Push(fmt.Sprintf(record, 0, "retired", 1))
	for run := 1; run < 20; run++ {
		clock.advance(t, s, time.Hour)
		results := []string{fmt.Sprintf(record, run, "overall", 7)}
		for check := run % 2; check < 60; check++ {
			results = append(results, fmt.Sprintf(record, run, fmt.Sprintf("c%02d", check), 100+check))
		}
		s.Push(results...)
	}
	clock.advance(t, s, time.Minute)
	s.Post("/api/v1/results", fmt.Sprintf(record, 20, "still-open", 5)).Want(http.StatusOK)
	visit(t, s.Client, "/checks?subject=bot&check=c59").shows("Score of c59", "1–50 of 62", "overall "+strings.Repeat("7 ", 19)+"c00 "+strings.Repeat("100 ", 9)+"c01")
	visit(t, s.Client, "/checks?subject=bot&page=2").shows("Score of overall", "c59 "+strings.Repeat("159 ", 19)+"still-open 5").lacks("retired")
}

func TestListsComeInPages(t *testing.T) {
	s := servertest.Start(t, failingRule)
	for i := range 60 {
		s.Push(fmt.Sprintf(`{"subject":"bot-%02d","run":"1","pass":false}`, i))
	}
	visit(t, s.Client, "/?page=2").shows("51–60 of 60")
	visit(t, s.Client, "/?page=99999999999").shows("51–60 of 60")
	for _, list := range []string{"/incidents", "/runs"} {
		first := visit(t, s.Client, list).shows("bot-59", "bot-10")
		first.lacks("bot-09")
		links := first.values("href")
		visit(t, s.Client, links[len(links)-1]).shows("bot-09", "bot-00").lacks("bot-10")
	}
	visit(t, s.Client, "/incidents?subject=bot-07&severity=warning&rule=Failing").shows("bot-07").lacks("bot-08")
	visit(t, s.Client, "/incidents?severity=critical").shows("No incident fits")
}

func TestTheCSVFileHoldsNoFormula(t *testing.T) {
	s := servertest.Start(t, "")
	reasons := [][2]string{
		{"=1+1", "'=1+1"}, {"+1", "'+1"}, {"-1", "'-1"}, {"@SUM(A1)", "'@SUM(A1)"}, {"a;=1+1", "a;'=1+1"}, {"a\t =1", "a\t' =1"}, {`so, "2-1=1"`, `so, "2-1=1"`},
	}
	var results []string
	for _, reason := range reasons {
		results = append(results, `{"subject":"bot","run":"1","case":"=A1","score":-2,"reason":`+quoted(reason[0])+`}`)
	}
	s.Push(results...)
	records, err := csv.NewReader(strings.NewReader(s.Get("/run.csv?subject=bot&run=1").Want(http.StatusOK).Body)).ReadAll()
	if err != nil || len(records) != len(reasons)+1 {
		t.Fatalf("got %d records and %v", len(records), err)
	}
	for i, record := range records[1:] {
		if record[0] != "'=A1" || record[6] != reasons[i][1] || record[8] != "-2" {
			t.Errorf("got %q, want the reason %q and the score as a number", record, reasons[i][1])
		}
	}
}
