package release_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"helm.sh/helm/v4/pkg/release/common"
	releasev1 "helm.sh/helm/v4/pkg/release/v1"
	"helm.sh/helm/v4/pkg/storage"
	"helm.sh/helm/v4/pkg/storage/driver"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
)

// dieAfter makes the manager seem to have been killed after its next n real writes in a namespace of the
// east cluster: nothing more of it gets through there. It returns whether that point has been reached.
func dieAfter(deaths map[string]*atomic.Int32, namespace string, n int) func() bool {
	left := &atomic.Int32{}
	left.Store(int32(n))
	deaths[namespace] = left
	return func() bool { return left.Load() < 0 }
}

func cutOff(deaths map[string]*atomic.Int32) *func(*http.Request) bool {
	return new(func(r *http.Request) bool {
		_, rest, _ := strings.Cut(r.URL.Path, "/namespaces/")
		namespace, _, _ := strings.Cut(rest, "/")
		left := deaths[namespace]
		return left != nil && r.Method != http.MethodGet && !r.URL.Query().Has("dryRun") && left.Add(-1) < 0
	})
}

func TestAManagerThatDiesAfterAnyWriteOfHelmsIsRecoveredFrom(t *testing.T) {
	begin(t)
	files := func(name string) map[string]string {
		return map[string]string{"templates/own.yaml": configMap(name, "")}
	}
	type victim struct {
		*svcv1.DPUService
		operation string
		dead      func() bool
	}
	var victims []victim
	deaths := map[string]*atomic.Int32{}
	// Each operation has at least this many writes after its first.
	for operation, writes := range map[string]int{"install": 3, "upgrade": 5, "uninstall": 4} {
		for n := 1; n <= writes; n++ {
			service := newService(begin(t), fmt.Sprint(operation, "-", n))
			withFiles(t, service, "1.0.0", files("first"))
			if operation != "install" {
				host.add(t, service)
			}
			victims = append(victims, victim{service, operation, dieAfter(deaths, service.Namespace, n)})
		}
	}
	for _, v := range victims {
		if v.operation != "install" {
			awaitCondition(t, v.DPUService, reconciled, success)
		}
	}

	east.cut.Store(cutOff(deaths))
	defer east.cut.Store(nil)
	for _, v := range victims {
		switch v.operation {
		case "install":
			host.add(t, v.DPUService)
		case "upgrade":
			host.edit(t, v.DPUService, func() { withFiles(t, v.DPUService, "2.0.0", files("second")) })
		case "uninstall":
			require.NoError(t, host.Delete(t.Context(), v.DPUService))
		}
	}
	var left []string
	for _, v := range victims {
		eventually(t, func(t *assert.CollectT) { assert.True(t, v.dead(), v.Name) })
		left = append(left, east.revisions(t, v.Namespace)...)
	}
	require.Subset(t, left, []string{"pending-install", "pending-upgrade", "uninstalling"})
	stopManager()
	east.cut.Store(nil)

	// The spec moves on meanwhile, so what the cut operation made is of no release that Helm remembers.
	for _, v := range victims {
		if v.operation != "uninstall" {
			host.edit(t, v.DPUService, func() { withFiles(t, v.DPUService, "3.0.0", files("third")) })
		}
	}
	startManager(t)
	for _, v := range victims {
		wanted := []string{"third"}
		if v.operation == "uninstall" {
			wanted = nil
			host.awaitGone(t, v.DPUService)
			require.Empty(t, east.revisions(t, v.Namespace), v.Name)
			require.Error(t, east.read(east.daemonSet(v.DPUService)), v.Name)
		} else {
			awaitCondition(t, v.DPUService, reconciled, success)
			revisions, set := east.revisions(t, v.Namespace), east.daemonSet(v.DPUService)
			require.Equal(t, "deployed", revisions[len(revisions)-1], v.Name)
			require.NoError(t, east.read(set))
			require.Equal(t, "3.0.0", set.Spec.Template.Labels["app.kubernetes.io/version"], v.Name)
		}
		var found []string
		for _, name := range []string{"first", "second", "third"} {
			if east.read(&corev1.ConfigMap{ObjectMeta: named(v.Namespace, name)}) == nil {
				found = append(found, name)
			}
		}
		require.Equal(t, wanted, found, v.Name)
	}
}

func TestAReleaseThatWasLeftMidwayWithTheSameSpecRecovers(t *testing.T) {
	t.Parallel()
	service := deploy(t, newService(begin(t), "stuck"))
	clients, err := kubernetes.NewForConfig(east.config)
	require.NoError(t, err)
	records := storage.Init(driver.NewSecrets(clients.CoreV1().Secrets(service.Namespace)))
	for _, status := range []common.Status{common.StatusPendingRollback, common.StatusPendingUpgrade, common.StatusUninstalling} {
		stored, err := records.Last("east-stuck")
		require.NoError(t, err)
		last := stored.(*releasev1.Release)
		last.Info.Status = status
		require.NoError(t, records.Update(last))
		eventually(t, func(t *assert.CollectT) {
			revisions := east.revisions(t, service.Namespace)
			require.NotEmpty(t, revisions)
			assert.Equal(t, "deployed", revisions[len(revisions)-1])
		})
		require.NoError(t, east.read(east.daemonSet(service)))
	}
}

func TestAClusterThatHangsHoldsUpNoOther(t *testing.T) {
	namespace := begin(t)
	both, gone := newService(namespace, "both"), newService(namespace, "gone")
	both.Spec.DPUClusterSelector, gone.Spec.DPUClusterSelector = nil, nil
	deploy(t, both)
	deploy(t, gone)
	hung := make(chan struct{})
	west.hung.Store(&hung)
	back := sync.OnceFunc(func() {
		west.hung.Store(nil)
		close(hung)
		west.setPhase(t, provisioningv1.ClusterReady)
	})
	defer back()

	// More than there are workers, in the controller or in a cluster.
	var crowd []*svcv1.DPUService
	for i := range 20 {
		service := newService(namespace, fmt.Sprint("west-", i))
		service.Spec.DPUClusterSelector, service.Spec.HelmChart.Source.Version = only(west), "0.0.0"
		host.add(t, service)
		crowd = append(crowd, service)
	}
	host.edit(t, both, func() { both.Spec.HelmChart.Values = raw(`{"message": "new"}`) })
	set := east.daemonSet(both)
	east.await(t, set, func(t *assert.CollectT) { assert.Equal(t, "new", message(set)) })
	host.remove(t, deploy(t, newService(namespace, "elsewhere")))
	request := newRequest(namespace, east)
	host.add(t, request)
	awaitCondition(t, request, ready, success)

	west.setPhase(t, provisioningv1.ClusterNotReady)
	awaitCondition(t, both, reconciled, success)
	awaitCondition(t, crowd[0], reconciled, svcv1.ReasonPending, "west: the cluster is not Ready")
	east.run(t, both, 2)
	awaitCondition(t, both, svcv1.ConditionApplicationsReady, svcv1.ReasonPending, "west: the cluster is not Ready")
	require.NoError(t, host.Delete(t.Context(), gone))
	east.awaitGone(t, east.daemonSet(gone))
	awaitCondition(t, gone, ready, svcv1.ReasonAwaitingDeletion, "west: waiting for the cluster")

	back()
	host.awaitGone(t, gone)
	require.Error(t, west.read(west.daemonSet(gone)))
	set = west.daemonSet(both)
	west.await(t, set, func(t *assert.CollectT) { assert.Equal(t, "new", message(set)) })
	for _, service := range crowd {
		host.remove(t, service)
	}
}

// awkward is what an API server stores in other words than it was given.
const awkward = `apiVersion: v1
kind: List
items:
  - {apiVersion: v1, kind: Secret, metadata: {name: login, creationTimestamp: null}, stringData: {key: value}}
  - {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: {{ .Release.Namespace }}, namespace: ignored}, rules: []}
  - apiVersion: apps/v1
    kind: DaemonSet
    metadata: {name: helper, annotations: {}}
    spec:
      selector: {matchLabels: {app: helper}}
      template:
        metadata: {labels: {app: helper}}
        spec:
          hostNetwork: false
          containers: [{name: c, image: registry.invalid/c, args: [], env: [{name: E, value: ""}], resources: {limits: {cpu: 0.5, memory: 1024Mi}}}]
`

func TestAnIdleManagerWritesNothingAndFetchesNothingAfterARestart(t *testing.T) {
	namespace := begin(t)
	service, broken := newService(namespace, "idle"), newService(namespace, "broken")
	service.Spec.DPUClusterSelector, service.Spec.Security = nil, nil
	service.Spec.ConfigPorts = &svcv1.ConfigPorts{ServiceType: corev1.ServiceTypeNodePort, Ports: []svcv1.ConfigPort{{Name: "api", Port: 80, Protocol: "TCP"}}}
	withFiles(t, service, "1.0.0", map[string]string{"templates/awkward.yaml": awkward})
	broken.Spec.HelmChart.Values = raw(`{"message": 5}`)
	template := &svcv1.DPUServiceTemplate{ObjectMeta: named(namespace, "idle"), Spec: svcv1.DPUServiceTemplateSpec{DeploymentServiceName: "idle", HelmChart: service.Spec.HelmChart}}
	request, downloads := newRequest(namespace, west), repository.Downloads()
	host.add(t, pullSecret(namespace, "pull", "one"), template, service, request)
	awaitCondition(t, service, svcv1.ConditionConfigPortsReconciled, success)
	awaitCondition(t, template, ready, success)
	awaitCondition(t, request, ready, success)
	require.Equal(t, downloads+1, repository.Downloads(), "the template and both clusters share one download")
	host.add(t, broken)
	awaitCondition(t, broken, reconciled, svcv1.ReasonFailure)

	stopManager()
	host.takeWrites()
	east.takeWrites()
	west.takeWrites()
	downloads = repository.Downloads()
	// The repair of this is the sign that the new manager has been through the release.
	require.NoError(t, east.Delete(t.Context(), &corev1.Secret{ObjectMeta: named(namespace, "login")}))
	startManager(t)
	east.await(t, &corev1.Secret{ObjectMeta: named(namespace, "login")}, nil)

	var writes []string
	require.Never(t, func() bool {
		for _, write := range slices.Concat(host.takeWrites(), east.takeWrites(), west.takeWrites()) {
			// What earlier tests left behind may still have been settling.
			theirs := strings.Contains(write, "/namespaces/test-") && !strings.Contains(write, namespace)
			if !theirs && !strings.Contains(write, "/secrets/login?") {
				writes = append(writes, write)
			}
		}
		return len(writes) > 0
	}, 3*time.Second, 100*time.Millisecond, "writes: %v", &writes)
	require.Equal(t, downloads, repository.Downloads())
}
