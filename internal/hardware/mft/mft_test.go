package mft

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	oldRelease = "4.30.1-8"
	newRelease = "4.36.0-95"

	queryOutput = `
Device #1:
----------

Device type:    BlueField3
Description:    NVIDIA BlueField-3 B3220 P-Series
Device:         0000:03:00.0

Configurations:                              Default         Current         Next Boot
*        SRIOV_EN                            False(0)        False(0)        True(1)
         NUM_OF_VFS                          16              16              16
RO       PCI_BUS0_RESTRICT                   False(0)        False(0)        False(0)
*RO      PCI_DOWNSTREAM_PORT_OWNER[4]        0               1               1
         BOOT_NAME
The '*' shows parameters with next value different from default/current value.
`
	statusOutput = `{"reset_needed": true, "command_required": "Reboot external host is required",
"reasons": ["Pending NVCONFIG parameter change"],
"pending_nvconfig_parameters": [{"name": "SRIOV_EN", "default": "False(0)", "current": "False(0)", "next_boot": "True(1)"}]}`
)

var pendingSRIOV = Parameter{"SRIOV_EN", "False(0)", "False(0)", "True(1)"}

// script answers every command but the version with one output.
type script struct {
	release, output string
	err             error
	ran             []string
}

func (s *script) Run(_ context.Context, name string, args ...string) ([]byte, error) {
	if args[0] == "-v" {
		return []byte("mlxconfig, mft " + s.release + ", built on Nov 10 2024, 10:00:00. Git SHA Hash: N/A\n"), nil
	}
	s.ran = append(s.ran, name+" "+strings.Join(args, " "))
	return []byte(s.output), s.err
}

func (s *script) open(t *testing.T) *Tools {
	tools, err := Open(t.Context(), s)
	require.NoError(t, err)
	return tools
}

func TestApplyResetsBeforeItSets(t *testing.T) {
	a, b := []Setting{{"A", "1"}, {"C", "2"}}, []Setting{{"B", "1"}}
	for name, tc := range map[string]struct {
		release string
		p0, p1  []Setting
		want    []string
	}{
		"the same on both":    {newRelease, a, a, []string{"p0 -y --with_default set A=1 C=2", "p1 -y --with_default set A=1 C=2"}},
		"one port left out":   {newRelease, a, nil, []string{"p1 -y reset", "p0 -y --with_default set A=1 C=2"}},
		"ports that differ":   {newRelease, a, b, []string{"p0 -y reset", "p1 -y reset", "p0 -y set A=1 C=2", "p1 -y set B=1"}},
		"nothing configured":  {newRelease, nil, nil, []string{"p0 -y reset", "p1 -y reset"}},
		"old tools":           {oldRelease, nil, b, []string{"p0 -y reset", "p1 -y reset", "p1 -y set B=1"}},
		"one build too early": {"4.36.0-94", b, nil, []string{"p0 -y reset", "p1 -y reset", "p0 -y set B=1"}},
		"a much later minor":  {"4.100.0", b, nil, []string{"p1 -y reset", "p0 -y --with_default set B=1"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := &script{release: tc.release}
			require.NoError(t, s.open(t).Apply(t.Context(), []DeviceSettings{{"p0", tc.p0}, {"p1", tc.p1}}))
			assert.Equal(t, "mlxconfig -d "+strings.Join(tc.want, "\nmlxconfig -d "), strings.Join(s.ran, "\n"))
		})
	}
}

func TestAComplaintIsAnErrorWhateverTheExitCode(t *testing.T) {
	for _, exit := range []error{nil, errors.New("exit status 3")} {
		s := &script{release: newRelease, output: "Applying...\n-E- The Device doesn't support A parameter\r\n", err: exit}
		err := s.open(t).Apply(t.Context(), []DeviceSettings{{"p0", []Setting{{"A", "1"}}}})
		assert.EqualError(t, err, "mlxconfig -d p0: The Device doesn't support A parameter")
	}
}

func TestOldAndNewToolsAgreeOnWhatIsPending(t *testing.T) {
	for _, s := range []*script{
		{release: oldRelease, output: queryOutput},
		{release: oldRelease, output: strings.ReplaceAll(queryOutput, "\n", "\r\n")},
		{release: newRelease, output: "-W- a warning\n" + statusOutput + "\ndone\n"},
	} {
		status, err := s.open(t).ResetStatus(t.Context(), "p0")
		require.NoError(t, err)
		assert.True(t, status.Needed)
		assert.True(t, status.OnlyForParameters())
		assert.Equal(t, []Parameter{pendingSRIOV}, status.Pending)
	}
}

func TestQueryReadsMarkedRows(t *testing.T) {
	parameters, err := parseQuery(queryOutput)
	require.NoError(t, err)
	assert.Equal(t, []Parameter{
		{"NUM_OF_VFS", "16", "16", "16"}, {"PCI_BUS0_RESTRICT", "False(0)", "False(0)", "False(0)"},
		{"PCI_DOWNSTREAM_PORT_OWNER[4]", "0", "1", "1"}, pendingSRIOV,
	}, parameters)
}

func TestPendingParametersMayBeARemark(t *testing.T) {
	status, err := parseResetStatus([]byte(`{"reset_needed":true,"command_required":"Host Power Cycle","reasons":["Pending FW update"],"pending_nvconfig_parameters":"N/A"}`))
	require.NoError(t, err)
	assert.Empty(t, status.Pending)
	assert.True(t, status.AsksForPowerCycle())
	assert.False(t, status.OnlyForParameters())
}

func TestOutputThatSaysNothingIsNotTakenForNoReset(t *testing.T) {
	for _, release := range []string{oldRelease, newRelease} {
		for _, output := range []string{"", "{}", "usage", statusOutput[:60], "Configurations: Next Boot\n A 1\n", "Configurations: Default Current Next Boot\n"} {
			_, err := (&script{release: release, output: output}).open(t).ResetStatus(t.Context(), "p0")
			assert.Error(t, err, "%s: %q", release, output)
		}
	}
	_, err := Open(t.Context(), &script{release: "unknown"})
	assert.ErrorContains(t, err, "names no MFT version")
}

func TestResetFirmwareRunsOnlyMlxfwreset(t *testing.T) {
	s := &script{release: newRelease}
	tools := s.open(t)
	require.Error(t, tools.ResetFirmware(t.Context(), ResetStatus{Command: "Reboot external host is required"}))
	require.NoError(t, tools.ResetFirmware(t.Context(), ResetStatus{Command: "mlxfwreset -d p0 reset --level 3"}))
	assert.Equal(t, []string{"mlxfwreset -d p0 reset --level 3 -y"}, s.ran)
}

func TestSettingsCannotPassForOptions(t *testing.T) {
	for _, text := range []string{"--db=x", "-d=1", "A", "=1", "A=1 B=2", "A=1\n"} {
		_, err := ParseSetting(text)
		assert.Error(t, err, "%q", text)
	}
	setting, err := ParseSetting("PORT_OWNER[0..3]=0xF")
	require.NoError(t, err)
	assert.Equal(t, Setting{"PORT_OWNER[0..3]", "0xF"}, setting)
}

func FuzzParsers(f *testing.F) {
	for _, seed := range []string{queryOutput, statusOutput, "mlxconfig, mft 4.30.1-8, built", "A[1]=x"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if v, err := ParseVersion(text); err == nil {
			again, err := ParseVersion("mft " + v.String())
			require.NoError(t, err)
			require.Equal(t, v, again)
		}
		if s, err := ParseSetting(text); err == nil {
			require.Equal(t, text, s.String())
			require.NotEqual(t, byte('-'), text[0])
		}
		if parameters, err := parseQuery(text); err == nil {
			require.NotEmpty(t, parameters)
			for _, p := range parameters {
				require.Contains(t, text, p.Name)
			}
		}
		if status, err := parseResetStatus([]byte(text)); err == nil {
			for i := 1; i < len(status.Pending); i++ {
				require.LessOrEqual(t, status.Pending[i-1].Name, status.Pending[i].Name)
			}
		}
	})
}
