package ovs

import (
	"context"
	"fmt"
	"strconv"
	"strings"
)

// Flow is one OpenFlow rule. Match and Actions are in the syntax of ovs-ofctl.
type Flow struct {
	Cookie          uint64
	Table, Priority int
	Match, Actions  string
}

// AppendTo adds the flow to text, as a line that ovs-ofctl reads.
func (f Flow) AppendTo(text []byte) []byte {
	return fmt.Appendf(text, "cookie=%#x,table=%d,priority=%d,%s,actions=%s\n", f.Cookie, f.Table, f.Priority, f.Match, f.Actions)
}

// Installed is a flow as the switch has it.
type Installed struct {
	Flow
	Packets, Bytes int64
}

// Field returns the number that the flow matches in a field, and zero if it matches none.
func (f Flow) Field(name string) uint64 {
	for term := range strings.SplitSeq(f.Match, ",") {
		if key, value, _ := strings.Cut(term, "="); key == name {
			if value == "LOCAL" {
				return localPort
			}
			number, _ := strconv.ParseUint(value, 0, 64)
			return number
		}
	}
	return 0
}

const (
	localPort       = 0xfffe
	defaultPriority = 0x8000
)

// Cookies selects the flows whose cookie has Value in the bits of Mask.
type Cookies struct{ Value, Mask uint64 }

// Cookie selects the flows with exactly one cookie.
func Cookie(value uint64) Cookies { return Cookies{value, ^uint64(0)} }

func (c Cookies) String() string { return fmt.Sprintf("cookie=%#x/%#x", c.Value, c.Mask) }

// Bundle is a change of flows that no packet sees half done. Deletions come first.
type Bundle struct {
	Delete []Cookies
	// DeletePorts deletes the flows that match one of these port numbers, or send to it.
	DeletePorts []int
	Add         []Flow
}

// Empty reports whether there is nothing to do.
func (b Bundle) Empty() bool { return len(b.Delete)+len(b.DeletePorts)+len(b.Add) == 0 }

// Text returns the bundle as ovs-ofctl add-flows reads it.
func (b Bundle) Text() []byte {
	var text []byte
	for _, cookies := range b.Delete {
		text = fmt.Appendf(text, "delete %s\n", cookies)
	}
	for _, number := range b.DeletePorts {
		text = fmt.Appendf(text, "delete in_port=%d\ndelete out_port=%[1]d\n", number)
	}
	for _, flow := range b.Add {
		text = flow.AppendTo(append(text, "add "...))
	}
	return text
}

// Apply makes a bundle's changes, or none of them.
func (c Client) Apply(ctx context.Context, bridge string, bundle Bundle) error {
	if bundle.Empty() {
		return nil
	}
	_, err := run(ctx, bundle.Text(), "ovs-ofctl", append([]string{"--bundle"}, c.ofctl("add-flows", bridge, "-")...)...)
	return err
}

// SetUp sets the device behind a port administratively up or down.
func (c Client) SetUp(ctx context.Context, port *Port, up bool) error {
	state := "down"
	if up {
		state = "up"
	}
	_, err := run(ctx, nil, "ovs-ofctl", c.ofctl("mod-port", port.Bridge, strconv.Itoa(port.Number), state)...)
	return err
}

// Flows returns a bridge's flows that have the given cookies.
func (c Client) Flows(ctx context.Context, bridge string, cookies Cookies) ([]Installed, error) {
	out, err := run(ctx, nil, "ovs-ofctl", c.ofctl("dump-flows", bridge, cookies.String())...)
	if err != nil {
		return nil, err
	}
	return parseFlows(string(out))
}

// parseFlows reads lines like " cookie=0x5, duration=1s, table=0, n_packets=0, n_bytes=0, priority=9,in_port=1 actions=drop".
func parseFlows(dump string) ([]Installed, error) {
	var flows []Installed
	for line := range strings.Lines(dump) {
		head, actions, ok := strings.Cut(strings.TrimSpace(line), " actions=")
		if !ok {
			continue // The heading of a reply.
		}
		f := Installed{Flow: Flow{Priority: defaultPriority, Actions: actions}}
		for word := range strings.FieldsSeq(head) {
			var err error
			switch key, value, _ := strings.Cut(strings.TrimSuffix(word, ","), "="); {
			case key == "cookie":
				f.Cookie, err = strconv.ParseUint(value, 0, 64)
			case key == "table":
				f.Table, err = strconv.Atoi(value)
			case key == "n_packets":
				f.Packets, err = strconv.ParseInt(value, 10, 64)
			case key == "n_bytes":
				f.Bytes, err = strconv.ParseInt(value, 10, 64)
			case key == "priority":
				value, f.Match, _ = strings.Cut(value, ",")
				f.Priority, err = strconv.Atoi(value)
			case !strings.HasSuffix(word, ","):
				f.Match = word // Flags come before the match, so the last such word is the match.
			}
			if err != nil {
				return nil, fmt.Errorf("ovs-ofctl printed a flow that cannot be read: %.200q", line)
			}
		}
		flows = append(flows, f)
	}
	return flows, nil
}
