// Package cni is the CNI plugin named ovs, through which pods attach to Open vSwitch:
// by a veth pair, or by the representor of an SF or a VF that is moved into the pod.
package cni

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Name is the plugin's type in a network's configuration, and so the name of its file.
const Name = "ovs"

// Install copies a program into a directory of CNI plugins under the plugin's name, unless
// it is there already. A runtime sees the old file or the new one, never a part.
func Install(program, dir string) (path string, err error) {
	data, err := os.ReadFile(program)
	if err != nil {
		return "", err
	}
	const mode = 0o755
	path = filepath.Join(dir, Name)
	if info, err := os.Stat(path); err == nil && info.Mode() == mode && info.Size() == int64(len(data)) {
		if old, err := os.ReadFile(path); err == nil && bytes.Equal(old, data) {
			return path, nil
		}
	}
	if err := os.MkdirAll(dir, mode); err != nil {
		return "", err
	}
	file, err := os.CreateTemp(dir, "."+Name+"-")
	if err != nil {
		return "", err
	}
	_, err = file.Write(data)
	if err = errors.Join(err, file.Chmod(mode), file.Sync(), file.Close()); err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		return "", errors.Join(fmt.Errorf("installing %s: %w", path, err), os.Remove(file.Name()))
	}
	return path, nil
}

// socketFile lies beside the plugin, and has the path of the switch's socket for networks that name none.
const socketFile = "." + Name + ".socket"

// SetRunDir tells the plugin in a directory where Open vSwitch has its sockets. An empty runDir means the usual place.
func SetRunDir(dir, runDir string) error {
	file := filepath.Join(dir, socketFile)
	if runDir == "" {
		if err := os.Remove(file); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	const mode = 0o755
	if err := os.MkdirAll(dir, mode); err != nil {
		return err
	}
	if err := os.WriteFile(file+".new", []byte(filepath.Join(runDir, "db.sock")), 0o600); err != nil {
		return err
	}
	return os.Rename(file+".new", file)
}
