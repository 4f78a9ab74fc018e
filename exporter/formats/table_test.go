package formats

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func TestTablesAsPeopleSaveThem(t *testing.T) {
	const clean = "subject,check,score,pass,tokens,time,language\nbot,tone,0.5,true,1200,2026-01-02,de\nbot,tone,1.25,false,7,2026-01-31,fr\n"
	const want = `
		subject:bot check:tone score:0.5 tokens:1200 pass:true time:2026-01-02T00:00:00Z labels:{language:de}
		subject:bot check:tone score:1.25 tokens:7 pass:false time:2026-01-31T00:00:00Z labels:{language:fr}`
	changed := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(changed(",", "\t"))
	equal(t, err, nil)
	var examples []example
	for name, content := range map[string]string{
		"clean":             clean,
		"German":            changed(",", ";", ".", ",", "1200", "1.200", "2026-01-02", "02.01.2026", "2026-01-31", "31.01.2026"),
		"American":          changed("1200", `"1,200"`, "2026-01-02", "1/2/2026 12:00 AM", "2026-01-31", "1/31/2026 12:00 AM"),
		"British":           changed("2026-01-02", "02/01/2026", "2026-01-31", "31/01/2026"),
		"month names":       changed("2026-01-02", `"Jan 2, 2026"`, "2026-01-31", "31-Jan-26"),
		"numbers as times":  changed("2026-01-02", "1767312000000", "2026-01-31", "46053"),
		"Excel":             "\ufeffsep=,\r\n" + changed("\n", ",,\r\n", "true", "TRUE", "0.5", "50%"),
		"Macintosh":         changed("\n", "\r"),
		"UTF-16":            utf16,
		"titles":            "Nightly results\nModel,bot\n,,,\n" + changed("de\n", "de\n\n,,,,,,\n"),
		"other letter case": changed("subject", "Subject ", "score", " SCORE", "language", "Language"),
		"a row of dashes":   changed("language\n", "language\n,,-,,---,,\n"),
		"joined files":      changed("de\n", "de\n"+strings.SplitAfter(clean, "\n")[0]),
		"no last newline":   strings.TrimSpace(clean),
	} {
		examples = append(examples, example{name: name, content: content, want: want})
	}
	check(t, examples)
}

func TestTextBeforeJSONOrXMLIsNamed(t *testing.T) {
	check(t, []example{
		{name: "a script's banner", content: "\n> evals@1.0.0 test\n> promptfoo eval\n\n{\n  \"score\": 1,\n  \"case\": \"a\"\n}\n", refusal: "begins on line 5, after other text"},
		{name: "a fence", content: "```json\r\n[\r\n{\"score\": 1}]\r\n```\r\n", refusal: "begins on line 2"},
		{name: "a comment", content: "// exported\n{\"score\": 1}\n", refusal: "begins on line 2"},
		{name: "XML", content: "Running tests\n<?xml version='1.0'?><testsuite/>", refusal: "begins on line 2"},
		{name: "a cell", content: "case,score\n<testsuite>,1\n", want: "subject:f check:overall run:saved case:<testsuite> score:1"},
	})
}

func TestTableColumns(t *testing.T) {
	mapped := func(pairs ...string) Options {
		o := Options{Map: map[string]string{}}
		for _, pair := range pairs {
			field, column, _ := strings.Cut(pair, "=")
			o.Map[field] = column
		}
		return o
	}
	check(t, []example{
		{name: "a column for each check", content: "model,question,answer,tone,safe,latency_ms\nm,Why?,Because,0.5,yes,250\nm,How?,So,,no,\n", want: `
			subject:m check:overall run:saved case:Why? latency:0.25
			subject:m check:tone run:saved case:Why? score:0.5
			subject:m check:safe run:saved case:Why? grade:yes
			subject:m check:safe run:saved case:How? grade:no`},
		{name: "checks with their reasons", content: "case,tone_score,tone_reason,finish_reason\nc,4,kind,stop\n",
			want: "subject:f check:tone run:saved case:c reason:kind score:4 labels:{finish_reason:stop}"},
		{name: "a status", content: "test,status,error\na,PASSED,None\nb,error,\nc,skipped,\n", want: `
			subject:f check:overall run:saved case:a grade:PASSED pass:true
			subject:f check:overall run:saved case:b error:error
			subject:f check:overall run:saved case:c skip:true`},
		{name: "a row's number is no id", content: "id,model,score\n1,m,1\n", want: "subject:m check:overall run:saved case:1 score:1"},
		{name: "date and time apart", content: "date,time,score\n2026-01-02,08:30,1\n", want: "subject:f check:overall score:1 time:2026-01-02T08:30:00Z"},
		{name: "JSON with a later field", content: `{"results":[{"model":"m","scores":{"a":1}},{"model":"m","scores":{"b":NaN,"c":true}}]}`, want: `
			subject:m check:a run:saved score:1
			subject:m check:c run:saved grade:true`},
		{name: "JSON with a short name", content: `[{"case":"average","tone":1},{"case":"b"}]`, want: "subject:f check:tone run:saved case:average score:1"},
		{name: "mapped", content: "Titel\nBot;Note;Ton;Sprache;Status\nb;0,5;3;de;open\n",
			options: mapped("subject=bot", "score=Note", "score.tone=Ton", "labels.language=Sprache", "grade="), want: `
			subject:b check:overall run:saved score:0.5 labels:{language:de}
			subject:b check:tone run:saved score:3 labels:{language:de}`},
		{name: "mapped JSON", content: `{"subject":"b","judge":{"stars":4}}`, options: mapped("score=judge.stars"), want: "subject:b check:overall run:saved score:4"},

		{name: "unknown", content: "name,age\nx,3\n", refusal: "It reads qualm, promptfoo, junit"},
		{name: "unknown JSON", content: `{"weather":"fine"}`, refusal: "--map score=COLUMN"},
		{name: "no such column", content: "a,b\n1,2\n", options: mapped("score=c"), refusal: `the column "c", but the columns are "a", "b"`},
		{name: "no such field", content: "a,b\n1,2\n", options: mapped("scor=a"), refusal: `did you mean "score"`},
		{name: "day or month", content: "score,time\n1,01/02/2026\n", refusal: `line 2: column "time": "01/02/2026" may have the day or the month first`},
		{name: "a zone by its letters", content: "score,time\n1,2026-01-02 08:00 CST\n", refusal: "is not a time"},
		{name: "a duration as a time", content: "score,time\n1,2.5\n", refusal: "name the column latency"},
		{name: "decimals or thousands", content: "case;score\na;1,250\n", refusal: "decimal comma or a thousands separator"},
		{name: "a word among scores", content: "case,tone\na,1\nb,2\nc,high\n", refusal: `line 4: column "tone": must be a number`},
		{name: "a bare decimal comma", content: "case,score\na,0,5\n", refusal: "line 2: has 3 cells, but the header has 2"},
		{name: "cut off", content: "case,score,reason\na,1,fine\nb,0.", refusal: "line 3: has 2 cells, but the header has 3; the file seems cut off"},
		{name: "cut off in quotes", content: "case,score,reason\na,1,\"fi\nne", refusal: "may be cut off"},
		{name: "a total", content: "case,score\na,1\nTotal,1\n", refusal: "summary of the other rows"},
		{name: "Windows-1252", content: "case,score\ncaf\xe9,1\n", refusal: "CSV UTF-8"},
		{name: "two scores", content: "score,Score\n1,2\n", refusal: "two columns are named"},
		{name: "a row with no subject", content: "subject,score\nb,1\n,1\n", refusal: `line 3: column "subject": is empty`},
	})
}
