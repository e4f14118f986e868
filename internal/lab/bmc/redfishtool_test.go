package bmc

import (
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pitcrew/pitcrew/internal/lab/labtest"
)

func TestRedfishtoolDrivesIt(t *testing.T) {
	tool := labtest.Tool(t, "redfishtool")
	arm := &recordingArm{}
	s := start(t, Config{Arm: arm})
	run := func(password string, args ...string) (string, error) {
		cmd := exec.CommandContext(t.Context(), tool, append([]string{"-r", s.Addr().String(), "-S", "Always", "-T", "60", "-u", "root", "-p", password}, args...)...)
		cmd.Env = append(os.Environ(), "no_proxy=127.0.0.1")
		out, err := cmd.CombinedOutput()
		return string(out), err
	}
	must := func(password string, args ...string) string {
		out, err := run(password, args...)
		require.NoError(t, err, "%v: %s", args, out)
		return out
	}

	out, err := run(factoryPassword, "Chassis", "-1", "get")
	require.Error(t, err)
	assert.Contains(t, out, "403")
	// The tool reads the account back with the password that it has just replaced.
	out, err = run(factoryPassword, "raw", "PATCH", accountPath, "-d", `{"Password":"`+password+`"}`)
	require.Error(t, err)
	assert.Contains(t, out, "401")
	require.Equal(t, password, s.Password())

	assert.Contains(t, must(password, "Chassis", "-1", "get"), serial)
	assert.Contains(t, must(password, "-A", "Session", "Managers", "-1", "get"), DefaultFirmware)
	must(password, "Systems", "-1", "reset", "GracefulRestart")
	assert.Equal(t, []string{"restart"}, arm.seen())
	must(password, "raw", "PATCH", managerPath+"/Oem/Nvidia", "-d", `{"BmcRShim":{"BmcRShimEnabled":true}}`)
	assert.Contains(t, must(password, "raw", "GET", managerPath+"/Oem/Nvidia"), `"BmcRShimEnabled": true`)
	assert.Equal(t, 1, s.Stats().FailedLogins)
}
