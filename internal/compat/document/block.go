package document

import (
	"errors"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"
)

// blockParser is a fast path for the YAML that generators write: indented maps and
// lists of words, whole numbers and literal blocks. The library takes several times
// the time and memory for those.
//
// It never has the last word. Any other entry goes to the library by itself, and on
// the least doubt the whole file does, so every error is the library's.
type blockParser struct {
	// rest starts at the beginning of a line.
	rest  string
	line  int32
	open  stack
	doubt bool
}

// parseBlocks returns false if the text needs the library.
func parseBlocks(text []byte) (documents []Node, ok bool) {
	p := blockParser{rest: strings.ReplaceAll(string(text), "\r\n", "\n"), line: 1}
	if strings.ContainsFunc(p.rest, special) {
		return nil, false
	}
	for indent, content := p.peek(); content != "" && !p.doubt; indent, content = p.peek() {
		switch {
		case indent > 0 || isItem(content):
			return nil, false
		case content == "---":
			p.advance(1)
		default:
			documents = append(documents, p.collection(Map, 0, content, 1))
			if indent, next := p.peek(); next != "" && (next != "---" || indent > 0) {
				return nil, false
			}
		}
	}
	return documents, !p.doubt
}

// special reports whether YAML forbids a character, or takes it for a line break other than \n.
func special(r rune) bool {
	if r < 0x7f {
		return r < ' ' && r != '\n' && r != '\t'
	}
	return r < 0xa0 || r == 0x2028 || r == 0x2029 || r == 0xfeff || r == 0xfffe || r == 0xffff
}

// split returns the first line's indentation and content, and the text after it.
func split(text string) (indent int, content, rest string) {
	for indent < len(text) && text[indent] == ' ' {
		indent++
	}
	content, rest, _ = strings.Cut(text[indent:], "\n")
	return indent, strings.TrimRight(content, " "), rest
}

// peek passes over empty lines and comments, and returns the next line. At the end its content is empty.
func (p *blockParser) peek() (indent int, content string) {
	for p.rest != "" {
		indent, content, rest := split(p.rest)
		if content != "" && content[0] != '#' {
			return indent, content
		}
		p.rest, p.line = rest, p.line+1
	}
	return 0, ""
}

func (p *blockParser) advance(lines int) {
	for range lines {
		_, p.rest, _ = strings.Cut(p.rest, "\n")
		p.line++
	}
}

func isItem(content string) bool { return content == "-" || strings.HasPrefix(content, "- ") }

func isLetter(c byte) bool { return c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z' }

// cutKey splits an entry whose key is a word.
func cutKey(content string) (key, value string, ok bool) {
	for i := range min(len(content), 1000) {
		switch c := content[i]; {
		case isLetter(c), i > 0 && (c >= '-' && c <= '9' || c == '_'):
		case i > 0 && c == ':' && (i+1 == len(content) || content[i+1] == ' '):
			return content[:i], strings.TrimLeft(content[i+1:], " "), true
		default:
			return "", "", false
		}
	}
	return "", "", false
}

// collection reads the entries that start in a column. The first is content, on the current line.
func (p *blockParser) collection(kind Kind, column int, content string, depth int) Node {
	node, start := Node{Kind: kind, Line: p.line}, len(p.open)
	p.doubt = p.doubt || depth > MaxDepth
	for !p.doubt {
		var child Node
		if kind == List {
			child = p.item(column, content, depth)
		} else {
			child = p.entry(column, content, depth)
		}
		p.open = append(p.open, child)
		var indent int
		indent, content = p.peek()
		if content == "" || indent != column || isItem(content) != (kind == List) || content == "---" {
			break
		}
	}
	var err error
	node.Children, err = p.open.close(start, kind)
	p.doubt = p.doubt || err != nil
	return node
}

func (p *blockParser) item(column int, content string, depth int) Node {
	value := strings.TrimLeft(content[1:], " ")
	if _, _, isMap := cutKey(value); isMap {
		return p.collection(Map, column+len(content)-len(value), value, depth+1)
	}
	return p.leaf(column, value, depth)
}

func (p *blockParser) entry(column int, content string, depth int) (node Node) {
	key, value, ok := cutKey(content)
	if !ok {
		if p.doubt = content[0] != '"' && content[0] != '\''; p.doubt {
			return node
		}
		return p.leaf(column, "", depth)
	}
	line := p.line
	if value != "" && value[0] != '#' {
		node = p.leaf(column, value, depth)
	} else {
		p.advance(1)
		switch indent, next := p.peek(); {
		case isItem(next) && indent >= column:
			node = p.collection(List, indent, next, depth+1)
		case indent > column:
			node = p.collection(Map, indent, next, depth+1)
		}
	}
	node.Key, node.Line = key, line
	return node
}

// leaf reads the rest of an entry: the current line, and those that are indented beyond its column.
func (p *blockParser) leaf(column int, value string, depth int) Node {
	first, after, _ := strings.Cut(p.rest, "\n")
	rest, lines := after, int32(1)
	for rest != "" {
		indent, content, next := split(rest)
		if content != "" && indent <= column {
			break
		}
		rest, lines = next, lines+1
	}
	body := after[:len(after)-len(rest)]

	node, ok := simpleScalar(value, body)
	node.Line = p.line
	if !ok {
		node = p.delegate(strings.Repeat(" ", column)+first[column:]+p.rest[len(first):len(p.rest)-len(rest)], depth)
	}
	p.rest, p.line = rest, p.line+lines
	return node
}

// delegate has the library read a map or a list that consists of one entry, and returns the entry.
func (p *blockParser) delegate(text string, depth int) Node {
	var root, more yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(text))
	// An anchor may be used further on, and an alias needs the file's budget.
	if p.doubt = decoder.Decode(&root) != nil || !errors.Is(decoder.Decode(&more), io.EOF) || !shift(&root, int(p.line)-1); p.doubt {
		return Node{}
	}
	node, _, err := new(converter).convert(root.Content[0], depth)
	if p.doubt = err != nil || len(node.Children) != 1; p.doubt {
		return Node{}
	}
	return node.Children[0]
}

// shift moves a tree down by some lines. It returns false if there is an anchor in it.
func shift(n *yaml.Node, lines int) bool {
	n.Line += lines
	for _, child := range n.Content {
		if !shift(child, lines) {
			return false
		}
	}
	return n.Anchor == ""
}
