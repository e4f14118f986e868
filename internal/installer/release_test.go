package installer_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pitcrew/pitcrew/internal/lab/controlplane"
	"github.com/pitcrew/pitcrew/internal/lab/labtest"
)

func TestKubectlRunsAndCompletesThePlugin(t *testing.T) {
	assets, err := controlplane.Assets(t.Context(), os.Stderr)
	require.NoError(t, err)
	dir := t.TempDir()
	for _, name := range []string{"kubectl-pitcrew", "kubectl_complete-pitcrew"} {
		require.NoError(t, os.Symlink(self(t), filepath.Join(dir, name)))
	}
	kubeconfig := filepath.Join(dir, "kubeconfig")
	require.NoError(t, os.WriteFile(kubeconfig, []byte("apiVersion: v1\nkind: Config\ncontexts: [{name: staging, context: {}}]\n"), 0o600))
	kubectl := func(args ...string) string {
		c := exec.CommandContext(t.Context(), filepath.Join(assets, "kubectl"), args...)
		c.Env = []string{asPitcrew + "=1", "PATH=" + dir, "HOME=" + dir, "KUBECONFIG=" + kubeconfig}
		output, err := c.CombinedOutput()
		require.NoError(t, err, string(output))
		return string(output)
	}
	assert.Contains(t, kubectl("pitcrew", "install", "--help"), "kubectl pitcrew install [flags]")
	assert.Contains(t, kubectl("__complete", "pitcrew", "unin"), "uninstall\t")
	assert.Contains(t, kubectl("__complete", "pitcrew", "install", "--families", ""), "dataplane\n")
	assert.Contains(t, kubectl("__complete", "pitcrew", "status", "--context", ""), "staging\n")
}

func TestTheWorkflowsAreValidAndCallTargetsThatExist(t *testing.T) {
	workflows, err := filepath.Glob("../../.github/workflows/*.yaml")
	require.NoError(t, err)
	require.NotEmpty(t, workflows)
	makefile, err := os.ReadFile("../../Makefile")
	require.NoError(t, err)
	for _, path := range append(workflows, "../../.goreleaser.yaml") {
		content, err := os.ReadFile(path)
		require.NoError(t, err)
		calls := regexp.MustCompile(`(?m)^[^#\n]*\bmake ([a-z-]+)`).FindAllStringSubmatch(string(content), -1)
		assert.NotEmpty(t, calls, path)
		for _, call := range calls {
			assert.Contains(t, string(makefile), "\n"+call[1]+":", path)
		}
	}
	output, err := exec.CommandContext(t.Context(), labtest.Tool(t, "actionlint"), workflows...).CombinedOutput()
	assert.NoError(t, err, string(output))
}
