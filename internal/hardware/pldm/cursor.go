package pldm

import (
	"encoding/binary"
	"strings"
	"unicode"
	"unicode/utf16"
)

// The encodings of a string that are not ASCII or UTF-8.
const (
	encodingUTF16   = 3
	encodingUTF16LE = 4
	encodingUTF16BE = 5
)

// cursor reads fields in order. Past the end it gives zero values, and is short.
type cursor struct {
	data  []byte
	short bool
}

func (c *cursor) take(n int64) []byte {
	if n < 0 || n > int64(len(c.data)) {
		c.data, c.short = nil, true
		return nil
	}
	taken := c.data[:n]
	c.data = c.data[n:]
	return taken
}

// number reads a little-endian integer of up to four bytes.
func (c *cursor) number(size int64) int64 {
	var full [4]byte
	copy(full[:], c.take(size))
	return int64(binary.LittleEndian.Uint32(full[:]))
}

// text reads a string, and keeps only what is fit to be shown.
func (c *cursor) text(encoding, length int64) string {
	raw := c.take(length)
	text := string(raw)
	if encoding >= encodingUTF16 && encoding <= encodingUTF16BE {
		var order binary.ByteOrder = binary.BigEndian
		if encoding == encodingUTF16LE || (encoding == encodingUTF16 && strings.HasPrefix(text, "\xff\xfe")) {
			order = binary.LittleEndian
		}
		units := make([]uint16, len(raw)/2)
		for i := range units {
			units[i] = order.Uint16(raw[2*i:])
		}
		text = string(utf16.Decode(units))
	}
	return strings.TrimSpace(strings.Map(func(r rune) rune {
		if r == unicode.ReplacementChar || !unicode.IsPrint(r) {
			return -1
		}
		return r
	}, text))
}
