package hook

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
)

func TestTheRebootPodEndsOnlyTheBootThatItIsGiven(t *testing.T) {
	file := filepath.Join(t.TempDir(), "boot_id")
	run := func(bootID string) (string, error) {
		container := RebootFromWithin(&maintenancev1.RebootPod{Image: "utils"}, "host", bootID).Template.Spec.Containers[0]
		require.Equal(t, []string{"/nsenter", "--all", "--target=1", "--", "sh", "-c"}, container.Command[:6])
		// The script is run without entering anything, and with its reboot taken out.
		script := strings.NewReplacer("/proc/sys/kernel/random/boot_id", `"$FILE"`, "exec reboot", "echo down").Replace(container.Command[6])
		require.NotContains(t, script, "reboot")
		cmd := exec.CommandContext(t.Context(), "sh", append([]string{"-c", script, container.Command[7]}, container.Args...)...)
		cmd.Env = []string{"FILE=" + file}
		output, err := cmd.Output()
		return string(output), err
	}
	output, err := run("")
	require.Error(t, err, "a boot that cannot be told is not ended")
	assert.Empty(t, output)

	require.NoError(t, os.WriteFile(file, []byte("second\n"), 0o600))
	for bootID, want := range map[string]string{"second": "down\n", "first": "", "*": "", `" = "`: ""} {
		output, err := run(bootID)
		require.NoError(t, err)
		assert.Equal(t, want, output, bootID)
	}
}
