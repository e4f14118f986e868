package node

import (
	"cmp"
	"context"
	"fmt"
	"strconv"

	"github.com/pitcrew/pitcrew/internal/hardware/snap"
)

// shares returns the VUIDs of the functions, and the address of each.
func (v *visit) shares(ctx context.Context, fs snap.VirtioFS) (vuids []string, addresses map[string]string, err error) {
	functions, err := fs.Functions(ctx)
	addresses = map[string]string{}
	for _, f := range functions {
		vuids, addresses[f.VUID] = append(vuids, f.VUID), f.Address
		v.adopt(f.VUID, f.Address)
	}
	return vuids, addresses, err
}

func (v *visit) presentShare(ctx context.Context) error {
	text := cmp.Or(v.parameters()["num_request_queues"], "8")
	queues, err := strconv.Atoi(text)
	if err != nil || queues < 1 {
		return fmt.Errorf("the parameter num_request_queues is %q, and must be a number above zero", text)
	}
	fs, err := v.snap.StartVirtioFS(ctx)
	if err != nil {
		return err
	}
	vuids, _, err := v.shares(ctx, fs)
	if err != nil {
		return err
	}
	v.record.FSdevAttrs.FilesystemTag = snap.Tag(v.record.DeviceName)
	vuid, err := v.plug(ctx, vuids, fs.CreateFunction)
	if err != nil {
		return err
	}
	if err := fs.Present(ctx, v.record.DeviceName, vuid, queues); err != nil {
		return err
	}
	// The hot plug has waited for the host, and the tag is all that it needs.
	_, addresses, err := v.shares(ctx, fs)
	_ = v.noteAddress(addresses[vuid])
	return err
}

// withdrawShare starts the transport, since a function outlasts a restart of SNAP and only a manager can see it.
func (v *visit) withdrawShare(ctx context.Context) error {
	fs, err := v.snap.StartVirtioFS(ctx)
	if err != nil {
		if v.record.FSdevAttrs.FilesystemTag == "" {
			return nil // Nothing was made, perhaps for this same reason.
		}
		return err
	}
	vuids, _, err := v.shares(ctx, fs)
	if err != nil {
		return err
	}
	if err := fs.Withdraw(ctx, v.record.DeviceName); err != nil {
		return err
	}
	if vuid := v.pluggedFunction(vuids); vuid != "" {
		if err := fs.DestroyFunction(ctx, vuid); err != nil {
			return err
		}
	}
	return fs.StopIfIdle(ctx)
}
