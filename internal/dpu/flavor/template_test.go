package flavor

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/agent/config"
)

func fromTemplate(text, values string) (*provisioningv1.DPUFlavor, error) {
	template := &provisioningv1.DPUFlavorTemplate{Spec: provisioningv1.DPUFlavorTemplateSpec{Template: text}}
	return FromTemplate(template, &runtime.RawExtension{Raw: []byte(values)})
}

func TestATemplateMayBeWrittenInManyWays(t *testing.T) {
	const text = "a: b\n# \"c\""
	want := withFiles(configFile{Type: provisioningv1.ConfigFileTypeCloudInit, Path: "/etc/a", Raw: new(text)})
	for _, template := range []string{
		"configFiles:\n- path: /etc/a\n  raw: {{ toJson .text }}",
		"\ufeff---\r\n# A remark\r\n---\r\nspec:\r\n  configFiles:\r\n  - path: /etc/a\r\n    raw: {{ quote .text }}\r\n---\r\n",
		`{"apiVersion": "provisioning.dpu.nvidia.com/v1alpha1", "kind": "DPUFlavor", "metadata": {"name": "ignored"},
"spec": {"configFiles": [{"path": "/etc/a", "raw": {{ toJson .text }} }]}}`,
	} {
		f, err := fromTemplate(template, `{"text": "a: b\n# \"c\""}`)
		require.NoError(t, err, template)
		assert.Equal(t, &provisioningv1.DPUFlavor{Spec: want}, f)
	}
}

func TestAResultThatIsNoGoodFlavorIsRefused(t *testing.T) {
	for template, want := range map[string]string{
		"grubb: {}":                    `unknown field "grubb"`,
		"grub: {}\ngrub: {}":           "already",
		"# nothing":                    "empty",
		"grub: {}\n---\nsysctl: {}":    "more than one document",
		"kind: DPU":                    "its kind is DPU",
		"- a":                          "not a DPUFlavor",
		"bfcfgParameters: [{{ .a }}]":  "spec.bfcfgParameters[0]",
		"bfcfgParameters: [{{ .no }}]": `no entry for key "no"`,
		"metadata: {annotations: {provisioning.dpu.nvidia.com/num-of-trusted-sfs: '2'}}": "must not exceed PF_TOTAL_SF",
	} {
		_, err := fromTemplate(template, `{"a": "reboot"}`)
		assert.ErrorContains(t, err, want, template)
	}
	_, err := fromTemplate("{}", `[1]`)
	assert.ErrorContains(t, err, "not a mapping")
}

func TestATemplatesOwnResourcesWin(t *testing.T) {
	f, err := FromTemplate(&provisioningv1.DPUFlavorTemplate{Spec: provisioningv1.DPUFlavorTemplateSpec{
		Template: "dpuResources: {cpu: 1, memory: 1Gi}", DPUResources: corev1.ResourceList{"cpu": resource.MustParse("8")},
	}}, nil)
	require.NoError(t, err)
	assert.Equal(t, corev1.ResourceList{"cpu": resource.MustParse("8")}, f.Spec.DPUResources)
}

func TestACustomBFCfgMustBeShellAndCarryTheSeed(t *testing.T) {
	in := input(spec{BFCfgParameters: []string{"A=1"}})
	builtIn, err := Render(in)
	require.NoError(t, err)
	in.Template = "# Rendered by pitcrew for one DPU. It holds credentials.\r\n{{ .Parameters }}\nbfb_modify_os()\n{\n{{ .WriteSeed }}}\n"
	custom, err := Render(in)
	require.NoError(t, err)
	assert.Equal(t, string(builtIn), string(custom))

	for template, want := range map[string]string{
		"{{ .Parameters }}":                                          "would get no agent",
		"{{ .KubeadmJoinCMD }}":                                      "KubeadmJoinCMD",
		"bfb_modify_os() {\n{{ .WriteSeed }}":                        "not a shell script",
		"f() {\n{{ .WriteSeed }}}\n#" + strings.Repeat("x", MaxSize): "the limit is 128 KiB",
	} {
		in.Template = template
		_, err := Render(in)
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), in.Agent.Token)
		assert.ErrorContains(t, ValidateWith(in.Flavor, template).ToAggregate(), want)
	}
}

func TestHugePagesAreCountedAsTheKernelDoes(t *testing.T) {
	for line, want := range map[string]string{
		"quiet":                             "0",
		"hugepages=512":                     "1Gi",
		"hugepagesz=2048kB hugepages=6144":  "12Gi",
		"default_hugepagesz=1G hugepages=4": "4Gi",
		"hugepages=4 default_hugepagesz=1G": "4Gi",
		"hugepagesz=1G hugepages=0:2,1:3 hugepagesz=2M hugepages=512": "6Gi",
		"hugepagesz=1T hugepages=99999999999999999999":                "1Ei",
	} {
		reserved, _ := Memory(&provisioningv1.DPUFlavor{Spec: spec{Grub: &provisioningv1.DPUFlavorGrub{KernelParameters: []string{line}}}})
		assert.Equal(t, want, reserved.String(), line)
	}
	f := &provisioningv1.DPUFlavor{Spec: spec{
		Grub: &provisioningv1.DPUFlavorGrub{KernelParameters: []string{"hugepages=512"}}, Sysctl: &provisioningv1.DPUFlavorSysctl{Parameters: []string{"vm.nr_hugepages = 1024"}},
	}}
	f.Annotations = map[string]string{provisioningv1.OSMemoryAnnotation: "3Gi"}
	reserved, forOS := Memory(f)
	assert.Equal(t, "2Gi 3Gi", reserved.String()+" "+forOS.String())
}

func TestASeedForSPIFFEHoldsNoToken(t *testing.T) {
	in := input(spec{})
	in.Agent.Token, in.Agent.SPIFFE = "", &config.SPIFFE{ID: "spiffe://example.org/a", Audience: "api", Issuer: "https://issuer.invalid"}
	in.SPIRE = &SPIRE{Server: "spire.invalid:8081", TrustDomain: "example.org", Bundle: "roots"}
	seed, err := RenderSeed(in)
	require.NoError(t, err)
	assert.Len(t, seed, 3)
	assert.Contains(t, string(seed["user-data"]), spireConfigPath)
	assert.Contains(t, string(seed["network-config"]), "oob_net0")
	in.SPIRE.Server = "spire.invalid"
	_, err = RenderSeed(in)
	assert.ErrorContains(t, err, "host:port")
}
