// Package snap speaks the JSON-RPC of NVIDIA's SNAP, which emulates NVMe and VirtioFS devices on a DPU.
package snap

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"path/filepath"
	"time"
)

const (
	// DefaultDir has the sockets of SNAP and of the vendors' plugins.
	DefaultDir = "/var/lib/nvidia/storage/snap"
	// Unassigned is the address of a function that the host has not enumerated yet.
	Unassigned = "00:00.0"

	// callTimeout allows for a hot plug, which waits for the host.
	callTimeout    = time.Minute
	maxAnswerBytes = 16 << 20
)

// Socket returns where a provider listens, below SNAP's directory.
func Socket(dir, provider string) string {
	return filepath.Join(dir, "providers", provider, "snap.sock")
}

// Client calls one instance of SNAP, on a new connection each time, so it outlasts a restart.
type Client struct{ Socket string }

// Params are the arguments of a call.
type Params = map[string]any

// Error is SNAP's refusal of a call.
type Error struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

func (e *Error) Error() string { return fmt.Sprintf("%s (%d)", e.Message, e.Code) }

// IgnoreRefusal is for a step that may have been done before, where SNAP offers no way to ask.
func IgnoreRefusal(err error) error {
	if refusal := (*Error)(nil); errors.As(err, &refusal) {
		return nil
	}
	return err
}

// Do calls a method whose result says nothing.
func (c Client) Do(ctx context.Context, method string, params Params) error {
	_, err := Call[json.RawMessage](ctx, c, method, params)
	return err
}

// Call calls a method, and returns its result.
func Call[T any](ctx context.Context, c Client, method string, params Params) (T, error) {
	var answer struct {
		Result T      `json:"result"`
		Error  *Error `json:"error"`
	}
	err := c.exchange(ctx, method, params, &answer)
	if err == nil && answer.Error != nil {
		err = answer.Error
	}
	if err != nil {
		return answer.Result, fmt.Errorf("SNAP's %s: %w", method, err)
	}
	return answer.Result, nil
}

func (c Client) exchange(ctx context.Context, method string, params Params, answer any) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	connection, err := new(net.Dialer).DialContext(ctx, "unix", c.Socket)
	if err != nil {
		return err
	}
	defer connection.Close()
	defer context.AfterFunc(ctx, func() { _ = connection.SetDeadline(time.Unix(1, 0)) })()
	request := struct {
		Version string `json:"jsonrpc"`
		ID      int    `json:"id"`
		Method  string `json:"method"`
		Params  Params `json:"params,omitempty"`
	}{"2.0", 1, method, params}
	if err := json.NewEncoder(connection).Encode(request); err != nil {
		return err
	}
	return json.NewDecoder(io.LimitReader(connection, maxAnswerBytes)).Decode(answer)
}
