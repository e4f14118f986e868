package admission

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/lab/labtest"
)

func TestWebhooksRefuseBadSpecs(t *testing.T) {
	serve(t, freeAddress(t))
	c := administrator(t, "admin")
	scan := func(start, end string) string {
		return nest("ipRangeSpec.ipRange", "{startIP: "+start+", endIP: "+end+"}")
	}
	for _, tc := range []specCase{
		{"DPUDiscovery", scan("127.0.0.1", "127.0.0.1"), ""},
		{"DPUDiscovery", scan("127.1.0.0", "127.1.255.255"), ""},
		{"DPUDiscovery", scan("127.1.0.0", "127.2.0.0"), "the range has 65537 addresses, and may have at most 65536"},
		{"DPUDiscovery", scan("127.0.0.10", "127.0.0.9"), "must not come before startIP"},
		{"DPUDiscovery", scan("127.0.0.01", "127.0.0.9"), "without leading zeros"},
		{"DPUDiscovery", `{workers: 0}`, "spec.workers"},
		{"DPUDevice", `{opn: "a b"}`, "spec.opn"},
		{"DPUDevice", `{bmcCredentialSecretName: a/b}`, "spec.bmcCredentialSecretName"},
		{"DPUDevice", `{cluster: {nodeLabels: {"a b": c}}}`, "spec.cluster.nodeLabels"},
		{"DPUNode", `{dpus: [{name: a}, {name: a}]}`, "spec.dpus[1].name: Duplicate value"},
		{"DPUNode", `{dpus: [{name: MT1}]}`, "spec.dpus[0].name: Invalid value"},
		{"DPUNode", `{nodeRebootMethod: {external: null, script: {name: a/b}}}`, "spec.nodeRebootMethod.script.name"},
		{"DPU", `{dpuNodeName: ""}`, "spec.dpuNodeName"},
		{"DPU", `{cluster: {nodeAnnotations: {"a b": c}}}`, "spec.cluster.nodeAnnotations"},
		{"DPU", `{nodeEffect: {drain: null, taint: {key: example.com/a, value: b, effect: NoExecute}}}`, ""},
		{"DPU", `{nodeEffect: {drain: null, taint: {key: "a b", effect: NoSchedule}}}`, "spec.nodeEffect.taint.key"},
		{"DPU", `{nodeEffect: {drain: null, taint: {key: a, value: "a b", effect: NoSchedule}}}`, "spec.nodeEffect.taint.value"},
		{"DPUNodeMaintenance", `{nodeEffect: {drain: null, taint: {key: a, effect: Never}}}`, "spec.nodeEffect.taint.effect"},
		{"DPUSet", `{dpuNodeSelector: {matchExpressions: [{key: a, operator: In}]}}`, "spec.dpuNodeSelector.matchExpressions[0].values"},
		{"DPUSet", `{dpuDeviceSelector: {matchExpressions: [{key: a, operator: Near}]}}`, "spec.dpuDeviceSelector.matchExpressions[0].operator"},
		{"DPUSet", `{dpuSelector: {a: "b c"}}`, "spec.dpuSelector"},
		{"DPUSet", nest("dpuTemplate.annotations", `{"a b": c}`), "spec.dpuTemplate.annotations"},
		{"DPUSet", nest("dpuTemplate.spec.cluster.selector.matchLabels", `{"a b": c}`), "spec.dpuTemplate.spec.cluster.selector"},
		{"DPUSet", nest("dpuTemplate.spec.nodeEffect", `{drain: null, customLabel: {"a b": c}}`), "nodeEffect.customLabel"},
		{"DPUSet", nest("dpuTemplate.spec.nodeEffect", `{drain: null, customAction: "a b"}`), "nodeEffect.customAction"},
		{"DPUFlavor", `{configFiles: [{path: relative, raw: a}]}`, "spec.configFiles[0].path"},
		{"DPUFlavor", `{dpuResources: {memory: 1Gi}, systemReservedResources: {memory: 1024Mi}}`, ""},
		{"DPUFlavor", `{dpuResources: {memory: 1Gi}, systemReservedResources: {memory: 1025Mi}}`, "must not exceed dpuResources"},
		{"DPUFlavor", `{dpuResources: {memory: 1Gi}, systemReservedResources: {cpu: 1}}`, "must not exceed dpuResources"},
		{"DPUFlavor", `{hostNetworkInterfaceConfigs: [{portNumber: 0, dhcp: true}, {portNumber: 0, mtu: 1500}]}`, "portNumber: Duplicate value"},
		{"DPUFlavor", `{hostNetworkInterfaceConfigs: [{portNumber: 0}]}`, "one of mtu, dhcp and nvconfig must be set"},
		{"DPFOperatorConfig", nest("overrides.kubernetesAPIServerVIP", `"127.0.0.1:6443"`), "without a scheme or a port"},
		{"DPFOperatorConfig", nest("provisioningController.registry.loadBalancerAddress", `"http://"`), "must be a URL with a host"},
		{"DPFOperatorConfig", nest("provisioningController.osInstallTimeout", "9999999h"), "9999999h"},
	} {
		t.Run(tc.kind+" "+tc.patch, func(t *testing.T) {
			_, err := c.try(t.Context(), object(t, tc.kind, home, operatorv1.ConfigName, tc.patch))
			verdict(t, err, tc.refused)
		})
	}
}

func TestThereIsOneOperatorConfig(t *testing.T) {
	serve(t, freeAddress(t))
	c := administrator(t, "admin")
	_, err := c.try(t.Context(), object(t, "DPFOperatorConfig", home, "second", `{}`))
	require.ErrorContains(t, err, `metadata.name: Unsupported value: "second": supported values: "dpfoperatorconfig"`)
	_, err = c.try(t.Context(), object(t, "DPFOperatorConfig", labtest.Namespace(t, c), operatorv1.ConfigName, `{}`))
	require.ErrorContains(t, err, `supported values: "`+home+`"`)
}

func TestHardwareIsClaimedOnce(t *testing.T) {
	serve(t, freeAddress(t))
	c := administrator(t, "admin")
	here, there := labtest.Namespace(t, c), labtest.Namespace(t, c)
	creating := func(kind, namespace, name, patch string) func() error {
		o := object(t, kind, namespace, name, patch)
		return func() error { return c.Create(t.Context(), o.DeepCopy(), client.DryRunAll) }
	}

	device := c.add(t, object(t, "DPUDevice", here, "a", `{serialNumber: MT77}`))
	eventuallyRefused(t, "DPUDevice "+here+"/a has this serial number", creating("DPUDevice", there, "b", `{serialNumber: "mt77 "}`))
	require.NoError(t, c.Patch(t.Context(), device, mergePatch(t, `{spec: {bmcIp: 127.0.0.2}}`)), "a device is not its own rival")
	require.NoError(t, c.Delete(t.Context(), device))
	eventuallyAllowed(t, creating("DPUDevice", there, "b", `{serialNumber: MT77}`))

	c.add(t, object(t, "DPUNode", here, "first", `{dpus: [{name: a}]}`))
	eventuallyRefused(t, "DPUNode "+here+"/first lists this device", creating("DPUNode", here, "second", `{dpus: [{name: a}]}`))
	require.NoError(t, creating("DPUNode", there, "second", `{dpus: [{name: a}]}`)(), "another namespace has other devices")
	require.ErrorContains(t, creating("DPUNode", there, "first", `{}`)(), "the name identifies a host")
	second := c.add(t, object(t, "DPUNode", here, "second", `{dpus: [{name: b}]}`))
	require.ErrorContains(t, c.Patch(t.Context(), second, mergePatch(t, `{spec: {dpus: [{name: b}, {name: a}]}}`)), "lists this device")

	c.add(t, object(t, "DPU", here, "first", `{dpuDeviceName: a}`))
	eventuallyRefused(t, "DPU "+here+"/first uses this device", creating("DPU", here, "second", `{dpuDeviceName: a}`))
	require.NoError(t, creating("DPU", here, "second", `{dpuDeviceName: b}`)())
}

func TestAnUpdateIsRefusedOnlyForNewProblems(t *testing.T) {
	serve(t, freeAddress(t))
	c := administrator(t, "admin")
	set := administrator(t, managerUser).add(t, object(t, "DPUSet", labtest.Namespace(t, c), "a", `{dpuSelector: {"a b": c}}`))
	require.NoError(t, c.Patch(t.Context(), set, mergePatch(t, nest("spec.strategy.type", "RollingUpdate"))))
	require.ErrorContains(t, c.Patch(t.Context(), set, mergePatch(t, nest("spec.dpuSelector", `{"d e": f}`))), `"d e"`)
}

func TestWhatIsInUseCannotBeDeleted(t *testing.T) {
	serve(t, freeAddress(t))
	c := administrator(t, "admin")
	namespace := labtest.Namespace(t, c)
	deleting := func(o client.Object) func() error {
		return func() error { return c.Delete(t.Context(), o, client.DryRunAll) }
	}
	image, flavor := c.add(t, object(t, "BFB", namespace, "image", `{}`)), c.add(t, object(t, "DPUFlavor", namespace, "flavor", `{}`))

	set := c.add(t, object(t, "DPUSet", namespace, "set", `{}`))
	eventuallyRefused(t, "BFB image is in use by DPUSet set", deleting(image))
	require.ErrorContains(t, deleting(flavor)(), "DPUFlavor flavor is in use by DPUSet set")
	require.ErrorContains(t, c.DeleteAllOf(t.Context(), &provisioningv1.BFB{}, client.InNamespace(namespace)), "in use")
	require.NoError(t, deleting(c.add(t, object(t, "BFB", namespace, "spare", `{}`)))())
	require.NoError(t, deleting(c.add(t, object(t, "BFB", labtest.Namespace(t, c), "image", `{}`)))())

	require.NoError(t, c.Patch(t.Context(), set, mergePatch(t, `{metadata: {finalizers: [example.com/slow]}}`)))
	require.NoError(t, c.Delete(t.Context(), set))
	eventuallyAllowed(t, deleting(image))

	c.add(t, object(t, "DPU", namespace, "dpu", `{}`))
	eventuallyRefused(t, "DPUFlavor flavor is in use by DPU dpu", deleting(flavor))

	require.NoError(t, c.Delete(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}))
	require.NoError(t, c.DeleteAllOf(t.Context(), &provisioningv1.DPUFlavor{}, client.InNamespace(namespace)), "as the namespace controller does")
}

func TestAManagerThatIsDownBlocksOnlyNewSpecs(t *testing.T) {
	stop := serve(t, freeAddress(t))
	c, ctx := administrator(t, "admin"), t.Context()
	namespace := labtest.Namespace(t, c)
	dpu := object(t, "DPU", namespace, "a", `{}`)
	dpu.SetFinalizers([]string{provisioningv1.DPUFinalizer})
	c.add(t, dpu)
	flavor := c.add(t, object(t, "DPUFlavor", namespace, "flavor", `{}`))
	maintenance := c.add(t, object(t, "DPUNodeMaintenance", namespace, "a", `{requestor: [a]}`))
	operatorConfig := c.add(t, object(t, "DPFOperatorConfig", home, operatorv1.ConfigName, `{}`))
	stop()

	require.ErrorContains(t, c.Patch(ctx, dpu, mergePatch(t, `{spec: {bfb: other}}`)), "failed calling webhook")
	require.ErrorContains(t, c.Create(ctx, object(t, "DPUDevice", namespace, "a", `{}`)), "failed calling webhook")

	require.NoError(t, administrator(t, managerUser).Patch(ctx, dpu, mergePatch(t, `{spec: {bfb: other}}`)))
	require.NoError(t, c.Patch(ctx, dpu, mergePatch(t, `{metadata: {labels: {a: b}}}`)))
	require.NoError(t, c.Status().Patch(ctx, dpu, mergePatch(t, `{status: {phase: Ready}}`)))
	require.NoError(t, c.Patch(ctx, maintenance, mergePatch(t, `{spec: {requestor: []}}`)))
	require.NoError(t, c.Patch(ctx, operatorConfig, mergePatch(t, `{spec: {overrides: {paused: true}}}`)))
	require.NoError(t, c.Delete(ctx, flavor))
	require.NoError(t, c.Delete(ctx, dpu))
	require.NoError(t, c.Patch(ctx, dpu, mergePatch(t, `{metadata: {finalizers: null}, spec: {cluster: {}}}`)))
}

func TestARestartWritesNothing(t *testing.T) {
	address, c := freeAddress(t), administrator(t, "admin")
	state := func() (secretVersion string, configuration *admissionv1.ValidatingWebhookConfiguration) {
		secret, configuration := &corev1.Secret{}, &admissionv1.ValidatingWebhookConfiguration{}
		require.NoError(t, c.Get(t.Context(), client.ObjectKey{Namespace: home, Name: SecretName}, secret))
		require.NoError(t, c.Get(t.Context(), client.ObjectKey{Name: ConfigurationName}, configuration))
		return secret.ResourceVersion, configuration
	}
	serve(t, address)()
	secretBefore, before := state()
	serve(t, address)
	secretAfter, after := state()
	assert.Equal(t, secretBefore, secretAfter)
	assert.Equal(t, before, after)

	// A write that changes nothing leaves no trace in the object, so take the means away.
	env := kube.Env{Direct: readOnly{Client: c}, Namespace: home}
	caBundle := after.Webhooks[0].ClientConfig.CABundle
	require.NoError(t, register(t.Context(), env, newHooks(env, nil), endpoint{url: "https://" + address}, caBundle))
	require.ErrorIs(t, register(t.Context(), env, newHooks(env, nil), endpoint{url: "https://127.0.0.1:1"}, caBundle), errReadOnly)
}

func TestFieldsWithoutEffectDrawAWarning(t *testing.T) {
	serve(t, freeAddress(t))
	c := administrator(t, "admin")
	type warningCase struct {
		kind, patch string
		want        []string
	}
	cases := []warningCase{
		{"DPU", `{secureBoot: true, bmcIP: 127.0.0.1, nodeEffect: {applyOnLabelChange: false}}`, []string{"spec.bmcIP"}},
		{"DPUSet", nest("dpuTemplate.spec.nodeEffect.applyOnLabelChange", "true"), nil},
		{"DPUNodeMaintenance", nest("nodeEffect.applyOnLabelChange", "true"), []string{"spec.nodeEffect.applyOnLabelChange"}},
		{"DPUNode", `{nodeRebootMethod: null}`, nil},
		{"DPUFlavor", `{ewNicConfigurations: [{numVfs: 1, linkType: Ethernet, spectrumXOptimized: {enabled: true, version: RA2.0}}]}`, []string{"spec.ewNicConfigurations[].spectrumXOptimized"}},
		{"DPFOperatorConfig", `{staticClusterManager: {disable: false}, security: {}, networking: {highSpeedMTU: 1500}}`, nil},
		{"DPFOperatorConfig", `{staticClusterManager: {replicas: 3}, networking: {highSpeedMTU: 9000}}`, []string{"spec.staticClusterManager.replicas"}},
	}
	for kind := range minimal {
		cases = append(cases, warningCase{kind, `{}`, nil})
	}
	for _, tc := range cases {
		t.Run(tc.kind+" "+tc.patch, func(t *testing.T) {
			warnings, err := c.try(t.Context(), object(t, tc.kind, home, operatorv1.ConfigName, tc.patch))
			require.NoError(t, err)
			assert.ElementsMatch(t, tc.want, subjects(warnings))
		})
	}
}

func subjects(warnings []string) []string {
	names := make([]string, len(warnings))
	for i, warning := range warnings {
		names[i], _, _ = strings.Cut(warning, " has no effect: ")
	}
	return names
}

func TestDPFExamples(t *testing.T) {
	dir := filepath.Join(labtest.ReferenceDir(t), "examples", "dpf")
	example := func(name string) *unstructured.Unstructured {
		data, err := os.ReadFile(filepath.Join(dir, name))
		require.NoError(t, err)
		values := map[string]string{"TARGETCLUSTER_API_SERVER_HOST": "127.0.0.1", "TARGETCLUSTER_API_SERVER_PORT": "6443"}
		o := &unstructured.Unstructured{Object: parse(t, os.Expand(string(data), func(key string) string { return values[key] }))}
		o.SetNamespace(home)
		return o
	}
	serve(t, freeAddress(t))
	c := administrator(t, "admin")

	warnings, err := c.try(t.Context(), example("dpfoperatorconfig-zero-trust.yaml"))
	require.NoError(t, err)
	assert.Empty(t, warnings)

	set := example("dpuset-passthrough.yaml")
	_, err = c.try(t.Context(), set)
	require.ErrorContains(t, err, "spec.strategy: Required value")
	merge(set.Object, parse(t, nest("spec.strategy.type", "RollingUpdate")))
	warnings, err = c.try(t.Context(), set)
	require.NoError(t, err)
	assert.Empty(t, warnings)
}

func TestSetupNamesABadAddress(t *testing.T) {
	for want, options := range map[string]Options{
		"missing port":                 {Address: "127.0.0.1", URL: "https://127.0.0.1:1"},
		"a number from 1 to 65535":     {Address: "127.0.0.1:0", URL: "https://127.0.0.1:1"},
		"webhook URL: it must have":    {Address: "127.0.0.1:1", URL: "http://127.0.0.1:1"},
		"the form https://host[:port]": {Address: "127.0.0.1:1", URL: "https://127.0.0.1:1/path"},
	} {
		assert.ErrorContains(t, Setup(t.Context(), nil, kube.Env{}, options), want)
	}
}

var errReadOnly = errors.New("read only")

type readOnly struct{ client.Client }

func (readOnly) Patch(context.Context, client.Object, client.Patch, ...client.PatchOption) error {
	return errReadOnly
}
