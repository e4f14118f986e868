package installer_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	"github.com/pitcrew/pitcrew/config"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/thirdparty"
	"github.com/pitcrew/pitcrew/internal/kube/thirdparty/nodemaintenance"
	"github.com/pitcrew/pitcrew/internal/lab/child"
	"github.com/pitcrew/pitcrew/internal/lab/controlplane"
)

// site is an API server with no controllers, so the chart's Deployment has no pods.
type site struct {
	client.Client
	cluster    *controlplane.Cluster
	kubeconfig string
}

func TestTakingOverOneVendorAtATime(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	plane, err := controlplane.Start(t.Context(), controlplane.Options{Dir: dir, Progress: os.Stderr})
	require.NoError(t, err)
	t.Cleanup(plane.Stop)
	s := &site{kubeconfig: filepath.Join(dir, "kubeconfig")}
	s.cluster, err = plane.StartCluster(t.Context(), controlplane.ClusterOptions{Name: "site"})
	require.NoError(t, err)
	require.NoError(t, controlplane.WriteKubeconfig(s.kubeconfig, s.cluster.Config(), "site", ""))
	// The webhooks spare the manager's name, so objects can be set up while no manager runs.
	admin := s.cluster.Config()
	admin.Impersonate.UserName, admin.Impersonate.Groups = "system:serviceaccount:"+home+":"+config.ServiceAccount, []string{"system:masters"}
	s.Client, err = client.New(admin, client.Options{Scheme: kube.NewScheme()})
	require.NoError(t, err)

	for _, step := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"ARunningOperatorAndAnObjectThatWouldLoseDataAreRefused", s.takeOver},
		{"TheManagerYieldsToAnOperatorThatComesBack", s.yield},
		{"TheWholeNICStackUsesTheMirror", s.mirrorNICs},
		{"TheWholeGPUStackUsesTheMirror", s.mirrorGPUs},
		{"TheOtherFamiliesStartOnTheirOwnRights", s.eachAlone},
		{"AFamilyWithAPendingChangeStaysOn", s.switchOff},
		{"UninstallLetsGoOfOursAndKeepsTheRest", s.uninstall},
	} {
		if !t.Run(step.name, step.run) {
			return
		}
	}
}

// run returns what pitcrew printed, and expects it to fail if and only if there are complaints, which it must name.
func (s *site) run(t *testing.T, line string, complaints ...string) string {
	t.Helper()
	if strings.HasPrefix(line, "install") && !strings.Contains(line, "--timeout") {
		line += " --timeout 0"
	}
	output, err := command(t, append(strings.Fields(line), "--kubeconfig", s.kubeconfig)...).CombinedOutput()
	require.Equal(t, len(complaints) > 0, err != nil, string(output))
	for _, complaint := range complaints {
		assert.Contains(t, string(output), complaint)
	}
	return string(output)
}

// create waits for a new kind to be served.
func (s *site) create(t *testing.T, format string, args ...any) *unstructured.Unstructured {
	t.Helper()
	var object unstructured.Unstructured
	require.NoError(t, yaml.Unmarshal(fmt.Appendf(nil, format, args...), &object))
	eventually(t, func(c *assert.CollectT) { assert.NoError(c, s.Create(t.Context(), &object)) })
	return &object
}

func (s *site) patch(t *testing.T, object client.Object, patch string) {
	t.Helper()
	require.NoError(t, s.Patch(t.Context(), object, client.RawPatch(types.MergePatchType, []byte(patch))))
}

func (s *site) exists(t *testing.T, object client.Object) bool {
	t.Helper()
	err := s.Get(t.Context(), client.ObjectKeyFromObject(object), object)
	require.NoError(t, client.IgnoreNotFound(err))
	return err == nil
}

func named(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name}
}

func vendor() *appsv1.Deployment { return &appsv1.Deployment{ObjectMeta: named("default", "vendor")} }

func (s *site) takeOver(t *testing.T) {
	crd := s.create(t, `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
  metadata: {name: nicclusterpolicies.mellanox.com, annotations: {meta.helm.sh/release-name: vendor, meta.helm.sh/release-namespace: default}},
  spec: {group: mellanox.com, scope: Cluster, names: {kind: NicClusterPolicy, plural: nicclusterpolicies},
    versions: [{name: v1alpha1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`)
	policy := s.create(t, `{apiVersion: mellanox.com/v1alpha1, kind: NicClusterPolicy, metadata: {name: nic-cluster-policy}, spec: {fromALaterRelease: true}}`)
	s.create(t, `{apiVersion: apps/v1, kind: Deployment, metadata: {namespace: default, name: vendor}, spec: {selector: {matchLabels: {a: b}},
  template: {metadata: {labels: {a: b}}, spec: {containers: [{name: a, image: "registry.invalid/network-operator:1"}]}}}}`)
	namespace := &corev1.Namespace{ObjectMeta: named("", home)}

	s.run(t, "install --families nic", "would be pruned : spec.fromALaterRelease", "Deployment default/vendor runs the vendor's operator of family nic")
	s.run(t, "install --families gpu --dry-run")
	assert.False(t, s.exists(t, namespace), "nothing has been changed")

	s.patch(t, policy, `{"spec":{"fromALaterRelease":null}}`)
	s.patch(t, vendor(), `{"spec":{"replicas":0}}`)
	s.run(t, "install --families nic --set replicas=3 --timeout 1s", "the chart is applied, but gave up after 1s waiting for")
	require.True(t, s.exists(t, crd))
	assert.Equal(t, "pitcrew", crd.GetAnnotations()["meta.helm.sh/release-name"])
	assert.True(t, s.exists(t, policy))
	var crds apiextensionsv1.CustomResourceDefinitionList
	require.NoError(t, s.List(t.Context(), &crds))
	for _, installed := range crds.Items {
		assert.Contains(t, []string{"mellanox.com", maintenancev1.GroupVersion.Group}, installed.Spec.Group)
	}
	s.run(t, "install --namespace elsewhere", "pitcrew is installed in namespace "+home)
}

// manager runs with the release's account, and returns once every controller has its caches.
func (s *site) manager(t *testing.T, family config.Family, args ...string) *child.Process {
	t.Helper()
	token := &authenticationv1.TokenRequest{}
	require.NoError(t, s.SubResource("token").Create(t.Context(), &corev1.ServiceAccount{ObjectMeta: named(home, config.ServiceAccount)}, token))
	dir, identity := t.TempDir(), s.cluster.Config()
	identity.BearerToken = token.Status.Token
	require.NoError(t, controlplane.WriteKubeconfig(filepath.Join(dir, "kubeconfig"), identity, "site", ""))
	var addresses [2]string
	for i := range addresses {
		port, err := controlplane.ReservePort()
		require.NoError(t, err)
		t.Cleanup(port.Release)
		addresses[i] = port.String()
	}
	log := filepath.Join(dir, "log")
	process, err := child.Start("the manager", log, command(t, append([]string{
		"manager", "--kubeconfig", filepath.Join(dir, "kubeconfig"), "--families", string(family),
		"--leader-identity", "test", "--data-dir", dir, "--health-address", "0", "--image-address", addresses[0],
		"--webhook-address", addresses[1], "--webhook-url", "https://" + addresses[1],
	}, args...)...))
	require.NoError(t, err)
	t.Cleanup(process.Kill)
	eventually(t, func(c *assert.CollectT) {
		text, err := os.ReadFile(log)
		require.NoError(c, err)
		started := func(message string) []string {
			var names []string
			for line := range strings.Lines(string(text)) {
				if _, rest, _ := strings.Cut(line, `"msg":"`+message+`","controller":"`); rest != "" {
					names = append(names, rest[:strings.Index(rest+`"`, `"`)])
				}
			}
			return slices.Compact(slices.Sorted(slices.Values(names)))
		}
		require.Contains(c, started("Starting workers"), "hostmaintenance", child.Tail(log))
		require.Equal(c, started("Starting EventSource"), started("Starting workers"), child.Tail(log))
	})
	return process
}

func (s *site) hooked(t require.TestingT) config.Families {
	var webhooks admissionv1.ValidatingWebhookConfiguration
	require.NoError(t, s.Get(context.Background(), client.ObjectKey{Name: "pitcrew"}, &webhooks))
	return slices.DeleteFunc(config.AllFamilies(), func(family config.Family) bool {
		return !slices.ContainsFunc(webhooks.Webhooks, func(w admissionv1.ValidatingWebhook) bool { return config.FamilyOf(w.Rules[0].APIGroups[0]) == family })
	})
}

func ended(t *testing.T, process *child.Process, reason string) {
	t.Helper()
	eventually(t, func(c *assert.CollectT) {
		select {
		case <-process.Done():
		default:
			c.Errorf("the manager still runs")
		}
	})
	assert.ErrorContains(t, process.Failure(), reason)
}

func (s *site) yield(t *testing.T) {
	serving := s.manager(t, config.NIC)
	assert.Equal(t, config.Families{config.NIC}, s.hooked(t))
	s.patch(t, vendor(), `{"spec":{"replicas":1}}`)
	ended(t, serving, "and now serve [nic]")

	yielding := s.manager(t, config.NIC)
	assert.Empty(t, s.hooked(t))
	eventually(t, func(c *assert.CollectT) {
		var events corev1.EventList
		require.NoError(c, s.List(t.Context(), &events, client.MatchingFields{"reason": "FamilyContested", "involvedObject.name": "vendor"}))
		assert.NotEmpty(c, events.Items)
	})
	s.patch(t, vendor(), `{"spec":{"replicas":0}}`)
	ended(t, yielding, "and now serve []")
}

func (s *site) eachAlone(t *testing.T) {
	for _, family := range []config.Family{config.DataPlane, config.DPU} {
		s.run(t, "install --families "+string(family))
		s.manager(t, family).Kill()
		assert.Empty(t, s.hooked(t).Without(config.Families{family}))
	}
	deployment := &appsv1.Deployment{ObjectMeta: named(home, "pitcrew")}
	require.True(t, s.exists(t, deployment))
	assert.EqualValues(t, 3, *deployment.Spec.Replicas, "an upgrade keeps the earlier values")
}

func (s *site) switchOff(t *testing.T) {
	s.run(t, "install --families dpu,nic,gpu,dataplane")
	var revisions corev1.SecretList
	require.NoError(t, s.List(t.Context(), &revisions, client.MatchingLabels{"owner": "helm", "status": "deployed"}))
	require.Len(t, revisions.Items, 1)
	size := len(revisions.Items[0].Data["release"])
	t.Log("A release with every family takes", size, "bytes")
	assert.Less(t, size, corev1.MaxSecretSize*9/10, "the CRDs are about to outgrow Helm's Secret")

	gpus := s.create(t, `{apiVersion: amd.com/v1alpha1, kind: DeviceConfig, metadata: {namespace: default, name: gpus, finalizers: [amd.node.kubernetes.io/deviceconfig-finalizer]}}`)
	pools := s.create(t, `{apiVersion: svc.dpu.nvidia.com/v1alpha1, kind: DPUServiceIPAM, spec: {ipv4Subnet: {subnet: 192.0.2.0/24, gateway: 192.0.2.1, perNodeIPCount: 4}},
  metadata: {namespace: default, name: pools, finalizers: [svc.dpu.nvidia.com/dpuserviceipam, example.com/backup]}}`)
	require.NoError(t, kube.ApplyChange(t.Context(), s, "worker", maintenancev1.Change{
		Name: "driver", Revision: "2", Requestor: maintenancev1.Requestor{Kind: "DeviceConfig", Name: "gpus"}, Stage: maintenancev1.StageGPU, State: maintenancev1.ChangePending,
	}))
	s.run(t, "install --families dpu", "changes pending on hosts worker (DeviceConfig gpus)")

	require.NoError(t, kube.WithdrawChange(t.Context(), s, "worker", "driver"))
	s.run(t, "install --families dpu --set csi.enabled=true")
	require.True(t, s.exists(t, gpus) && s.exists(t, pools))
	assert.Empty(t, gpus.GetFinalizers())
	assert.Len(t, pools.GetFinalizers(), 2)
	// From here on the finalizer is the vendor's operator's.
	s.patch(t, gpus, `{"metadata":{"finalizers":["amd.node.kubernetes.io/deviceconfig-finalizer"]}}`)
}

func (s *site) uninstall(t *testing.T) {
	password := s.create(t, `{apiVersion: v1, kind: Secret, metadata: {namespace: default, name: bmc, finalizers: [provisioning.dpu.nvidia.com/bmc-credential]}}`)
	crds, err := thirdparty.CRDs(nodemaintenance.GroupVersion.Group)
	require.NoError(t, err)
	require.NoError(t, s.cluster.InstallCRDs(t.Context(), crds))
	request := s.create(t, `{apiVersion: maintenance.nvidia.com/v1alpha1, kind: NodeMaintenance, spec: {nodeName: worker, requestorID: example.com},
  metadata: {namespace: default, name: request, finalizers: [maintenance.pitcrew.dev/stop]}}`)
	image := s.create(t, `{apiVersion: provisioning.dpu.nvidia.com/v1alpha1, kind: BFB, spec: {url: "http://127.0.0.1:1/a.bfb"},
  metadata: {namespace: default, name: old, finalizers: [provisioning.dpu.nvidia.com/bfb-protection]}}`)
	require.NoError(t, s.Delete(t.Context(), image))
	deployment := &appsv1.Deployment{ObjectMeta: named(home, "pitcrew")}
	attachment := s.create(t, `{apiVersion: storage.dpu.nvidia.com/v1alpha1, kind: DPUVolumeAttachment, metadata: {namespace: default, name: disk},
  spec: {dpuNodeName: worker, dpuVolumeName: disk, functionType: vf, hotplugFunction: false}}`)
	s.run(t, "install --set csi.enabled=false", "DPUVolumeAttachments could then not be unmounted: default/disk")
	s.run(t, "uninstall", "DPUVolumeAttachments could then not be unmounted: default/disk")
	require.NoError(t, s.Delete(t.Context(), attachment))
	s.run(t, "uninstall --timeout 2s", "gave up after 2s waiting for", "--force")
	require.True(t, s.exists(t, deployment))

	s.run(t, "uninstall --force")
	assert.Contains(t, s.run(t, "uninstall"), "There is no release")
	for _, object := range []client.Object{deployment, image, &admissionv1.ValidatingWebhookConfiguration{ObjectMeta: named("", "pitcrew")}} {
		assert.False(t, s.exists(t, object), object.GetName())
	}
	require.True(t, s.exists(t, password) && s.exists(t, request))
	assert.Empty(t, append(password.GetFinalizers(), request.GetFinalizers()...))
	for object, left := range map[string][]string{
		`{apiVersion: svc.dpu.nvidia.com/v1alpha1, kind: DPUServiceIPAM, metadata: {namespace: default, name: pools}}`: {"example.com/backup"},
		`{apiVersion: amd.com/v1alpha1, kind: DeviceConfig, metadata: {namespace: default, name: gpus}}`:               {"amd.node.kubernetes.io/deviceconfig-finalizer"},
		`{apiVersion: maintenance.pitcrew.dev/v1alpha1, kind: HostMaintenance, metadata: {name: worker}}`:              nil,
		`{apiVersion: v1, kind: Secret, metadata: {namespace: ` + home + `, name: pitcrew-install-key}}`:               nil,
	} {
		for name, kept := range parse(t, object) {
			require.True(t, s.exists(t, kept), name)
			assert.Equal(t, left, kept.GetFinalizers(), name)
			assert.Nil(t, kept.GetDeletionTimestamp(), name)
		}
	}
}
