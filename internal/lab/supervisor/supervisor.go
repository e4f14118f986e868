// Package supervisor keeps a lab running in a detached process, and lets later
// commands reach it through the lab's directory.
package supervisor

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pitcrew/pitcrew/internal/lab"
)

// stopTimeout is how long a supervisor gets to stop its lab before it is killed.
const stopTimeout = 30 * time.Second

// verdict is what a supervisor prints once its lab has started or failed to.
type verdict struct {
	Error string `json:"error,omitempty"`
}

// Spawn starts a program that calls Run, in a session of its own, and returns
// once its lab is ready. If ctx ends first, the program is stopped.
func Spawn(ctx context.Context, progress io.Writer, program string, args ...string) error {
	cmd := exec.Command(program, args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	stderr, err := cmd.StderrPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("starting the supervisor: %w", err)
	}
	defer context.AfterFunc(ctx, func() { _ = cmd.Process.Signal(syscall.SIGTERM) })()

	// The supervisor lets go of both pipes once it has given its verdict.
	if _, err := io.Copy(progress, stderr); err != nil {
		_, _ = io.Copy(io.Discard, stderr)
	}
	var v verdict
	err = json.NewDecoder(stdout).Decode(&v)
	if err == nil && v.Error == "" && ctx.Err() == nil {
		return errors.Join(stdout.Close(), stderr.Close(), cmd.Process.Release())
	}
	_ = cmd.Wait() // The outcome is in cmd.ProcessState.
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case v.Error != "":
		return errors.New(v.Error)
	}
	return fmt.Errorf("the supervisor ended (%s) before the lab was ready", cmd.ProcessState)
}

// Run is the supervisor: it starts a lab, tells Spawn how that went, and keeps
// the lab until ctx ends. It takes over the process's standard output and error.
func Run(ctx context.Context, options lab.Options) error {
	options.Progress = os.Stderr
	l, err := lab.Start(ctx, options)
	if err != nil {
		return json.NewEncoder(os.Stdout).Encode(verdict{Error: err.Error()})
	}
	defer l.Stop()
	stop, err := serveControl(l)
	if err != nil {
		return json.NewEncoder(os.Stdout).Encode(verdict{Error: err.Error()})
	}
	defer stop()
	if err := detach(l.Path(lab.LogDir, "supervisor.log")); err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		return nil
	case <-l.Done():
		return l.Err()
	}
}

// detach reports success, and sends all later output to a file.
func detach(log string) error {
	file, err := os.OpenFile(log, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := json.NewEncoder(os.Stdout).Encode(verdict{}); err != nil {
		return err
	}
	return errors.Join(unix.Dup2(int(file.Fd()), unix.Stdout), unix.Dup2(int(file.Fd()), unix.Stderr))
}

// Down stops the lab in dir, and reports whether it was running. It signals only
// the process that the kernel names as the holder of the lab's lock. The lab's
// other processes cannot outlive that one.
func Down(ctx context.Context, dir string) (wasRunning bool, err error) {
	pid, err := lab.Runner(dir)
	if err != nil || pid == 0 {
		return false, err
	}
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		if err := syscall.Kill(pid, signal); err != nil && !errors.Is(err, syscall.ESRCH) {
			return true, fmt.Errorf("stopping process %d: %w", pid, err)
		}
		for deadline := time.Now().Add(stopTimeout); time.Now().Before(deadline); {
			select {
			case <-ctx.Done():
				return true, context.Cause(ctx)
			case <-time.After(50 * time.Millisecond):
			}
			if holder, err := lab.Runner(dir); err != nil || holder != pid {
				return true, err
			}
		}
	}
	return true, fmt.Errorf("process %d has not ended after SIGKILL", pid)
}
