package nodes

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const cgroupRoot = "/sys/fs/cgroup"

// cgroups has, by its list of controllers, the directory in each hierarchy under which the nodes' cgroups go.
// Version 2 has one hierarchy, whose list is empty.
type cgroups map[string]string

// ownCgroups leaves out version 1's memory hierarchy, so pods stay within the caller's limit.
func ownCgroups() (cgroups, error) {
	if _, err := os.Stat(filepath.Join(cgroupRoot, "cgroup.controllers")); err == nil {
		// A cgroup with processes of its own, as the caller's is, cannot hand controllers down.
		return cgroups{"": cgroupRoot}, nil
	}
	memberships, err := os.ReadFile("/proc/self/cgroup")
	if err != nil {
		return nil, err
	}
	found := cgroups{}
	for line := range strings.Lines(string(memberships)) {
		if fields := strings.SplitN(strings.TrimSpace(line), ":", 3); len(fields) == 3 && fields[1] != "" && fields[1] != "memory" {
			found[fields[1]] = filepath.Join(cgroupRoot, strings.TrimPrefix(fields[1], "name="), fields[2])
		}
	}
	return found, nil
}

// create makes a cgroup in each hierarchy, and returns their directories.
func (c cgroups) create(name string) ([]string, error) {
	var dirs []string
	for controllers, base := range c {
		dir := filepath.Join(base, name)
		var inherited []string
		switch controllers {
		case "cpuset":
			inherited = []string{"cpuset.cpus", "cpuset.mems"}
		case "":
			if parent := filepath.Dir(dir); parent != base {
				if err := os.WriteFile(filepath.Join(parent, "cgroup.subtree_control"), []byte("+cpu +cpuset +memory +pids"), 0); err != nil {
					return nil, err
				}
			}
		}
		if err := os.Mkdir(dir, 0o755); err != nil {
			return nil, fmt.Errorf("making a cgroup: %w", err)
		}
		for _, file := range inherited {
			value, err := os.ReadFile(filepath.Join(filepath.Dir(dir), file))
			if err == nil {
				err = os.WriteFile(filepath.Join(dir, file), value, 0)
			}
			if err != nil {
				return nil, err
			}
		}
		if slices.Contains(strings.Split(controllers, ","), "cpu") {
			// On a busy machine a whole node would otherwise get no more time than one process.
			if err := os.WriteFile(filepath.Join(dir, "cpu.shares"), []byte("4096"), 0); err != nil {
				return nil, err
			}
		}
		dirs = append(dirs, dir)
	}
	return dirs, nil
}

// remove removes what create made, with all below it. The kernel may take a moment to empty a cgroup.
func (c cgroups) remove(name string) error {
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(100 * time.Millisecond) {
		var errs []error
		for _, base := range c {
			errs = append(errs, removeCgroup(filepath.Join(base, name)))
		}
		if err := errors.Join(errs...); err == nil || time.Now().After(deadline) {
			return err
		}
	}
}

func removeCgroup(dir string) error {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		if entry.IsDir() {
			err = errors.Join(err, removeCgroup(filepath.Join(dir, entry.Name())))
		}
	}
	return errors.Join(err, os.Remove(dir))
}
