package servicescenarios

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/lab"
)

const (
	patience = 5 * time.Minute
	tick     = 200 * time.Millisecond
	// stillness is long enough for a host to have been admitted and cordoned, if it was going to be.
	stillness = 3 * quietTime
	hostLabel = "lab.pitcrew.dev/host"
	key       = "firewall"
)

// site is one test's deployment, on two hosts. Edit its objects, then apply.
type site struct {
	t             *testing.T
	hosts         []*lab.Host
	template      *svcv1.DPUServiceTemplate
	configuration *svcv1.DPUServiceConfiguration
	deployment    *svcv1.DPUDeployment
}

// newSite takes two hosts that no other test uses. Each has a DPUSet and a DPU cluster of its own.
func newSite(t *testing.T) *site {
	t.Helper()
	world.once.Do(func() { world.err = startWorld() })
	require.NoError(t, world.err)
	world.mu.Lock()
	first := world.nextHost
	world.nextHost += len(zones)
	world.mu.Unlock()
	require.LessOrEqual(t, first+len(zones), hostCount, "raise hostCount")

	s := &site{
		t: t, hosts: world.lab.Hosts()[first : first+len(zones)],
		template: world.template.DeepCopy(), configuration: world.configuration.DeepCopy(), deployment: world.deployment.DeepCopy(),
	}
	name, spec := fmt.Sprint("site-", first/len(zones)), &s.deployment.Spec
	s.template.Name, s.configuration.Name, s.deployment.Name = name, name, name
	spec.Services[key] = svcv1.DPUDeploymentServiceConfiguration{ServiceTemplate: name, ServiceConfiguration: name}
	spec.DPUs.DPUSetStrategy.RollingUpdate.MaxUnavailable, spec.DPUs.DPUSets = new(intstr.FromInt32(1)), nil
	for i, zone := range zones {
		spec.DPUs.DPUSets = append(spec.DPUs.DPUSets, svcv1.DPUSet{
			NameSuffix: zone, DPUClusterSelector: map[string]string{zoneLabel: zone},
			DPUNodeSelector: &metav1.LabelSelector{MatchLabels: map[string]string{hostLabel: s.hosts[i].Name}},
		})
	}
	t.Cleanup(s.explain)
	return s
}

// inOneSet puts both hosts under one DPUSet, and so under one limit, in the first cluster.
func (s *site) inOneSet() *site {
	dpus := &s.deployment.Spec.DPUs
	dpus.DPUSets = dpus.DPUSets[:1]
	dpus.DPUSets[0].DPUNodeSelector = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
		{Key: hostLabel, Operator: metav1.LabelSelectorOpIn, Values: []string{s.hosts[0].Name, s.hosts[1].Name}},
	}}
	return s
}

func (s *site) apply(further ...client.Object) *site {
	s.t.Helper()
	for _, object := range append(further, s.deployment, s.template, s.configuration) {
		require.NoError(s.t, world.api.Create(s.t.Context(), object))
	}
	return s
}

// edit changes the current version of an object.
func edit[T client.Object](t *testing.T, object T, change func(T)) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		require.NoError(c, world.api.Get(context.Background(), client.ObjectKeyFromObject(object), object))
		change(object)
		assert.NoError(c, world.api.Update(context.Background(), object))
	}, time.Minute, tick)
}

func (s *site) setValues(values string) {
	s.t.Helper()
	edit(s.t, s.configuration, func(c *svcv1.DPUServiceConfiguration) {
		c.Spec.ServiceConfiguration.HelmChart.Values = &runtime.RawExtension{Raw: []byte(values)}
	})
}

func (s *site) await(what string, happened func() bool) {
	s.t.Helper()
	require.Eventually(s.t, happened, patience, tick, "waiting until "+what)
}

func (s *site) never(what string, happened func() bool) {
	s.t.Helper()
	require.Never(s.t, happened, stillness, tick, what)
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

func (s *site) conditions() []metav1.Condition {
	return find[svcv1.DPUDeployment](lab.Namespace, s.deployment.Name).Status.Conditions
}

func (s *site) dpu(host int) *provisioningv1.DPU {
	return find[provisioningv1.DPU](lab.Namespace, provisioningv1.DPUName(s.hosts[host].Name, provisioningv1.DPUDeviceName(s.hosts[host].Cards[0].Serial)))
}

func (s *site) node(host int) *corev1.Node { return find[corev1.Node]("", s.hosts[host].Name) }

func (s *site) stop(host int) *maintenancev1.HostMaintenance {
	return find[maintenancev1.HostMaintenance]("", s.hosts[host].Name)
}

func (s *site) owned() client.MatchingLabels {
	return client.MatchingLabels{svcv1.OwnedByDPUDeploymentLabel: lab.Namespace + "_" + s.deployment.Name}
}

func (s *site) services() []svcv1.DPUService {
	var list svcv1.DPUServiceList
	_ = world.cached.List(context.Background(), &list, s.owned()) // A failure leaves the list empty, which no test waits for without a direct look.
	return list.Items
}

// pods returns the service's pods on a host's DPU, in whichever cluster.
func (s *site) pods(host int) []corev1.Pod {
	var pods []corev1.Pod
	for _, cluster := range world.dpuClusters {
		var list corev1.PodList
		if name := s.dpu(host).Name; name != "" && cluster.List(context.Background(), &list, client.MatchingFields{"spec.nodeName": name}) == nil {
			pods = append(pods, list.Items...)
		}
	}
	return pods
}

// runs reports whether a host's DPU has exactly one pod, which is ready and has this message.
func (s *site) runs(host int, message string) bool {
	pods := s.pods(host)
	return len(pods) == 1 && pods[0].Spec.Containers[0].Env[0].Value == message &&
		slices.ContainsFunc(pods[0].Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue })
}

// converge waits until both hosts run the message, are back in service, and only one revision of each service is left.
func (s *site) converge(message string) *site {
	s.t.Helper()
	s.await("the deployment runs "+message, func() bool {
		d := find[svcv1.DPUDeployment](lab.Namespace, s.deployment.Name)
		if kube.Unmet(d.Status.Conditions, d.Generation, svcv1.ConditionReady) != "" || len(s.services()) != len(d.Spec.Services) {
			return false
		}
		for i := range s.hosts {
			operational := meta.IsStatusConditionTrue(s.dpu(i).Status.OperationalConditions, provisioningv1.DPUOperationalCondOperationalReady)
			if !operational || !s.stop(i).Settled() || s.record(i).Drained || !s.runs(i, message) {
				return false
			}
		}
		return true
	})
	return s
}

// awaitCondition returns once a condition has a reason and message that have all the parts.
func (s *site) awaitCondition(conditions func() []metav1.Condition, conditionType string, parts ...string) {
	s.t.Helper()
	s.await(fmt.Sprintf("condition %s says %q", conditionType, parts), func() bool {
		c := meta.FindStatusCondition(conditions(), conditionType)
		return c != nil && !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(c.Reason+": "+c.Message, part) })
	})
}

func (s *site) waitsFor(host int, reason maintenancev1.WaitReason) bool {
	wait := s.stop(host).Status.Wait
	return wait != nil && wait.Reason == reason
}

func (s *site) record(host int) lab.HostRecord {
	records := world.lab.Ledger().Hosts
	return records[slices.IndexFunc(records, func(r lab.HostRecord) bool { return r.Name == s.hosts[host].Name })]
}

// counts is what the ledger has for a host.
type counts struct{ Drains, Flashes, Reboots int }

func (s *site) counts(host int) counts {
	r := s.record(host)
	return counts{r.Drains, r.Flashes, r.Reboots}
}

func (s *site) expect(want counts) {
	s.t.Helper()
	for i, host := range s.hosts {
		assert.Equal(s.t, want, s.counts(i), "ledger of %s", host.Name)
	}
}

// explain shows the state of a failed test's objects.
func (s *site) explain() {
	if !s.t.Failed() {
		return
	}
	unmet := func(conditions []metav1.Condition) (lines []string) {
		for _, c := range conditions {
			if c.Status != metav1.ConditionTrue {
				lines = append(lines, c.Type+" "+c.Reason+": "+c.Message)
			}
		}
		return lines
	}
	state := map[string]any{"deployment": unmet(s.conditions())}
	for _, service := range s.services() {
		state[service.Name] = unmet(service.Status.Conditions)
	}
	for i, host := range s.hosts {
		dpu := s.dpu(i).Status
		state[host.Name] = map[string]any{
			"wait": s.stop(i).Status.Wait, "dpu": append(unmet(dpu.Conditions), unmet(dpu.OperationalConditions)...), "ledger": s.counts(i), "pods": len(s.pods(i)),
		}
	}
	text, _ := yaml.Marshal(state)
	s.t.Logf("%s", text)
}
