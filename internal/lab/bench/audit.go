package bench

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"
)

// maxAuditLine is far above any line at level Metadata.
const maxAuditLine = 1 << 20

// request is a line of an audit log that counts.
type request struct {
	at    time.Time
	write bool
	// what is the verb and the resource, such as "patch dpus/status".
	what string
}

type auditEvent struct {
	Stage, Verb string
	User        struct{ Username string }
	ObjectRef   struct{ Resource, Subresource string }
	Received    time.Time `json:"requestReceivedTimestamp"`
}

// readAudit returns a user's requests, refused ones included, except leases and
// watches. It passes over a last line that is still being written.
func readAudit(log io.Reader, user string) ([]request, error) {
	var requests []request
	lines := bufio.NewReaderSize(log, maxAuditLine)
	for number := 1; ; number++ {
		line, err := lines.ReadSlice('\n')
		if errors.Is(err, io.EOF) {
			return requests, nil
		}
		if errors.Is(err, bufio.ErrBufferFull) {
			err = errors.New("it is longer than 1 MiB")
		}
		var event auditEvent
		if err == nil {
			err = json.Unmarshal(line, &event)
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", number, err)
		}
		last := event.Stage == "ResponseComplete" || event.Stage == "Panic"
		if !last || event.User.Username != user || event.Verb == "watch" || event.ObjectRef.Resource == "leases" {
			continue
		}
		what := event.Verb + " " + cmp.Or(event.ObjectRef.Resource, "(no resource)")
		if event.ObjectRef.Subresource != "" {
			what += "/" + event.ObjectRef.Subresource
		}
		requests = append(requests, request{at: event.Received, write: !slices.Contains([]string{"get", "list", "head"}, event.Verb), what: what})
	}
}

// Tally counts requests.
type Tally struct {
	Reads, Writes int
	// ByKind has a count for each verb and resource, such as "patch dpus/status".
	ByKind map[string]int
}

// Kinds returns the keys of ByKind, the commonest first.
func (t Tally) Kinds() []string {
	return slices.SortedFunc(maps.Keys(t.ByKind), func(a, b string) int {
		return cmp.Or(cmp.Compare(t.ByKind[b], t.ByKind[a]), cmp.Compare(a, b))
	})
}

// tally counts the requests received at from or later, and before until.
func tally(requests []request, from, until time.Time) Tally {
	t := Tally{ByKind: map[string]int{}}
	for _, r := range requests {
		if r.at.Before(from) || !r.at.Before(until) {
			continue
		}
		t.ByKind[r.what]++
		if r.write {
			t.Writes++
		} else {
			t.Reads++
		}
	}
	return t
}
