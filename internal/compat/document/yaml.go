package document

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// booleans are those of YAML 1.1, which is what kubectl reads.
var booleans = map[string]bool{
	"true": true, "True": true, "TRUE": true, "yes": true, "Yes": true, "YES": true, "y": true, "Y": true, "on": true, "On": true, "ON": true,
	"false": false, "False": false, "FALSE": false, "no": false, "No": false, "NO": false, "n": false, "N": false, "off": false, "Off": false, "OFF": false,
}

func parseYAML(text []byte) ([]Node, error) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	c := converter{anchors: map[*yaml.Node]anchored{}}
	var documents []Node
	for {
		var root yaml.Node
		err := decoder.Decode(&root)
		switch {
		case errors.Is(err, io.EOF):
			return documents, nil
		case err != nil && strings.Contains(err.Error(), "exceeded max depth"):
			return nil, fmt.Errorf("nesting is deeper than the limit of %d levels", MaxDepth)
		case err != nil:
			return nil, fmt.Errorf("invalid YAML: %s", strings.TrimPrefix(err.Error(), "yaml: "))
		}
		for _, content := range root.Content {
			node, _, err := c.convert(content, 1)
			if err != nil {
				return nil, err
			}
			if node.Kind != Null {
				documents = append(documents, node)
			}
		}
	}
}

// extent is the size that a value has with its aliases written out.
type extent struct{ values, bytes, height int }

type anchored struct {
	node   Node
	extent extent
}

// converter turns the library's nodes into ours. An alias shares its anchor's
// children, so a bomb is measured and never built.
type converter struct {
	anchors map[*yaml.Node]anchored
	aliased extent
}

func (c *converter) convert(in *yaml.Node, depth int) (node Node, size extent, err error) {
	switch in.Kind {
	case yaml.AliasNode:
		return c.alias(in, depth)
	case yaml.ScalarNode:
		node, err = scalar(in)
		size = extent{values: 1, bytes: len(in.Value)}
	default:
		node, size, err = c.collection(in, depth)
		in.Content = nil // The library's nodes are several times the size of ours.
	}
	if in.Anchor != "" {
		c.anchors[in] = anchored{node, size}
	}
	return node, size, err
}

func (c *converter) alias(in *yaml.Node, depth int) (Node, extent, error) {
	target, complete := c.anchors[in.Alias]
	c.aliased.values += target.extent.values
	c.aliased.bytes += target.extent.bytes
	switch {
	case !complete:
		return Node{}, extent{}, fmt.Errorf("line %d: alias *%s is inside its own anchor", in.Line, in.Value)
	case c.aliased.values > maxAliasValues || c.aliased.bytes > MaxBytes:
		return Node{}, extent{}, fmt.Errorf("line %d: aliases expand to more than the limit of %d values or %d MiB", in.Line, maxAliasValues, MaxBytes>>20)
	case depth+target.extent.height-1 > MaxDepth:
		return Node{}, extent{}, tooDeep(int32(in.Line))
	}
	target.node.Line = int32(in.Line)
	return target.node, target.extent, nil
}

func (c *converter) collection(in *yaml.Node, depth int) (Node, extent, error) {
	node, size := Node{Kind: List, Line: int32(in.Line)}, extent{values: 1, height: 1}
	if depth > MaxDepth {
		return node, size, tooDeep(node.Line)
	}
	step := 1
	if in.Kind == yaml.MappingNode {
		node.Kind, step = Map, 2
	}
	node.Children = make([]Node, 0, len(in.Content)/step)
	var merged []Node
	for entry := range slices.Chunk(in.Content, step) {
		var key Node
		if node.Kind == Map {
			var err error
			if key, _, err = c.convert(entry[0], depth+1); err != nil {
				return node, size, err
			}
			if key.Kind == List || key.Kind == Map {
				return node, size, fmt.Errorf("line %d: a key cannot be %s; if this is a template, render it first", key.Line, key.Kind)
			}
		}
		child, childSize, err := c.convert(entry[step-1], depth+1)
		if err != nil {
			return node, size, err
		}
		size.values += childSize.values
		size.bytes += childSize.bytes + len(key.Text)
		size.height = max(size.height, childSize.height+1)
		if node.Kind == Map {
			child.Key, child.Line = key.Text, key.Line
			if entry[0].Tag == "!!merge" {
				if merged, err = appendMerged(merged, child); err != nil {
					return node, size, err
				}
				continue
			}
		}
		node.Children = append(node.Children, child)
	}
	if node.Kind == List {
		return node, size, nil
	}
	err := sortKeys(node.Children)
	if len(merged) > 0 {
		// Of equal keys the first stays: the map's own, then that of the earliest merge.
		node.Children = append(node.Children, merged...)
		slices.SortStableFunc(node.Children, byKey)
		node.Children = slices.CompactFunc(node.Children, func(a, b Node) bool { return a.Key == b.Key })
	}
	return node, size, err
}

// appendMerged adds the values that a "<<" key brings.
func appendMerged(merged []Node, value Node) ([]Node, error) {
	sources := []Node{value}
	if value.Kind == List {
		sources = value.Children
	}
	for _, source := range sources {
		if source.Kind != Map {
			return nil, fmt.Errorf("line %d: << merges maps, not %s", value.Line, source.Kind)
		}
		merged = append(merged, source.Children...)
	}
	return merged, nil
}

func scalar(in *yaml.Node) (Node, error) {
	node := Node{Kind: String, Line: int32(in.Line), Text: in.Value}
	tag := in.ShortTag()
	if _, boolean := booleans[in.Value]; boolean && (in.Style == 0 || tag == "!!bool") {
		node.Kind = Bool
		return node, nil
	}
	switch tag {
	case "!!null":
		node.Kind = Null
	case "!!int", "!!float":
		var value any
		err := in.Decode(&value)
		if err != nil {
			return node, fmt.Errorf("line %d: %q is not a number", in.Line, in.Value)
		}
		node.Kind = Number
		node.Text, err = numberText(value, node.Line)
		return node, err
	}
	return node, nil
}
