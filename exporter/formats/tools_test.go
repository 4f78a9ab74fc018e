package formats

import (
	"archive/zip"
	"strings"
	"testing"

	"github.com/qualm/qualm/exporter/result"
)

func TestJUnit(t *testing.T) {
	check(t, []example{
		{name: "a teardown that breaks after a failure", content: `<testsuite name="s"><testcase classname="m" name="t[a[0]]"><failure>no</failure></testcase>
			<testcase classname="m" name="t[a[0]]"><error message="failed on teardown"/></testcase></testsuite>`, want: `
			subject:f check:overall suite:s run:saved case:m.t[a[0]] reason:no pass:false
			subject:f check:m.t suite:s run:saved case:a[0] reason:no pass:false`},
		{name: "a score of nan", content: `<testsuite><testcase name="t" time="1,234.5"><properties><property name="score" value="nan"/></properties></testcase></testsuite>`, want: `
			subject:f check:overall run:saved case:t latency:1234.5 pass:true
			subject:f check:t run:saved case:t pass:true`},
		{name: "Latin-1", content: "<?xml version='1.0' encoding='ISO-8859-1'?><testsuite><testcase name='caf\xe9' status='notrun'/></testsuite>", want: `
			subject:f check:overall run:saved case:café skip:true
			subject:f check:café run:saved case:café skip:true`},
		{name: "deep", content: strings.Repeat("<testsuite>", 1000), refusal: "limit of 100 levels"},
		{name: "cut off", content: "<testsuite>\n<testcase name='t'/>", refusal: "line 2: the XML is cut off"},
	})
}

func zipOf(t testing.TB, members ...string) string {
	t.Helper()
	var archive strings.Builder
	w := zip.NewWriter(&archive)
	for i := 0; i < len(members); i += 2 {
		member, err := w.Create(members[i])
		equal(t, err, nil)
		_, err = member.Write([]byte(members[i+1]))
		equal(t, err, nil)
	}
	equal(t, w.Close(), nil)
	return archive.String()
}

func TestInspect(t *testing.T) {
	const eval = `"eval":{"run_id":"r","task_id":"i","task":"t","model":"m"}`
	check(t, []example{
		{name: "lists, errors and graders", content: `{"status":"cancelled",` + eval + `,"samples":[
			{"id":1,"scores":{"s":{"value":["C",0.25]}},"model_usage":{"m":{"total_tokens":5,"total_cost":0.5},"grader":{"total_tokens":90}}},
			{"id":2,"error":{"message":"boom","traceback":"..."}},{"id":3,"error":{"message":"CancelledError()"}}]}`, want: `
			subject:m check:overall suite:t run:r-i case:1 cost:0.5 tokens:5
			subject:m check:s suite:t run:r-i case:1 score:1 pass:true
			subject:m check:s suite:t run:r-i case:1 score:0.25
			subject:m check:overall suite:t run:r-i case:2 error:boom
			subject:m check:overall suite:t run:r-i case:3 error:CancelledError() skip:true`},
		{name: "no samples kept", content: `{` + eval + `,"results":{"completed_samples":40,"scores":[{"name":"s","metrics":{"accuracy":{"value":0.5}}}]}}`,
			want: "subject:m check:s suite:t run:r-i score:0.5 n:40"},
		{name: "failed before any sample", content: `{"status":"error","error":{"message":"no key"},` + eval + `}`,
			want: "subject:m check:overall suite:t run:r-i error:no key"},
		{name: "transcripts are not read", content: zipOf(t, "samples/1_epoch_1.json", "not JSON", "header.json", "{"+eval+"}", "summaries.json", `[{"id":1}]`),
			want: "subject:m check:overall suite:t run:r-i case:1"},
		{name: "unfinished", content: zipOf(t, "_journal/start.json", "{}"), refusal: "unfinished"},
		{name: "a spreadsheet", content: zipOf(t, "xl/workbook.xml", ""), refusal: "save it as CSV"},
		{name: "a bomb", content: zipOf(t, "header.json", strings.Repeat(" ", result.MaxRequest+1)), refusal: "limit of 64 MiB"},
	})
}

func TestDeepEval(t *testing.T) {
	check(t, []example{
		{name: "wrapped, with a broken judge", content: `{"testRunData":{"testCases":[{"name":"c","success":false,"tokenCost":0.1,"metricsData":[
			{"name":"Bias","success":false,"error":"timeout"},{"name":"Tone","success":false,"flaky":true,"score":0.2}]}],
			"conversationalTestCases":[{"name":"chat","success":true,"metricsMetadata":[{"metric":"Bias","score":0,"success":true,"evaluationModel":"j"}]}],
			"hyperparameters":{"model":"m"},"identifier":"abc"}}`, want: `
			subject:m check:overall run:saved case:c version:abc cost:0.1
			subject:m check:Bias run:saved case:c version:abc error:timeout
			subject:m check:Tone run:saved case:c version:abc score:0.2 pass:false
			subject:m check:overall run:saved case:chat version:abc pass:true
			subject:m check:Bias run:saved case:chat version:abc judge:j score:0 pass:true`},
	})
}

func TestLangfuse(t *testing.T) {
	check(t, []example{
		{name: "v2", content: `{"data":[{"id":"1","name":"ok","dataType":"BOOLEAN","value":0,"stringValue":"False","traceId":"t","datasetRunId":"r"},
			{"id":"2","name":"kind","dataType":"CATEGORICAL","value":0,"stringValue":"rude","sessionId":"s","source":"ANNOTATION"}],"meta":{}}`, want: `
			subject:f check:ok run:r case:t id:1 grade:false score:0
			subject:f check:kind case:s id:2 grade:rude human:true`},
		{name: "blob export", content: `{"id":"1","timestamp":"2026-01-02 03:04:05.678000","trace_id":"t","name":"n","value":NaN,"data_type":"NUMERIC"}`,
			want: "subject:f check:n case:t id:1 time:2026-01-02T03:04:05.678Z"},
		{name: "CSV export", content: "id;traceId;traceName;timestamp;name;dataType;value;stringValue;comment\n1;t;bot;31.01.2026 08:00;tone;NUMERIC;0,5;;curt\n",
			want: "subject:bot check:tone case:t id:1 reason:curt score:0.5 time:2026-01-31T08:00:00Z"},
		{name: "a list of traces", content: `{"data":[{"id":"t","name":"bot","timestamp":"2026-01-01T00:00:00Z","latency":2,"totalCost":0.5,"scores":["s"],"observations":["o"]}]}`,
			want: "subject:bot check:overall case:t id:t latency:2 cost:0.5 time:2026-01-01T00:00:00Z"},
		{name: "an empty page", content: `{"data":[],"meta":{"limit":100}}`},
	})
}

func TestReadLangfuseScore(t *testing.T) {
	var rs results
	for _, score := range []string{
		`{"id":"1","name":"ok","dataType":"BOOLEAN","value":true,"subject":{"kind":"observation","id":"o","traceId":"t"}}`,
		`{"id":"2","name":"n","dataType":"NUMERIC","value":2,"subject":{"kind":"experiment","id":"e"}}`,
		`{"id":"3","name":"output","dataType":"CORRECTION","value":"better"}`,
	} {
		equal(t, ReadLangfuseScore([]byte(score), func(id string) string { return "of-" + id }, Options{}, rs.emit), nil)
	}
	equal(t, rs.brief(), "subject:of-t check:ok case:t id:1 grade:true score:1\nsubject:of- check:n run:e id:2 score:2")
}

func TestLangSmith(t *testing.T) {
	check(t, []example{
		{name: "stats on the run", content: `{"rule_id":"x","feedback_stats":{"tone":{"n":9,"avg":9}},"runs":[{"id":"r","name":"bot","status":"error","total_cost":"0.25",
			"feedback_stats":{"tone":{"n":3,"avg":0.5,"errors":1},"topic":{"n":2,"avg":null,"values":{"billing":2}}}},
			{"id":"p","name":"bot","status":"pending","feedback_stats":null}]}`, want: `
			subject:bot check:overall case:r id:r error:the run failed cost:0.25
			subject:bot check:tone case:r id:r score:0.5 n:3
			subject:bot check:tone case:r id:r/errors error:the evaluator failed
			subject:bot check:topic case:r id:r=billing grade:billing n:2`},
		{name: "an experiment's data frame", content: "inputs.n,outputs.sum,error,reference.sum,feedback.exact,feedback.topic,execution_time,example_id,id\n" +
			"2,4,,4,True,sums,0.5,e,r\n3,,boom,6,,,1,g,s\n", want: `
			subject:f check:overall run:saved case:e latency:0.5
			subject:f check:exact run:saved case:e grade:True
			subject:f check:topic run:saved case:e grade:sums
			subject:f check:overall run:saved case:g error:boom latency:1`},
	})
}

func TestPhoenixExperiment(t *testing.T) {
	const want = `
		subject:f check:overall run:saved case:e latency:0.25
		subject:f check:tone run:saved case:e grade:curt reason:why score:0.5
		subject:f check:safe run:saved case:e error:timeout`
	check(t, []example{
		{name: "JSON", content: `[{"example_id":"e","repetition_number":1,"error":null,"latency_ms":250,"annotations":[
			{"name":"tone","annotator_kind":"LLM","label":"curt","score":0.5,"explanation":"why"},{"name":"safe","score":null,"error":"timeout"}]}]`, want: want},
		{name: "CSV", content: "example_id,repetition_number,reference_output,error,latency_ms,trace_id,annotation_tone_label,annotation_tone_score," +
			"annotation_tone_explanation,annotation_tone_trace_id,annotation_safe_score,annotation_safe_error\ne,1,{},,250,t,curt,0.5,why,u,,timeout\n", want: want},
	})
}

func TestLMEval(t *testing.T) {
	check(t, []example{
		{name: "filters, NaN and a huge perplexity", content: `{"results":{"t":{"alias":"t","sample_len":9,"em,strict":0.5,"em_stderr,strict":"N/A","f1,none":NaN,"ppl,none":1e20}},
			"versions":{"t":2},"n-samples":{"t":{"effective":9}},"config":{"model":"hf","model_args":{"pretrained":"m"}}}`, want: `
			subject:m check:em strict suite:t run:saved version:2 score:0.5 n:9
			subject:m check:f1 suite:t run:saved version:2 n:9
			subject:m check:ppl suite:t run:saved version:2 error:the score 1e+20 is beyond the limit of ±1e15 n:9`},
		{name: "a group with no mean", content: `{"results":{"g":{"alias":"g","sample_len":9},"t":{"acc,none":1}},"n-samples":{},"model_name":"m"}`,
			want: "subject:m check:acc suite:t run:saved score:1"},
		{name: "older samples", content: `{"doc_id":4,"target":2,"resps":[],"acc":1.0,"bleu":["a","b"]}`, want: "subject:f check:acc run:saved case:4 score:1"},
	})
}

func TestMLflow(t *testing.T) {
	check(t, []example{
		{name: "a trace", content: `{"info":{"trace_id":"t","execution_duration_ms":1500,"state":"OK",
			"trace_metadata":{"mlflow.modelId":"m","mlflow.trace.tokenUsage":"{\"total_tokens\": 7}"},"assessments":[
			{"assessment_id":"a","assessment_name":"chunks","feedback":{"value":["yes","no"]},"source":{"source_type":"HUMAN","source_id":"someone"}}]},"data":{"spans":[]}}`, want: `
			subject:m check:overall case:t id:t latency:1.5 tokens:7
			subject:m check:chunks case:t id:a grade:yes human:true
			subject:m check:chunks case:t id:a/1 grade:no human:true`},
		{name: "a data frame of traces, with overridden assessments", content: `[{"trace_id":"t","trace":"{}","execution_duration":1500,"assessments":[
			{"assessment_id":"a","assessment_name":"tone","feedback":{"value":1},"valid":false},
			{"assessment_id":"b","assessment_name":"tone","feedback":{"value":2},"valid":false,"overrides":"a"},
			{"assessment_id":"c","assessment_name":"tone","feedback":{"value":3},"valid":true,"overrides":"b","source":{"source_type":"HUMAN"}}]},
			{"trace_id":"u","state":"IN_PROGRESS"}]`, want: `
			subject:f check:overall case:t id:t latency:1.5
			subject:f check:tone case:t id:b score:2
			subject:f check:tone case:t id:c score:3 human:true`},
		{name: "the command line's output", content: `[{"trace_id":"t","assessments":[{"assessment_name":"Safety","result":"no","rationale":"rude"}]}]`, want: `
			subject:f check:overall case:t id:t
			subject:f check:Safety case:t grade:no reason:rude`},
		{name: "expectations beside scores", content: "trace_id,expected_response/value,exact/value,execution_duration\nt,42,False,250\n", want: `
			subject:f check:overall run:saved case:t latency:0.25
			subject:f check:exact run:saved case:t grade:False`},
		{name: "evaluate's table", content: "trace_id,safety/value,safety/rationale,safety/error_message\nt,yes,fine,\nu,,,timed out\n", want: `
			subject:f check:safety run:saved case:t grade:yes reason:fine
			subject:f check:safety run:saved case:u error:timed out`},
	})
}

func TestRagas(t *testing.T) {
	const want = `
		subject:f check:faithfulness run:saved case:q score:0.5
		subject:f check:recall run:saved case:q error:Ragas gave no score  which means that its judge failed`
	check(t, []example{
		{name: "CSV with an index", content: ",question,contexts,answer,faithfulness,recall\n0,q,['c'],42,0.5,\n", want: want},
		{name: "retyped", content: "User Input,Faithfulness,Recall\n,-,-\nq,0.5,\n", want: want},
		{name: "a conversation", content: `[{"user_input":[{"content":"hi"}],"recall":NaN}]`,
			want: "subject:f check:recall run:saved error:Ragas gave no score  which means that its judge failed"},
		{name: "a timing is no metric", content: "user_input,faithfulness,response_time\nq,1,7.5\n",
			want: "subject:f check:overall run:saved case:q latency:7.5\nsubject:f check:faithfulness run:saved case:q score:1"},
		{name: "records", content: `[{"user_input":"q","retrieved_contexts":["c"],"faithfulness":0.5,"recall":NaN}]`, want: want},
		{name: "columns", content: `{"user_input":{"0":"q"},"faithfulness":{"0":0.5},"recall":{"0":null}}`, want: want},
		{name: "lists", content: `{"user_input":["q"],"faithfulness":[0.5],"recall":[NaN]}`, want: want},
		{name: "split", content: `{"columns":["user_input","faithfulness","recall"],"index":[0],"data":[["q",0.5,null]]}`, want: want},
	})
}
