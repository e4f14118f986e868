package gpuscenarios

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	gpuv1 "github.com/pitcrew/pitcrew/api/gpu/v1alpha1"
	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/lab"
	"github.com/pitcrew/pitcrew/internal/lab/kmm"
	"github.com/pitcrew/pitcrew/internal/lab/labtest"
)

const (
	patience = 12 * time.Minute
	tick     = 50 * time.Millisecond
	// stillness is long enough for a host to have been admitted, if it was going to be.
	stillness = 7 * time.Second
)

// group is one test's hosts, and the DeviceConfig for them.
type group struct {
	t      *testing.T
	hosts  []*lab.Host
	config *gpuv1.DeviceConfig
}

func start(t *testing.T) {
	t.Helper()
	world.once.Do(func() { world.err = startWorld() })
	require.NoError(t, world.err)
}

// newGroup takes hosts without a DPUNode that no other test uses. Edit the DeviceConfig, then apply it.
func newGroup(t *testing.T, hosts int) *group {
	t.Helper()
	start(t)
	world.mu.Lock()
	first := world.nextHost
	world.nextHost += hosts
	world.mu.Unlock()
	require.LessOrEqual(t, first+hosts, hostCount, "raise hostCount")

	namespace := labtest.Namespace(t, world.api)
	g := &group{t: t, hosts: world.lab.Hosts()[first : first+hosts], config: &gpuv1.DeviceConfig{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "gpus"},
		Spec: gpuv1.DeviceConfigSpec{
			Selector: map[string]string{testLabel: namespace},
			Driver: gpuv1.DriverSpec{
				Image: world.lab.Registry().Host + "/$MOD_NAMESPACE/amdgpu", Version: lab.GPUDriver,
				UpgradePolicy: &gpuv1.DriverUpgradePolicySpec{MaxUnavailableNodes: new(intstr.FromString("100%"))},
			},
			MetricsExporter: gpuv1.MetricsExporterSpec{Enable: new(true)},
		},
	}}
	for i := range g.hosts {
		g.label(i, testLabel, namespace)
	}
	t.Cleanup(g.explain)
	return g
}

// create is patient, since the webhooks are away while a test kills the manager.
func create(t *testing.T, objects ...client.Object) {
	t.Helper()
	for _, object := range objects {
		require.EventuallyWithT(t, func(c *assert.CollectT) {
			assert.NoError(c, client.IgnoreAlreadyExists(world.api.Create(t.Context(), object)))
		}, time.Minute, tick)
	}
}

// edit changes the current version of an object.
func edit[T any, P interface {
	*T
	client.Object
}](t *testing.T, object P, change func(P)) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		current := P(new(T))
		require.NoError(c, world.api.Get(t.Context(), client.ObjectKeyFromObject(object), current))
		before, _ := current.DeepCopyObject().(client.Object)
		change(current)
		require.NoError(c, kube.Patch(t.Context(), world.api, before, current))
		*object = *current
	}, time.Minute, tick)
}

// find returns the cached object, or an empty one if there is none.
func find[T any, P interface {
	*T
	client.Object
}](namespace, name string) P {
	if object, _ := kube.Find[T, P](context.Background(), world.cached, namespace, name); object != nil {
		return object
	}
	return new(T)
}

func (g *group) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: g.config.Namespace, Name: name}
}

func (g *group) apply() *group {
	g.t.Helper()
	create(g.t, g.config)
	return g
}

func (g *group) change(change func(*gpuv1.DeviceConfigSpec)) *group {
	g.t.Helper()
	edit(g.t, g.config, func(c *gpuv1.DeviceConfig) { change(&c.Spec) })
	return g
}

func (g *group) upgrade() *group {
	g.t.Helper()
	return g.change(func(s *gpuv1.DeviceConfigSpec) { s.Driver.Version = lab.NewerGPUDriver })
}

func (g *group) label(host int, key, value string) {
	g.t.Helper()
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: g.hosts[host].Name}}
	edit(g.t, node, func(n *corev1.Node) { n.Labels[key] = value })
}

func (g *group) await(what string, happened func() bool) {
	g.t.Helper()
	require.Eventually(g.t, happened, patience, tick, "waiting until "+what)
}

func (g *group) never(what string, happened func() bool) {
	g.t.Helper()
	require.Never(g.t, happened, stillness, tick, what)
}

func (g *group) status() gpuv1.DeviceConfigStatus {
	return find[gpuv1.DeviceConfig](g.config.Namespace, g.config.Name).Status
}

func (g *group) state(host int) gpuv1.UpgradeState {
	return g.status().NodeModuleStatus[g.hosts[host].Name].Status
}

func (g *group) node(host int) *corev1.Node { return find[corev1.Node]("", g.hosts[host].Name) }

func (g *group) stop(host int) *maintenancev1.HostMaintenance {
	return find[maintenancev1.HostMaintenance]("", g.hosts[host].Name)
}

func (g *group) kernel(host int) kmm.Host { return world.lab.KMM().Host(g.hosts[host].Name) }

func (g *group) record(host int) lab.HostRecord {
	return world.lab.Ledger().Hosts[slices.Index(world.lab.Hosts(), g.hosts[host])]
}

// awaitCondition returns once a condition has a status, and a reason and message with all the parts, at the latest generation.
func (g *group) awaitCondition(conditionType string, status metav1.ConditionStatus, parts ...string) *group {
	g.t.Helper()
	g.await(fmt.Sprintf("%s is %s %q", conditionType, status, parts), func() bool {
		c := meta.FindStatusCondition(g.status().Conditions, conditionType)
		return c != nil && c.Status == status && c.ObservedGeneration >= g.config.Generation && containsAll(c.Reason+": "+c.Message, parts)
	})
	return g
}

func containsAll(text string, parts []string) bool {
	return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(text, part) })
}

func (g *group) converge() *group {
	g.t.Helper()
	return g.awaitCondition(gpuv1.ConditionRolledOut, metav1.ConditionTrue)
}

func (g *group) awaitWait(host int, reason maintenancev1.WaitReason, parts ...string) {
	g.t.Helper()
	g.await(fmt.Sprintf("the host waits for %s %q", reason, parts), func() bool {
		wait := g.stop(host).Status.Wait
		return wait != nil && wait.Reason == reason && containsAll(wait.Message, parts)
	})
}

// counts is what the ledger has for a host.
type counts struct{ Drains, Reboots int }

var untouched, oneStop = counts{}, counts{1, 1}

// expect checks that every host is in service with a driver, and what it has been through.
func (g *group) expect(version string, want counts) {
	g.t.Helper()
	for i, host := range g.hosts {
		g.await("the host is in service", func() bool { r := g.record(i); return !r.Drained && !r.Unreachable })
		assert.Equal(g.t, want, counts{g.record(i).Drains, g.record(i).Reboots}, host.Name)
		assert.True(g.t, strings.HasSuffix(g.kernel(i).Image, "-"+version), "%s has loaded %q", host.Name, g.kernel(i).Image)
		assert.False(g.t, g.kernel(i).Refused, "the driver of %s was to be unloaded while in use", host.Name)
	}
}

// mostCordoned follows every version of the group's Nodes. Its result says how many were ever cordoned at once.
func (g *group) mostCordoned() func() int {
	g.t.Helper()
	var (
		mu       sync.Mutex
		cordoned = map[string]bool{}
		most     int
	)
	informer, err := world.cached.GetInformer(g.t.Context(), &corev1.Node{})
	require.NoError(g.t, err)
	_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{UpdateFunc: func(_, object any) {
		node, _ := object.(*corev1.Node)
		mu.Lock()
		defer mu.Unlock()
		if delete(cordoned, node.Name); node.Spec.Unschedulable && slices.Contains(g.hosts, world.lab.Host(node.Name)) {
			cordoned[node.Name] = true
		}
		most = max(most, len(cordoned))
	}})
	require.NoError(g.t, err)
	return func() int {
		mu.Lock()
		defer mu.Unlock()
		return most
	}
}

// explain shows the state of a failed test's objects.
func (g *group) explain() {
	if !g.t.Failed() {
		return
	}
	state := map[string]any{"config": g.status()}
	for i, host := range g.hosts {
		state[host.Name] = map[string]any{"stop": g.stop(i).Status, "labels": g.node(i).Labels, "ledger": g.record(i), "kernel": g.kernel(i)}
	}
	text, _ := yaml.Marshal(state)
	g.t.Logf("%s", text)
}
