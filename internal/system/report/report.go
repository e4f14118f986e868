// Package report carries word of each part's components to the DPFOperatorConfig's status.
package report

import (
	"reflect"
	"strconv"
	"sync"

	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
)

// Outcome is how some components stand. The zero value means well, or not wanted.
type Outcome struct {
	// Problems say why one is not applied, and Unready why one is not running.
	Problems, Unready []string
	// Notes are about what is as it should be, but may surprise.
	Notes []string
}

// Add takes in another outcome, with a prefix to each line.
func (o *Outcome) Add(prefix string, other Outcome) {
	for _, pair := range [][2]*[]string{{&o.Problems, &other.Problems}, {&o.Unready, &other.Unready}, {&o.Notes, &other.Notes}} {
		for _, line := range *pair[1] {
			*pair[0] = append(*pair[0], prefix+line)
		}
	}
}

// Version identifies the spec of a config, which may be nil.
func Version(config *operatorv1.DPFOperatorConfig) string {
	if config == nil {
		return ""
	}
	return string(config.UID) + "/" + strconv.FormatInt(config.Generation, 10)
}

// Slot holds the latest outcome of one part. The zero value is ready.
type Slot struct {
	// Changed, if it is set, is called after each post that brings news.
	Changed func()

	mu      sync.Mutex
	version string
	outcome Outcome
}

// Post stores the outcome for a version of what is wanted.
func (s *Slot) Post(version string, outcome Outcome) {
	s.mu.Lock()
	news := s.version != version || !reflect.DeepEqual(s.outcome, outcome)
	s.version, s.outcome = version, outcome
	s.mu.Unlock()
	if news && s.Changed != nil {
		s.Changed()
	}
}

// Read returns the outcome, and whether it is for this version.
func (s *Slot) Read(version string) (Outcome, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.outcome, s.version == version
}
