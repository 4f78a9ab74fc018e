package formats

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"

	"github.com/qualm/qualm/exporter/formats/yamlsafe"
	"github.com/qualm/qualm/exporter/result"
)

const insteadOfYAML = "use promptfoo's .json output"

var errAliasesTooLarge = fmt.Errorf("with its aliases written out, the YAML is %w of %d MiB; %s", ErrTooLarge, result.MaxRequest>>20, insteadOfYAML)

func decodeYAML(data []byte) (document any, err error) {
	var parsed yaml.Node
	if err := yaml.Unmarshal(data, &parsed); err != nil {
		return nil, err
	}
	if err := yamlsafe.Check(&parsed, result.MaxRequest); err != nil {
		return nil, err
	}
	err = parsed.Decode(&document)
	return document, err
}

// readPromptfooYAML converts the YAML to JSON, and reads that.
func readPromptfooYAML(in *input, _ *layout) error {
	data, err := in.readAll(in.text(), "the YAML", insteadOfYAML)
	if err != nil {
		return err
	}
	document, err := decodeYAML(data)
	if errors.Is(err, yamlsafe.ErrTooLarge) {
		return errAliasesTooLarge
	} else if err != nil {
		return fmt.Errorf("%w; the file may be cut off, so copy it again or push promptfoo's .json output", err)
	}
	converted := appendAsJSON(nil, document)
	if len(converted) > result.MaxRequest {
		return errAliasesTooLarge
	}
	in.unpack = func() (io.Reader, error) { return bytes.NewReader(converted), nil }
	in.derived = true
	layouts, err := in.findLayouts()
	switch {
	case err != nil:
		return err
	case len(layouts) == 0 || !isPromptfoo(layouts[0].shape):
		return unknownFormat(": it is YAML, but not promptfoo's results")
	case !layouts[0].shape.has("config"): // truncated YAML is still valid YAML
		return errors.New(`the YAML is cut off; expected "config" after the results, so let promptfoo finish or copy the file again`)
	}
	return readPromptfoo(in, layouts[0])
}

// appendAsJSON stops at the limit, since a short alias can repeat a long text.
func appendAsJSON(out []byte, v any) []byte {
	if len(out) > result.MaxRequest {
		return out
	}
	switch v := v.(type) {
	case map[string]any:
		out = append(out, '{')
		for _, key := range slices.Sorted(maps.Keys(v)) {
			out = append(appendAsJSON(out, key), ':')
			out = append(appendAsJSON(out, v[key]), ',')
		}
		return append(bytes.TrimSuffix(out, []byte(",")), '}')
	case []any:
		out = append(out, '[')
		for _, element := range v {
			out = append(appendAsJSON(out, element), ',')
		}
		return append(bytes.TrimSuffix(out, []byte(",")), ']')
	case nil:
		return append(out, "null"...)
	case bool, int:
		return fmt.Append(out, v)
	case float64:
		if !math.IsInf(v, 0) {
			return strconv.AppendFloat(out, v, 'g', -1, 64)
		}
	case time.Time:
		return appendAsJSON(out, v.Format(time.RFC3339Nano))
	}
	out, _ = jsontext.AppendQuote(out, fmt.Sprint(v)) // it replaces what is not UTF-8
	return out
}
