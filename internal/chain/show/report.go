package show

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/chain/ports"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// Report is a chain on each of its nodes. Its JSON is the output of `pitcrew chain show`.
type Report struct {
	Namespace  string       `json:"namespace"`
	Name       string       `json:"name"`
	Nodes      []Node       `json:"nodes"`
	Unreadable []Unreadable `json:"unreadable,omitempty"`
}

// Unreadable is a DPU cluster whose nodes are missing from the report.
type Unreadable struct {
	Cluster string `json:"cluster"`
	Message string `json:"message"`
}

// Node is the chain on one DPU.
type Node struct {
	// Cluster is empty in a report that was read from a DPU cluster.
	Cluster      string `json:"cluster,omitempty"`
	Node         string `json:"node"`
	ServiceChain string `json:"serviceChain"`
	Ready        bool   `json:"ready"`
	Message      string `json:"message,omitempty"`
	// Exactly one of CountersTime and CountersUnavailable is set.
	CountersTime        time.Time `json:"countersTime,omitzero"`
	CountersUnavailable string    `json:"countersUnavailable,omitempty"`
	Switches            []Switch  `json:"switches"`
}

// Switch is one switch of the spec.
type Switch struct {
	MTU   int    `json:"mtu"`
	Ports []Port `json:"ports"`
}

// Port is one port of the spec, and what the node has made of it.
type Port struct {
	MatchLabels map[string]string `json:"matchLabels"`
	svcv1.WiredPort
}

func (s *source) describe() Node {
	chain := s.chain
	node := Node{
		Cluster: s.cluster, Node: chain.Spec.Node, ServiceChain: chain.Name, CountersUnavailable: s.uncounted,
		Message: kube.Unmet(chain.Status.Conditions, chain.Generation, svcv1.ConditionReady),
	}
	if node.Ready = node.Message == ""; s.uncounted == "" {
		node.CountersTime = chain.Status.Counters.Time.UTC()
	}
	// The ports of an earlier spec would be matched with the wrong labels.
	reported := chain.Status.Switches
	if cmp.Or(chain.Status.SwitchesGeneration, chain.Status.ObservedGeneration) != chain.Generation {
		reported = nil
	}
	for w, sw := range chain.Spec.Switches {
		described := Switch{MTU: ports.MTU(sw)}
		for n, spec := range sw.Ports {
			port := Port{MatchLabels: spec.ServiceInterface.MatchLabels}
			if w < len(reported) && len(reported[w].Ports) == len(sw.Ports) {
				port.WiredPort = reported[w].Ports[n]
			} else {
				port.Problem = "the node has not reported on it"
			}
			if s.uncounted != "" {
				port.Counters = nil
			}
			described.Ports = append(described.Ports, port)
		}
		node.Switches = append(node.Switches, described)
	}
	return node
}

// Text returns the report as a table for each node.
func (r Report) Text() string {
	var sections []string
	for _, node := range r.Nodes {
		sections = append(sections, node.text())
	}
	for _, cluster := range r.Unreadable {
		sections = append(sections, fmt.Sprintf("DPU cluster %s cannot be read: %s\n", cluster.Cluster, cluster.Message))
	}
	if len(sections) == 0 {
		return fmt.Sprintf("Chain %s/%s has no node to show: see its conditions, its nodeSelector and --node.\n", r.Namespace, r.Name)
	}
	return strings.Join(sections, "\n")
}

func (n Node) text() string {
	var text, table strings.Builder
	where, state := "", "Ready"
	if n.Cluster != "" {
		where = " of " + n.Cluster
	}
	if !n.Ready {
		state = "not Ready: " + n.Message
	}
	fmt.Fprintf(&text, "Node %s%s, ServiceChain %s: %s\n", n.Node, where, n.ServiceChain, state)

	counted := n.CountersUnavailable == ""
	columns := tabwriter.NewWriter(&table, 0, 0, 2, ' ', 0)
	row := func(before, counters []string, last string) {
		if counted {
			before = append(before, counters...)
		}
		fmt.Fprintf(columns, "  %s\t%s\n", strings.Join(before, "\t"), last)
	}
	row([]string{"SWITCH", "MTU", "INTERFACE", "TYPE", "BRIDGE PORT"}, []string{"RX PACKETS", "RX BYTES", "TX PACKETS", "TX BYTES"}, "NOTE")
	for w, sw := range n.Switches {
		for _, port := range sw.Ports {
			row(append([]string{strconv.Itoa(w), strconv.Itoa(sw.MTU)}, port.cells()...), port.counterCells(), port.note())
		}
	}
	_ = columns.Flush() // It writes to memory.
	for line := range strings.Lines(table.String()) {
		text.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
	if !counted {
		fmt.Fprintf(&text, "  No counters: %s\n", n.CountersUnavailable)
	}
	return text.String()
}

func (p Port) cells() []string {
	cells := []string{p.Interface, p.Type, p.BridgePort}
	if p.Interface == "" {
		cells[0] = labels.Set(p.MatchLabels).String()
	}
	if p.VLAN != 0 {
		cells[2] += fmt.Sprintf(" vlan %d", p.VLAN)
	}
	for i, cell := range cells {
		if cell == "" {
			cells[i] = "-"
		}
	}
	return cells
}

func (p Port) counterCells() []string {
	c := p.Counters
	if c == nil {
		return []string{"-", "-", "-", "-"}
	}
	return strings.Fields(fmt.Sprint(c.RxPackets, c.RxBytes, c.TxPackets, c.TxBytes))
}

func (p Port) note() string {
	if p.Problem == "" && p.Pod != "" {
		return "pod " + p.Pod
	}
	return p.Problem
}
