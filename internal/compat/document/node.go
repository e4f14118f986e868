package document

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// Kind is a JSON type.
type Kind uint8

// The JSON types.
const (
	Null Kind = iota
	Bool
	Number
	String
	List
	Map
)

func (k Kind) String() string {
	return [...]string{"null", "true or false", "a number", "a string", "a list", "a map"}[k]
}

// Node is a JSON value that knows its line. A nil Node is an absent value.
type Node struct {
	Kind Kind
	// Line is where the value starts or, in a map, where its key does.
	Line int32
	// Key is the value's key, if its parent is a map.
	Key string
	// Text is a string's content, a number in JSON, or a boolean as it was spelled.
	Text string
	// Children are a list's items, or a map's values in the order of their keys.
	Children []Node
}

// Get follows keys through maps. It returns nil for a value that is absent or null.
func (n *Node) Get(keys ...string) *Node {
	for _, key := range keys {
		if n == nil || n.Kind != Map {
			return nil
		}
		i, found := slices.BinarySearchFunc(n.Children, key, func(child Node, key string) int { return strings.Compare(child.Key, key) })
		if !found || n.Children[i].Kind == Null {
			return nil
		}
		n = &n.Children[i]
	}
	return n
}

// JSON returns the value as the API server would store it, or "" if it is absent.
func (n *Node) JSON() string {
	if n == nil {
		return ""
	}
	return string(n.appendJSON(nil))
}

func (n *Node) appendJSON(out []byte) []byte {
	switch n.Kind {
	case Null:
		return append(out, "null"...)
	case Bool:
		return fmt.Append(out, booleans[n.Text])
	case Number:
		return append(out, n.Text...)
	case String:
		return appendString(out, n.Text)
	}
	brackets := "[]"
	if n.Kind == Map {
		brackets = "{}"
	}
	out = append(out, brackets[0])
	for i := range n.Children {
		if i > 0 {
			out = append(out, ',')
		}
		if n.Kind == Map {
			out = append(appendString(out, n.Children[i].Key), ':')
		}
		out = n.Children[i].appendJSON(out)
	}
	return append(out, brackets[1])
}

func appendString(out []byte, text string) []byte {
	quoted, _ := json.Marshal(text) // A string always encodes.
	return append(out, quoted...)
}

// sortKeys puts a map's values in order, and refuses a key that occurs twice.
func sortKeys(children []Node) error {
	slices.SortStableFunc(children, byKey)
	for i := 1; i < len(children); i++ {
		if first, second := children[i-1], children[i]; first.Key == second.Key {
			return fmt.Errorf("line %d: key %q is already set on line %d", second.Line, second.Key, first.Line)
		}
	}
	return nil
}

func byKey(a, b Node) int { return strings.Compare(a.Key, b.Key) }

// Equal reports whether two values are written alike, wherever they stand.
func (n *Node) Equal(other *Node) bool {
	return n.Kind == other.Kind && n.Text == other.Text &&
		slices.EqualFunc(n.Children, other.Children, func(a, b Node) bool { return a.Key == b.Key && a.Equal(&b) })
}
