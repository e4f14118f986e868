package nodes

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"syscall"
)

// dirVariable names the directory of an isolated process. Its last element names the cgroups too.
const dirVariable = "PITCREW_NODES_DIR"

// Isolated runs this program again in namespaces of its own, where it calls run,
// and cleans up after it however it ends. It returns the exit code:
//
//	func TestMain(m *testing.M) { os.Exit(nodes.Isolated(m.Run)) }
func Isolated(run func() int) int {
	if isolated() {
		return run()
	}
	if err := isolate(); err != nil {
		fmt.Fprintln(os.Stderr, "nodes:", err)
		return 1
	}
	return 0
}

func isolated() bool { return os.Getenv(dirVariable) != "" && os.Getpid() == 1 }

func isolate() (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGQUIT, syscall.SIGHUP)
	defer stop()
	self, err := os.Executable()
	if err != nil {
		return err
	}
	hierarchies, err := ownCgroups()
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "pitcrew-nodes-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, hierarchies.remove(filepath.Base(dir)), os.RemoveAll(dir)) }()
	if _, err := hierarchies.create(filepath.Base(dir)); err != nil {
		return err
	}

	// The kernel kills the process when the thread that started it ends.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	inner := exec.CommandContext(ctx, self, os.Args[1:]...)
	inner.Env = append(os.Environ(), dirVariable+"="+dir, "TMPDIR="+dir, "NO_PROXY=*", "no_proxy=*")
	inner.Stdout, inner.Stderr = os.Stdout, os.Stderr
	// Go makes every mount private when it unshares, and Wait returns only once the whole PID namespace is empty.
	inner.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:   syscall.CLONE_NEWPID | syscall.CLONE_NEWNET | syscall.CLONE_NEWUTS | syscall.CLONE_NEWIPC,
		Unshareflags: syscall.CLONE_NEWNS,
		Pdeathsig:    syscall.SIGKILL,
	}
	return inner.Run()
}
