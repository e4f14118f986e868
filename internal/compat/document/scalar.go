package document

import "strings"

// simpleScalar reads a value for the fast path, given its first line and the lines after it.
func simpleScalar(value, body string) (node Node, ok bool) {
	switch {
	case value == "":
		return Node{}, false
	case value == "|" || value == "|-":
		return literal(body, value == "|")
	case value[0] == '"' || value[0] == '\'':
		text, after, closed := strings.Cut(value[1:], value[:1])
		return Node{Kind: String, Text: text}, closed && after == "" && body == "" && !strings.Contains(text, `\`)
	}
	return plain(value, body)
}

// literal reads the lines of a "|" or "|-" block.
func literal(body string, keepNewline bool) (Node, bool) {
	margin, first, _ := split(body)
	if first == "" || first[0] == '\t' || !strings.HasSuffix(body, "\n") {
		return Node{}, false
	}
	var text strings.Builder
	text.Grow(len(body))
	for line := range strings.Lines(body) {
		switch indent, content, _ := split(line); {
		case indent >= margin:
			text.WriteString(line[margin:])
		case content == "":
			text.WriteByte('\n')
		default:
			return Node{}, false
		}
	}
	end := len(strings.TrimRight(text.String(), "\n"))
	if keepNewline {
		end++
	}
	return Node{Kind: String, Text: text.String()[:end]}, true
}

// plain reads a whole number, or unquoted text that starts with a letter and may be folded.
func plain(value, body string) (Node, bool) {
	if body = strings.TrimRight(body, " \n"); body != "" {
		words := []string{value}
		for line := range strings.Lines(body) {
			_, content, _ := split(line)
			if content == "" {
				return Node{}, false
			}
			words = append(words, content)
		}
		value = strings.Join(words, " ")
	}
	node := Node{Kind: String, Text: value}
	if _, boolean := booleans[value]; boolean {
		node.Kind = Bool
	}
	if len(value) < 19 && strings.Trim(value, "0123456789") == "" && (value[0] != '0' || value == "0") {
		node.Kind = Number
		return node, true
	}
	return node, isLetter(value[0]) && !strings.EqualFold(value, "null") && !strings.HasSuffix(value, ":") &&
		!strings.Contains(value, ": ") && !strings.Contains(value, " #") && !strings.Contains(value, "\t")
}
