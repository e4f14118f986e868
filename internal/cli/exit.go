package cli

import (
	"fmt"
	"os"
)

// exitCode reports a command's error, and returns the process's exit code.
func exitCode(err error) int {
	if err == nil {
		return 0
	}
	fmt.Fprintln(os.Stderr, "pitcrew:", err)
	return 1
}
