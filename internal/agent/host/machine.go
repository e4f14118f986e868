package host

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// Machine is all that the agent touches on a host. Its methods may be called concurrently.
type Machine interface {
	ReadFile(path string) ([]byte, error)
	// ReadDir returns the names in a directory, sorted.
	ReadDir(path string) ([]string, error)
	// WriteFile creates missing directories. After a power cut the file is whole, either old or new.
	WriteFile(path string, data []byte, mode fs.FileMode) error
	Remove(path string) error
	// Set writes a value to a file of the kernel or of a device, in one write.
	Set(path, value string) error
	// OpenDevice opens such a file for writing.
	OpenDevice(path string) (io.WriteCloser, error)
	// Spool returns room on disk that has no name, and so is gone with the process.
	Spool(dir string) (Spool, error)
	// Run runs one of the host's programs without a shell and returns its standard
	// output, also when it fails. The error tells what it wrote to standard error.
	Run(ctx context.Context, name string, args ...string) ([]byte, error)
	Listen(ctx context.Context, address string) (net.Listener, error)
	Dial(ctx context.Context, network, address string) (net.Conn, error)
}

// Spool holds a download.
type Spool interface {
	io.WriteCloser
	io.ReaderAt
}

// LocalMachine is the host that this process runs on, whose network it shares.
type LocalMachine struct {
	// Root is where the host's file system is mounted. Programs run with it as their root.
	Root string
}

func (m LocalMachine) path(path string) string { return filepath.Join(m.Root, path) }

// ReadFile implements Machine.
func (m LocalMachine) ReadFile(path string) ([]byte, error) { return os.ReadFile(m.path(path)) }

// ReadDir implements Machine.
func (m LocalMachine) ReadDir(path string) ([]string, error) {
	entries, err := os.ReadDir(m.path(path))
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names, err
}

// WriteFile implements Machine.
func (m LocalMachine) WriteFile(path string, data []byte, mode fs.FileMode) error {
	temp, err := m.createTemp(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(temp.Name()) }()
	_, err = temp.Write(data)
	if err := errors.Join(err, temp.Chmod(mode), temp.Sync(), temp.Close()); err != nil {
		return err
	}
	if err := os.Rename(temp.Name(), m.path(path)); err != nil {
		return err
	}
	dir, err := os.Open(filepath.Dir(temp.Name()))
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

func (m LocalMachine) createTemp(dir string) (*os.File, error) {
	if err := os.MkdirAll(m.path(dir), 0o755); err != nil {
		return nil, err
	}
	return os.CreateTemp(m.path(dir), ".pitcrew-*")
}

// Remove implements Machine.
func (m LocalMachine) Remove(path string) error { return os.Remove(m.path(path)) }

// Set implements Machine.
func (m LocalMachine) Set(path, value string) error {
	file, err := m.OpenDevice(path)
	if err != nil {
		return err
	}
	_, err = io.WriteString(file, value+"\n")
	return errors.Join(err, file.Close())
}

// OpenDevice implements Machine.
func (m LocalMachine) OpenDevice(path string) (io.WriteCloser, error) {
	return os.OpenFile(m.path(path), os.O_WRONLY, 0)
}

// Spool implements Machine.
func (m LocalMachine) Spool(dir string) (Spool, error) {
	file, err := m.createTemp(dir)
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// Run implements Machine.
func (m LocalMachine) Run(ctx context.Context, name string, args ...string) ([]byte, error) {
	// The host's env looks the program up, since the path means nothing outside the root.
	cmd := exec.CommandContext(ctx, "/usr/bin/env", append([]string{name}, args...)...)
	cmd.Env = []string{"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "LC_ALL=C", "SYSTEMD_IGNORE_CHROOT=1"}
	var stderr bytes.Buffer
	cmd.Dir, cmd.Stderr, cmd.WaitDelay = "/", &stderr, 5*time.Second
	if filepath.Join("/", m.Root) != "/" {
		cmd.SysProcAttr = &syscall.SysProcAttr{Chroot: m.Root}
	}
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

// Listen implements Machine.
func (LocalMachine) Listen(ctx context.Context, address string) (net.Listener, error) {
	return new(net.ListenConfig).Listen(ctx, "tcp", address)
}

// Dial implements Machine.
func (LocalMachine) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	return (&net.Dialer{Timeout: 30 * time.Second}).DialContext(ctx, network, address)
}

// tools runs programs, each within a time limit.
type tools struct {
	machine Machine
	limit   time.Duration
}

// Run implements mft.Runner.
func (t tools) Run(ctx context.Context, name string, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, t.limit, fmt.Errorf("no answer within %s", t.limit))
	defer cancel()
	return t.machine.Run(ctx, name, args...)
}

// do runs a program for its effect.
func (t tools) do(ctx context.Context, name string, args ...string) error {
	if _, err := t.Run(ctx, name, args...); err != nil {
		return fmt.Errorf("%s %s: %w", name, strings.Join(args, " "), err)
	}
	return nil
}
