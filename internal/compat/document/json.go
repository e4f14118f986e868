package document

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
)

// jsonParser builds nodes from the standard decoder's tokens, and counts lines on the way.
type jsonParser struct {
	decoder *json.Decoder
	text    []byte
	offset  int64
	line    int32
	// open holds the children of every unfinished map and list, so that each is allocated once.
	open []Node
}

func parseJSON(text []byte) ([]Node, error) {
	p := jsonParser{decoder: json.NewDecoder(bytes.NewReader(text)), text: text, line: 1}
	p.decoder.UseNumber()
	var documents []Node
	for len(bytes.TrimSpace(text[p.offset:])) > 0 {
		node, err := p.value(1)
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return nil, fmt.Errorf("invalid JSON: line %d: the file ends too soon", p.line)
		}
		if err != nil {
			return nil, err
		}
		if node.Kind != Null {
			documents = append(documents, node)
		}
	}
	return documents, nil
}

func (p *jsonParser) token() (json.Token, error) {
	token, err := p.decoder.Token()
	end := p.decoder.InputOffset()
	p.line += int32(bytes.Count(p.text[p.offset:end], []byte("\n")))
	p.offset = end
	return token, err
}

func (p *jsonParser) value(depth int) (Node, error) {
	token, err := p.token()
	node := Node{Line: p.line}
	switch token := token.(type) {
	case string:
		node.Kind, node.Text = String, token
	case bool:
		node.Kind, node.Text = Bool, strconv.FormatBool(token)
	case json.Number:
		node.Kind = Number
		if whole, notWhole := token.Int64(); notWhole == nil {
			node.Text = strconv.FormatInt(whole, 10)
		} else {
			value, _ := token.Float64() // Out of range, it is infinite, which numberText refuses.
			node.Text, err = numberText(value, p.line)
		}
	case json.Delim:
		node.Kind = List
		if token == '{' {
			node.Kind = Map
		}
		node.Children, err = p.children(node.Kind, depth)
	}
	return node, err
}

func (p *jsonParser) children(kind Kind, depth int) ([]Node, error) {
	if depth > MaxDepth {
		return nil, tooDeep(p.line)
	}
	start := len(p.open)
	for p.decoder.More() {
		var key json.Token
		if kind == Map {
			var err error
			if key, err = p.token(); err != nil {
				return nil, err
			}
		}
		keyLine := p.line
		child, err := p.value(depth + 1)
		if err != nil {
			return nil, err
		}
		if name, ok := key.(string); ok {
			child.Key, child.Line = name, keyLine
		}
		p.open = append(p.open, child)
	}
	children := slices.Clone(p.open[start:])
	p.open = p.open[:start]
	if _, err := p.token(); err != nil || kind == List {
		return children, err
	}
	return children, sortKeys(children)
}
