package compat

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Allowance is an entry of an allow list. It excuses one message at one path of one
// version, from whichever validation.
type Allowance struct {
	APIVersion, Kind, Field, Error string
	// Location is where the entry was written.
	Location string
}

// allowList matches findings, and remembers which entries did.
type allowList struct {
	entries []Allowance
	used    []bool
	index   map[allowKey][]int
}

type allowKey struct{ apiVersion, kind, message string }

func newAllowList(entries []Allowance) *allowList {
	l := &allowList{entries: entries, used: make([]bool, len(entries)), index: map[allowKey][]int{}}
	for i, entry := range entries {
		key := allowKey{entry.APIVersion, entry.Kind, withListAsSet(entry.Error)}
		l.index[key] = append(l.index[key], i)
	}
	return l
}

func (l *allowList) excuses(apiVersion, kind string, at *place, message string) (excused bool) {
	if len(l.entries) == 0 {
		return false
	}
	for _, i := range l.index[allowKey{apiVersion, kind, withListAsSet(message)}] {
		field := strings.TrimPrefix(l.entries[i].Field, "^")
		if field == "." {
			field = ""
		}
		if at.isSpelled(field) {
			l.used[i], excused = true, true
		}
	}
	return excused
}

// unused returns a warning for each entry that has matched nothing.
func (l *allowList) unused() []Finding {
	var findings []Finding
	for i, entry := range l.entries {
		if !l.used[i] {
			findings = append(findings, Finding{
				Validation: "allowList",
				Level:      Warn,
				Message:    fmt.Sprintf("entry matched nothing : %s %s %s %q", entry.APIVersion, entry.Kind, entry.Field, entry.Error),
				Location:   entry.Location,
			})
		}
	}
	return findings
}

// listItem is a run of characters in which spaces are inside quotes.
var listItem = regexp.MustCompile(`(?:"(?:\\.|[^"\\])*"|\S)+`)

// withListAsSet sorts the bracketed list that ends a message, if one does.
func withListAsSet(message string) string {
	head, tail, _ := strings.Cut(message, ": ")
	if !strings.HasPrefix(tail, "[") || !strings.HasSuffix(tail, "]") {
		return message
	}
	items := listItem.FindAllString(tail[1:len(tail)-1], -1)
	slices.Sort(items)
	return fmt.Sprintf("%s: %v", head, slices.Compact(items))
}
