package ansible

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// maxDepth bounds the nesting of a value. Python's YAML reader runs out of stack not far beyond it.
const maxDepth = 100

var (
	// plain is text that no version of YAML reads as anything else, but for the words in typed.
	plain = regexp.MustCompile(`^(?:[A-Za-z_/][\w./-]*|\d+(?:\.\d+){3})$`)
	typed = regexp.MustCompile(`^(?i:y|n|yes|no|on|off|true|false|null)$`)
)

// Vars are variables, each in JSON.
type Vars map[string]json.RawMessage

// Set sets a variable to a value that JSON can hold.
func Set[T any](vars Vars, name string, value T) {
	data, err := json.Marshal(value)
	if err != nil {
		panic(fmt.Sprintf("variable %s is a %T: %v", name, value, err))
	}
	vars[name] = data
}

// YAML returns a value as Ansible reads it back: it takes a bare 12:30 for a number, and 1e3 for text.
func YAML[T any](value T) (string, error) {
	data, err := json.Marshal(value)
	if err != nil {
		return "", err
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var tree any
	if err := decoder.Decode(&tree); err != nil {
		return "", err
	}
	root, err := node(tree, 0)
	if err != nil {
		return "", err
	}
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := encoder.Encode(root); err != nil {
		return "", err
	}
	err = encoder.Close()
	return text.String(), err
}

func node(value any, depth int) (*yaml.Node, error) {
	if depth > maxDepth {
		return nil, fmt.Errorf("a variable is nested more than %d deep", maxDepth)
	}
	n := &yaml.Node{Kind: yaml.ScalarNode}
	var children []any
	switch value := value.(type) {
	case map[string]any:
		n.Kind = yaml.MappingNode
		for _, key := range slices.Sorted(maps.Keys(value)) {
			children = append(children, key, value[key])
		}
	case []any:
		n.Kind, children = yaml.SequenceNode, value
	case string:
		if n.Value = value; !plain.MatchString(value) || typed.MatchString(value) {
			n.Style = yaml.DoubleQuotedStyle
		}
	case json.Number:
		n.Value = number(value)
	case nil:
		n.Value = "null"
	default:
		n.Value = fmt.Sprint(value)
	}
	for _, child := range children {
		converted, err := node(child, depth+1)
		if err != nil {
			return nil, err
		}
		n.Content = append(n.Content, converted)
	}
	return n, nil
}

// number gives an exponent the point and the sign that YAML 1.1 needs.
func number(n json.Number) string {
	mantissa, exponent, found := strings.Cut(strings.ToLower(n.String()), "e")
	if !found {
		return mantissa
	}
	if !strings.Contains(mantissa, ".") {
		mantissa += ".0"
	}
	if exponent[0] != '-' && exponent[0] != '+' {
		exponent = "+" + exponent
	}
	return mantissa + "e" + exponent
}
