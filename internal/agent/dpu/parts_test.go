package dpu

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/lab/labtest"
)

func TestAMirrorGoesWhereEachContainerdLooksForIt(t *testing.T) {
	const file = "/etc/containerd/config.toml"
	for _, tc := range []struct{ old, target, want string }{
		{"", file, `[plugins."io.containerd.grpc.v1.cri".registry.mirrors."nvcr.io"]`},
		{"root = '/var'", file, `[plugins.cri.registry.mirrors."nvcr.io"]`},
		{"version = 3", file, `[plugins."io.containerd.cri.v1.images".registry.mirrors."nvcr.io"]`},
		{"version = 2\n[plugins.'io.containerd.grpc.v1.cri'.registry]\nconfig_path = '/certs.d:/other'", "/certs.d/nvcr.io/hosts.toml", `[host."https://mirror.invalid"]`},
	} {
		target, content, err := withMirror(file, []byte(tc.old), "https://mirror.invalid")
		require.NoError(t, err)
		assert.Equal(t, tc.target, target)
		assert.Contains(t, string(content), tc.want)
		if target == file {
			_, again, _ := withMirror(file, content, "https://mirror.invalid")
			assert.Equal(t, string(content), string(again))
		}
	}
	_, _, err := withMirror(file, []byte("a = 1\npassword = hunter2"), "https://mirror.invalid")
	assert.EqualError(t, err, "line 2 is not valid TOML")
}

func TestFunctionNumbersNeverCollide(t *testing.T) {
	for _, total := range []int{10, 111, 112, 236} {
		numbers := map[int]bool{}
		for _, f := range planFunctions("p0", total, 10) {
			numbers[f.Number] = true
			assert.Equal(t, f.Number >= 101 && f.Number <= 110, f.trusted)
		}
		assert.Len(t, numbers, total)
	}
}

func TestRawSettingsWinOverComputedOnes(t *testing.T) {
	settings, err := eastWestSettings(provisioningv1.NicConfiguration{
		LinkType: "Infiniband", RawNVConfig: []provisioningv1.NvConfigParam{{Name: "LINK_TYPE_P2", Value: "ETH"}},
	}, true)
	require.NoError(t, err)
	assert.Equal(t, "[SRIOV_EN=0 NUM_OF_VFS=0 LINK_TYPE_P1=1 LINK_TYPE_P2=ETH]", fmt.Sprint(settings))
}

func FuzzParseLabels(f *testing.F) {
	for _, seed := range []string{"a=b\r\n# c\n\nd=", "a", "a/b=c", "a=b c", "=x"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, output string) {
		labels, _ := parseLabels(output)
		for key, value := range labels {
			assert.Empty(t, metavalidation.ValidateLabels(map[string]string{provisioningv1.ScriptLabelPrefix + key: value}, nil))
		}
	})
}

// This only reads: dpkg is asked about itself.
func TestRealDpkgSaysWhichVersionsWillDo(t *testing.T) {
	labtest.Tool(t, "dpkg-query")
	a := &agent{machine: LocalMachine{}}
	satisfied := func(name, value string, policy provisioningv1.PackageVersionMatchPolicy) bool {
		_, ok := a.installedVersion(t.Context(), provisioningv1.PackageSpec{Name: name, Version: &provisioningv1.PackageVersionSpec{Value: value, MatchPolicy: policy}})
		return ok
	}
	version, ok := a.installedVersion(t.Context(), provisioningv1.PackageSpec{Name: "dpkg"})
	require.True(t, ok)
	assert.True(t, satisfied("dpkg", version, "Exact"))
	assert.True(t, satisfied("dpkg", version+"~rc1", "AtLeast"))
	assert.False(t, satisfied("dpkg", version+"~rc1", "Exact"))
	assert.False(t, satisfied("dpkg", "99:1", "AtLeast"))
	assert.False(t, satisfied("pitcrew-no-such-package", "1", "AtLeast"))
}
