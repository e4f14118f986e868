package child

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var starters = map[string]func(*exec.Cmd) (func(), error){"tied": startTied, "guarded": startGuarded}

// With a starter's name as its argument, this binary is a parent that waits to be killed.
func TestMain(m *testing.M) {
	if len(os.Args) != 2 || starters[os.Args[1]] == nil {
		os.Exit(m.Run())
	}
	runtime.LockOSThread()
	cmd := exec.Command("sleep", "120")
	cmd.Stdout = os.Stdout
	release, err := starters[os.Args[1]](cmd)
	fmt.Println(err)
	if err == nil {
		fmt.Println(cmd.Wait())
		release()
	}
}

func TestAChildDiesWithAKilledParent(t *testing.T) {
	self, err := os.Executable()
	require.NoError(t, err)
	for name := range starters {
		t.Run(name, func(t *testing.T) {
			reader, writer, err := os.Pipe()
			require.NoError(t, err)
			defer reader.Close()
			parent := exec.Command(self, name)
			parent.Stdout = writer
			require.NoError(t, parent.Start())
			require.NoError(t, writer.Close())
			started, err := bufio.NewReader(reader).ReadString('\n')
			require.NoError(t, err)
			require.Equal(t, "<nil>\n", started)

			require.NoError(t, parent.Process.Kill())
			require.Error(t, parent.Wait())
			// The pipe ends only once the child has let go of it too.
			require.NoError(t, reader.SetReadDeadline(time.Now().Add(time.Minute)))
			_, err = io.ReadAll(reader)
			assert.NoError(t, err)
		})
	}
}

func TestAFailureQuotesTheEndOfTheLog(t *testing.T) {
	process, err := Start("counter", filepath.Join(t.TempDir(), "log"), exec.Command("/bin/sh", "-c", "seq 5000; echo out of luck >&2; exit 7"))
	require.NoError(t, err)
	failure := process.Failure()
	require.ErrorContains(t, failure, "counter ended (exit status 7)")
	require.ErrorContains(t, failure, ":\n4992\n")
	require.ErrorContains(t, failure, "5000\nout of luck")
}
