//go:build !linux

package child

import "os/exec"

// startTied needs a guard here, since only Linux has a signal for a parent's death.
func startTied(cmd *exec.Cmd) (release func(), err error) { return startGuarded(cmd) }
