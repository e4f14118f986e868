//go:build root && linux

package nodes_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/hardware/bfb"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/lab/charts"
	"github.com/pitcrew/pitcrew/internal/lab/nodes"
)

const chartDir = "../../../deploy/chart"

// life is an installation from its first day to its last. No change in it asks
// for a reboot, and without a DPFOperatorConfig no host agent is deployed.
type life struct {
	*rig
	// first and second are the hosts in the order in which they stop.
	first, second    string
	service, guarded corev1.Pod
	imageDigest      string
}

func TestAnInstallationOnRealKubelets(t *testing.T) {
	l := &life{rig: start(t)}
	for _, step := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"TheManagerRunsAsPodsAndServesItsWebhooks", l.install},
		{"AServicesPodRuns", l.runService},
		{"TheStandbyCopiesAnImage", l.copyImage},
		{"TheLeadMovesAndTheDrainHonoursABudget", l.beginRollout},
		{"TheRolloutOutlivesAKilledLeader", l.killLeader},
		{"TheRolloutOutlivesAnUpgradeOfTheChart", l.upgrade},
		{"EachHostIsDrainedOnce", l.finishRollout},
		{"TheManagerWasRefusedNothing", l.audit},
		{"UninstallLeavesTheFleet", l.uninstall},
		{"HelmAloneDoesTheSame", l.helmAlone},
		{"NothingIsLeftTerminating", l.deleteNamespace},
	} {
		if !t.Run(step.name, step.run) {
			return
		}
	}
}

func object(t *testing.T, format string, args ...any) *unstructured.Unstructured {
	t.Helper()
	var o unstructured.Unstructured
	require.NoError(t, yaml.Unmarshal(fmt.Appendf(nil, format, args...), &o))
	return &o
}

// create expects webhooks to lag.
func (l *life) create(t *testing.T, format string, args ...any) {
	t.Helper()
	o := object(t, format, args...)
	eventually(t, func(c *assert.CollectT) { assert.NoError(c, client.IgnoreAlreadyExists(l.Create(t.Context(), o))) })
}

func get[T any, P interface {
	*T
	client.Object
}](t require.TestingT, l *life, namespace, name string) P {
	found := P(new(T))
	require.NoError(t, l.Get(context.Background(), client.ObjectKey{Namespace: namespace, Name: name}, found))
	return found
}

func (l *life) install(t *testing.T) {
	l.must(t, "pitcrew", "install", "--image", repository+":one", "--image-mirror", mirror, "--timeout", patience.String())
	managers := l.managers(t)
	require.Len(t, managers, 2)
	assert.NotEqual(t, managers[0].Spec.NodeName, managers[1].Spec.NodeName)
	for _, pod := range managers {
		require.Nil(t, pod.Status.ContainerStatuses[0].LastTerminationState.Terminated, "a manager starts at the first try")
	}

	const device = `{apiVersion: provisioning.dpu.nvidia.com/v1alpha1, kind: DPUDevice, metadata: {namespace: %s, name: %s}, spec: {serialNumber: MT1}}`
	l.create(t, device, home, "card")
	twin := object(t, device, home, "twin")
	eventually(t, func(c *assert.CollectT) {
		assert.True(c, apierrors.IsInvalid(l.Create(t.Context(), twin.DeepCopy(), client.DryRunAll)), "a second card with that serial number is refused")
		assert.EqualValues(c, 2, get[appsv1.DaemonSet](c, l, home, "pitcrew-detector").Status.NumberReady)
	})
}

func (l *life) runService(t *testing.T) {
	// It serves until the process ends.
	server, err := charts.Start(charts.Options{Address: net.JoinHostPort(nodes.Address, "0")})
	require.NoError(t, err)
	require.NoError(t, server.Publish(charts.Chart{Name: "sample", Version: "1.0.0"}))
	require.NoError(t, l.Create(t.Context(), server.Secret(home)))
	l.create(t, `{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {namespace: %s, name: services},
  roleRef: {kind: ClusterRole, name: cluster-admin}, subjects: [{kind: ServiceAccount, name: pitcrew-services}]}`, home)
	l.create(t, `{apiVersion: svc.dpu.nvidia.com/v1alpha1, kind: DPUService, metadata: {namespace: %s, name: greeter},
  spec: {deployInCluster: true, helmChart: {source: {repoURL: %q, chart: sample, version: 1.0.0, releaseName: greeter}, values: {image: %q, message: hello}}}}`,
		home, server.OCIURL(), sampleImage)
	eventually(t, func(c *assert.CollectT) {
		conditions := get[svcv1.DPUService](c, l, home, "greeter").Status.Conditions
		require.True(c, meta.IsStatusConditionTrue(conditions, svcv1.ConditionReady), conditions)
		pods := l.pods(c, client.MatchingLabels{"app.kubernetes.io/instance": "greeter"})
		require.Len(c, pods, 2)
		l.service = pods[0]
		assert.Equal(c, "hello", string(fetch(c, &l.service, 8000, "/")))
	})
}

// copyImage takes the image's origin away for good, so that only copies can keep it.
func (l *life) copyImage(t *testing.T) {
	content := bfb.Build(bfb.Versions{DOCA: "3.1.0"}, 1<<20)
	l.imageDigest = fmt.Sprintf("%x", sha256.Sum256(content))
	listener, err := net.Listen("tcp", net.JoinHostPort(nodes.Address, "0"))
	require.NoError(t, err)
	origin := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
	})}
	defer origin.Close()
	go func() { _ = origin.Serve(listener) }() // It returns once closed.
	l.create(t, `{apiVersion: provisioning.dpu.nvidia.com/v1alpha1, kind: BFB, metadata: {namespace: %s, name: image}, spec: {url: "http://%s/image.bfb"}}`, home, listener.Addr())
	eventually(t, func(c *assert.CollectT) { l.settled(c, "one") })
}

// settled checks that there are two managers of that release, and that each has the image and the first release's agent.
func (l *life) settled(c *assert.CollectT, tag string) {
	managers := l.managers(c)
	require.Len(c, managers, 2)
	for _, pod := range managers {
		require.Equal(c, mirror+"/pitcrew:"+tag, pod.Spec.Containers[0].Image)
		require.FileExists(c, filepath.Join(l.EmptyDir(&pod, "data"), "sha256", l.imageDigest+".bfb"))
		fetch(c, &pod, 8081, "/readyz")
		assert.Equal(c, agent("one"), fetch(c, &pod, 8080, fmt.Sprintf("/agent/%x/pitcrew", sha256.Sum256(agent("one")))))
	}
	assert.EqualValues(c, 2, get[appsv1.Deployment](c, l, home, "pitcrew").Status.ReadyReplicas)
	assert.True(c, meta.IsStatusConditionTrue(get[provisioningv1.BFB](c, l, home, "image").Status.Conditions, provisioningv1.BFBCondReady))
}

// report plays a requestor whose change needs a drain, without deleteEmptyDir, and no reboot.
func (l *life) report(t require.TestingT, host string, state maintenancev1.ChangeState) {
	require.NoError(t, kube.ApplyChange(context.Background(), l, host, maintenancev1.Change{
		Name: "cable", Revision: "1", Requestor: maintenancev1.Requestor{Kind: "Technician", Name: "test"},
		Stage: maintenancev1.StagePlaybook, State: state, Reboot: maintenancev1.RebootNone,
		Effects: maintenancev1.Effects{Drain: &maintenancev1.Drain{}},
	}))
}

func (l *life) beginRollout(t *testing.T) {
	leader, _ := l.leader(t)
	if l.first, l.second = l.Nodes[0], l.Nodes[1]; leader.Spec.NodeName != l.first {
		l.first, l.second = l.second, l.first
	}
	l.create(t, `{apiVersion: apps/v1, kind: Deployment, metadata: {namespace: default, name: guarded}, spec: {selector: {matchLabels: {app: guarded}},
  template: {metadata: {labels: {app: guarded}}, spec: {nodeSelector: {kubernetes.io/hostname: %s}, containers: [{name: main, image: %q}]}}}}`, l.first, sampleImage)
	l.create(t, `{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {namespace: default, name: precious}, spec: {minAvailable: 1, selector: {matchLabels: {app: guarded}}}}`)
	eventually(t, func(c *assert.CollectT) {
		require.EqualValues(c, 1, get[policyv1.PodDisruptionBudget](c, l, "default", "precious").Status.CurrentHealthy)
	})
	l.guarded = l.pods(t, client.InNamespace("default"))[0]

	l.report(t, l.first, maintenancev1.ChangePending)
	eventually(t, func(c *assert.CollectT) {
		require.NotNil(c, get[maintenancev1.HostMaintenance](c, l, "", l.first).Status.Stop)
	})
	l.report(t, l.second, maintenancev1.ChangePending)
	eventually(t, func(c *assert.CollectT) {
		l.blocked(c)
		l.settled(c, "one")
		for _, pod := range l.managers(c) {
			assert.Equal(c, l.second, pod.Spec.NodeName)
		}
	})
	var cordons []string
	for _, event := range l.requests(t) {
		if event.RequestURI == "/api/v1/nodes/"+l.first || strings.HasPrefix(event.RequestURI, "/api/v1/nodes/"+l.first+"?") {
			if event.Verb == "patch" && strings.HasSuffix(event.User.Username, ":pitcrew") {
				cordons = append(cordons, event.User.Extra["authentication.kubernetes.io/node-name"]...)
			}
		}
	}
	require.NotEmpty(t, cordons)
	assert.NotContains(t, cordons, l.first, "the manager that cordons a host is on another")

	output, err := l.run(t, "pitcrew", "uninstall")
	require.Error(t, err)
	assert.Contains(t, output, "hosts in a stop would stay out of service: "+l.first)
}

// blocked checks that the first host's drain waits for the budget, whose pod is untouched.
func (l *life) blocked(c *assert.CollectT) {
	wait := get[maintenancev1.HostMaintenance](c, l, "", l.first).Status.Wait
	require.NotNil(c, wait)
	assert.Equal(c, maintenancev1.WaitEviction, wait.Reason)
	assert.Contains(c, wait.Message, "precious")
	assert.Nil(c, get[corev1.Pod](c, l, "default", l.guarded.Name).DeletionTimestamp)
}

func (l *life) killLeader(t *testing.T) {
	leader, identity := l.leader(t)
	assert.Contains(t, identity, string(leader.UID), "the pod's next container must know the lease for its own")
	require.NoError(t, l.Kill(leader))
	killed := time.Now()
	eventually(t, func(c *assert.CollectT) {
		require.True(c, get[coordinationv1.Lease](c, l, home, "pitcrew").Spec.RenewTime.After(killed.Add(time.Second)), "no manager renews the lease")
		l.settled(c, "one")
		l.blocked(c)
	})
}

func (l *life) upgrade(t *testing.T) {
	l.must(t, "helm", "upgrade", "pitcrew", chartDir, "--namespace", home, "--reuse-values", "--set", "image.tag=two")
	eventually(t, func(c *assert.CollectT) {
		l.settled(c, "two")
		l.blocked(c)
	})
}

func (l *life) finishRollout(t *testing.T) {
	require.NoError(t, l.Delete(t.Context(), get[policyv1.PodDisruptionBudget](t, l, "default", "precious")))
	for _, host := range []string{l.first, l.second} {
		for _, step := range []struct {
			answer maintenancev1.Step
			report maintenancev1.ChangeState
		}{{maintenancev1.StepTurn, maintenancev1.ChangeStaged}, {maintenancev1.StepVerify, maintenancev1.ChangeConfirmed}} {
			eventually(t, func(c *assert.CollectT) {
				status := get[maintenancev1.HostMaintenance](c, l, "", host).Status
				require.Len(c, status.Changes, 1)
				require.Equal(c, step.answer, status.Changes[0].Step, status.Wait)
			})
			for _, pod := range l.pods(t, client.MatchingFields{"spec.nodeName": host}) {
				assert.Equal(t, "DaemonSet", metav1.GetControllerOf(&pod).Kind, "pod %s is still on %s", pod.Name, host)
			}
			l.report(t, host, step.report)
		}
	}
	eventually(t, func(c *assert.CollectT) {
		for _, host := range l.Nodes {
			require.Nil(c, get[maintenancev1.HostMaintenance](c, l, "", host).Status.Stop)
		}
		l.settled(c, "two")
		l.ledger(c)
	})
}

// ledger checks all that has happened to the hosts, and that the service never noticed.
func (l *life) ledger(t require.TestingT) {
	for _, host := range l.Nodes {
		assert.Zero(t, get[maintenancev1.HostMaintenance](t, l, "", host).Status.Reboots)
	}
	service := get[corev1.Pod](t, l, home, l.service.Name)
	assert.Zero(t, service.Status.ContainerStatuses[0].RestartCount)
	assert.Equal(t, "hello", string(fetch(t, service, 8000, "/")))
	l.mu.Lock()
	defer l.mu.Unlock()
	assert.Equal(t, map[string]int{l.first: 1, l.second: 1}, l.drains)
	assert.Equal(t, 1, l.mostDown)
	assert.Empty(t, l.down)
}

func (l *life) requests(t *testing.T) []auditv1.Event {
	t.Helper()
	log, err := os.ReadFile(l.AuditLog)
	require.NoError(t, err)
	var events []auditv1.Event
	for line := range bytes.Lines(log[:bytes.LastIndexByte(log, '\n')+1]) {
		var event auditv1.Event
		require.NoError(t, json.Unmarshal(line, &event))
		events = append(events, event)
	}
	return events
}

func (l *life) audit(t *testing.T) {
	count := 0
	for _, event := range l.requests(t) {
		// A chart's account acts before the API server has heard of its binding, and tries again.
		if strings.HasSuffix(event.User.Username, ":pitcrew") && event.ImpersonatedUser == nil {
			count++
			assert.NotEqual(t, "forbid", event.Annotations["authorization.k8s.io/decision"], "%s %s", event.Verb, event.RequestURI)
		}
	}
	assert.NotZero(t, count)
}

func (l *life) finalizers(t require.TestingT) []string {
	return append(append(get[provisioningv1.BFB](t, l, home, "image").Finalizers, get[svcv1.DPUService](t, l, home, "greeter").Finalizers...),
		get[maintenancev1.HostMaintenance](t, l, "", l.first).Finalizers...)
}

func (l *life) gone(t *testing.T) {
	t.Helper()
	assert.Empty(t, l.finalizers(t))
	assert.Empty(t, l.managers(t))
	var webhooks admissionv1.ValidatingWebhookConfigurationList
	require.NoError(t, l.List(t.Context(), &webhooks))
	assert.Empty(t, webhooks.Items)
	eventually(t, func(c *assert.CollectT) {
		assert.Len(c, l.pods(c, client.InNamespace(home)), 2, "only the service's pods are left")
	})
	l.ledger(t)
}

func (l *life) uninstall(t *testing.T) {
	require.Len(t, l.finalizers(t), 3)
	l.must(t, "pitcrew", "uninstall")
	l.gone(t)
}

func (l *life) helmAlone(t *testing.T) {
	l.must(t, "helm", "install", "pitcrew", chartDir, "--namespace", home, "--set", "replicas=1,image.tag=two,image.repository="+repository+",imageMirror="+mirror)
	// A pod that is still starting would lose its account before it has its token.
	eventually(t, func(c *assert.CollectT) {
		assert.Len(c, l.finalizers(c), 3)
		assert.EqualValues(c, 2, get[appsv1.DaemonSet](c, l, home, "pitcrew-detector").Status.NumberReady)
	})
	l.must(t, "helm", "uninstall", "pitcrew", "--namespace", home)
	l.gone(t)
}

func (l *life) deleteNamespace(t *testing.T) {
	require.NoError(t, l.DeleteAllOf(t.Context(), &maintenancev1.HostMaintenance{}))
	require.NoError(t, l.Delete(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: home}}))
	eventually(t, func(c *assert.CollectT) {
		var hosts maintenancev1.HostMaintenanceList
		require.NoError(c, l.List(t.Context(), &hosts))
		assert.Empty(c, hosts.Items)
		namespace, err := kube.Find[corev1.Namespace](t.Context(), l, "", home)
		require.NoError(c, err)
		assert.Nil(c, namespace)
	})
}
