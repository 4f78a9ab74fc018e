// Package strictyaml decodes YAML that people write. It refuses unknown keys,
// naming the nearest known one, and its errors give the file and line. They
// never repeat a value, which may be a secret.
package strictyaml

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/qualm/qualm/exporter/formats/yamlsafe"
	"github.com/qualm/qualm/internal/usertext"
)

// Node is a place in a file.
type Node struct {
	File string
	*yaml.Node
}

// maxAliased bounds what a file's aliases stand for, in bytes.
const maxAliased = 32 << 20

var linePrefix = regexp.MustCompile(`^yaml: (?:unmarshal errors:\s*)?(?:line (\d+): )?`)

// Parse reads a file's one document. An empty file is an empty mapping.
func Parse(file string, data []byte) (Node, error) {
	root := Node{file, &yaml.Node{Kind: yaml.MappingNode, Line: 1}}
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	for documents := 0; ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return root, fmt.Errorf("%w; check the indentation, and quote text that has special characters", root.locate(err))
		case document.Content[0].ShortTag() == "!!null":
		case documents > 0:
			return root, Node{file, document.Content[0]}.Errorf("a second document begins here, and would be ignored; merge the two")
		default:
			if err := yamlsafe.Check(&document, maxAliased); err != nil {
				return root, root.locate(err)
			}
			root.Node, documents = document.Content[0], documents+1
		}
	}
}

// locate puts the library's error in the form of this package's.
func (n Node) locate(err error) error {
	line, message := n.Line, err.Error()
	if prefix := linePrefix.FindStringSubmatch(message); prefix != nil {
		message = message[len(prefix[0]):]
		if prefix[1] != "" {
			line, _ = strconv.Atoi(prefix[1]) // digits, by the pattern
		}
	}
	return Node{n.File, &yaml.Node{Line: line}}.Errorf("%s", message)
}

// Errorf returns an error that begins with the node's file and line.
func (n Node) Errorf(format string, args ...any) error {
	return fmt.Errorf("%s:%d: %w", n.File, n.Line, fmt.Errorf(format, args...))
}

// At follows keys and list indexes down, as far as they exist.
func (n Node) At(path ...string) Node {
	for _, step := range path {
		child := n.child(step)
		if child == nil {
			break
		}
		n.Node = child
	}
	return n
}

// Has reports whether the node has a key.
func (n Node) Has(key string) bool { return n.child(key) != nil }

// Item returns an element of the list under a key.
func (n Node) Item(key string, index int) Node { return n.At(key, strconv.Itoa(index)) }

func (n Node) child(step string) *yaml.Node {
	node := resolved(n.Node)
	if i, err := strconv.Atoi(step); err == nil && node.Kind == yaml.SequenceNode && i < len(node.Content) {
		return node.Content[i]
	}
	for i := 0; node.Kind == yaml.MappingNode && i < len(node.Content); i += 2 {
		if key := node.Content[i]; key.Value == step {
			value := *node.Content[i+1]
			value.Line = key.Line // a block begins on the line after its key
			return &value
		}
	}
	return nil
}

func resolved(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// Decode fills a value from a node.
func Decode[T any](n Node, into *T) error {
	err := n.Decode(into)
	if err != nil && strings.Contains(err.Error(), "alias") { // too many to walk
		return n.locate(err)
	}
	if mistake := n.check(reflect.TypeFor[T](), ""); mistake != nil {
		return mistake
	}
	if err != nil {
		return n.locate(err)
	}
	return nil
}

// check finds the first place where the node does not fit a type. key is the nearest above it.
func (n Node) check(t reflect.Type, key string) error {
	line := n.Line
	n.Node = resolved(n.Node)
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if n.ShortTag() == "!!null" || t == reflect.TypeFor[yaml.Node]() {
		return nil
	}
	if err := n.checkChildren(t, key); err != nil {
		return err
	}
	_, ownDecoding := reflect.PointerTo(t).MethodByName("UnmarshalYAML")
	fits := n.Kind == yaml.MappingNode && (t.Kind() == reflect.Struct || t.Kind() == reflect.Map) ||
		n.Kind == yaml.SequenceNode && t.Kind() == reflect.Slice
	if fits && !ownDecoding {
		return nil
	}
	value := reflect.New(t).Interface()
	err := n.Decode(value)
	if err == nil {
		return nil
	}
	if key != "" {
		key += ": "
	}
	at := Node{n.File, &yaml.Node{Line: line}}
	if _, mismatch := errors.AsType[*yaml.TypeError](err); mismatch {
		return at.Errorf("%sexpected %s", key, wanted(t))
	}
	return at.Errorf("%s%w", key, err)
}

func (n Node) checkChildren(t reflect.Type, key string) error {
	if n.Kind == yaml.SequenceNode && t.Kind() == reflect.Slice {
		for _, item := range n.Content {
			if err := (Node{n.File, item}).check(t.Elem(), key); err != nil {
				return err
			}
		}
	}
	if n.Kind != yaml.MappingNode || t.Kind() != reflect.Struct && t.Kind() != reflect.Map {
		return nil
	}
	fields, rest := fieldsOf(t)
	for pair := range slices.Chunk(n.Content, 2) {
		name, value := pair[0].Value, Node{n.File, pair[1]}
		field, known := fields[name]
		switch {
		case pair[0].ShortTag() == "!!merge" && resolved(value.Node).Kind == yaml.SequenceNode:
			field = reflect.SliceOf(t)
		case pair[0].ShortTag() == "!!merge":
			field = t
		case !known && rest != nil:
			field = rest
		case !known:
			nearest := usertext.Nearest(name, slices.Sorted(maps.Keys(fields)))
			return Node{n.File, pair[0]}.Errorf("unknown key %s; did you mean %q?", usertext.Quote(name), nearest)
		}
		if err := value.check(field, name); err != nil {
			return err
		}
	}
	return nil
}

// fieldsOf returns the type under each key, and under any other if those are allowed.
func fieldsOf(t reflect.Type) (fields map[string]reflect.Type, rest reflect.Type) {
	if t.Kind() == reflect.Map {
		return nil, t.Elem()
	}
	fields = map[string]reflect.Type{}
	for field := range t.Fields() {
		name, options, _ := strings.Cut(field.Tag.Get("yaml"), ",")
		switch {
		case strings.Contains(options, "inline"):
			inner, innerRest := fieldsOf(field.Type)
			maps.Copy(fields, inner)
			if innerRest != nil {
				rest = innerRest
			}
		case name == "-" || !field.IsExported():
		case name == "":
			fields[strings.ToLower(field.Name)] = field.Type
		default:
			fields[name] = field.Type
		}
	}
	return fields, rest
}

func wanted(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Bool:
		return "true or false"
	case reflect.String:
		return "a single word, number or text; put quotes around text with {, [ or a colon"
	case reflect.Slice:
		return "a list, such as [a, b]"
	case reflect.Map, reflect.Struct:
		return "keys with values, such as {key: value}"
	case reflect.Float64:
		return "a number"
	}
	return "a whole number"
}
