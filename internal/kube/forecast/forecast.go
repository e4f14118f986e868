// Package forecast is what a requestor says that it would ask of the hosts, if it were shown some objects.
package forecast

import (
	"fmt"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
)

// Item is one change on one host.
type Item struct {
	Host, Name string
	// Change is what the host would have under that name. Nil withdraws it.
	Change *maintenancev1.Change
	// Why says what would be different afterwards.
	Why string
	// FurtherReboots are those that the hardware needs besides the stop's one.
	FurtherReboots int
	// Irreversible has the steps of the change that no revert takes back.
	Irreversible []string
}

// Remark is something about a host that is no change. One about the whole fleet has no host.
type Remark struct{ Host, Text string }

// Forecast gathers what the requestors say.
type Forecast struct {
	Items []Item
	// Refusals are edits that would not be acted on, Irreversible are steps outside any stop, and Notes are the rest.
	Refusals, Irreversible, Notes []Remark
}

// Refuse adds a refusal.
func (f *Forecast) Refuse(host, format string, args ...any) {
	f.Refusals = append(f.Refusals, Remark{host, fmt.Sprintf(format, args...)})
}

// Warn adds a step that cannot be undone.
func (f *Forecast) Warn(host, format string, args ...any) {
	f.Irreversible = append(f.Irreversible, Remark{host, fmt.Sprintf(format, args...)})
}

// Note adds a note.
func (f *Forecast) Note(host, format string, args ...any) {
	f.Notes = append(f.Notes, Remark{host, fmt.Sprintf(format, args...)})
}
