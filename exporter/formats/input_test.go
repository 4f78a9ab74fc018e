package formats

import (
	"compress/gzip"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/qualm/qualm/exporter/result"
)

func gzipped(t testing.TB, content string) string {
	t.Helper()
	var packed strings.Builder
	w := gzip.NewWriter(&packed)
	_, err := w.Write([]byte(content))
	equal(t, errors.Join(err, w.Close()), nil)
	return packed.String()
}

func TestBodyIsHeldToTheRecord(t *testing.T) {
	for body, want := range map[string]string{
		`{"subject":"b","scroe":1}`:                          `line 1: field "scroe": is unknown; did you mean "score"?`,
		`{"subjet":"b","score":1}`:                           `did you mean "subject"?`,
		`{"model":"b","question":"q","score":1}`:             `field "model": is unknown`,
		`{"subject":"b","faithfulness":1}`:                   `field "faithfulness": is unknown`,
		`{"results":[{"subject":"b"}]}`:                      `field "results": is unknown`,
		"[\n{\"subject\":\"b\",\n\"Score\":1}]":              `line 3: `,
		"{\"subject\":\"b\"}\n{\"subject\":\"b\",\"why\":1}": `line 2: field "why"`,
		`{"score":1}`:            `field "subject": is required`,
		"\ufeff" + `{"score":1}`: `field "subject": is required`,
		`{"subject":"` + strings.Repeat("b", 300) + `"}`: "over the limit of 256",
		`{"subject":"b"`:                 "cut off",
		`hello`:                          `expected JSON such as`,
		`[1]`:                            `expected JSON such as`,
		"user_input,faithfulness\nq,1\n": "add ?subject=NAME",
		strings.Repeat("[", 20_000):      "limit of 10,000 levels",
	} {
		refused(t, ReadBody([]byte(body), Options{}, new(results).emit), want)
	}
}

func TestBodyOverrides(t *testing.T) {
	var rs results
	o := Options{Overrides: result.Overrides{Subject: "s", Env: "pr"}, Now: testNow}
	equal(t, ReadBody([]byte(`{"score":NaN,"env":"prod"}`), o, rs.emit), nil)
	o.Format = tableFormat
	equal(t, ReadBody([]byte(`{"model":"b","rating":1}`), o, rs.emit), nil)
	equal(t, rs.brief(), "subject:s check:overall env:pr error:the score is NaN  not a finite number\n"+
		"subject:s check:overall env:pr run:2027-01-03T00:00:00Z score:1")
	o.Format = "excel"
	refused(t, ReadBody(nil, o, rs.emit), `there is no format "excel"; choose one of qualm, `)
}

func TestBodyThatWouldSwellIsRefused(t *testing.T) {
	long := strings.Repeat("x", maxWholeRequest)
	for body, want := range map[string]string{
		gzipped(t, strings.Repeat(" ", result.MaxRequest+1)): "the archive's content is over the limit of 64 MiB",
		"evalId: " + long: "the YAML is over the limit of 2 MiB; send it with `qualm push`",
		"evalId: &a " + long[:1<<20] + "\nb: [" + strings.Repeat("*a,", 10_000) + "]": "with its aliases written out",
		`{"user_input":["` + long + `"],"faithfulness":[1]}`:                          "column by column is over the limit of 2 MiB",
		"\n\x01" + long: "the OTLP request is over the limit of 2 MiB",
	} {
		err := ReadBody([]byte(body), Options{}, nil)
		refused(t, err, want)
		equal(t, errors.Is(err, ErrTooLarge), true)
	}
}

func TestOwnRecordsInFiles(t *testing.T) {
	packed := gzipped(t, strings.Repeat(`{"subject":"b"}`+"\n", 9000))
	check(t, []example{
		{name: "no subject", content: `[{"check":"tone","score":1}]`, want: "subject:f check:tone score:1"},
		{name: "NaN in text stays", content: `{"subject":"b","reason":"a \" NaN","latency":NaN,"score":-1}`, want: `subject:b check:overall reason:a \ NaN score:-1`},
		{name: "gzip", content: gzipped(t, `{"subject":"b"}`), want: "subject:b check:overall"},
		{name: "cut-off gzip", content: packed[:len(packed)-6], refusal: "the archive is cut off"},
		{name: "one record lacks its subject", content: "{\"subject\":\"b\"}\n\n{\"score\":1}", refusal: `line 3: field "subject": is required`},
		{name: "the first record lacks its subject", content: `[{"score":1},{"subject":"b"}]`, refusal: "not in the first record"},
		{name: "a slip", content: `{"subjcet":"b","score":1}`, refusal: `did you mean "subject"?`},
		{name: "a field of the user's", content: `{"subject":"b","question":"q"}`, refusal: "add --format table"},
		{name: "text after the records", content: "{\"subject\":\"b\"}\nDone.", refusal: "line 2: not valid JSON"},
		{name: "empty", content: "\n", refusal: "it is empty"},
		{name: "another format", content: `{"subject":"b"}`, options: Options{Format: "junit"}, refusal: "not in the format junit"},
	})
}

func TestSuiteFilesFormOneRun(t *testing.T) {
	suite := func(at string) string {
		return write(t, "f.xml", `<testsuite timestamp="`+at+`"><testcase name="t"/></testsuite>`)
	}
	early, late, undated := suite("2026-01-01T10:00:00"), suite("2026-01-01T10:00:07"), write(t, "f.csv", "case,score\nc,1\n")
	byRun := func(r *result.Result) string { return r.Run }
	equal(t, mustRead(t, undated, early, late).tally(byRun), "2026-01-01T10:00:07Z 4/0/0 scored=1 mean=1")
	equal(t, mustRead(t, late, undated, early, late).tally(byRun), "2026-01-01T10:00:07Z 4/0/0 scored=1 mean=1")

	saved := time.Date(2026, 2, 3, 4, 5, 6, 0, time.UTC)
	equal(t, os.Chtimes(undated, saved, saved), nil)
	equal(t, mustRead(t, undated)[0].Run, "2026-02-03T04:05:06Z")
}

func TestFolder(t *testing.T) {
	folder := t.TempDir()
	for name, content := range map[string]string{
		"a.jsonl.gz": gzipped(t, `{"score":1}`), "deep/b.csv": "subject,score,time\nb,1,2026-01-01", "logs.json": `{"weather":"fine"}`,
		"notes.md": "hello", ".cache/c.json": "{", "samples_t_2026-01-01T00-00-00.1.JSONL": `{"doc_id":0,"resps":[],"acc":1}`,
		"results_2026-01-01T00-00-00.1.json": `{"results":{"t":{"acc":1}},"versions":{},"model_name":"m"}`,
	} {
		path := filepath.Join(folder, name)
		equal(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)), nil)
	}
	var rs results
	var notes []string
	o := FileOptions{Stdin: strings.NewReader(`{"subject":"piped"}`), Note: func(note string) { notes = append(notes, filepath.Base(note)) }}
	equal(t, ReadFiles([]string{folder, "-"}, o, rs.emit), nil)
	equal(t, rs.tally(bySubject), "a 0/0/0 scored=1 mean=1; b 0/0/0 scored=1 mean=1; m 0/0/0 scored=1 mean=1; piped 0/0/0 none=1")
	equal(t, strings.Join(notes, "\n"), "samples_t_2026-01-01T00-00-00.1.JSONL was passed over: results_2026-01-01T00-00-00.1.json holds the same results.\n"+
		`a.jsonl.gz names no subject, so its results go under "a"; choose a lasting name with --subject.`+"\n"+
		"logs.json was passed over: the format is not one that qualm knows.")

	both, _ := filepath.Glob(filepath.Join(folder, "*_2026*"))
	equal(t, len(both), 2)
	equal(t, len(mustRead(t, both...)), 1)

	notes = nil
	equal(t, ReadFiles([]string{write(t, "n.json", `[{"model":"m","latency":1,"evals":[{"name":"tone","score":1}]}]`)}, o, rs.emit), nil)
	equal(t, strings.Contains(strings.Join(notes, ""), `has a list, "evals", that was not read`), true)

	refused(t, ReadFiles([]string{"-"}, FileOptions{Stdin: strings.NewReader(`{"score":1}`)}, rs.emit), "give --subject")
	refused(t, ReadFiles([]string{t.TempDir()}, o, rs.emit), "the folder has no result files")
}
