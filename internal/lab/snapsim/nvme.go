package snapsim

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/google/uuid"
)

const (
	// FirstPF is the address of the function that carries the virtual ones.
	FirstPF = "3b:00.2"

	nqn             = "nqn.2022-10.io.nvda.nvme:0"
	adminController = "NVMeCtrl0"
	unassigned      = "00:00.0"
)

type namespace struct {
	NQN    string `json:"nqn"`
	ID     int64  `json:"nsid"`
	UUID   string `json:"uuid"`
	Device string `json:"bdev_name"`
	Type   string `json:"bdev_type"`
}

type controller struct {
	function         *function
	admin, suspended bool
	namespaces       []int64
}

type controllerParams struct {
	NQN       string `json:"nqn"`
	Address   string `json:"pci_bdf"`
	VUID      string `json:"vuid"`
	Suspended bool   `json:"suspended"`
	Queues    int    `json:"num_queues"`
	MDTS      int    `json:"mdts"`
}

type linkParams struct {
	Controller string `json:"ctrl_id"`
	Namespace  int64  `json:"nsid"`
}

type removalParams struct {
	Controller string `json:"ctrl_id"`
	VUID       string `json:"vuid"`
	Force      bool   `json:"force"`
}

var nvmeMethods = map[string]method{
	"nvme_subsystem_list":     query((*Server).listSubsystems),
	"emulation_function_list": query(func(s *Server) any { return s.listFunctions(nil) }),
	"nvme_emulation_device_attach": making(func(s *Server, p struct{ Protocol string }) (any, error) {
		if p.Protocol != "nvme" {
			return nil, errors.New("unknown protocol")
		}
		return object{"vuid": s.plug(false).vuid}, nil
	}),
	"nvme_namespace_create":  action((*Server).createNamespace),
	"nvme_controller_create": making((*Server).createController),
	"nvme_controller_attach_ns": action(func(s *Server, p linkParams) error {
		c := s.controllers[p.Controller]
		if c == nil || c.admin || s.namespaces[p.Namespace] == nil || slices.Contains(c.namespaces, p.Namespace) {
			return fmt.Errorf("cannot attach namespace %d to %q", p.Namespace, p.Controller)
		}
		c.namespaces = append(c.namespaces, p.Namespace)
		return nil
	}),
	"nvme_controller_resume": action(func(s *Server, p linkParams) error {
		c := s.controllers[p.Controller]
		if c == nil || !c.suspended {
			return fmt.Errorf("%q is not a suspended controller", p.Controller)
		}
		c.suspended = false
		s.enumerate(c.function)
		return nil
	}),
	"emulation_device_detach_prepare": action(func(s *Server, p removalParams) error {
		f := s.function(p.VUID, false)
		if f == nil || !f.hotplugged || f.prepared {
			return fmt.Errorf("%q is not a plugged function", p.VUID)
		}
		f.prepared = true
		return nil
	}),
	"nvme_controller_detach_ns": action(func(s *Server, p linkParams) error {
		c := s.controllers[p.Controller]
		if c == nil || !slices.Contains(c.namespaces, p.Namespace) {
			return fmt.Errorf("namespace %d is not attached to %q", p.Namespace, p.Controller)
		}
		c.namespaces = slices.DeleteFunc(c.namespaces, func(id int64) bool { return id == p.Namespace })
		return nil
	}),
	"nvme_controller_destroy": action(func(s *Server, p removalParams) error {
		if c := s.controllers[p.Controller]; c == nil || c.admin || len(c.namespaces) > 0 || !p.Force {
			return fmt.Errorf("controller %q is in use, or does not exist", p.Controller)
		}
		delete(s.controllers, p.Controller)
		return nil
	}),
	"nvme_namespace_destroy": action(func(s *Server, p namespace) error {
		if p.NQN != nqn || s.namespaces[p.ID] == nil || len(s.controllersOf(p.ID)) > 0 {
			return fmt.Errorf("namespace %d is in use, or does not exist", p.ID)
		}
		delete(s.namespaces, p.ID)
		return nil
	}),
	"emulation_device_detach": action(func(s *Server, p removalParams) error {
		f := s.function(p.VUID, false)
		if f == nil || !f.prepared || s.controllerOn(f) != "" {
			return fmt.Errorf("function %q is in use, or does not exist", p.VUID)
		}
		s.unplug(f)
		return nil
	}),
}

func (s *Server) createNamespace(p namespace) error {
	taken := slices.ContainsFunc(slices.Collect(maps.Values(s.namespaces)), func(n *namespace) bool {
		return n.ID == p.ID || n.UUID == p.UUID || n.Device == p.Device
	})
	if taken || p.NQN != nqn || p.ID < 1 || p.Type != "spdk" || uuid.Validate(p.UUID) != nil || !is(s.files[p.Device], false) {
		return fmt.Errorf("cannot make the namespace %+v", p)
	}
	s.namespaces[p.ID] = &p
	return nil
}

func (s *Server) createController(p controllerParams) (any, error) {
	f := s.function(p.VUID, false)
	if i := slices.IndexFunc(s.functions, func(f *function) bool { return f.address == p.Address && !f.virtioFS }); i >= 0 && p.Address != unassigned {
		f = s.functions[i]
	}
	if f == nil || p.NQN != nqn || (p.VUID == "") == (p.Address == "") || s.controllerOn(f) != "" || f.prepared {
		return nil, fmt.Errorf("cannot make the controller %+v", p)
	}
	s.made++
	id := fmt.Sprintf("NVMeCtrl%d", s.made)
	s.controllers[id] = &controller{function: f, suspended: p.Suspended}
	return object{"ctrl_id": id}, nil
}

func (s *Server) controllerOn(f *function) string {
	for id, c := range s.controllers {
		if c.function == f {
			return id
		}
	}
	return ""
}

func (s *Server) controllersOf(namespace int64) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.controllers)), func(id string) bool { return !slices.Contains(s.controllers[id].namespaces, namespace) })
}

func (s *Server) listSubsystems() any {
	namespaces := []object{}
	for _, id := range slices.Sorted(maps.Keys(s.namespaces)) {
		controllers := []object{}
		for _, name := range s.controllersOf(id) {
			controllers = append(controllers, object{"ctrl_id": name})
		}
		namespaces = append(namespaces, object{"nsid": id, "bdev": s.namespaces[id].Device, "uuid": s.namespaces[id].UUID, "controllers": controllers})
	}
	return []object{{"nqn": nqn, "namespaces": namespaces}}
}

func (s *Server) listFunctions(parent *function) []object {
	list := []object{}
	for _, f := range s.functions {
		if f.parent != parent {
			continue
		}
		entry := object{"emulation_type": "NVME", "pci_bdf": f.address, "vuid": f.vuid, "hotplugged": f.hotplugged, "vfs": s.listFunctions(f)}
		if id := s.controllerOn(f); id != "" {
			entry["ctrl_id"] = id
		}
		if f.virtioFS {
			entry["emulation_type"] = "VFS"
		}
		list = append(list, entry)
	}
	return list
}

func (s *Server) visibleNamespaces() []Device {
	var devices []Device
	for _, id := range slices.Sorted(maps.Keys(s.namespaces)) {
		for _, name := range s.controllersOf(id) {
			if c, n := s.controllers[name], s.namespaces[id]; !c.suspended && !c.function.prepared {
				devices = append(devices, Device{Address: c.function.address, UUID: n.UUID, Path: s.files[n.Device]})
			}
		}
	}
	return devices
}
