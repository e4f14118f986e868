package kube

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// maxMessage keeps a message from a device or a server within what an event may hold.
const maxMessage = 1000

// Truncate shortens text to a size that fits a condition or an event.
func Truncate(text string) string {
	text = strings.ToValidUTF8(text, "\uFFFD")
	if len(text) <= maxMessage {
		return text
	}
	end := maxMessage
	for !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end] + "…"
}

// Some lists the first few items in sorted order, so that a message stays short and stable.
func Some(items []string) string {
	const shown = 3
	sorted := slices.Compact(slices.Sorted(slices.Values(items)))
	if len(sorted) <= shown {
		return strings.Join(sorted, "; ")
	}
	return fmt.Sprintf("%s; and %d more", strings.Join(sorted[:shown], "; "), len(sorted)-shown)
}
