package exporter

import (
	"math"

	dto "github.com/prometheus/client_model/go"
	"google.golang.org/protobuf/encoding/protowire"
)

// Field numbers of io.prometheus.client's messages.
const (
	familyName, familyHelp, familyType, familyMetric         = 1, 2, 3, 4
	metricLabel, metricGauge, metricCounter, metricHistogram = 1, 2, 3, 7
	labelName, labelValue                                    = 1, 2
	plainValue                                               = 1
	histogramCount, histogramSum, histogramBucket            = 1, 2, 3
	bucketCount, bucketBound                                 = 1, 2
)

// protobuf encodes the delimited protobuf format. Its fields are scratch space for nested messages.
type protobuf struct{ outer, inner []byte }

func (p *protobuf) header(dst []byte, d *Desc, size int) []byte {
	p.outer = appendField(p.outer[:0], familyName, d.Name)
	p.outer = appendField(p.outer, familyHelp, d.Help)
	p.outer = appendUint(p.outer, familyType, uint64(d.Type))
	dst = protowire.AppendVarint(dst, uint64(len(p.outer)+size))
	return append(dst, p.outer...)
}

func (*protobuf) label(dst []byte, name, value string) []byte {
	dst = appendFieldHeader(dst, metricLabel, fieldSize(len(name))+fieldSize(len(value)))
	dst = appendField(dst, labelName, name)
	return appendField(dst, labelValue, value)
}

func (p *protobuf) value(dst []byte, d *Desc, labels []byte, value float64) []byte {
	p.outer = appendDouble(p.outer[:0], plainValue, value)
	if d.Type == dto.MetricType_COUNTER {
		return appendMetric(dst, labels, metricCounter, p.outer)
	}
	return appendMetric(dst, labels, metricGauge, p.outer)
}

func (p *protobuf) histogram(dst []byte, _ *Desc, labels []byte, buckets []bucket, sum float64) []byte {
	last := len(buckets) - 1 // the +Inf bucket, which protobuf leaves out
	p.outer = appendCount(p.outer[:0], histogramCount, buckets[last].count)
	p.outer = appendDouble(p.outer, histogramSum, sum)
	for _, b := range buckets[:last] {
		p.inner = appendCount(p.inner[:0], bucketCount, b.count)
		p.inner = appendDouble(p.inner, bucketBound, b.bound)
		p.outer = appendField(p.outer, histogramBucket, p.inner)
	}
	return appendMetric(dst, labels, metricHistogram, p.outer)
}

func appendMetric(dst, labels []byte, kind protowire.Number, body []byte) []byte {
	dst = appendFieldHeader(dst, familyMetric, len(labels)+fieldSize(len(body)))
	return appendField(append(dst, labels...), kind, body)
}

// fieldSize counts one byte for the tag, as every number above is below 16.
func fieldSize(length int) int { return 1 + protowire.SizeBytes(length) }

func appendFieldHeader(dst []byte, field protowire.Number, length int) []byte {
	return protowire.AppendVarint(protowire.AppendTag(dst, field, protowire.BytesType), uint64(length))
}

func appendField[Text string | []byte](dst []byte, field protowire.Number, body Text) []byte {
	return append(appendFieldHeader(dst, field, len(body)), body...)
}

func appendUint(dst []byte, field protowire.Number, value uint64) []byte {
	return protowire.AppendVarint(protowire.AppendTag(dst, field, protowire.VarintType), value)
}

// appendCount caps the count so that it fits the field. One record can stand for 1e15 results.
func appendCount(dst []byte, field protowire.Number, count float64) []byte {
	return appendUint(dst, field, uint64(min(count, 1<<63)))
}

func appendDouble(dst []byte, field protowire.Number, value float64) []byte {
	return protowire.AppendFixed64(protowire.AppendTag(dst, field, protowire.Fixed64Type), math.Float64bits(value))
}
