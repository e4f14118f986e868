package snapsim

import (
	"errors"
	"maps"
	"slices"
)

const (
	transportName = "DOCA"
	managerName   = "mlx5_0"
)

var errState = errors.New("invalid argument or state")

type virtio struct {
	transport, manager, started bool
	devices                     map[string]*share
}

type share struct {
	Transport string `json:"transport_name"`
	Name      string `json:"dev_name"`
	Tag       string `json:"tag"`
	Device    string `json:"fsdev"`
	Queues    int    `json:"num_request_queues"`
	QueueSize int    `json:"queue_size"`
	Platform  string `json:"driver_platform"`

	function         *function
	started, plugged bool
}

type virtioParams struct {
	Transport string `json:"transport_name"`
	Manager   string `json:"manager"`
	Name      string `json:"dev_name"`
	VUID      string `json:"vuid"`
	Wait      bool   `json:"wait_for_done"`
}

func names(present bool, name string) []object {
	if present {
		return []object{{"name": name}}
	}
	return []object{}
}

// switching turns a flag, if it stands the other way and the call is allowed.
func switching(to bool, flag func(*virtio, virtioParams) (*bool, bool)) method {
	return action(func(s *Server, p virtioParams) error {
		value, allowed := flag(&s.virtio, p)
		if !allowed || *value == to {
			return errState
		}
		*value = to
		return nil
	})
}

func transportFlag(v *virtio, p virtioParams) (*bool, bool) {
	return &v.transport, p.Transport == transportName && !v.manager
}

func managerFlag(v *virtio, p virtioParams) (*bool, bool) {
	return &v.manager, p.Manager == managerName && v.transport && !v.started
}

func startedFlag(v *virtio, p virtioParams) (*bool, bool) {
	return &v.started, p.Transport == transportName && v.manager && len(v.devices) == 0
}

func deviceFlag(v *virtio, p virtioParams) (*bool, bool) {
	if d := v.devices[p.Name]; d != nil {
		return &d.started, d.function != nil && !d.plugged
	}
	return nil, false
}

func plugging(to bool) method {
	return action(func(s *Server, p virtioParams) error {
		d := s.virtio.devices[p.Name]
		if d == nil || !d.started || d.plugged == to {
			return errState
		}
		if d.plugged, d.function.address = to, unassigned; to {
			s.enumerate(d.function)
		}
		return nil
	})
}

var virtioMethods = map[string]method{
	"virtio_fs_get_transports":             query(func(s *Server) any { return names(s.virtio.transport, transportName) }),
	"virtio_fs_doca_get_possible_managers": query(func(*Server) any { return names(true, managerName) }),
	"virtio_fs_doca_get_managers":          query(func(s *Server) any { return names(s.virtio.manager, managerName) }),
	"virtio_fs_get_devices": query(func(s *Server) any {
		list := []object{}
		for _, name := range slices.Sorted(maps.Keys(s.virtio.devices)) {
			list = append(list, object{"name": name})
		}
		return list
	}),
	"virtio_fs_doca_get_functions": query(func(s *Server) any {
		list := []object{}
		for _, f := range s.functions {
			if f.virtioFS {
				list = append(list, object{"vuid": f.vuid, "pci_address": f.address})
			}
		}
		if !s.virtio.manager {
			return []object{}
		}
		return []object{{"manager": managerName, "Function List": list}}
	}),

	"virtio_fs_transport_create":      switching(true, transportFlag),
	"virtio_fs_transport_destroy":     switching(false, transportFlag),
	"virtio_fs_doca_manager_create":   switching(true, managerFlag),
	"virtio_fs_doca_manager_destroy":  switching(false, managerFlag),
	"virtio_fs_transport_start":       switching(true, startedFlag),
	"virtio_fs_transport_stop":        switching(false, startedFlag),
	"virtio_fs_device_start":          switching(true, deviceFlag),
	"virtio_fs_device_stop":           switching(false, deviceFlag),
	"virtio_fs_doca_device_hotplug":   plugging(true),
	"virtio_fs_doca_device_hotunplug": plugging(false),

	"virtio_fs_doca_function_create": making(func(s *Server, p virtioParams) (any, error) {
		if !s.virtio.started || p.Manager != managerName {
			return nil, errState
		}
		return s.plug(true).vuid, nil
	}),
	"virtio_fs_doca_function_destroy": action(func(s *Server, p virtioParams) error {
		f := s.freeFunction(p)
		if f == nil {
			return errState
		}
		s.unplug(f)
		return nil
	}),
	"virtio_fs_device_create": action(func(s *Server, p share) error {
		if !s.virtio.started || p.Transport != transportName || p.Name == "" || s.virtio.devices[p.Name] != nil ||
			p.Tag == "" || len(p.Tag) > 36 || p.Queues < 1 || p.QueueSize < 1 || p.Platform == "" || !is(s.files[p.Device], true) {
			return errState
		}
		s.virtio.devices[p.Name] = &p
		return nil
	}),
	"virtio_fs_doca_device_modify": action(func(s *Server, p virtioParams) error {
		d, f := s.virtio.devices[p.Name], s.freeFunction(p)
		if d == nil || d.started || f == nil {
			return errState
		}
		d.function = f
		return nil
	}),
	"virtio_fs_device_destroy": action(func(s *Server, p virtioParams) error {
		if d := s.virtio.devices[p.Name]; d == nil || d.started {
			return errState
		}
		delete(s.virtio.devices, p.Name)
		return nil
	}),
}

// freeFunction returns the function that a call names, if no device has it.
func (s *Server) freeFunction(p virtioParams) *function {
	f := s.function(p.VUID, true)
	for _, d := range s.virtio.devices {
		if d.function == f {
			return nil
		}
	}
	if !s.virtio.manager || p.Manager != managerName {
		return nil
	}
	return f
}

func (s *Server) visibleShares() []Device {
	var devices []Device
	for _, name := range slices.Sorted(maps.Keys(s.virtio.devices)) {
		if d := s.virtio.devices[name]; d.plugged {
			devices = append(devices, Device{Address: d.function.address, Tag: d.Tag, Path: s.files[d.Device]})
		}
	}
	return devices
}
