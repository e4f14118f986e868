package dataplanescenarios

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	dataplanev1 "github.com/pitcrew/pitcrew/api/dataplane/v1beta1"
	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/lab"
	"github.com/pitcrew/pitcrew/internal/why/whytest"
)

type hostMaintenance = maintenancev1.HostMaintenance

func (s *site) coordinate(name string, spec dataplanev1.DeploymentSpec, maxUnavailable string) {
	s.Helper()
	s.deploy(name, spec, dataplanev1.CoordinateAnnotation, "true", dataplanev1.MaxUnavailableAnnotation, maxUnavailable)
}

// batchOf returns the hosts of a pod's limit.
func batchOf(pod *corev1.Pod) []string {
	return strings.Split(strings.TrimSuffix(strings.TrimPrefix(env(pod.Spec, "RUNNER_CMDLINE"), "--limit "), ",localhost"), ",")
}

// awaitRelease waits until the hosts are in service, and have no change of the data plane's.
func (s *site) awaitRelease(hosts ...string) {
	s.Helper()
	require.EventuallyWithT(s, func(c *assert.CollectT) {
		for _, name := range hosts {
			host, err := kube.Find[hostMaintenance](s.Context(), world.api, "", name)
			if require.NoError(c, err); host != nil {
				assert.True(c, host.Settled(), "%+v", host.Status)
				assert.Nil(c, host.Change("playbooks/"+s.namespace+"/set"))
			}
		}
	}, patience, tick)
}

func (s *site) policy(spec maintenancev1.MaintenancePolicySpec) (lift func()) {
	policy := &maintenancev1.MaintenancePolicy{ObjectMeta: s.meta(s.namespace), Spec: spec}
	s.create(policy)
	lift = func() { assert.NoError(s, client.IgnoreNotFound(world.api.Delete(context.Background(), policy))) }
	s.Cleanup(lift)
	await(s, policy.Name, func(c *assert.CollectT, p *maintenancev1.MaintenancePolicy) {
		assert.Equal(c, p.Generation, p.Status.ObservedGeneration)
	})
	return lift
}

// This test is not parallel, since the budget is the whole fleet's.
func TestBatchesStayWithinTheFleetsBudgetAndTheLimit(t *testing.T) {
	s := newSite(t)
	hosts := s.hosts(5)
	s.policy(maintenancev1.MaintenancePolicySpec{MaxUnavailable: new(intstr.FromInt32(2))})
	s.create(s.nodeSet("set", s.services("one"), hosts...))
	s.run(func(ctx context.Context, pod *corev1.Pod) (string, bool) {
		var all maintenancev1.HostMaintenanceList
		assert.NoError(t, world.api.List(ctx, &all))
		var stopped []string
		for _, host := range all.Items {
			if host.Status.Stop != nil {
				stopped = append(stopped, host.Name)
			}
		}
		assert.LessOrEqual(t, len(stopped), 2)
		assert.Subset(t, stopped, batchOf(pod))
		set, err := kube.Find[nodeSet](ctx, world.api, s.namespace, "set")
		if assert.NoError(t, err) {
			assert.Empty(t, set.Status.DeployedConfigHash, "only the last batch marks the NodeSet deployed")
		}
		return "", true
	})
	reached := func() []string {
		return strings.Fields(strings.Join(s.history(func(pod *corev1.Pod) string { return strings.Join(batchOf(pod), " ") }), " "))
	}

	s.coordinate("most", dataplanev1.DeploymentSpec{NodeSets: []string{"set"}, AnsibleLimit: "!" + hosts[1]}, "100%")
	s.deploymentIs("most", "Ready")
	assert.ElementsMatch(t, []string{hosts[0], hosts[2], hosts[3], hosts[4]}, reached())
	s.nodeSetIs("set", "Requested", "only 4 of 5")
	s.coordinate("last", dataplanev1.DeploymentSpec{NodeSets: []string{"set"}, AnsibleLimit: hosts[1]}, "1")
	s.nodeSetIs("set", "Ready")
	assert.ElementsMatch(t, hosts, reached())
	s.awaitRelease(hosts...)
}

// This test is not parallel, since it kills the manager.
func TestARunSurvivesTheManagersDeathAfterEachWriteAndThenWritesNothing(t *testing.T) {
	s := newSite(t)
	host := world.lab.Hosts()[1]
	s.services("before", "after")
	s.create(s.nodeSet("set", []string{"before", "reboot-os", "after"}, host.Name))
	s.nodeSetIs("set", "Requested", "waiting for an")
	s.run(succeed)
	earlier, kills := world.lab.Ledger(), 0
	onWrite(t, func(request string) {
		if strings.Contains(request, s.namespace+"/jobs") || strings.Contains(request, s.namespace+"/openstackdataplanedeployments") {
			kills++
			world.lab.KillManager()
		}
	})
	s.coordinate("d", on("set"), "1")
	for done := 1; done <= 3; done++ {
		await(s, "d", func(c *assert.CollectT, d *deployment) {
			require.NotNil(c, d.Status.Progress)
			assert.GreaterOrEqual(c, d.Status.Progress.Runs[0].Done, done)
		})
	}
	s.nodeSetIs("set", "Ready")
	s.awaitRelease(host.Name)
	record := world.lab.Ledger().Since(earlier).Hosts[1]
	assert.Equal(t, [2]int{1, 1}, [2]int{record.Drains, record.Reboots})
	assert.Equal(t, []string{"before", "after"}, s.history(serviceOf))

	var writes []string
	onWrite(t, func(request string) {
		if strings.Contains(request, s.namespace) {
			writes = append(writes, request)
		}
	})
	assert.GreaterOrEqual(t, kills, 5)
	world.lab.KillManager()
	require.NoError(t, world.lab.WaitForManager(t.Context()))
	// What was there at the start is ahead of these in the queues.
	later := newSite(t)
	later.create(later.nodeSet("set", []string{}))
	later.deploy("d", on("set"))
	later.nodeSetIs("set", "Ready")
	onWrite(t, nil)
	assert.Empty(t, writes)
}

// This test is not parallel, since it pauses the fleet.
func TestARunAndADriverUpgradeCostOneDrain(t *testing.T) {
	s := newSite(t)
	host := world.lab.Hosts()[0]
	driverIs := func(version string) {
		require.EventuallyWithT(t, func(c *assert.CollectT) {
			for _, record := range world.lab.Ledger().Hosts {
				assert.Equal(c, version, record.NICDriver)
				assert.False(c, record.Drained)
			}
		}, patience, tick)
	}
	require.NoError(t, world.lab.ApplyManifest(t.Context(), lab.NICManifest))
	driverIs(lab.NICDriver)
	s.awaitRelease(host.Name)
	earlier := world.lab.Ledger()

	s.services("before", "after")
	s.create(s.nodeSet("set", []string{"before", "reboot-os", "after"}, host.Name+".example.net"))
	seen := make(chan string, 10)
	s.run(func(_ context.Context, pod *corev1.Pod) (string, bool) {
		record := world.lab.Ledger().Since(earlier).Hosts[0]
		seen <- fmt.Sprintf("%s: drained %t, reboots %d, reachable %t", serviceOf(pod), record.Drained, record.Reboots, host.Reachable())
		assert.NotEqual(t, host.Name, pod.Spec.NodeName)
		return "", true
	})
	resume := s.policy(maintenancev1.MaintenancePolicySpec{Paused: true})
	require.NoError(t, world.lab.ApplyManifest(t.Context(), lab.NICUpgradeManifest))
	s.coordinate("d", on("set"), "1")
	await(s, host.Name, func(c *assert.CollectT, m *hostMaintenance) {
		pending := slices.DeleteFunc(m.Spec.Changes, func(change maintenancev1.Change) bool { return change.State != maintenancev1.ChangePending })
		assert.Len(c, pending, 2)
	})
	assert.Empty(t, s.jobNames(), "nothing runs on a host that is in service")
	resume()

	s.nodeSetIs("set", "Ready")
	s.awaitRelease(host.Name)
	driverIs(lab.NewerNICDriver)
	record := world.lab.Ledger().Since(earlier).Hosts[0]
	assert.Equal(t, [2]int{1, 1}, [2]int{record.Drains, record.Reboots})
	require.Len(t, seen, 2, "reboot-os has no Job")
	assert.Equal(t, "before: drained true, reboots 0, reachable true", <-seen)
	assert.Equal(t, "after: drained true, reboots 1, reachable true", <-seen)
}

// failing starts a coordinated run that fails on its first host until it is mended, and returns that host.
func (s *site) failing(hosts []string, mended *atomic.Bool) string {
	s.create(s.nodeSet("set", s.services("one"), hosts...))
	s.run(func(_ context.Context, pod *corev1.Pod) (string, bool) {
		return failure(batchOf(pod)[0], "Set the MTU"), mended.Load()
	})
	s.coordinate("first", on("set"), "1")
	d := await(s, "first", func(c *assert.CollectT, d *deployment) { assert.True(c, d.Ended() && d.Failed()) })
	failed := d.Status.Progress.Runs[0].Failures[0].Tasks[0].Host
	await(s, failed, func(c *assert.CollectT, m *hostMaintenance) {
		assert.Equal(c, maintenancev1.PhaseFailed, m.Status.Phase)
	})
	s.awaitRelease(slices.DeleteFunc(slices.Clone(hosts), func(host string) bool { return host == failed })...)
	assert.Len(s, s.history(jobOf), 1, "the failure spreads no further")
	return failed
}

func TestAFailedHostStaysStoppedUntilItIsMended(t *testing.T) {
	t.Parallel()
	for name, mend := range map[string]func(s *site, failed string){
		"by the next run": func(s *site, failed string) {
			whytest.Names(s.T, world.lab.Config(), failed, dataplanev1.KindDeployment, "service one", "host "+failed, "Set the MTU", "rollout retry")
			s.coordinate("second", on("set"), "1")
			s.nodeSetIs("set", "Ready")
		},
		"by a run that is not coordinated": func(s *site, _ string) {
			s.deploy("second", on("set"))
			s.nodeSetIs("set", "Ready")
		},
		"by a retry": func(s *site, failed string) {
			s.Log(s.pitcrew("rollout", "retry", failed))
			s.deploymentIs("first", "Ready")
		},
		"by deleting the run": func(s *site, _ string) {
			require.NoError(s, world.api.Delete(s.Context(), &deployment{ObjectMeta: s.meta("first")}))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, mended := newSite(t), &atomic.Bool{}
			failed := s.failing(s.hosts(2), mended)
			mended.Store(true)
			mend(s, failed)
			s.awaitRelease(s.hosts(2)...)
		})
	}
}

func TestNoHostIsStoppedForARunThatLacksAnInput(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.installPeers()
	s.peer("Issuer", "ca", "{}", "osp-rootca-issuer-internal")
	s.service("needy", dataplanev1.ServiceSpec{CACerts: new("missing"), TLSCerts: map[string]dataplanev1.ServiceCert{"web": {Contents: []string{"dnsnames"}}}})
	s.create(s.nodeSet("set", append(s.services("one"), "needy"), s.hosts(1)...))
	s.coordinate("d", on("set"), "1")
	// Meanwhile, the host's other changes wait for it.
	await(s, s.hosts(1)[0], func(c *assert.CollectT, m *hostMaintenance) {
		require.NotNil(c, m.Status.Wait)
		assert.Equal(c, maintenancev1.WaitPreparing, m.Status.Wait.Reason)
	})
	s.issue("needy-web-" + s.hosts(1)[0])
	d := s.deploymentIs("d", "Error", "service needy", "Secret missing does not exist")
	assert.Nil(t, d.Status.Progress)
	assert.Empty(t, s.jobNames())
	s.awaitRelease(s.hosts(1)...)
}

func TestABatchWhoseRunnerFitsNowhereSaysSo(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.create(s.nodeSet("set", s.services("one"), s.hosts(1)...))
	s.coordinate("d", dataplanev1.DeploymentSpec{NodeSets: []string{"set"}, AnsibleJobNodeSelector: map[string]string{"on": "no-node"}}, "1")
	d := s.deploymentIs("d", "Requested", "no Node can take the runner of Job one-d-set-1")
	require.NoError(t, world.api.Delete(t.Context(), d))
	s.awaitRelease(s.hosts(1)...)
}
