package labtest

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pitcrew/pitcrew/internal/lab/child"
)

// Output runs a program that must succeed, and returns what it printed.
func Output(t testing.TB, cmd *exec.Cmd) string {
	t.Helper()
	var complaints strings.Builder
	cmd.Stderr = &complaints
	out, err := cmd.Output()
	require.NoError(t, err, "%s: %s%s", cmd, out, &complaints)
	return string(out)
}

// Daemon starts a program that ends with the test, or with the test binary, and
// returns it and its log. A test that fails shows the end of that.
func Daemon(t testing.TB, name string, cmd *exec.Cmd) (*child.Process, string) {
	t.Helper()
	log := filepath.Join(t.TempDir(), name+".log")
	process, err := child.Start(name, log, cmd)
	require.NoError(t, err)
	t.Cleanup(func() {
		if process.Kill(); t.Failed() {
			t.Logf("The log of %s ends:\n%s", name, child.Tail(log))
		}
	})
	return process, log
}
