package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// CountersRequestAnnotation on a ServiceChain asks its node for one reading of the
// counters. Each new value is answered once, in status.counters.
const CountersRequestAnnotation = "pitcrew.dev/counters-request"

// ChainWiring is what a node has made of a ServiceChain.
type ChainWiring struct {
	// Switches has an entry for each switch of the spec, in order.
	// +optional
	// +listType=atomic
	Switches []WiredSwitch `json:"switches,omitempty"`

	// SwitchesGeneration is the generation that switches describes. It lags while the node cannot reach Open vSwitch.
	// +optional
	SwitchesGeneration int64 `json:"switchesGeneration,omitempty"`

	// Counters says when the ports' counters were read. They are read only on request.
	// +optional
	Counters *CountersReading `json:"counters,omitempty"`
}

// WiredSwitch is one switch on its node.
type WiredSwitch struct {
	// Ports has an entry for each port of the switch, in order.
	// +optional
	// +listType=atomic
	Ports []WiredPort `json:"ports,omitempty"`
}

// WiredPort is what one port of a switch came to.
type WiredPort struct {
	// Interface names the interface that the port's labels matched.
	// +optional
	Interface string `json:"interface,omitempty"`

	// Type is the type of that interface.
	// +optional
	Type string `json:"type,omitempty"`

	// Pod names the pod behind a service interface.
	// +optional
	Pod string `json:"pod,omitempty"`

	// BridgePort is the Open vSwitch port that carries the traffic. Without one the port is not wired.
	// +optional
	BridgePort string `json:"bridgePort,omitempty"`

	// VLAN is the tag that the traffic has on the bridge port, for a vlan interface.
	// +optional
	VLAN int32 `json:"vlan,omitempty"`

	// Reserved is set while the interface has lost a bridge port that this chain had. No other chain gets it when it returns.
	// +optional
	Reserved bool `json:"reserved,omitempty"`

	// Problem says why traffic does not pass the port as the spec says.
	// +optional
	Problem string `json:"problem,omitempty"`

	// Counters is the port's traffic as of the last reading.
	// +optional
	Counters *PortCounters `json:"counters,omitempty"`
}

// PortCounters counts a port's traffic since its switch was last changed.
type PortCounters struct {
	// RxPackets counts the frames that entered the switch by the port.
	RxPackets int64 `json:"rxPackets"`
	// RxBytes is their size.
	RxBytes int64 `json:"rxBytes"`
	// TxPackets counts the frames that the switch sent to the port.
	TxPackets int64 `json:"txPackets"`
	// TxBytes is their size.
	TxBytes int64 `json:"txBytes"`
}

// CountersReading identifies one reading of a chain's counters.
type CountersReading struct {
	// Request is the value of the annotation that asked for it.
	Request string `json:"request"`
	// Time is when it was taken, by the node's clock.
	Time metav1.Time `json:"time"`
}
