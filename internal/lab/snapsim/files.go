package snapsim

import (
	"fmt"
	"maps"
	"os"
	"slices"
)

type fileParams struct {
	Name string `json:"name"`
	File string `json:"filename"`
	Root string `json:"root_path"`
}

// fileMethods are those of SPDK, which SNAP is built on, for devices on local files.
var fileMethods = map[string]method{
	"bdev_aio_create":  action(func(s *Server, p fileParams) error { return s.open(p.Name, p.File, false) }),
	"fsdev_aio_create": action(func(s *Server, p fileParams) error { return s.open(p.Name, p.Root, true) }),
	"bdev_aio_delete":  action((*Server).close),
	"fsdev_aio_delete": action((*Server).close),
	"bdev_get_bdevs":   query(func(s *Server) any { return s.listFiles(false) }),
	"fsdev_get_fsdevs": query(func(s *Server) any { return s.listFiles(true) }),
}

func is(path string, dir bool) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir() == dir
}

func (s *Server) open(name, path string, dir bool) error {
	if name == "" || s.files[name] != "" || !is(path, dir) {
		return fmt.Errorf("cannot make device %q of %q", name, path)
	}
	s.files[name] = path
	return nil
}

func (s *Server) close(p fileParams) error {
	used := slices.ContainsFunc(slices.Collect(maps.Values(s.namespaces)), func(n *namespace) bool { return n.Device == p.Name }) ||
		slices.ContainsFunc(slices.Collect(maps.Values(s.virtio.devices)), func(d *share) bool { return d.Device == p.Name })
	if used || s.files[p.Name] == "" {
		return fmt.Errorf("device %q is in use, or does not exist", p.Name)
	}
	delete(s.files, p.Name)
	return nil
}

func (s *Server) listFiles(dir bool) []object {
	list := []object{}
	for _, name := range slices.Sorted(maps.Keys(s.files)) {
		if is(s.files[name], dir) {
			list = append(list, object{"name": name})
		}
	}
	return list
}
