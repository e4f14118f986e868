package child

import (
	"fmt"
	"os/exec"
	"strconv"
	"syscall"
)

// startGuarded starts cmd beside a shell that waits on a pipe from this process,
// and kills cmd when the pipe closes. Call release once cmd has ended.
func startGuarded(cmd *exec.Cmd) (release func(), err error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	guard := exec.Command("/bin/sh", "-c", `read -r line; kill -KILL "$1"`, "sh", strconv.Itoa(cmd.Process.Pid))
	guard.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	// The guard keeps the pipe's other end open until Wait.
	if _, err = guard.StdinPipe(); err == nil {
		err = guard.Start()
	}
	if err != nil {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		return nil, fmt.Errorf("starting its guard: %w", err)
	}
	return func() {
		_ = guard.Process.Kill()
		_ = guard.Wait()
	}, nil
}
