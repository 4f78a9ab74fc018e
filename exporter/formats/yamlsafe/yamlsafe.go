// Package yamlsafe refuses parsed YAML that would take too much time or memory to decode.
// The library compares every key of a mapping with every other, keeps an error for each
// equal pair, and expands an alias each time that it is used.
package yamlsafe

import (
	"errors"
	"fmt"

	"go.yaml.in/yaml/v3"

	"github.com/qualm/qualm/internal/usertext"
)

const (
	maxKeys = 10_000
	// nodeSize is the overhead counted for each value, on top of its text.
	nodeSize = 8
)

// ErrTooLarge is returned if the aliases expand to more than the limit.
var ErrTooLarge = errors.New("with its aliases written out, the YAML is over the limit")

// Check refuses a repeated key, a mapping of over 10,000 keys, and aliases that
// stand for more than limit bytes together. Its errors begin as the library's do.
func Check(document *yaml.Node, limit int) error {
	c := checker{limit: limit, sizes: map[*yaml.Node]int{}}
	_, err := c.size(document)
	return err
}

type checker struct {
	limit, aliased int
	sizes          map[*yaml.Node]int // of the anchors so far
}

func (c *checker) size(node *yaml.Node) (int, error) {
	if node.Kind == yaml.AliasNode {
		size := c.sizes[node.Alias] // none for an anchor that holds itself, which the library refuses
		c.aliased += size
		if c.aliased > c.limit {
			return 0, fmt.Errorf("yaml: line %d: %w of %d MiB", node.Line, ErrTooLarge, c.limit>>20)
		}
		return size, nil
	}
	if node.Kind == yaml.MappingNode {
		if err := checkKeys(node); err != nil {
			return 0, err
		}
	}
	total := nodeSize + len(node.Value)
	for _, child := range node.Content {
		size, err := c.size(child)
		if err != nil {
			return 0, err
		}
		total += size
	}
	if node.Anchor != "" {
		c.sizes[node] = total
	}
	return total, nil
}

func checkKeys(mapping *yaml.Node) error {
	if len(mapping.Content) > 2*maxKeys {
		return fmt.Errorf("yaml: line %d: a mapping is over the limit of %d keys", mapping.Line, maxKeys)
	}
	type identity struct {
		kind  yaml.Kind
		value string
	}
	lines := map[identity]int{}
	for i := 0; i < len(mapping.Content); i += 2 {
		key := mapping.Content[i]
		id := identity{key.Kind, key.Value}
		if line, repeated := lines[id]; repeated {
			return fmt.Errorf("yaml: line %d: mapping key %s already defined at line %d", key.Line, usertext.Quote(key.Value), line)
		}
		lines[id] = key.Line
	}
	return nil
}
