// Package fleet sums up a cluster's hosts, DPUs and images, and says whether
// all that has been applied has converged.
package fleet

import (
	"strings"
	"time"
	"unicode"
)

// Snapshot is the fleet at one moment. Its JSON is the output of
// `pitcrew status -o json`, which scripts rely on: fields may be added, but not
// renamed or removed. Lists are sorted and never null, and no text in it holds
// a control character.
type Snapshot struct {
	// Converged is true when there are no Blockers.
	Converged bool `json:"converged"`
	// Paused is true while a MaintenancePolicy admits no further host.
	Paused bool `json:"paused"`
	// PausedBy names those policies.
	PausedBy []string `json:"pausedBy"`
	// Policies has those with a budget, windows, canaries or a halt. It is left out if none has.
	Policies []Policy `json:"policies,omitempty"`
	// Stalled is true while any host is.
	Stalled bool    `json:"stalled"`
	Totals  Totals  `json:"totals"`
	Hosts   []Host  `json:"hosts"`
	Images  []Image `json:"images"`
	Sets    []Set   `json:"sets"`
	// NICs is left out without a NicClusterPolicy.
	NICs []NICComponent `json:"nics,omitempty"`
	// Unlinked names, as namespace/name, the DPUNodes that have no Node of their name.
	Unlinked []string `json:"unlinked"`
	// Blockers is all that has not converged, failures first.
	Blockers []Blocker `json:"blockers"`
}

// Totals counts hosts and DPUs.
type Totals struct {
	Hosts        int `json:"hosts"`
	HostsReady   int `json:"hostsReady"`
	HostsStalled int `json:"hostsStalled"`
	DPUs         int `json:"dpus"`
	DPUsReady    int `json:"dpusReady"`
}

// HostPhase is one of the constants below or, while a host has maintenance
// pending, the phase of its HostMaintenance.
type HostPhase string

// The phases of a host that has no maintenance pending.
const (
	// HostReady has converged.
	HostReady HostPhase = "Ready"
	// HostIdle has converged because nothing has been asked of it.
	HostIdle HostPhase = "Idle"
	// HostPending waits for something other than a stop, such as its DPU.
	HostPending HostPhase = "Pending"
)

// Host is one machine.
type Host struct {
	Name  string    `json:"name"`
	Phase HostPhase `json:"phase"`
	// Stopped is true from the host's admission until its release.
	Stopped bool `json:"stopped"`
	// Stalled is true if something on the host has failed or is past its deadline.
	Stalled bool `json:"stalled"`
	// Wait is nil once the host has converged.
	Wait *Hold `json:"wait,omitempty"`
	DPUs []DPU `json:"dpus"`
}

// Hold is what a host waits for.
type Hold struct {
	// Reason is the HostMaintenance's wait reason, or else the kind of the object that is waited for.
	Reason   string    `json:"reason"`
	Message  string    `json:"message"`
	Since    time.Time `json:"since,omitzero"`
	Deadline time.Time `json:"deadline,omitzero"`
}

// DPU is one card's installation.
type DPU struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Phase     string `json:"phase"`
	// Ready is true if the DPU has converged.
	Ready bool `json:"ready"`
	// Outdated is true if its DPUSet asks for something else, whatever the strategy.
	Outdated bool `json:"outdated"`
	// Message says why it is not Ready, if its phase does not.
	Message string `json:"message,omitempty"`
}

// Image is a BFB.
type Image struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Phase     string `json:"phase"`
	Ready     bool   `json:"ready"`
	DOCA      string `json:"doca,omitempty"`
	Size      int64  `json:"size,omitempty"`
	Message   string `json:"message,omitempty"`
}

// Set is a DPUSet. Its counts come from the DPUs themselves, not from its status.
type Set struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Strategy  string `json:"strategy"`
	Ready     bool   `json:"ready"`
	// Selected counts the devices that the set selects.
	Selected int `json:"selected"`
	// DPUsReady and DPUsOutdated count among the set's own DPUs.
	DPUsReady    int    `json:"dpusReady"`
	DPUsOutdated int    `json:"dpusOutdated"`
	Message      string `json:"message,omitempty"`
}

// Blocker is an object that has not converged.
type Blocker struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name,omitempty"`
	// Host names the host that the object belongs to, if any.
	Host string `json:"host,omitempty"`
	// Reason is that of the object's Ready condition, if the message is too.
	Reason  string `json:"reason,omitempty"`
	Message string `json:"message"`
	// Failed is true if the object is in error or past a deadline, and so may need a person.
	Failed bool      `json:"failed"`
	Since  time.Time `json:"since,omitzero"`
}

// The kinds of Blocker.
const (
	KindConfig      = "DPFOperatorConfig"
	KindImage       = "BFB"
	KindSoftware    = "BlueFieldSoftware"
	KindDPUCluster  = "DPUCluster"
	KindDiscovery   = "DPUDiscovery"
	KindSet         = "DPUSet"
	KindDPUNode     = "DPUNode"
	KindDevice      = "DPUDevice"
	KindDPU         = "DPU"
	KindMaintenance = "HostMaintenance"
	KindPolicy      = "MaintenancePolicy"
	// KindAPIServer says that the snapshot cannot be vouched for.
	KindAPIServer = "APIServer"
)

// Subject names the object as messages do.
func (b Blocker) Subject() string {
	switch {
	case b.Name == "":
		return b.Kind
	case b.Namespace == "":
		return b.Kind + " " + b.Name
	default:
		return b.Kind + " " + b.Namespace + "/" + b.Name
	}
}

func (b Blocker) String() string { return b.Subject() + ": " + b.Message }

// Printable makes text from a cluster safe for one line of a terminal. Line
// breaks and tabs become spaces, and other unprintable characters U+FFFD.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r):
			return ' '
		case !unicode.IsPrint(r):
			return unicode.ReplacementChar
		default:
			return r
		}
	}, text)
}
