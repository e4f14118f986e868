// Package why follows a host or an object down to what holds it up, and says what to do about it.
//
// Each kind has an explainer, which says how one object stands and what it waits for. Those
// references form a graph, and its ends are the causes. All of it is a pure function of fleet.Objects.
package why

import (
	"time"

	"github.com/pitcrew/pitcrew/internal/fleet"
)

// The kinds of Ref that are not kinds of fleet.Objects.
const (
	// KindHost is a machine: its HostMaintenance, Node, DPUNode and DPUs together.
	KindHost = "Host"
	// KindChange is one entry of a host's HostMaintenance.
	KindChange = "Change"
	// KindLimit is a limit on stops, under the name that statuses give it.
	KindLimit = "Limit"
	// KindManager is the process that runs the controllers.
	KindManager = "Manager"

	kindNode   = "Node"
	kindPod    = "Pod"
	kindBudget = "PodDisruptionBudget"
)

// Ref names an object.
type Ref struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
	// Host is set on a Change, whose name is unique only there.
	Host string `json:"host,omitempty"`
}

// Host returns the Ref of a host.
func Host(name string) Ref { return Ref{Kind: KindHost, Name: name} }

func (r Ref) String() string {
	text := fleet.Blocker{Kind: r.Kind, Namespace: r.Namespace, Name: r.Name}.Subject()
	if r.Host != "" {
		text += " on " + r.Host
	}
	return text
}

// State says whether anything is pending, and whether it needs a person.
type State string

// The states.
const (
	// Settled has nothing pending.
	Settled State = "Settled"
	// Waiting goes on by itself.
	Waiting State = "Waiting"
	// Blocked has a cause that needs a person.
	Blocked State = "Blocked"
)

// Explanation is the output of `pitcrew why -o json`: fields may be added, but not
// renamed or removed. No text in it holds a control character.
type Explanation struct {
	Subject Ref   `json:"subject"`
	State   State `json:"state"`
	// Causes has those that need a person first, and then the oldest. It is never null.
	Causes []Cause `json:"causes"`
}

// Step is how one object stands.
type Step struct {
	Ref
	// Reason is the cause in one word, where there is one.
	Reason   string    `json:"reason,omitempty"`
	Message  string    `json:"message"`
	Since    time.Time `json:"since,omitzero"`
	Deadline time.Time `json:"deadline,omitzero"`
}

// Cause is an object that waits for no other.
type Cause struct {
	Step
	// Blocked is true if it needs a person.
	Blocked bool `json:"blocked"`
	// Advice says what to do.
	Advice string `json:"advice"`
	// Commands go with the advice. They are for a POSIX shell.
	Commands []string `json:"commands,omitempty"`
	// Path leads from the subject to the cause, which it leaves out. It is never null.
	Path []Step `json:"path"`
}

// finding is an explainer's account of an object that has not settled.
type finding struct {
	Step
	// remedy counts only if the object turns out to be a cause.
	remedy
	// next are the objects that it waits for. Those that are settled or unknown are passed over.
	next []Ref
	// parts are like next, for what has no explainer: a pod that a message names, or one change of a host.
	parts []*finding
	// stuckAt is set on a wait that is part of the plan, such as a place in a queue. The wait is itself the
	// cause until this many of next and parts need a person. A finding that is blocked is stuck at one.
	stuckAt int
}

// remedy is what to do about a cause.
type remedy struct {
	blocked  bool
	advice   string
	commands []string
}

// act is the remedy for a cause that needs a person.
func act(advice string, commands ...string) remedy { return remedy{true, advice, commands} }

// wait is the remedy for a cause that passes by itself.
func wait(advice string, commands ...string) remedy { return remedy{false, advice, commands} }

func (s Step) printable() Step {
	for _, text := range []*string{&s.Kind, &s.Namespace, &s.Name, &s.Host, &s.Reason, &s.Message} {
		*text = fleet.Printable(*text)
	}
	s.Since, s.Deadline = s.Since.UTC(), s.Deadline.UTC()
	return s
}
