package document

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
)

// parseJSON lets the standard library check the syntax. Its tokens carry no lines
// and are slow, so the checked text is then walked directly.
func parseJSON(text []byte) ([]Node, error) {
	if err := checkJSON(text); err != nil {
		return nil, err
	}
	p := jsonParser{rest: string(text), line: 1}
	var documents []Node
	for p.skip(); p.rest != ""; p.skip() {
		node, err := p.value(1)
		if err != nil {
			return nil, err
		}
		if node.Kind != Null {
			documents = append(documents, node)
		}
	}
	return documents, nil
}

// checkJSON accepts values one after another.
func checkJSON(text []byte) error {
	if json.Valid(text) {
		return nil
	}
	for decoder := json.NewDecoder(bytes.NewReader(text)); ; {
		switch err := decoder.Decode(&json.RawMessage{}); {
		case errors.Is(err, io.EOF):
			return nil
		case errors.Is(err, io.ErrUnexpectedEOF):
			return fmt.Errorf("invalid JSON: line %d: the file ends too soon", 1+bytes.Count(bytes.TrimSpace(text), []byte("\n")))
		case err != nil:
			return err
		}
	}
}

// jsonParser builds nodes from text that is known to be valid.
type jsonParser struct {
	rest string
	line int32
	open stack
}

// skip passes over white space, commas and colons.
func (p *jsonParser) skip() {
	for ; p.rest != "" && (p.rest[0] <= ' ' || p.rest[0] == ',' || p.rest[0] == ':'); p.rest = p.rest[1:] {
		if p.rest[0] == '\n' {
			p.line++
		}
	}
}

func (p *jsonParser) take(length int) (text string) {
	text, p.rest = p.rest[:length], p.rest[length:]
	return text
}

func (p *jsonParser) value(depth int) (node Node, err error) {
	node.Line = p.line
	switch p.rest[0] {
	case '{':
		node.Kind = Map
		node.Children, err = p.children(Map, depth)
	case '[':
		node.Kind = List
		node.Children, err = p.children(List, depth)
	case '"':
		node.Kind = String
		node.Text, err = p.string()
	case 't':
		node.Kind, node.Text = Bool, p.take(len("true"))
	case 'f':
		node.Kind, node.Text = Bool, p.take(len("false"))
	case 'n':
		p.take(len("null"))
	default:
		node.Kind = Number
		node.Text, err = p.number()
	}
	return node, err
}

func (p *jsonParser) number() (string, error) {
	text := p.take(len(p.rest) - len(strings.TrimLeft(p.rest, "+-.0123456789Ee")))
	if whole, err := strconv.ParseInt(text, 10, 64); err == nil {
		return strconv.FormatInt(whole, 10), nil
	}
	value, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return "", fmt.Errorf("line %d: %s is not a number that JSON can hold", p.line, text)
	}
	return numberText(value, p.line)
}

func (p *jsonParser) string() (string, error) {
	end, escaped := 1, false
	for ; p.rest[end] != '"'; end++ {
		if p.rest[end] == '\\' {
			end, escaped = end+1, true
		}
	}
	quoted := p.take(end + 1)
	if !escaped {
		return quoted[1:end], nil
	}
	var text string
	err := json.Unmarshal([]byte(quoted), &text)
	return text, err
}

func (p *jsonParser) children(kind Kind, depth int) ([]Node, error) {
	if depth > MaxDepth {
		return nil, tooDeep(p.line)
	}
	start := len(p.open)
	p.take(1)
	for p.skip(); p.rest[0] != '}' && p.rest[0] != ']'; p.skip() {
		key, line := "", p.line
		if kind == Map {
			var err error
			if key, err = p.string(); err != nil {
				return nil, err
			}
			p.skip()
		}
		child, err := p.value(depth + 1)
		if err != nil {
			return nil, err
		}
		child.Key, child.Line = key, line
		p.open = append(p.open, child)
	}
	p.take(1)
	return p.open.close(start, kind)
}

// stack holds the children of every unfinished map and list, so that each is allocated once.
type stack []Node

// close takes off the children of the innermost map or list.
func (s *stack) close(start int, kind Kind) ([]Node, error) {
	children := slices.Clone((*s)[start:])
	*s = (*s)[:start]
	if kind == Map {
		return children, sortKeys(children)
	}
	return children, nil
}
