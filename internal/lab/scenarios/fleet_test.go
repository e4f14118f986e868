package scenarios

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/lab"
)

const (
	patience = 6 * time.Minute
	tick     = 50 * time.Millisecond
	// stillness is long enough for a host to have been admitted and cordoned, if it was going to be.
	stillness = 3 * quietTime
	testLabel = "lab.pitcrew.dev/test"
)

// fleet is one test's hosts, with the DPUNodes and the DPUSet for them. Edit those, then apply.
type fleet struct {
	t     *testing.T
	hosts []*lab.Host
	nodes []*provisioningv1.DPUNode
	set   *provisioningv1.DPUSet
}

// newFleet takes hosts that no other test uses. Their DPUNodes list one card each.
func newFleet(t *testing.T, hosts int) *fleet {
	t.Helper()
	world.once.Do(func() { world.err = startWorld() })
	require.NoError(t, world.err)
	world.mu.Lock()
	first := world.nextHost
	world.nextHost += hosts
	world.mu.Unlock()
	require.LessOrEqual(t, first+hosts, hostCount, "raise hostCount")
	return fleetOf(t, first, hosts)
}

func fleetOf(t *testing.T, first, hosts int) *fleet {
	t.Helper()
	world.once.Do(func() { world.err = startWorld() })
	require.NoError(t, world.err)
	m := world.lab.Manifests()
	f := &fleet{t: t, hosts: world.lab.Hosts()[first : first+hosts], nodes: m.DPUNodes[first : first+hosts], set: m.DPUSet}
	f.set.Name = "set-" + f.hosts[0].Name
	f.set.Spec.DPUNodeSelector = &metav1.LabelSelector{MatchLabels: map[string]string{testLabel: f.set.Name}}
	f.set.Spec.Strategy.RollingUpdate = &provisioningv1.RollingUpdateDPU{MaxUnavailable: ptr.To(intstr.FromInt32(1))}
	for _, node := range f.nodes {
		node.Labels[testLabel], node.Spec.DPUs = f.set.Name, node.Spec.DPUs[:1]
	}
	t.Cleanup(f.explain)
	return f
}

// bothCards has the DPUNodes list their second card too.
func (f *fleet) bothCards() *fleet {
	for i, node := range f.nodes {
		node.Spec.DPUs = append(node.Spec.DPUs, provisioningv1.DPURef{Name: provisioningv1.DPUDeviceName(f.hosts[i].Cards[1].Serial)})
	}
	return f
}

func (f *fleet) effect(action provisioningv1.Action) *fleet {
	f.set.Spec.DPUTemplate.Spec.NodeEffect = provisioningv1.NodeEffect{Action: action}
	return f
}

// useFlavor gives the set, before it is applied, a flavor of its own.
func (f *fleet) useFlavor(spec provisioningv1.DPUFlavorSpec) *fleet {
	f.t.Helper()
	f.create(&provisioningv1.DPUFlavor{ObjectMeta: metav1.ObjectMeta{Namespace: lab.Namespace, Name: f.set.Name}, Spec: spec})
	f.set.Spec.DPUTemplate.Spec.DPUFlavor = f.set.Name
	return f
}

func (f *fleet) apply() *fleet {
	f.t.Helper()
	for _, node := range f.nodes {
		f.create(node)
	}
	f.create(f.set)
	return f
}

// create is patient, since the webhooks are away while a test kills the manager.
func (f *fleet) create(object client.Object) {
	f.t.Helper()
	require.EventuallyWithT(f.t, func(c *assert.CollectT) {
		assert.NoError(c, client.IgnoreAlreadyExists(world.api.Create(f.t.Context(), object)))
	}, time.Minute, tick)
}

// edit changes the current version of an object.
func edit[T client.Object](t *testing.T, object T, change func(T)) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		require.NoError(c, world.api.Get(context.Background(), client.ObjectKeyFromObject(object), object))
		before, _ := object.DeepCopyObject().(client.Object)
		change(object)
		assert.NoError(c, kube.Patch(context.Background(), world.api, before, object))
	}, time.Minute, tick)
}

func (f *fleet) useImage(index int) {
	f.t.Helper()
	edit(f.t, f.set, func(s *provisioningv1.DPUSet) { s.Spec.DPUTemplate.Spec.BFB.Name = world.lab.Images()[index].Name })
}

func (f *fleet) await(what string, happened func() bool) {
	f.t.Helper()
	require.Eventually(f.t, happened, patience, tick, "waiting until "+what)
}

func (f *fleet) never(what string, happened func() bool) {
	f.t.Helper()
	require.Never(f.t, happened, stillness, tick, what)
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

func (f *fleet) dpuName(host, card int) string {
	return provisioningv1.DPUName(f.hosts[host].Name, provisioningv1.DPUDeviceName(f.hosts[host].Cards[card].Serial))
}

func (f *fleet) dpu(host int) *provisioningv1.DPU {
	return find[provisioningv1.DPU](lab.Namespace, f.dpuName(host, 0))
}

func (f *fleet) device(host int) *provisioningv1.DPUDevice {
	return find[provisioningv1.DPUDevice](lab.Namespace, f.nodes[host].Spec.DPUs[0].Name)
}

func (f *fleet) node(host int) *corev1.Node { return find[corev1.Node]("", f.hosts[host].Name) }

func (f *fleet) stop(host int) *maintenancev1.HostMaintenance {
	return find[maintenancev1.HostMaintenance]("", f.hosts[host].Name)
}

// released reports whether a host has no change and no stop. Under a policy, its HostMaintenance stays for its history.
func (f *fleet) released(host int) bool {
	stop := f.stop(host)
	return len(stop.Spec.Changes) == 0 && stop.Status.Stop == nil
}

func (f *fleet) signal(host int, suffix string) *provisioningv1.DPUNodeMaintenance {
	return find[provisioningv1.DPUNodeMaintenance](lab.Namespace, f.hosts[host].Name+"-"+suffix)
}

// awaitWait returns once a host waits for this reason, with a message that has all the parts.
func (f *fleet) awaitWait(host int, reason maintenancev1.WaitReason, parts ...string) *maintenancev1.Wait {
	f.t.Helper()
	var wait *maintenancev1.Wait
	f.await(fmt.Sprintf("the host waits for %s %q", reason, parts), func() bool {
		wait = f.stop(host).Status.Wait
		return wait != nil && wait.Reason == reason && containsAll(wait.Message, parts)
	})
	return wait
}

// awaitCondition returns once an object's condition has a reason and message that have all the parts.
func (f *fleet) awaitCondition(conditions func() []metav1.Condition, conditionType string, parts ...string) {
	f.t.Helper()
	f.await(fmt.Sprintf("condition %s says %q", conditionType, parts), func() bool {
		c := meta.FindStatusCondition(conditions(), conditionType)
		return c != nil && containsAll(c.Reason+": "+c.Message, parts)
	})
}

func (f *fleet) setConditions() []metav1.Condition {
	return find[provisioningv1.DPUSet](lab.Namespace, f.set.Name).Status.Conditions
}

func (f *fleet) dpuConditions() []metav1.Condition { return f.dpu(0).Status.Conditions }

func containsAll(text string, parts []string) bool {
	for _, part := range parts {
		if !strings.Contains(text, part) {
			return false
		}
	}
	return true
}

// converge waits until every card is Ready with the set's image and every host is back in service, unmarked.
func (f *fleet) converge() *fleet {
	f.t.Helper()
	f.await("the fleet has converged", func() bool {
		set := find[provisioningv1.DPUSet](lab.Namespace, f.set.Name)
		for i, node := range f.nodes {
			for card := range node.Spec.DPUs {
				dpu := find[provisioningv1.DPU](lab.Namespace, f.dpuName(i, card))
				if dpu.Status.Phase != provisioningv1.DPUReady || dpu.DeletionTimestamp != nil || dpu.Spec.BFB != f.set.Spec.DPUTemplate.Spec.BFB.Name {
					return false
				}
			}
			if !f.stop(i).Settled() {
				return false
			}
		}
		return set.Status.ObservedGeneration >= f.set.Generation && meta.IsStatusConditionTrue(set.Status.Conditions, provisioningv1.DPUSetCondReady)
	})
	f.await("the Nodes are unmarked", func() bool {
		for i := range f.hosts {
			if _, marked := f.node(i).Annotations[maintenancev1.UndoAnnotation]; marked {
				return false
			}
		}
		return true
	})
	return f
}

func (f *fleet) record(host int) lab.HostRecord {
	for _, record := range world.lab.Ledger().Hosts {
		if record.Name == f.hosts[host].Name {
			return record
		}
	}
	panic("the ledger has no host " + f.hosts[host].Name)
}

// counts is what the ledger has for a host.
type counts struct{ Drains, Flashes, Reboots, CutFlashes int }

var oneStop = counts{Drains: 1, Flashes: 1, Reboots: 1}

func (f *fleet) counts(host int) counts {
	r := f.record(host)
	return counts{r.Drains, r.Flashes, r.Reboots, r.CutFlashes}
}

// expect checks a host's ledger, and that the host is in service.
func (f *fleet) expect(host int, want counts) {
	f.t.Helper()
	f.await("the host is in service", func() bool { r := f.record(host); return !r.Drained && !r.Unreachable })
	assert.Equal(f.t, want, f.counts(host), "ledger of %s", f.hosts[host].Name)
}

// expectImage checks what is really on a host's first card.
func (f *fleet) expectImage(host, image int) {
	f.t.Helper()
	assert.Equal(f.t, world.lab.Images()[image].Versions, f.hosts[host].Cards[0].Arm.Versions())
}

// awaitFirst returns the first host for which something happens, and the other of the two.
func (f *fleet) awaitFirst(what string, happened func(host int) bool) (first, other int) {
	f.t.Helper()
	f.await(what, func() bool { return happened(0) || happened(1) })
	if happened(0) {
		return 0, 1
	}
	return 1, 0
}

func (f *fleet) pitcrew(args ...string) string {
	f.t.Helper()
	output, err := exec.CommandContext(f.t.Context(), os.Args[0], append(args, "--kubeconfig", world.lab.Path(lab.KubeconfigFile))...).CombinedOutput()
	require.NoError(f.t, err, "%s", output)
	return string(output)
}

// explain shows the state of a failed test's objects.
func (f *fleet) explain() {
	if !f.t.Failed() {
		return
	}
	state := map[string]any{"set": f.setConditions()}
	for i, host := range f.hosts {
		state[host.Name] = map[string]any{"stop": f.stop(i).Status, "changes": f.stop(i).Spec, "dpu": f.dpu(i).Status, "ledger": f.counts(i)}
	}
	text, _ := yaml.Marshal(state)
	f.t.Logf("%s", text)
}
