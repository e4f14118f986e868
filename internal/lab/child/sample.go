package child

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"time"
)

// Sample is what a running program has used so far.
type Sample struct {
	CPU time.Duration
	// RSS is its resident memory now, in bytes. PeakRSS is the most so far, except on macOS, where it is RSS again.
	RSS, PeakRSS int64
}

// SampleOf measures a process without disturbing it.
func SampleOf(pid int) (sample Sample, err error) {
	var text []byte
	parse := parseProcStat
	if runtime.GOOS == "linux" {
		text, err = os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	} else {
		parse = parsePS
		text, err = exec.Command("ps", "-o", "time=,rss=", "-p", strconv.Itoa(pid)).Output()
	}
	if err == nil {
		sample, err = parse(string(text))
	}
	if sample.PeakRSS = sample.RSS; err == nil && runtime.GOOS == "linux" {
		sample.PeakRSS, err = highWaterMark(pid)
	}
	if err != nil {
		return Sample{}, fmt.Errorf("measuring process %d: %w", pid, err)
	}
	return sample, nil
}

// parseProcStat reads the line that proc_pid_stat(5) describes.
func parseProcStat(line string) (Sample, error) {
	// The fields are numbered from the one after the program's name, which may hold any character.
	const userTicks, systemTicks, residentPages, tick = 11, 12, 21, 10 * time.Millisecond
	fields := strings.Fields(line[strings.LastIndexByte(line, ')')+1:])
	if len(fields) <= residentPages {
		return Sample{}, fmt.Errorf("%q has too few fields", line)
	}
	var user, system, pages int64
	_, err := fmt.Sscan(fields[userTicks]+" "+fields[systemTicks]+" "+fields[residentPages], &user, &system, &pages)
	return Sample{CPU: time.Duration(user+system) * tick, RSS: pages * int64(os.Getpagesize())}, err
}

// parsePS reads macOS's "minutes:seconds KiB".
func parsePS(line string) (Sample, error) {
	var minutes, kib int64
	var seconds float64
	_, err := fmt.Sscanf(strings.TrimSpace(line), "%d:%f %d", &minutes, &seconds, &kib)
	return Sample{CPU: time.Duration(minutes)*time.Minute + time.Duration(seconds*float64(time.Second)), RSS: kib << 10}, err
}
