package snap

import (
	"context"
	"errors"
	"slices"
)

const transport = "DOCA"

// VirtioFS is SNAP's VirtioFS side, with its transport started.
type VirtioFS struct {
	client  Client
	manager string
}

// Share is a function of VirtioFS.
type Share struct {
	VUID    string `json:"vuid"`
	Address string `json:"pci_address"`
}

type named struct {
	Name string `json:"name"`
}

func (c Client) names(ctx context.Context, list string) ([]string, error) {
	entries, err := Call[[]named](ctx, c, "virtio_fs_"+list, nil)
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name
	}
	return names, err
}

// HasShare reports whether a filesystem device is presented.
func (c Client) HasShare(ctx context.Context, device string) (bool, error) {
	devices, err := c.names(ctx, "get_devices")
	return slices.Contains(devices, "dev_"+device), err
}

// StartVirtioFS makes and starts the transport and its manager, as far as they are missing.
func (c Client) StartVirtioFS(ctx context.Context) (VirtioFS, error) {
	transports, transportsErr := c.names(ctx, "get_transports")
	possible, possibleErr := c.names(ctx, "doca_get_possible_managers")
	managers, managersErr := c.names(ctx, "doca_get_managers")
	if err := errors.Join(transportsErr, possibleErr, managersErr); err != nil {
		return VirtioFS{}, err
	}
	if len(managers)+len(possible) == 0 {
		return VirtioFS{}, errors.New("SNAP has no device that emulates VirtioFS; check the flavor's nvconfig")
	}
	v := VirtioFS{c, slices.Concat(managers, possible)[0]}
	if !slices.Contains(transports, transport) {
		if err := v.do(ctx, "transport_create", Params{"transport_name": transport}); err != nil {
			return v, err
		}
	}
	if len(managers) == 0 {
		if err := v.do(ctx, "doca_manager_create", Params{"manager": v.manager}); err != nil {
			return v, err
		}
	}
	err := v.do(ctx, "transport_start", Params{"transport_name": transport})
	if len(managers) > 0 {
		err = IgnoreRefusal(err)
	}
	return v, err
}

func (v VirtioFS) do(ctx context.Context, method string, params Params) error {
	return v.client.Do(ctx, "virtio_fs_"+method, params)
}

// Functions lists the manager's functions.
func (v VirtioFS) Functions(ctx context.Context) ([]Share, error) {
	type managed struct {
		Manager   string  `json:"manager"`
		Functions []Share `json:"Function List"`
	}
	all, err := Call[[]managed](ctx, v.client, "virtio_fs_doca_get_functions", nil)
	if i := slices.IndexFunc(all, func(m managed) bool { return m.Manager == v.manager }); i >= 0 {
		return all[i].Functions, err
	}
	return nil, err
}

// CreateFunction makes a function, and returns its VUID.
func (v VirtioFS) CreateFunction(ctx context.Context) (string, error) {
	return Call[string](ctx, v.client, "virtio_fs_doca_function_create", Params{"manager": v.manager})
}

// DestroyFunction removes a function that no device uses.
func (v VirtioFS) DestroyFunction(ctx context.Context, vuid string) error {
	return v.do(ctx, "doca_function_destroy", Params{"manager": v.manager, "vuid": vuid})
}

// Tag is what the host mounts a filesystem device by.
func Tag(device string) string { return device + "tag" }

// Present shows a filesystem device to the host on a function. What an
// interrupted attempt has left goes first, since its state cannot be read.
func (v VirtioFS) Present(ctx context.Context, device, vuid string, queues int) error {
	name := "dev_" + device
	err := v.Withdraw(ctx, device)
	for _, step := range []struct {
		method string
		params Params
	}{
		{"device_create", Params{
			"transport_name": transport, "dev_name": name, "tag": Tag(device), "fsdev": device,
			"num_request_queues": queues, "queue_size": 256, "driver_platform": "x86_64",
		}},
		{"doca_device_modify", Params{"dev_name": name, "manager": v.manager, "vuid": vuid}},
		{"device_start", Params{"dev_name": name}},
		{"doca_device_hotplug", Params{"dev_name": name, "wait_for_done": true}},
	} {
		if err == nil {
			err = v.do(ctx, step.method, step.params)
		}
	}
	return err
}

// Withdraw undoes as much of Present as was done.
func (v VirtioFS) Withdraw(ctx context.Context, device string) error {
	if present, err := v.client.HasShare(ctx, device); !present {
		return err
	}
	name := "dev_" + device
	if err := IgnoreRefusal(v.do(ctx, "doca_device_hotunplug", Params{"dev_name": name, "wait_for_done": true})); err != nil {
		return err
	}
	if err := IgnoreRefusal(v.do(ctx, "device_stop", Params{"dev_name": name})); err != nil {
		return err
	}
	return v.do(ctx, "device_destroy", Params{"dev_name": name})
}

// StopIfIdle removes the transport and its manager once they have no device.
func (v VirtioFS) StopIfIdle(ctx context.Context) error {
	if devices, err := v.client.names(ctx, "get_devices"); err != nil || len(devices) > 0 {
		return err
	}
	if err := v.do(ctx, "transport_stop", Params{"transport_name": transport}); err != nil {
		return err
	}
	if err := v.do(ctx, "doca_manager_destroy", Params{"manager": v.manager}); err != nil {
		return err
	}
	return v.do(ctx, "transport_destroy", Params{"transport_name": transport})
}
