//go:build !linux

package cni

import (
	"fmt"
	"os"
)

// Main says that the plugin cannot work here, and returns the process's exit code.
func Main() int {
	fmt.Fprintln(os.Stderr, "the "+Name+" CNI plugin needs Linux")
	return 1
}
