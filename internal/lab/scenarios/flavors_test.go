package scenarios

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	agentconfig "github.com/pitcrew/pitcrew/internal/agent/config"
	"github.com/pitcrew/pitcrew/internal/lab"
	"github.com/pitcrew/pitcrew/internal/why/whytest"
)

const vfsTemplate = `
nvconfig:
  - device: {{ get . "port" | default "*" | quote }}
    parameters: ["NUM_OF_VFS={{ .vfs }}"]
`

func (f *fleet) named() metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: lab.Namespace, Name: f.set.Name}
}

// useTemplate gives the set, before it is applied, a flavor template of its own.
func (f *fleet) useTemplate(text string) *provisioningv1.DPUFlavorTemplate {
	f.t.Helper()
	template := &provisioningv1.DPUFlavorTemplate{ObjectMeta: f.named(), Spec: provisioningv1.DPUFlavorTemplateSpec{Template: text}}
	f.create(template)
	f.set.Spec.DPUTemplate.Spec.DPUFlavor, f.set.Spec.DPUTemplate.Spec.DPUFlavorTemplate = "", template.Name
	return template
}

func (f *fleet) setValues(host int, values string) {
	f.t.Helper()
	f.await("the card has been discovered", func() bool { return f.device(host).Name != "" })
	edit(f.t, f.device(host), func(d *provisioningv1.DPUDevice) { d.Spec.Values = &runtime.RawExtension{Raw: []byte(values)} })
}

func (f *fleet) generatedFlavors(host int) []provisioningv1.DPUFlavor {
	var flavors provisioningv1.DPUFlavorList
	assert.NoError(f.t, world.cached.List(f.t.Context(), &flavors, client.MatchingLabels{provisioningv1.DPUDeviceNameLabel: f.device(host).Name}))
	return flavors.Items
}

func TestEachCardGetsItsOwnFlavorAndOnlyAChangedOneIsFlashed(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 2)
	template := f.useTemplate(vfsTemplate)
	vfs := func(host int) string { return f.hosts[host].Cards[0].Arm.NVConfig(0)["NUM_OF_VFS"] }
	f.setValues(0, `{"vfs": 4}`)
	f.apply().awaitCondition(f.setConditions, provisioningv1.DPUSetCondReady, "DPUFlavorNotRendered", f.device(1).Name, `no entry for key "vfs"`)
	f.setValues(1, `{"vfs": 6, "port": "p7"}`)
	f.awaitCondition(f.setConditions, provisioningv1.DPUSetCondReady, "DPUFlavorNotRendered", `Unsupported value: "p7"`)
	assert.Zero(t, f.counts(1))
	f.setValues(1, `{"vfs": 6}`)
	f.converge()
	assert.Equal(t, []string{"4", "6"}, []string{vfs(0), vfs(1)})
	assert.Equal(t, f.dpu(0).Name, f.dpu(0).Spec.DPUFlavor)
	untouched := f.dpu(1)

	edit(t, template, func(t *provisioningv1.DPUFlavorTemplate) { t.Spec.Template += "# A remark changes no card.\n" })
	f.setValues(0, `{"vfs": 8}`)
	f.await("the first card has its new settings", func() bool { return vfs(0) == "8" })
	f.converge().expect(0, counts{Drains: 2, Flashes: 2, Reboots: 2})
	f.expect(1, oneStop)
	assert.Equal(t, untouched.UID, f.dpu(1).UID)
	assert.NotEqual(t, untouched.Labels[provisioningv1.DPUFlavorTemplateHashLabel], f.dpu(1).Labels[provisioningv1.DPUFlavorTemplateHashLabel])
	f.await("the old flavor is gone", func() bool { return len(f.generatedFlavors(0)) == 1 })

	// The settings differed, so the old OS staged them.
	preInstall := f.dpu(0).Status.AgentStatus.PreInstall
	require.NotNil(t, preInstall, "%v", f.dpuConditions())
	assert.True(t, meta.IsStatusConditionTrue(preInstall.Conditions, "NVConfigApplied"))
	assert.NotContains(t, f.device(0).Annotations, provisioningv1.PreInstallAnnotation)

	// Values that no longer render leave a card in service.
	f.setValues(1, `{}`)
	f.awaitCondition(func() []metav1.Condition { return f.dpu(1).Status.Conditions }, provisioningv1.DPUCondDPUFlavorRendered, `no entry for key "vfs"`)
	assert.Equal(t, provisioningv1.DPUReady, f.dpu(1).Status.Phase)
}

func TestSettingThatStaysPendingIsEscalatedOnceAndParksTheHost(t *testing.T) {
	t.Parallel()
	f := fleetOf(t, stuckSettingHost, 1).apply()
	f.awaitCondition(f.setConditions, provisioningv1.DPUSetCondReady, "DPUFailed", "NUM_OF_VFS is 16 and should be 46")
	whytest.Names(t, world.lab.Config(), f.hosts[0].Name, "DPU", "NUM_OF_VFS", "46", "16", "wanted and actual", "rollout retry")
	f.never("the host is rebooted again, or released", func() bool { r := f.record(0); return r.Reboots > 2 || !r.Drained })
	assert.Equal(t, counts{Drains: 1, Flashes: 1, Reboots: 2}, f.counts(0))
	assert.Equal(t, 1, f.record(0).ColdReboots)
}

func TestHugePagesThatACardCouldNotBootWithAreRefusedBeforeAnyDrain(t *testing.T) {
	t.Parallel()
	f := fleetOf(t, otherSmallCardHost, 2)
	f.useFlavor(provisioningv1.DPUFlavorSpec{Grub: &provisioningv1.DPUFlavorGrub{KernelParameters: []string{"hugepagesz=2048kB", "hugepages=6144"}}}).apply()
	f.await("the card with 32 GB is Ready", func() bool { return f.dpu(1).Status.Phase == provisioningv1.DPUReady })
	f.expect(1, oneStop)
	line, _, err := f.hosts[1].Cards[0].Arm.File("/proc/cmdline")
	require.NoError(t, err)
	assert.Contains(t, string(line), "hugepages=6144")

	f.awaitCondition(f.setConditions, provisioningv1.DPUSetCondReady, "DPUFailed", "12Gi as hugepages", "16Gi")
	whytest.Names(t, world.lab.Config(), f.hosts[0].Name, "DPU", "hugepages", "asks for less")
	assert.Zero(t, f.counts(0))
}

func TestHeldHostBootsOnceItsDPUHasItsFilesLabelsAndServices(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 1)
	script := &corev1.ConfigMap{ObjectMeta: f.named(), Data: map[string]string{"script": "#!/bin/sh\necho fabric=east\n"}}
	f.useFlavor(provisioningv1.DPUFlavorSpec{
		NVConfig: []provisioningv1.NVConfig{{Parameters: []string{"DELAY_HOST_OS_INIT=0x3"}}},
		ConfigFiles: []provisioningv1.ConfigFile{{
			Type: provisioningv1.ConfigFileTypeAgentApplied, Path: agentconfig.LabelScriptsDir + "/fabric", Permissions: "0755",
			ContentFrom: &provisioningv1.ConfigFileContentSource{ConfigMapKeyRef: &corev1.ConfigMapKeySelector{
				LocalObjectReference: corev1.LocalObjectReference{Name: script.Name}, Key: "script",
			}},
		}},
	}).apply()
	f.awaitCondition(f.setConditions, provisioningv1.DPUSetCondReady, "Blocked", "ConfigMap "+script.Name+", which does not exist")
	assert.Zero(t, f.counts(0))

	f.create(script)
	f.converge().expect(0, oneStop)
	assert.Equal(t, 1, f.record(0).ColdReboots)
	f.await("the agent has reported the release", func() bool {
		agent := f.dpu(0).Status.AgentStatus
		return agent != nil && agent.HostOSInit != nil && agent.HostOSInit.Succeeded != nil
	})
	f.await("the Node has the script's label", func() bool { return f.joinedNode(0).Labels[provisioningv1.ScriptLabelPrefix+"fabric"] == "east" })
}

func TestNewLabelsWaitForAStopIfTheSetSaysSo(t *testing.T) {
	t.Parallel()
	const key = "example.com/role"
	f := newFleet(t, 1)
	f.set.Spec.DPUTemplate.Spec.NodeEffect.ApplyOnLabelChange = new(true)
	f.apply().converge()
	budget, _ := f.protect(0)
	edit(t, f.set, func(s *provisioningv1.DPUSet) {
		s.Spec.DPUTemplate.Spec.Cluster = &provisioningv1.ClusterSpec{NodeLabels: map[string]string{key: "edge"}}
	})
	f.await("the drain has begun", func() bool { return f.record(0).Drains == 2 })
	assert.NotContains(t, f.joinedNode(0).Labels, key)

	require.NoError(t, world.api.Delete(t.Context(), budget))
	f.await("the Node has the label", func() bool { return f.joinedNode(0).Labels[key] == "edge" })
	f.converge().expect(0, counts{Drains: 2, Flashes: 1, Reboots: 1})
}

// This is not parallel, since the config is everyone's.
func TestBFCfgTemplateIsFoundByImageAndClusterAndCheckedBeforeAnyDrain(t *testing.T) {
	f := newFleet(t, 1)
	dynamic := func(enabled *bool) {
		edit(t, find[operatorv1.DPFOperatorConfig](lab.Namespace, operatorv1.ConfigName), func(c *operatorv1.DPFOperatorConfig) {
			c.Spec.ProvisioningController.EnableDynamicBFCFGTemplates = enabled
		})
	}
	dynamic(new(true))
	defer dynamic(nil)
	awaitQuiet(t)
	f.apply().awaitCondition(f.setConditions, provisioningv1.DPUSetCondReady, "exactly one ConfigMap")

	const label = provisioningv1.Prefix + "bfcfg-template"
	template := &corev1.ConfigMap{ObjectMeta: f.named(), Data: map[string]string{"BF_CFG_TEMPLATE": "{{ .Parameters }}"}}
	template.Labels = map[string]string{label: "true"}
	f.await("the DPU has its cluster", func() bool { return f.dpu(0).Spec.Cluster.Name != "" })
	spec := f.dpu(0).Spec
	template.Annotations = map[string]string{
		label + "-bfb-name": spec.BFB, label + "-bfb-namespace": lab.Namespace,
		label + "-cluster-name": spec.Cluster.Name, label + "-cluster-namespace": spec.Cluster.Namespace,
	}
	f.create(template)
	f.awaitCondition(f.setConditions, provisioningv1.DPUSetCondReady, template.Name, "would get no agent")
	assert.Zero(t, f.counts(0))

	edit(t, template, func(c *corev1.ConfigMap) {
		c.Data["BF_CFG_TEMPLATE"] = "{{ .Parameters }}\nbfb_modify_os() {\n{{ .WriteSeed }}\necho {{ .Hostname | upper }} >/mnt/etc/site\n}\n"
	})
	f.converge().expect(0, oneStop)
	site, _, err := f.hosts[0].Cards[0].Arm.File("/etc/site")
	require.NoError(t, err)
	assert.Equal(t, strings.ToUpper(f.dpu(0).Name)+"\n", string(site))
}
