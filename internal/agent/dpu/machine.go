package dpu

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// Machine is all that the agent touches on a DPU. Its methods may be called concurrently.
type Machine interface {
	ReadFile(path string) ([]byte, error)
	// WriteFile creates missing directories. After a power cut the file is whole, either old or new.
	WriteFile(path string, data []byte, mode fs.FileMode) error
	// WriteAttribute writes to a file of the kernel's, in place.
	WriteAttribute(path, value string) error
	// Mode returns the type and the permissions of a file, or of what it links to.
	Mode(path string) (fs.FileMode, error)
	// ReadDir returns the names in a directory, sorted.
	ReadDir(path string) ([]string, error)
	// Run runs a program without a shell and returns its standard output, also
	// when it fails. The error tells what it wrote to standard error.
	Run(ctx context.Context, name string, args ...string) ([]byte, error)
}

// commandTimeout is beyond the five minutes for which kubeadm tries to find a cluster.
const commandTimeout = 10 * time.Minute

// LocalMachine is the machine that this process runs on.
type LocalMachine struct{}

// ReadFile implements Machine.
func (LocalMachine) ReadFile(path string) ([]byte, error) { return os.ReadFile(path) }

// WriteFile implements Machine.
func (LocalMachine) WriteFile(path string, data []byte, mode fs.FileMode) error {
	// A link stays one: /etc has many.
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	temp, err := os.CreateTemp(dir, "."+filepath.Base(path)+"-*")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(temp.Name()) }()
	_, err = temp.Write(data)
	if err := errors.Join(err, temp.Chmod(mode), temp.Sync(), temp.Close()); err != nil {
		return err
	}
	if err := os.Rename(temp.Name(), path); err != nil {
		return err
	}
	// The next thing to happen may well be the power cycle that the agent asks for.
	d, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(d.Sync(), d.Close())
}

// WriteAttribute implements Machine.
func (LocalMachine) WriteAttribute(path, value string) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = file.WriteString(value)
	return errors.Join(err, file.Close())
}

// Mode implements Machine.
func (LocalMachine) Mode(path string) (fs.FileMode, error) {
	info, err := os.Stat(path)
	if err != nil {
		return 0, err
	}
	return info.Mode(), nil
}

// ReadDir implements Machine.
func (LocalMachine) ReadDir(path string) ([]string, error) {
	entries, err := os.ReadDir(path)
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names, err
}

// Run implements Machine.
func (LocalMachine) Run(ctx context.Context, name string, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, commandTimeout, fmt.Errorf("no answer within %s", commandTimeout))
	defer cancel()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, name, args...)
	// Nobody is there to answer a package's questions.
	cmd.Env = append(os.Environ(), "DEBIAN_FRONTEND=noninteractive")
	cmd.Stderr = &stderr
	cmd.WaitDelay = 5 * time.Second
	out, err := cmd.Output()
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if err != nil && stderr.Len() > 0 {
		// Programs give the cause last, after their warnings.
		lines := strings.Split(strings.TrimSpace(stderr.String()), "\n")
		err = fmt.Errorf("%w: %s", err, strings.Join(lines[max(0, len(lines)-4):], " "))
	}
	return out, err
}
