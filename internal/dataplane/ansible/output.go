package ansible

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

var (
	colour  = regexp.MustCompile("\x1b\\[[0-9;]*[A-Za-z]")
	banner  = regexp.MustCompile(`^(?:TASK|RUNNING HANDLER) \[(.*)\] \*{3,}$`)
	failure = regexp.MustCompile(`^(?:fatal|failed): \[([^\]\s]+)(?: -> [^\]]*)?\](: UNREACHABLE!)?`)
	recap   = regexp.MustCompile(`^(\S+)\s+: ok=\d+\s+changed=\d+\s+unreachable=(\d+)\s+failed=(\d+)`)
)

// Failure is where a host dropped out of a playbook.
type Failure struct {
	Host string
	// Task is empty if the output begins after the task's name.
	Task        string
	Unreachable bool
}

// Failures reads the end of what Ansible's default callback printed, and returns the failed hosts in order of name.
func Failures(output string) []Failure {
	var task string
	var seen []Failure
	verdicts := map[string]*Failure{}
	for line := range strings.Lines(colour.ReplaceAllString(output, "")) {
		line = strings.TrimRight(line, " \r\n")
		if m := banner.FindStringSubmatch(line); m != nil {
			task = m[1]
		} else if m := failure.FindStringSubmatch(line); m != nil {
			seen = append(seen, Failure{Host: m[1], Task: task, Unreachable: m[2] != ""})
		} else if line == "...ignoring" && len(seen) > 0 {
			// Each item of a loop has a line of its own.
			ignored := seen[len(seen)-1]
			seen = slices.DeleteFunc(seen, func(f Failure) bool { return f == ignored })
		} else if m := recap.FindStringSubmatch(line); m != nil {
			verdicts[m[1]] = nil
			if m[2] != "0" || m[3] != "0" {
				verdicts[m[1]] = &Failure{Host: m[1], Unreachable: m[2] != "0"}
			}
		}
	}
	failed := map[string]Failure{}
	for host, verdict := range verdicts {
		if verdict != nil {
			failed[host] = *verdict
		}
	}
	for _, f := range seen {
		// The recap clears a host whose failure was rescued.
		if verdict, listed := verdicts[f.Host]; verdict != nil || !listed {
			failed[f.Host] = f
		}
	}
	return slices.SortedFunc(maps.Values(failed), func(a, b Failure) int { return strings.Compare(a.Host, b.Host) })
}
