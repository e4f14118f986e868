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
	Types []string
	// IDs are the external IDs of the switch as a whole.
	IDs map[string]string
	// TLS is nil if the switch names no certificates.
	TLS     *TLS
	Bridges map[string]Bridge
	// Ports are by name, which is unique across bridges.
	Ports map[string]*Port
}

// TLS names the files with which the switch, and ovn-controller, make TLS connections.
type TLS struct{ CA, Certificate, Key string }

// Bridge is one bridge.
type Bridge struct {
	// Userspace is set for the netdev datapath.
	Userspace bool
	// Secure is set if the bridge forwards nothing that no flow asks for.
	Secure bool
	IDs    map[string]string
}

// Datapath returns the bridge's datapath_type.
func (b Bridge) Datapath() string {
	if b.Userspace {
		return "netdev"
	}
	return "system"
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
	// UUID tells the port from a later one of the same name.
	UUID string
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
{"op":"select","where":[],"table":"Open_vSwitch","columns":["iface_types","external_ids"]},
{"op":"select","where":[],"table":"Bridge","columns":["name","ports","datapath_type","fail_mode","external_ids"]},
{"op":"select","where":[],"table":"Port","columns":["_uuid","name","interfaces","external_ids"]},
{"op":"select","where":[],"table":"Interface","columns":["_uuid","name","type","options","mtu_request","external_ids","ofport","error","mtu","admin_state"]},
{"op":"select","where":[],"table":"SSL","columns":["ca_cert","certificate","private_key"]}]`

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

// row has the columns of all the tables that are read.
type row struct {
	UUID         text   `json:"_uuid"`
	Name         string `json:"name"`
	IDs          pairs  `json:"external_ids"`
	Types        texts  `json:"iface_types"`
	Ports        texts  `json:"ports"`
	DatapathType string `json:"datapath_type"`
	FailMode     text   `json:"fail_mode"`
	Interfaces   texts  `json:"interfaces"`
	Type         string `json:"type"`
	Options      pairs  `json:"options"`
	MTURequest   number `json:"mtu_request"`
	Number       number `json:"ofport"`
	Error        text   `json:"error"`
	MTU          number `json:"mtu"`
	AdminState   text   `json:"admin_state"`
	CA           string `json:"ca_cert"`
	Certificate  string `json:"certificate"`
	Key          string `json:"private_key"`
}

func parseState(data []byte) (*State, error) {
	var tables []struct {
		Rows    []*row `json:"rows"`
		Error   string `json:"error"`
		Details string `json:"details"`
	}
	if err := json.Unmarshal(data, &tables); err != nil {
		return nil, err
	}
	for _, table := range tables {
		if table.Error != "" || slices.Contains(table.Rows, nil) {
			return nil, fmt.Errorf("%s: %s", table.Error, table.Details)
		}
	}
	if len(tables) != 5 || len(tables[0].Rows) != 1 {
		return nil, errors.New("it has not been initialized")
	}
	s := &State{IDs: tables[0].Rows[0].IDs, Bridges: map[string]Bridge{}, Ports: make(map[string]*Port, len(tables[3].Rows))}
	for _, r := range tables[4].Rows {
		s.TLS = &TLS{CA: r.CA, Certificate: r.Certificate, Key: r.Key}
	}
	for _, portType := range tables[0].Rows[0].Types {
		s.Types = append(s.Types, string(portType))
	}
	bridgeOf := make(map[text]string, len(tables[2].Rows))
	for _, r := range tables[1].Rows {
		s.Bridges[r.Name] = Bridge{Userspace: r.DatapathType != "" && r.DatapathType != "system", Secure: r.FailMode == "secure", IDs: r.IDs}
		for _, port := range r.Ports {
			bridgeOf[port] = r.Name
		}
	}
	interfaces := make(map[text]*row, len(tables[3].Rows))
	for _, r := range tables[3].Rows {
		interfaces[r.UUID] = r
	}
	for _, r := range tables[2].Rows {
		for _, member := range r.Interfaces {
			i := interfaces[member]
			if i == nil {
				return nil, fmt.Errorf("port %s has an interface that does not exist", r.Name)
			}
			s.Ports[i.Name] = &Port{
				UUID: string(r.UUID), Name: i.Name, Bridge: bridgeOf[r.UUID], Type: i.Type, Peer: i.Options["peer"], MTURequest: int(i.MTURequest),
				IDs: i.IDs, PortIDs: r.IDs, Bonded: len(r.Interfaces) > 1 || i.Name != r.Name,
				Number: int(i.Number), Error: string(i.Error), MTU: int(i.MTU), Down: i.AdminState == "down",
			}
		}
		if s.Ports[r.Name] == nil {
			s.Ports[r.Name] = &Port{UUID: string(r.UUID), Name: r.Name, Bridge: bridgeOf[r.UUID], Bonded: true}
		}
	}
	return s, nil
}
