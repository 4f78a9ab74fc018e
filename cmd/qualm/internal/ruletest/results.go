package ruletest

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/go-faster/jx"
	"github.com/prometheus/common/model"
	"go.yaml.in/yaml/v3"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/ingest"
	"github.com/qualm/qualm/exporter/result"
)

const maxTimes = 1_000_000

// request turns a step's results into JSON and reads that, so that a test meets the checks that a request does.
func (p *player) request(s *step) (*engine.Entry, error) {
	sending := ingest.Sending{Complete: !s.Partial}
	if s.Shard != "" {
		if err := sending.Shard.Set(s.Shard); err != nil {
			return nil, err
		}
	}
	var request ingest.Request
	request.Reset(p.sim.Clock())
	for i, own := range s.Results {
		fields := maps.Clone(p.Defaults)
		if fields == nil {
			fields = map[string]yaml.Node{}
		}
		maps.Copy(fields, own)
		if err := p.add(&request, fields); err != nil {
			return nil, fmt.Errorf("result %d: %w", i+1, err)
		}
	}
	return &engine.Entry{Upload: request.Upload(sending)}, nil
}

func (p *player) add(request *ingest.Request, fields map[string]yaml.Node) error {
	times := 1
	if node, ok := fields["times"]; ok {
		if err := node.Decode(&times); err != nil || times < 1 || times > maxTimes {
			return fmt.Errorf("`times` must be a whole number from 1 to %d", maxTimes)
		}
		delete(fields, "times")
	}
	if offset, err := model.ParseDuration(fields["time"].Value); err == nil {
		fields["time"] = yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: start.Add(time.Duration(offset)).Std().Format(time.RFC3339Nano)}
	}
	var record jx.Encoder
	record.Obj(func(e *jx.Encoder) {
		for _, name := range slices.Sorted(maps.Keys(fields)) {
			node := fields[name]
			e.Field(name, func(e *jx.Encoder) { encode(e, &node, 0) })
		}
	})
	var refusal error
	err := result.ReadJSON(record.Bytes(), func(r *result.Result) error {
		refusal = r.Normalize(p.sim.Clock())
		for ; times > 0 && refusal == nil; times-- {
			refusal = request.Add(r)
		}
		return nil
	})
	if line, ok := errors.AsType[*result.LineError](err); ok {
		return line.Err // its line is that of the JSON, which nobody wrote
	}
	return refusal
}

func encode(e *jx.Encoder, node *yaml.Node, depth int) {
	var flag bool
	var number float64
	switch tag := node.ShortTag(); {
	case node.Kind == yaml.AliasNode:
		encode(e, node.Alias, depth)
	case node.Kind == yaml.MappingNode && depth == 0:
		e.Obj(func(e *jx.Encoder) {
			for pair := range slices.Chunk(node.Content, 2) {
				e.Field(pair[0].Value, func(e *jx.Encoder) { encode(e, pair[1], depth+1) })
			}
		})
	case node.Kind != yaml.ScalarNode: // no field takes a list or more nesting, so what is inside does not matter
		e.ArrEmpty()
	case tag == "!!null":
		e.Null()
	case tag == "!!bool" && node.Decode(&flag) == nil:
		e.Bool(flag)
	case (tag == "!!int" || tag == "!!float") && json.Valid([]byte(node.Value)):
		e.RawStr(node.Value)
	case tag == "!!float" && node.Decode(&number) == nil: // .nan, .inf, .5
		e.Str(strconv.FormatFloat(number, 'g', -1, 64))
	default:
		e.Str(node.Value)
	}
}
