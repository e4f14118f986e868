package policyscenarios

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/lab"
)

const (
	patience = 4 * time.Minute
	tick     = 50 * time.Millisecond
)

// rig is one test's policy. The test itself plays the requestors.
type rig struct {
	t      *testing.T
	policy *maintenancev1.MaintenancePolicy
	before lab.Ledger
	// changes are those that the test has registered, by host.
	changes map[string][]maintenancev1.Change
}

func newRig(t *testing.T, spec string) *rig {
	t.Helper()
	world.once.Do(func() { world.err = startWorld() })
	require.NoError(t, world.err)
	r := &rig{t: t, policy: &maintenancev1.MaintenancePolicy{ObjectMeta: metav1.ObjectMeta{Name: "fleet"}}, changes: map[string][]maintenancev1.Change{}}
	t.Cleanup(r.tidy)
	r.create(r.policy)
	r.rule(spec)
	r.await("every host is in service", func() bool {
		r.before = world.lab.Ledger()
		return !slices.ContainsFunc(r.before.Hosts, func(h lab.HostRecord) bool { return h.Drained || h.Unreachable })
	})
	world.lab.ResetPeaks()
	return r
}

func (r *rig) tidy() {
	if r.t.Failed() {
		r.explain()
	}
	ctx := context.Background()
	for host, changes := range r.changes {
		for _, change := range changes {
			assert.NoError(r.t, kube.WithdrawChange(ctx, world.api, host, change.Name))
		}
	}
	assert.NoError(r.t, world.api.Delete(ctx, r.policy))
}

func (r *rig) explain() {
	state := map[string]any{"policy": r.status()}
	for _, host := range world.lab.Hosts() {
		if m := stop(host.Name); !m.Settled() {
			state[host.Name] = m.Status.Wait
		}
	}
	text, _ := yaml.Marshal(state)
	r.t.Logf("%s", text)
}

// rule replaces the policy's spec, and returns once the coordinator goes by it.
func (r *rig) rule(spec string) {
	r.t.Helper()
	edit(r.t, r.policy, func(p *maintenancev1.MaintenancePolicy) {
		p.Spec = maintenancev1.MaintenancePolicySpec{}
		require.NoError(r.t, yaml.UnmarshalStrict([]byte("{gather: {quiet: 500ms}, "+spec+"}"), &p.Spec))
	})
	r.await("the policy has been read", func() bool {
		p := find[maintenancev1.MaintenancePolicy]("", r.policy.Name)
		return p.UID == r.policy.UID && p.Status.ObservedGeneration == r.policy.Generation
	})
}

func (r *rig) status() maintenancev1.MaintenancePolicyStatus {
	return find[maintenancev1.MaintenancePolicy]("", r.policy.Name).Status
}

func (r *rig) awaitCondition(conditionType, reason string) {
	r.t.Helper()
	r.await("the policy says "+reason, func() bool {
		c := meta.FindStatusCondition(r.status().Conditions, conditionType)
		return c != nil && c.Reason == reason
	})
}

func (r *rig) create(objects ...client.Object) {
	r.t.Helper()
	for _, object := range objects {
		require.EventuallyWithT(r.t, func(c *assert.CollectT) {
			assert.NoError(c, client.IgnoreAlreadyExists(world.api.Create(r.t.Context(), object)))
		}, patience, tick)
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
		require.NoError(c, world.api.Get(context.Background(), client.ObjectKeyFromObject(object), current))
		before, _ := current.DeepCopyObject().(client.Object)
		change(current)
		require.NoError(c, kube.Patch(context.Background(), world.api, before, current))
		*object = *current
	}, patience, tick)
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

func stop(host string) *maintenancev1.HostMaintenance {
	return find[maintenancev1.HostMaintenance]("", host)
}

func node(name string) *corev1.Node { return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}} }

// hosts returns the names of some hosts. Those from equipped on have no other requestor.
func hosts(first, count int) []string {
	var names []string
	for _, host := range world.lab.Hosts()[first : first+count] {
		names = append(names, host.Name)
	}
	return names
}

func (r *rig) await(what string, happened func() bool) {
	r.t.Helper()
	require.Eventually(r.t, happened, patience, tick, "waiting until "+what)
}

func (r *rig) awaitWait(reason maintenancev1.WaitReason, hosts ...string) {
	r.t.Helper()
	for _, host := range hosts {
		r.await(host+" waits for "+string(reason), func() bool { wait := stop(host).Status.Wait; return wait != nil && wait.Reason == reason })
	}
}

// ask registers a change that needs a drain. With a positive atOnce the requestor has a limit of its own.
func (r *rig) ask(requestor string, atOnce int32, hosts ...string) {
	r.t.Helper()
	change := maintenancev1.Change{
		Name: requestor, Requestor: maintenancev1.Requestor{Kind: "Test", Name: requestor}, Revision: r.t.Name(),
		Stage: maintenancev1.StagePlaybook, State: maintenancev1.ChangePending, Effects: maintenancev1.Effects{Drain: &maintenancev1.Drain{}},
	}
	if atOnce > 0 {
		change.Limits = []maintenancev1.Limit{{Pool: maintenancev1.Pool{Name: requestor, Max: atOnce}}}
	}
	for _, host := range hosts {
		require.NoError(r.t, kube.ApplyChange(r.t.Context(), world.api, host, change))
		r.changes[host] = append(r.changes[host], change)
	}
}

func (r *rig) hasTurn(host string) bool {
	return slices.ContainsFunc(r.changes[host], func(c maintenancev1.Change) bool { return stop(host).HasTurn(c.Name, c.Revision) })
}

// report waits for the turn of a host's changes, and ends them.
func (r *rig) report(host string, state maintenancev1.ChangeState) {
	r.t.Helper()
	for _, change := range r.changes[host] {
		r.await(host+" has its turn", func() bool { return stop(host).HasTurn(change.Name, change.Revision) })
		change.State = state
		require.NoError(r.t, kube.ApplyChange(r.t.Context(), world.api, host, change))
	}
}

// serve confirms each host's changes when its turn comes, and returns once all are back in service.
func (r *rig) serve(hosts ...string) {
	r.t.Helper()
	for left := slices.Clone(hosts); len(left) > 0; {
		r.await("a host has its turn", func() bool { return slices.ContainsFunc(left, r.hasTurn) })
		next := slices.IndexFunc(left, r.hasTurn)
		r.report(left[next], maintenancev1.ChangeConfirmed)
		left = slices.Delete(left, next, next+1)
	}
	r.awaitService(hosts...)
}

func (r *rig) awaitService(hosts ...string) {
	r.t.Helper()
	for _, host := range hosts {
		r.await(host+" is in service", func() bool { return stop(host).Settled() && !r.record(host).Drained })
	}
}

// record returns what has happened to a host during the test.
func (r *rig) record(host string) lab.HostRecord {
	records := world.lab.Ledger().Since(r.before).Hosts
	return records[slices.IndexFunc(records, func(h lab.HostRecord) bool { return h.Name == host })]
}

func (r *rig) expectDrains(want int, hosts ...string) {
	r.t.Helper()
	for _, host := range hosts {
		// The ledger has a watch of its own, which may lag.
		r.await("the ledger has the drains of "+host, func() bool { return r.record(host).Drains >= want })
		assert.Equal(r.t, want, r.record(host).Drains, "drains of %s", host)
	}
}

// pitcrew runs a command, and returns its output.
func (r *rig) pitcrew(stdin string, args ...string) string {
	r.t.Helper()
	self, err := os.Executable()
	require.NoError(r.t, err)
	return r.run(stdin, self, args...)
}

func (r *rig) run(stdin, program string, args ...string) string {
	r.t.Helper()
	var stderr strings.Builder
	command := exec.CommandContext(r.t.Context(), program, append(args, "--kubeconfig", world.lab.Path(lab.KubeconfigFile))...)
	command.Stdin, command.Stderr = strings.NewReader(stdin), &stderr
	output, err := command.Output()
	require.NoError(r.t, err, stderr.String())
	return string(output)
}
