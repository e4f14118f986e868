// Package ovs drives Open vSwitch through its own command-line tools: one consistent
// read of its ports, port changes as one transaction, and flow changes as one bundle.
package ovs

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"
)

// DefaultRunDir is where packaged installations keep their sockets.
const DefaultRunDir = "/var/run/openvswitch"

// commandTimeout bounds each command. It leaves room for DPDK ports, which take seconds to set up.
const commandTimeout = time.Minute

// Client reaches one Open vSwitch. The zero value reaches the machine's own.
type Client struct {
	// RunDir holds the bridges' sockets.
	RunDir string
	// Socket is the path of the database's socket, if that is not db.sock in RunDir.
	Socket string
}

func (c Client) database() string {
	return "unix:" + cmp.Or(c.Socket, filepath.Join(cmp.Or(c.RunDir, DefaultRunDir), "db.sock"))
}

// ofctl returns the arguments of an ovs-ofctl command on a bridge. Bundles need OpenFlow 1.4.
func (c Client) ofctl(command, bridge string, args ...string) []string {
	socket := "unix:" + filepath.Join(cmp.Or(c.RunDir, DefaultRunDir), bridge+".mgmt")
	return append([]string{"--protocols=OpenFlow14", "--no-names", command, socket}, args...)
}

func run(ctx context.Context, input []byte, tool string, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, commandTimeout, fmt.Errorf("no answer within %s", commandTimeout))
	defer cancel()
	var complaints bytes.Buffer
	cmd := exec.CommandContext(ctx, tool, args...)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), &complaints
	out, err := cmd.Output()
	switch text := complaint(complaints.String()); {
	case err == nil:
		return out, nil
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	case text != "":
		err = errors.New(strings.TrimPrefix(text, tool+": "))
	}
	return nil, fmt.Errorf("%s: %w", tool, err)
}

// logLine matches what the tools log, which has a timestamp and would make one fault look like many.
var logLine = regexp.MustCompile(`^\d{4}-\d\d-\d\dT[^|]*\|`)

// complaint returns the first line that is not a log line. A refused bundle has a line for every flow.
func complaint(stderr string) string {
	for line := range strings.Lines(stderr) {
		if line = strings.TrimSpace(line); line != "" && !logLine.MatchString(line) {
			return line
		}
	}
	return ""
}

var validName = regexp.MustCompile(`^\w[\w.@+-]{0,199}$`)

// CheckName refuses a name for a port or a bridge that the tools would take for something else.
func CheckName(name string) error {
	if !validName.MatchString(name) {
		return fmt.Errorf("%.40q is not a usable name: it needs 1 to 200 letters, digits or _.@+- and must start with a letter, a digit or _", name)
	}
	return nil
}

// CheckTools fails unless the programs that a Client runs are installed.
func CheckTools() error {
	for _, tool := range []string{"ovsdb-client", "ovs-vsctl", "ovs-ofctl"} {
		if _, err := exec.LookPath(tool); err != nil {
			return fmt.Errorf("%s is not on the PATH: install Open vSwitch's tools", tool)
		}
	}
	return nil
}
