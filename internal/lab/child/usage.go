package child

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"syscall"
	"time"
)

// Usage is what a program used in its life.
type Usage struct {
	CPU time.Duration
	// PeakRSS is in bytes.
	PeakRSS int64
}

// KillAndMeasure is Kill, and also returns what the program had used.
func (p *Process) KillAndMeasure() (Usage, error) {
	var usage Usage
	var err error
	if runtime.GOOS == "linux" {
		// Linux starts a child's ru_maxrss at its parent's.
		usage.PeakRSS, err = highWaterMark(p.PID())
	}
	p.Kill()
	state := p.cmd.ProcessState
	usage.CPU = state.UserTime() + state.SystemTime()
	if rusage, ok := state.SysUsage().(*syscall.Rusage); ok && runtime.GOOS == "darwin" {
		usage.PeakRSS = rusage.Maxrss
	}
	if err != nil {
		return Usage{}, fmt.Errorf("measuring the memory of %s: %w", p.name, err)
	}
	return usage, nil
}

func highWaterMark(pid int) (int64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kib int64
	_, err = fmt.Sscan(rest, &kib)
	return kib << 10, err
}
