package fields

import (
	"errors"
	"fmt"
	"strings"
)

const (
	beginMark = "<!-- BEGIN FIELDS: written by `make generate` from internal/admission/fields -->"
	endMark   = "<!-- END FIELDS -->"
)

// UpdatePage returns a Markdown page with its section on fields written afresh.
func UpdatePage(page string) (string, error) {
	before, rest, _ := strings.Cut(page, beginMark)
	_, after, found := strings.Cut(rest, endMark)
	if !found {
		return "", errors.New("the page needs the line " + beginMark + " and, after it, " + endMark)
	}
	var section strings.Builder
	for _, k := range table {
		fmt.Fprintf(&section, "\n### %s\n\n", k.name)
		switch {
		case len(k.inert) == 0:
			section.WriteString("Every field acts.\n")
			continue
		case len(k.acts) == 0:
			section.WriteString("No field acts.\n")
		default:
			section.WriteString("Every field acts, except:\n")
		}
		section.WriteString("\n| Field | Why it has no effect |\n|---|---|\n")
		for _, entry := range k.inert {
			fmt.Fprintf(&section, "| `%s` | %s |\n", entry.path, entry.reason)
		}
	}
	return before + beginMark + "\n" + section.String() + "\n" + endMark + after, nil
}
