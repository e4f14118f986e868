// Command pitcrew is the control plane, its agents, its command line and its lab.
package main

import (
	"os"

	"github.com/pitcrew/pitcrew/internal/cli"
)

func main() {
	os.Exit(cli.Run())
}
