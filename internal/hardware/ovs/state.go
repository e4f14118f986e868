package ovs

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
)

// Types of port.
const (
	// TypeSystem is a network device of the kernel.
	TypeSystem = ""
	TypeDPDK   = "dpdk"
	TypePatch  = "patch"
)

// State is the switch's configuration at one moment.
type State struct {
	// Types are the types of port that this build supports.
	Types   []string
	Bridges map[string]Bridge
	// Ports are by name, which is unique across bridges.
	Ports map[string]*Port
}

// Bridge is one bridge.
type Bridge struct {
	// Userspace is set for the netdev datapath.
	Userspace bool
	// Secure is set if the bridge forwards nothing that no flow asks for.
	Secure bool
	IDs    map[string]string
}

// Port is a port together with its interface of the same name.
type Port struct {
	Name, Bridge, Type string
	// Peer is the other end of a patch.
	Peer string
	// MTURequest is zero if there is none.
	MTURequest int
	// IDs are the external IDs of the interface, and PortIDs those of the port.
	IDs, PortIDs map[string]string

	// Bonded is set for a bond and for its members, which flows cannot address. It and the rest are only read.
	Bonded bool
	// Number is the OpenFlow port. It is not positive for a port that could not be opened, and Error then says why.
	Number int
	Error  string
	// MTU is zero for a port that has none, such as a patch.
	MTU int
	// Down is set while the device is administratively down.
	Down bool
}

// Clone returns a copy whose maps are its own, and not nil.
func (p *Port) Clone() *Port {
	clone := *p
	clone.IDs, clone.PortIDs = map[string]string{}, map[string]string{}
	maps.Copy(clone.IDs, p.IDs)
	maps.Copy(clone.PortIDs, p.PortIDs)
	return &clone
}

// Problem says why a port cannot carry traffic, or is empty.
func (p *Port) Problem() string {
	switch {
	case p.Number > 0:
		return ""
	case p.Error != "":
		return p.Error
	}
	return "port " + p.Name + " has not been opened yet"
}

// DeviceType returns the preferred type if the bridge can have such ports, and otherwise TypeSystem.
func (s *State) DeviceType(bridge, preferred string) string {
	if preferred != "system" && s.Bridges[bridge].Userspace && slices.Contains(s.Types, preferred) {
		return preferred
	}
	return TypeSystem
}

const selectAll = `["Open_vSwitch",
{"op":"select","where":[],"table":"Open_vSwitch","columns":["iface_types"]},
{"op":"select","where":[],"table":"Bridge","columns":["name","ports","datapath_type","fail_mode","external_ids"]},
{"op":"select","where":[],"table":"Port","columns":["_uuid","name","interfaces","external_ids"]},
{"op":"select","where":[],"table":"Interface","columns":["_uuid","name","type","options","mtu_request","external_ids","ofport","error","mtu","admin_state"]}]`

// Read returns the switch's configuration.
func (c Client) Read(ctx context.Context) (*State, error) {
	out, err := run(ctx, nil, "ovsdb-client", "query", c.database(), selectAll)
	if err != nil {
		return nil, err
	}
	state, err := parseState(out)
	if err != nil {
		return nil, fmt.Errorf("reading the switch's database: %w", err)
	}
	return state, nil
}

func parseState(data []byte) (*State, error) {
	var tables []struct {
		Rows           []row
		Error, Details string
	}
	if err := json.Unmarshal(data, &tables); err != nil {
		return nil, err
	}
	for _, table := range tables {
		if table.Error != "" {
			return nil, fmt.Errorf("%s: %s", table.Error, table.Details)
		}
	}
	if len(tables) != 4 || len(tables[0].Rows) != 1 {
		return nil, errors.New("it has not been initialized")
	}
	s := &State{Types: tables[0].Rows[0].texts("iface_types"), Bridges: map[string]Bridge{}, Ports: map[string]*Port{}}
	bridgeOf := map[string]string{}
	for _, r := range tables[1].Rows {
		name := r.text("name")
		s.Bridges[name] = Bridge{
			Userspace: !slices.Contains([]string{"", "system"}, r.text("datapath_type")),
			Secure:    r.text("fail_mode") == "secure", IDs: r.pairs("external_ids"),
		}
		for _, port := range r.texts("ports") {
			bridgeOf[port] = name
		}
	}
	interfaces := make(map[string]row, len(tables[3].Rows))
	for _, r := range tables[3].Rows {
		interfaces[r.text("_uuid")] = r
	}
	for _, r := range tables[2].Rows {
		name, bridge, members := r.text("name"), bridgeOf[r.text("_uuid")], r.texts("interfaces")
		s.Ports[name] = &Port{Name: name, Bridge: bridge, Bonded: true}
		for _, member := range members {
			i := interfaces[member]
			port := &Port{
				Name: i.text("name"), Bridge: bridge, Type: i.text("type"), Peer: i.pairs("options")["peer"],
				MTURequest: i.number("mtu_request"), IDs: i.pairs("external_ids"), PortIDs: r.pairs("external_ids"),
				Number: i.number("ofport"), Error: i.text("error"), MTU: i.number("mtu"), Down: i.text("admin_state") == "down",
			}
			port.Bonded = len(members) > 1 || port.Name != name
			s.Ports[port.Name] = port
		}
	}
	return s, nil
}

// row is a row in the notation of RFC 7047, where a value is an atom, ["uuid", id], ["set", values] or ["map", pairs].
type row map[string]any

// untag returns the elements of a set or a map, and otherwise the value alone.
func untag(value any) []any {
	if tagged, ok := value.([]any); ok && len(tagged) == 2 {
		if elements, ok := tagged[1].([]any); ok {
			return elements
		}
	}
	return []any{value}
}

func atomText(value any) string {
	if uuid, ok := value.([]any); ok && len(uuid) == 2 {
		value = uuid[1]
	}
	text, _ := value.(string)
	return text
}

func (r row) text(column string) string { return atomText(r[column]) }

func (r row) number(column string) int {
	number, _ := r[column].(float64)
	return int(number)
}

func (r row) texts(column string) (texts []string) {
	for _, element := range untag(r[column]) {
		texts = append(texts, atomText(element))
	}
	return texts
}

func (r row) pairs(column string) map[string]string {
	pairs := map[string]string{}
	for _, element := range untag(r[column]) {
		if pair, ok := element.([]any); ok && len(pair) == 2 {
			pairs[atomText(pair[0])] = atomText(pair[1])
		}
	}
	return pairs
}
