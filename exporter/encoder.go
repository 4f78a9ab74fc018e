package exporter

import (
	"io"
	"math"
	"net/http"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"

	"github.com/qualm/qualm/exporter/result"
)

// Negotiate picks the exposition format for a request, which is also the reply's content type.
func Negotiate(header http.Header) expfmt.Format {
	return expfmt.NegotiateAccept(header, expfmt.FmtText, expfmt.FmtText_1_0_0,
		expfmt.FmtOpenMetrics_1_0_0, expfmt.FmtOpenMetrics_0_0_1, expfmt.FmtProtoDelim)
}

// syntax encodes one exposition format. Each method appends to dst.
type syntax interface {
	// header begins a family whose samples take size bytes. Only protobuf uses the size.
	header(dst []byte, d *Desc, size int) []byte
	label(dst []byte, name, value string) []byte
	value(dst []byte, d *Desc, labels []byte, value float64) []byte
	// histogram takes cumulative buckets, of which the last is +Inf.
	histogram(dst []byte, d *Desc, labels []byte, buckets []bucket, sum float64) []byte
}

type bucket struct{ bound, count float64 }

const flushBytes = 64 << 10

// Encoder writes one scrape. After a failed write it does nothing, and Close returns the error.
type Encoder struct {
	syntax syntax
	// needsSize says that a family's header holds the size of its samples.
	needsSize bool
	// library encodes the families that come from a registry.
	library expfmt.Encoder
	out     io.Writer
	buf     []byte
	err     error

	// The family that is being written.
	desc        *Desc
	wroteHeader bool
	size        int
	// The row that is being written. Its labels are encoded with its first sample.
	writeRowLabels func()
	labels         []byte
	buckets        []bucket
}

// NewEncoder returns an encoder for a format from Negotiate.
func NewEncoder(out io.Writer, format expfmt.Format) *Encoder {
	e := &Encoder{out: out, library: expfmt.NewEncoder(out, format)}
	if format.FormatType() == expfmt.TypeProtoDelim {
		e.syntax, e.needsSize = &protobuf{}, true
	} else {
		e.syntax = &text{openMetrics: format.FormatType() == expfmt.TypeOpenMetrics, boundLabels: map[float64]string{}}
	}
	return e
}

// WriteFamily writes a family that was gathered from a registry.
func (e *Encoder) WriteFamily(family *dto.MetricFamily) {
	if e.err == nil {
		e.err = e.library.Encode(family)
	}
}

// Close ends the scrape.
func (e *Encoder) Close() error {
	if closer, ok := e.library.(expfmt.Closer); ok && e.err == nil {
		e.err = closer.Close()
	}
	return e.err
}

// streamFamily writes a family by calling samples. If the header needs their size,
// it calls samples twice, first to measure, so that they are never all in memory.
func (e *Encoder) streamFamily(d *Desc, samples func()) {
	e.desc = d
	if e.needsSize {
		out := e.out
		e.out = io.Discard
		e.wroteHeader = true
		e.size = 0
		samples()
		e.flush()
		e.out = out
	}
	e.wroteHeader = false
	samples()
	e.flush()
}

func (e *Encoder) flush() {
	if e.err == nil && len(e.buf) > 0 {
		_, e.err = e.out.Write(e.buf)
	}
	e.size += len(e.buf)
	e.buf = e.buf[:0]
}

func (e *Encoder) beginSample() {
	if len(e.buf) >= flushBytes {
		e.flush()
	}
	if !e.wroteHeader {
		e.buf = e.syntax.header(e.buf, e.desc, e.size)
		e.wroteHeader = true
	}
	if len(e.labels) == 0 {
		e.writeRowLabels()
	}
}

// Label adds a label to the row. The name must be a legacy Prometheus name, and the
// value valid UTF-8. An empty value is left out, since Prometheus treats it as no label.
func (e *Encoder) Label(name, value string) {
	if value != "" {
		e.labels = e.syntax.label(e.labels, name, value)
	}
}

// Value writes a sample with the row's labels, and further ones given as name, value, name, value.
func (e *Encoder) Value(value float64, labels ...string) {
	e.beginSample()
	shared := len(e.labels)
	for i := 0; i < len(labels); i += 2 {
		e.Label(labels[i], labels[i+1])
	}
	e.buf = e.syntax.value(e.buf, e.desc, e.labels, value)
	e.labels = e.labels[:shared]
}

// Number is Value for a number that may be absent.
func (e *Encoder) Number(n result.Number, labels ...string) {
	if n.Valid {
		e.Value(n.Value, labels...)
	}
}

// histogram writes a histogram with the buckets of bounds[first:], or nothing if
// counts is empty. counts[i] belongs to bounds[i], and is not cumulative.
func (e *Encoder) histogram(counts []float64, sum float64, bounds []float64, first int) {
	if len(counts) == 0 {
		return
	}
	e.beginSample()
	e.buckets = e.buckets[:0]
	total := 0.0
	for i := range max(len(bounds), len(counts)) {
		if i < len(counts) {
			total += counts[i]
		}
		if i >= first && i < len(bounds) {
			e.buckets = append(e.buckets, bucket{bounds[i], total})
		}
	}
	e.buckets = append(e.buckets, bucket{math.Inf(1), total})
	e.buf = e.syntax.histogram(e.buf, e.desc, e.labels, e.buckets, sum)
}
