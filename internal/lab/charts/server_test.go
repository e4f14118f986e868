package charts_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pitcrew/pitcrew/internal/lab/charts"
	"github.com/pitcrew/pitcrew/internal/lab/labtest"
)

func TestTheRealHelmRendersTheSampleFromBothRepositories(t *testing.T) {
	helm := labtest.Tool(t, "helm")
	server, err := charts.Start(charts.Options{Username: "crew", Password: "s3cret"})
	require.NoError(t, err)
	defer server.Close()
	require.NoError(t, server.Publish(charts.Chart{Name: "firewall", Version: "1.2.3+b4"}))
	home := t.TempDir()
	ca := filepath.Join(home, "ca.pem")
	require.NoError(t, os.WriteFile(ca, server.CA(), 0o600))
	template := func(args ...string) (string, error) {
		command := exec.CommandContext(t.Context(), helm, append([]string{"template", "one", "--version", "1.2.3+b4", "--ca-file", ca, "--username", "crew"}, args...)...)
		command.Env = []string{"HOME=" + home}
		output, err := command.CombinedOutput()
		return string(output), err
	}

	for _, source := range [][]string{{server.OCIURL() + "/firewall"}, {"firewall", "--repo", server.HTTPSURL()}} {
		output, err := template(append(source, "--password", "s3cret", "--set", "exposedPorts.ports.api=true")...)
		require.NoError(t, err, output)
		require.Contains(t, output, "kind: DaemonSet")
		require.Contains(t, output, "type: NodePort")

		output, err = template(append(source, "--password", "wrong")...)
		require.Error(t, err)
		require.Contains(t, output, "401")
	}
	require.GreaterOrEqual(t, server.Downloads(), 2)
}
