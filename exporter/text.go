package exporter

import (
	"fmt"
	"strconv"
	"strings"

	dto "github.com/prometheus/client_model/go"
)

// text encodes Prometheus's text format, or OpenMetrics. The latter names a
// counter's family without _total, and writes a whole bound with ".0".
type text struct {
	openMetrics bool
	boundLabels map[float64]string // a cache of encoded le labels
}

func (t *text) header(dst []byte, d *Desc, _ int) []byte {
	name := d.Name
	if t.openMetrics && d.Type == dto.MetricType_COUNTER {
		name = strings.TrimSuffix(name, "_total")
	}
	return fmt.Appendf(dst, "# HELP %s %s\n# TYPE %s %s\n", name, d.Help, name, strings.ToLower(d.Type.String()))
}

var escaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

// label ends each label with a comma, and appendLine removes the last one.
func (*text) label(dst []byte, name, value string) []byte {
	dst = append(dst, name...)
	dst = append(dst, `="`...)
	dst = append(dst, escaper.Replace(value)...)
	return append(dst, `",`...)
}

func (*text) value(dst []byte, d *Desc, labels []byte, value float64) []byte {
	return appendLine(dst, d.Name, "", labels, "", value)
}

func (t *text) histogram(dst []byte, d *Desc, labels []byte, buckets []bucket, sum float64) []byte {
	for _, b := range buckets {
		dst = appendLine(dst, d.Name, "_bucket", labels, t.boundLabel(b.bound), b.count)
	}
	dst = appendLine(dst, d.Name, "_sum", labels, "", sum)
	return appendLine(dst, d.Name, "_count", labels, "", buckets[len(buckets)-1].count)
}

func (t *text) boundLabel(bound float64) string {
	label, known := t.boundLabels[bound]
	if !known {
		number := strconv.FormatFloat(bound, 'f', -1, 64)
		if t.openMetrics && !strings.ContainsAny(number, ".+") {
			number += ".0"
		}
		label = string(t.label(nil, "le", number))
		t.boundLabels[bound] = label
	}
	return label
}

func appendLine(dst []byte, name, suffix string, labels []byte, lastLabel string, value float64) []byte {
	dst = append(dst, name...)
	dst = append(dst, suffix...)
	dst = append(dst, '{')
	dst = append(dst, labels...)
	dst = append(dst, lastLabel...)
	dst = append(dst[:len(dst)-1], '}', ' ')
	// Most values are whole numbers, which are much faster to format as integers.
	whole := int64(value)
	if float64(whole) == value && whole < 1<<53 {
		dst = strconv.AppendInt(dst, whole, 10)
	} else {
		dst = strconv.AppendFloat(dst, value, 'g', -1, 64)
	}
	return append(dst, '\n')
}
