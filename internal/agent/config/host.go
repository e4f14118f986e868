package config

import (
	"time"
)

const (
	// OrdersKey is the key of a host agent's Secret that holds its Orders, as JSON.
	OrdersKey = "orders.json"
	// HostRoot is where the pod of a host agent has the host's file system.
	HostRoot = "/host"
)

// Orders are all that the manager wants of one host's agent, but for a reboot.
// They are kept in a Secret because an install's URL leads to a DPU's credentials.
type Orders struct {
	// Discover lets the agent create its DPUNode and its DPUDevices.
	Discover bool `json:"discover"`
	// Devices has the serial number, in lower case, of each DPUDevice that the DPUNode lists.
	Devices []string `json:"devices,omitempty"`
	// Bridge is the host's bridge to the management network, and MTU that network's.
	Bridge string `json:"bridge"`
	MTU    int    `json:"mtu"`
	// Timeout is how long a tool, a device or a download may go without an answer.
	Timeout time.Duration `json:"timeout"`
	// Registry is the host:port of the manager's image server.
	Registry string `json:"registry"`
	// Cards holds the work on each card, by its serial number in lower case.
	Cards map[string]CardOrders `json:"cards,omitempty"`
}

// CardOrders are the work on one card.
type CardOrders struct {
	Install *InstallOrder `json:"install,omitempty"`
	Network *NetworkOrder `json:"network,omitempty"`
}

// InstallOrder is one attempt to flash a card. The agent writes it to the card at most once.
type InstallOrder struct {
	ID string `json:"id"`
	// URL serves the image with this Digest, and then the bf.cfg. It is a secret.
	URL    string `json:"url"`
	Digest string `json:"digest"`
	// Cancel calls the attempt off, unless the card has been touched.
	Cancel bool `json:"cancel,omitempty"`
}

// NetworkOrder asks for a card's VFs, with the first of them in the bridge, in every boot of the host.
type NetworkOrder struct {
	ID    string      `json:"id"`
	Ports []PortOrder `json:"ports,omitempty"`
}

// PortOrder configures the host's interface for one port of a card.
type PortOrder struct {
	Number int `json:"number"`
	// MTU is left alone if it is zero, and DHCP if it is nil.
	MTU  int   `json:"mtu,omitempty"`
	DHCP *bool `json:"dhcp,omitempty"`
}
