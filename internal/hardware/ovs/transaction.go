package ovs

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
)

// Transaction gathers changes that take effect together or not at all. The zero value is empty.
//
// The exception is a patch that goes while another is linked, which is removed in a step before the rest.
// If one step gives a patch a new partner, ovs-vswitchd writes to freed memory, and crashes some time later.
type Transaction struct {
	// They run in this order, so that a name can move.
	vacated, removals, changes []string
	// unlinks remove the patches that go, and links is set if any patch gets a peer.
	unlinks []string
	links   bool
}

// Empty reports whether there is nothing to do.
func (t *Transaction) Empty() bool { return len(t.removals)+len(t.changes) == 0 }

func (t *Transaction) add(command ...string) {
	t.changes = append(append(t.changes, "--"), command...)
}

// Remove takes a port that was read off its bridge, unless it has gone already. It spares one that has taken its name since.
func (t *Transaction) Remove(port *Port) {
	t.unlink(port)
	t.removals = append(t.removals, removal(port)...)
}

func removal(port *Port) []string {
	return []string{"--", "--if-exists", "remove", "Bridge", port.Bridge, "ports", port.UUID}
}

func (t *Transaction) unlink(port *Port) {
	if port.Type == TypePatch {
		t.unlinks = append(t.unlinks, removal(port)...)
	}
}

// Replace adds a port in place of the one that has its name.
func (t *Transaction) Replace(current, wanted *Port) {
	t.unlink(current)
	// Only del-port frees a name within the transaction.
	t.vacated = append(t.vacated, "--", "--if-exists", "del-port", wanted.Name)
	t.Put(nil, wanted)
}

// Put makes a port as wanted. It writes only what differs from current, which is nil for a new port.
// Names must have passed CheckName.
func (t *Transaction) Put(current, wanted *Port) {
	if current != nil && (current.Bridge != wanted.Bridge || current.Type == TypePatch && current.Peer != wanted.Peer) {
		t.Replace(current, wanted)
		return
	}
	if current == nil {
		t.add("add-port", wanted.Bridge, wanted.Name)
		current = &Port{}
	}
	if current.Type != wanted.Type {
		t.add("set", "Interface", wanted.Name, "type="+quote(wanted.Type))
	}
	switch {
	case current.Peer == wanted.Peer:
	case wanted.Peer == "":
		t.add("remove", "Interface", wanted.Name, "options", "peer")
	default:
		t.links = true
		t.add("set", "Interface", wanted.Name, "options:peer="+quote(wanted.Peer))
	}
	switch {
	case current.MTURequest == wanted.MTURequest:
	case wanted.MTURequest == 0:
		t.add("clear", "Interface", wanted.Name, "mtu_request")
	default:
		t.add("set", "Interface", wanted.Name, "mtu_request="+strconv.Itoa(wanted.MTURequest))
	}
	t.putIDs("Interface", wanted.Name, current.IDs, wanted.IDs)
	t.putIDs("Port", wanted.Name, current.PortIDs, wanted.PortIDs)
}

// PutBridgeID sets one external ID of a bridge, and removes it for an empty value.
func (t *Transaction) PutBridgeID(bridge, key, current, wanted string) {
	switch {
	case current == wanted:
	case wanted == "":
		t.putIDs("Bridge", bridge, map[string]string{key: current}, nil)
	default:
		t.putIDs("Bridge", bridge, nil, map[string]string{key: wanted})
	}
}

// PutBridge makes a bridge as wanted, but removes none of its external IDs. Current is nil for a new one.
func (t *Transaction) PutBridge(name string, current *Bridge, wanted Bridge) {
	if current == nil {
		t.add("add-br", name)
		current = &Bridge{}
	}
	if current.Userspace != wanted.Userspace {
		t.add("set", "Bridge", name, "datapath_type="+wanted.Datapath())
	}
	if wanted.Secure && !current.Secure {
		t.add("set", "Bridge", name, "fail_mode=secure", "other_config:disable-in-band=true")
	}
	for _, key := range slices.Sorted(maps.Keys(wanted.IDs)) {
		t.PutBridgeID(name, key, current.IDs[key], wanted.IDs[key])
	}
}

// RemoveBridge deletes a bridge, with its ports and flows.
func (t *Transaction) RemoveBridge(name string) { t.add("--if-exists", "del-br", name) }

// PutSwitchIDs writes what differs in the external IDs of the switch as a whole.
func (t *Transaction) PutSwitchIDs(current, wanted map[string]string) {
	t.putIDs("Open_vSwitch", ".", current, wanted)
}

// PutTLS names the switch's certificates. Either may be nil, for none.
func (t *Transaction) PutTLS(current, wanted *TLS) {
	switch {
	case wanted != nil && (current == nil || *current != *wanted):
		t.add("set-ssl", wanted.Key, wanted.Certificate, wanted.CA)
	case wanted == nil && current != nil:
		t.add("del-ssl")
	}
}

func (t *Transaction) putIDs(table, name string, current, wanted map[string]string) {
	if maps.Equal(current, wanted) {
		return
	}
	for _, key := range slices.Sorted(maps.Keys(current)) {
		if _, kept := wanted[key]; !kept {
			t.add("remove", table, name, "external_ids", quote(key))
		}
	}
	for _, key := range slices.Sorted(maps.Keys(wanted)) {
		if value, present := current[key]; !present || value != wanted[key] {
			t.add("set", table, name, "external_ids:"+quote(key)+"="+quote(wanted[key]))
		}
	}
}

// quote makes any text one value for ovs-vsctl, which reads strings as JSON does.
func quote(value string) string {
	quoted, _ := json.Marshal(value) //nolint:errchkjson // A string always encodes.
	return string(quoted)
}

// Commit stores a transaction and waits until the switch has acted on it. A port
// that cannot be opened is stored all the same: read it back for its Problem.
func (c Client) Commit(ctx context.Context, t *Transaction) error { return c.commit(ctx, t) }

// Store is Commit without the wait, so it works while only the database runs.
func (c Client) Store(ctx context.Context, t *Transaction) error {
	return c.commit(ctx, t, "--no-wait")
}

func (c Client) commit(ctx context.Context, t *Transaction, options ...string) error {
	if t.Empty() {
		return nil
	}
	options = append([]string{"--db=" + c.database(), "--no-syslog"}, options...)
	if t.links && len(t.unlinks) > 0 {
		if _, err := run(ctx, nil, "ovs-vsctl", slices.Concat(options, t.unlinks)...); err != nil {
			return err
		}
	}
	_, err := run(ctx, nil, "ovs-vsctl", slices.Concat(options, t.vacated, t.removals, t.changes)...)
	return err
}
