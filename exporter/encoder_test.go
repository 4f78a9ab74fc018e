package exporter

import (
	"bytes"
	"errors"
	"io"
	"math"
	"strconv"
	"strings"
	"testing"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"google.golang.org/protobuf/proto"
	"pgregory.net/rapid"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
)

func encode[Row any](t rapid.TB, format expfmt.Format, table *Table[Row], rows []Row) []byte {
	var buf bytes.Buffer
	e := NewEncoder(&buf, format)
	table.Write(e, rows)
	if err := e.Close(); err != nil {
		t.Fatal(err)
	}
	return buf.Bytes()
}

func decode(t rapid.TB, format expfmt.Format, data []byte) map[string]*dto.MetricFamily {
	families := map[string]*dto.MetricFamily{}
	for decoder := expfmt.NewDecoder(bytes.NewReader(data), format); ; {
		family := &dto.MetricFamily{}
		if err := decoder.Decode(family); errors.Is(err, io.EOF) {
			return families
		} else if err != nil {
			t.Fatalf("%v in:\n%s", err, data)
		}
		families[family.GetName()] = family
	}
}

type sample struct {
	text  string
	value float64
}

var sampleTable = Table[sample]{
	Labels: func(s *sample, e *Encoder) { e.Label("text", s.text) },
	Metrics: []Metric[sample]{
		Gauge("absent", "Has no samples.", func(*sample, *Encoder) {}),
		Gauge("plain", "A gauge.", func(s *sample, e *Encoder) { e.Value(s.value, "empty", "") }),
	},
}

func TestAnyLabelAndValueReadsBack(t *testing.T) {
	texts := rapid.OneOf(rapid.StringN(1, -1, 300), rapid.StringMatching(`[\\"\n{},=# n]{1,200}`))
	values := rapid.OneOf(rapid.Float64(), rapid.SampledFrom([]float64{math.Inf(1), math.Inf(-1), 1 << 53, -1 << 63, 1 << 63, 1e15}))
	rapid.Check(t, func(t *rapid.T) {
		want := sample{texts.Draw(t, "text"), values.Draw(t, "value")}
		for _, format := range []expfmt.Format{expfmt.FmtText, expfmt.FmtProtoDelim} {
			families := decode(t, format, encode(t, format, &sampleTable, []sample{want}))
			m := families["plain"].Metric[0]
			if len(families) != 1 || len(m.Label) != 1 || (sample{m.Label[0].GetValue(), m.Gauge.GetValue()}) != want {
				t.Fatalf("%s gave %v", format, families)
			}
		}
	})
}

// scored returns the row of a series that has had these scores.
func scored(subject string, scale []float64, scores ...float64) Series {
	var s series.Series
	r := result.Result{Subject: subject, Check: "tone", Time: 1e18, Latency: result.Some(100), Cost: result.Some(0.25)}
	s.Init(string(series.AppendKey(nil, &r, nil)))
	for _, score := range scores {
		var o series.Observation
		r.Score = result.Some(score)
		o.Observe(&r, &result.Check{}, r.Time)
		s.Add(&o, 0)
	}
	copier := Copier{Project: "default", Checks: series.Checks{"tone": {Scale: scale}}}
	return copier.Series(&s)
}

// The rows are enough to fill the encoder's buffer several times.
func TestFormatsAgreeWithTheLibrary(t *testing.T) {
	var rows []Series
	for i := range 1000 {
		rows = append(rows, scored(strconv.Itoa(i), nil, 0.5, float64(i)/7))
	}
	ours := encode(t, expfmt.FmtProtoDelim, &SeriesTable, rows)
	families := decode(t, expfmt.FmtProtoDelim, ours)
	for _, format := range []expfmt.Format{expfmt.FmtText, expfmt.FmtOpenMetrics_1_0_0} {
		var want bytes.Buffer
		e := NewEncoder(&want, format)
		for _, metric := range SeriesTable.Metrics {
			if family := families[metric.Name]; family != nil {
				e.WriteFamily(proto.CloneOf(family))
			}
		}
		if err := e.Close(); err != nil {
			t.Fatal(err)
		}
		got, wanted := parseLines(encode(t, format, &SeriesTable, rows)), parseLines(want.Bytes())
		if len(got) != len(wanted) || len(got) < 20*len(rows) {
			t.Fatalf("%s has %d lines, want %d", format, len(got), len(wanted))
		}
		for i := range got {
			if got[i] != wanted[i] {
				t.Fatalf("%s has %v, want %v", format, got[i], wanted[i])
			}
		}
	}
}

// parseLines reads each line's value, since one number has several spellings.
func parseLines(data []byte) (lines []sample) {
	for line := range strings.Lines(string(data)) {
		text, number, _ := strings.Cut(strings.TrimSpace(line), "} ")
		value, _ := strconv.ParseFloat(number, 64) // a comment has none
		lines = append(lines, sample{text, value})
	}
	return lines
}

func TestScoreBucketsFollowTheScale(t *testing.T) {
	for _, c := range []struct {
		scale, scores []float64
		want          string
	}{
		{nil, []float64{0.1}, "0.25:1 0.5:1 0.75:1 0.9:1 1:1 +Inf:1"},
		{nil, []float64{-3, 1}, "0.25:1 0.5:1 0.75:1 0.9:1 1:2 +Inf:2"},
		{nil, []float64{1.5}, "0.25:0 0.5:0 0.75:0 0.9:0 1:0 2:1 3:1 4:1 5:1 +Inf:1"},
		{nil, []float64{6}, "0.25:0 0.5:0 0.75:0 0.9:0 1:0 2:0 3:0 4:0 5:0 7.5:1 10:1 +Inf:1"},
		{nil, []float64{4000}, "0.25:0 0.5:0 0.75:0 0.9:0 1:0 2:0 3:0 4:0 5:0 7.5:0 10:0 25:0 50:0 75:0 90:0 100:0 +Inf:1"},
		{[]float64{1, 5}, []float64{1}, "1:1 2:1 3:1 4:1 5:1 +Inf:1"},
		{[]float64{1, 3}, []float64{0.5, 9}, "1:1 2:1 3:1 +Inf:2"}, // from before the scale was declared
		{[]float64{200, 800}, []float64{500}, "100:0 +Inf:1"},
	} {
		var got []string
		text := encode(t, expfmt.FmtText, &SeriesTable, []Series{scored("bot", c.scale, c.scores...)})
		for _, b := range decode(t, expfmt.FmtText, text)["qualm_score"].Metric[0].Histogram.Bucket {
			got = append(got, strconv.FormatFloat(b.GetUpperBound(), 'g', -1, 64)+":"+strconv.FormatUint(b.GetCumulativeCount(), 10))
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("scores %v on the scale %v gave %v, want %s", c.scores, c.scale, got, c.want)
		}
	}
}

func TestFailedWriteIsReported(t *testing.T) {
	reader, writer := io.Pipe()
	reader.Close()
	e := NewEncoder(writer, expfmt.FmtProtoDelim)
	SeriesTable.Write(e, []Series{scored("bot", nil, 1)})
	if err := e.Close(); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v", err)
	}
}
