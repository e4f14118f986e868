// Package document reads YAML and JSON as kubectl would, into trees that know their
// lines. It refuses input that would take undue time or memory.
package document

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The limits on one file.
const (
	// MaxBytes limits a file, and also the text that its aliases add.
	MaxBytes = 32 << 20
	// MaxDepth limits the nesting of maps and lists.
	MaxDepth = 512
	// maxSeparators bounds the number of values before the parser allocates them.
	maxSeparators = 3_000_000
	// maxAliasValues limits the values that aliases add.
	maxAliasValues = 500_000
)

// ErrTooLarge is the error for a file of more than MaxBytes.
var ErrTooLarge = fmt.Errorf("larger than the limit of %d MiB", MaxBytes>>20)

// Read is Parse for a stream, of which it reads no more than the limit allows.
func Read(r io.Reader) ([]Node, error) {
	data, err := io.ReadAll(io.LimitReader(r, MaxBytes+1))
	if err != nil {
		return nil, err
	}
	return Parse(data)
}

// Parse returns the documents of a file that are not empty.
func Parse(data []byte) ([]Node, error) {
	if len(data) > MaxBytes {
		return nil, ErrTooLarge
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, err
	}
	if !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0 {
		return nil, errors.New("not text in UTF-8, or in UTF-16 with a byte order mark")
	}
	// Files joined with cat keep their marks.
	if mark := []byte("\n\uFEFF"); bytes.Contains(text, mark) {
		text = bytes.ReplaceAll(text, mark, []byte("\n"))
	}
	separators := 0
	for _, separator := range []string{"\n", "\r", ",", "[", "{", "- ", "? "} {
		separators += bytes.Count(text, []byte(separator))
	}
	if separators > maxSeparators {
		return nil, fmt.Errorf("more than the limit of %d lines and values", maxSeparators)
	}

	// JSON is not quite YAML: it has surrogate pairs, tabs, and values one after another.
	if bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) {
		documents, err := parseJSON(text)
		if _, malformed := errors.AsType[*json.SyntaxError](err); !malformed {
			return documents, err
		}
	}
	if documents, ok := parseBlocks(text); ok {
		return documents, nil
	}
	return parseYAML(text)
}

func tooDeep(line int32) error {
	return fmt.Errorf("line %d: nesting is deeper than the limit of %d levels", line, MaxDepth)
}

// numberText spells a number as Go's JSON encoder does, so that 1.0 and 1 are one value.
func numberText(value any, line int32) (string, error) {
	text, err := json.Marshal(value)
	if err != nil {
		return "", fmt.Errorf("line %d: %v is not a number that JSON can hold", line, value)
	}
	return string(text), nil
}
