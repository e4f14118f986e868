package document

import (
	"fmt"
	"strconv"
)

// Decoder reads Go values out of nodes and keeps the first error, so that a caller
// checks once. An absent or null node gives the zero value.
type Decoder struct {
	Err error
}

// Failf records an error at a node, unless there is one already.
func (d *Decoder) Failf(n *Node, format string, args ...any) {
	if d.Err == nil {
		d.Err = fmt.Errorf("line %d: %s", n.Line, fmt.Sprintf(format, args...))
	}
}

// Is reports whether the node is of a kind. Any other kind but null is an error.
func (d *Decoder) Is(n *Node, kind Kind) bool {
	if n == nil || n.Kind == Null {
		return false
	}
	if n.Kind != kind {
		d.Failf(n, "%s must be %s, not %s", subject(n), kind, n.Kind)
	}
	return n.Kind == kind
}

func subject(n *Node) string {
	if n.Key == "" {
		return "the entry"
	}
	return strconv.Quote(n.Key)
}

// Map returns the node if it is a map, and otherwise nil.
func (d *Decoder) Map(n *Node) *Node {
	if !d.Is(n, Map) {
		return nil
	}
	return n
}

// Children returns the values of a list or a map, whichever kind names.
func (d *Decoder) Children(n *Node, kind Kind) []*Node {
	if !d.Is(n, kind) {
		return nil
	}
	children := make([]*Node, len(n.Children))
	for i := range children {
		children[i] = &n.Children[i]
	}
	return children
}

// String returns the text of any scalar, since quotes are optional in YAML.
func (d *Decoder) String(n *Node) string {
	if n != nil && (n.Kind == Bool || n.Kind == Number) || d.Is(n, String) {
		return n.Text
	}
	return ""
}

// Strings returns a list of strings.
func (d *Decoder) Strings(n *Node) []string {
	var values []string
	for _, item := range d.Children(n, List) {
		values = append(values, d.String(item))
	}
	return values
}

// Bool returns a boolean.
func (d *Decoder) Bool(n *Node) bool {
	return d.Is(n, Bool) && booleans[n.Text]
}

// Float returns a number, or nil.
func (d *Decoder) Float(n *Node) *float64 {
	if !d.Is(n, Number) {
		return nil
	}
	value, _ := strconv.ParseFloat(n.Text, 64) // Parse wrote the text from a number.
	return &value
}

// Int returns a whole number, or nil.
func (d *Decoder) Int(n *Node) *int64 {
	if !d.Is(n, Number) {
		return nil
	}
	value, err := strconv.ParseInt(n.Text, 10, 64)
	if err != nil {
		d.Failf(n, "%s must be a whole number of at most 64 bits, not %s", subject(n), n.Text)
	}
	return &value
}
