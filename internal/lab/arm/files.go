package arm

import (
	"io/fs"
	"path"
	"slices"
	"strings"
	"syscall"
	"time"
)

// fileSystem is a tree of files in memory. The machine's lock guards it.
type fileSystem struct{ nodes map[string]node }

// node is a file or a directory. Its data is replaced, never changed in place.
type node struct {
	data []byte
	mode fs.FileMode
}

func newFileSystem(dirs ...string) *fileSystem {
	f := &fileSystem{nodes: map[string]node{"/": {mode: fs.ModeDir | 0o755}}}
	for _, dir := range dirs {
		_ = f.mkdirAll(dir) // No file is there to be in the way.
	}
	return f
}

// newRoot returns the root file system that an image holds.
func newRoot() *fileSystem {
	f := newFileSystem("/etc/cloud/cloud.cfg.d", "/etc/netplan", "/etc/systemd/system", "/home/ubuntu", "/root", "/tmp", "/usr/local/bin", "/usr/local/sbin", "/var/lib")
	for name, content := range map[string]string{
		"/etc/hostname":               "localhost\n",
		grubDefaults:                  "GRUB_CMDLINE_LINUX=\"console=hvc0\"\n",
		sourcesList:                   "deb " + ImageRepository + " jammy main\n",
		"/etc/containerd/config.toml": "version = 2\n\n[plugins.\"io.containerd.grpc.v1.cri\"]\n  sandbox_image = \"registry.invalid/pause:3.9\"\n",
	} {
		_ = f.put(name, []byte(content), 0o644, false) // Nothing is in the way.
	}
	return f
}

func pathError(name string, err error) error { return &fs.PathError{Op: "open", Path: name, Err: err} }

// clean resolves a path. Everything runs in the root directory.
func clean(name string) string { return path.Join("/", name) }

func (f *fileSystem) stat(name string) (node, error) {
	n, ok := f.nodes[clean(name)]
	if !ok {
		return node{}, pathError(name, fs.ErrNotExist)
	}
	return n, nil
}

func (f *fileSystem) read(name string) (node, error) {
	n, err := f.stat(name)
	if n.mode.IsDir() {
		return node{}, pathError(name, syscall.EISDIR)
	}
	return n, err
}

// write needs the directory to exist. A new file gets mode 0644, and an old one keeps its own.
func (f *fileSystem) write(name string, data []byte, appending bool) error {
	name = clean(name)
	n, exists := f.nodes[name]
	switch {
	case !f.nodes[path.Dir(name)].mode.IsDir():
		return pathError(name, fs.ErrNotExist)
	case n.mode.IsDir():
		return pathError(name, syscall.EISDIR)
	case !exists:
		n.mode = 0o644
	case !appending:
		n.data = nil
	}
	n.data = slices.Concat(n.data, data)
	f.nodes[name] = n
	return nil
}

// put writes a file, makes its directories and sets its mode.
func (f *fileSystem) put(name string, data []byte, mode fs.FileMode, appending bool) error {
	if err := f.mkdirAll(path.Dir(clean(name))); err != nil {
		return err
	}
	if err := f.write(name, data, appending); err != nil {
		return err
	}
	return f.chmod(name, mode)
}

func (f *fileSystem) mkdirAll(name string) error {
	name = clean(name)
	if n, exists := f.nodes[name]; exists {
		if !n.mode.IsDir() {
			return pathError(name, syscall.ENOTDIR)
		}
		return nil
	}
	if err := f.mkdirAll(path.Dir(name)); err != nil {
		return err
	}
	f.nodes[name] = node{mode: fs.ModeDir | 0o755}
	return nil
}

func (f *fileSystem) chmod(name string, mode fs.FileMode) error {
	n, err := f.stat(name)
	if err == nil {
		f.nodes[clean(name)] = node{data: n.data, mode: n.mode.Type() | mode}
	}
	return err
}

func (f *fileSystem) remove(name string) error {
	_, err := f.read(name)
	if err == nil {
		delete(f.nodes, clean(name))
	}
	return err
}

func (f *fileSystem) list(dir string) ([]string, error) {
	dir = clean(dir)
	if !f.nodes[dir].mode.IsDir() {
		return nil, pathError(dir, fs.ErrNotExist)
	}
	var names []string
	for name := range f.nodes {
		if parent, base := path.Split(name); base != "" && parent == strings.TrimSuffix(dir, "/")+"/" {
			names = append(names, base)
		}
	}
	slices.Sort(names)
	return names, nil
}

// mount copies another tree to a directory, and unmount copies it back out.
func (f *fileSystem) mount(dir string, other *fileSystem) {
	for name, n := range other.nodes {
		f.nodes[path.Join(dir, name)] = n
	}
}

func (f *fileSystem) unmount(dir string) *fileSystem {
	other := newFileSystem()
	for name, n := range f.nodes {
		if rest, inside := strings.CutPrefix(name, dir+"/"); inside {
			other.nodes["/"+rest] = n
		}
	}
	return other
}

// fileInfo presents a node to the shell's tests.
type fileInfo struct {
	name string
	node
}

func (i fileInfo) Name() string       { return i.name }
func (i fileInfo) Size() int64        { return int64(len(i.data)) }
func (i fileInfo) Mode() fs.FileMode  { return i.mode }
func (i fileInfo) ModTime() time.Time { return time.Time{} }
func (i fileInfo) IsDir() bool        { return i.mode.IsDir() }
func (i fileInfo) Sys() any           { return &syscall.Stat_t{} }
