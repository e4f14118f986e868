package bridge

import (
	"fmt"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/chain/ports"
	"github.com/pitcrew/pitcrew/internal/hardware/ovs"
)

// Problem says why something is not as its spec says, as a condition would. The zero value is none.
type Problem struct{ Reason, Message string }

// None reports whether all is well.
func (p Problem) None() bool { return p.Reason == "" }

func pending(format string, args ...any) Problem {
	return Problem{svcv1.ReasonPending, fmt.Sprintf(format, args...)}
}

func failure(format string, args ...any) Problem {
	return Problem{svcv1.ReasonFailure, fmt.Sprintf(format, args...)}
}

func fault(message string) Problem { return Problem{svcv1.ReasonError, message} }

// Worse returns the graver of two problems, and the first of two equals.
func (p Problem) Worse(other Problem) Problem {
	order := []string{svcv1.ReasonPending, svcv1.ReasonError, svcv1.ReasonFailure, svcv1.ReasonAwaitingDeletion}
	if slices.Index(order, other.Reason) > slices.Index(order, p.Reason) {
		return other
	}
	return p
}

func (p Problem) within(place string) Problem {
	if !p.None() {
		p.Message = place + ": " + p.Message
	}
	return p
}

// InterfaceKey tells apart the interfaces of a node.
type InterfaceKey struct{ namespace, name, entry string }

// KeyOf returns an interface's key.
func KeyOf(i ports.Interface) InterfaceKey { return InterfaceKey{i.Namespace, i.Name, i.Entry} }

// Outcome is what one Sync came to. If Err is nil, nothing is left of the objects that are being deleted.
type Outcome struct {
	// Err is why the switch could not be read or changed.
	Err error
	// Wired is set if the flows are those of the objects, as they can be despite an error with a port.
	Wired bool
	// Added and Deleted count the flows that were added, and the cookies whose flows were deleted.
	Added, Deleted int

	// unsound is a problem of the bridge, which every chain has.
	unsound   Problem
	links     map[InterfaceKey]link
	chains    map[client.ObjectKey]*Wiring
	installed []ovs.Installed
}

// Interface returns the problem of an interface that is not being deleted. A service
// interface has none of its own: a pod that is missing is a matter for the chain.
func (o *Outcome) Interface(i ports.Interface) Problem {
	switch {
	case o.Err != nil:
		return fault(o.Err.Error())
	case i.InterfaceType == svcv1.InterfaceTypeService:
		return Problem{}
	}
	return o.links[KeyOf(i)].problem
}

// Chain returns the problem of a chain that is not being deleted.
func (o *Outcome) Chain(key client.ObjectKey) Problem {
	switch {
	case o.Err != nil:
		return fault(o.Err.Error())
	case !o.unsound.None():
		return o.unsound
	}
	return o.chains[key].problem()
}

// Switches describes a chain that is not being deleted, with its counters if asked. Wired must be set.
func (o *Outcome) Switches(key client.ObjectKey, count bool) []svcv1.WiredSwitch {
	return o.chains[key].status(o.installed, count)
}

// AwaitsDevice reports whether an interface waits for a representor, whose arrival nothing announces.
func (o *Outcome) AwaitsDevice(interfaces ports.Interfaces) bool {
	return slices.ContainsFunc(interfaces, func(i ports.Interface) bool { return represented(i) && !o.Interface(i).None() })
}
