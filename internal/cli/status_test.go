package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/fleet"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/lab/controlplane"
	"github.com/pitcrew/pitcrew/internal/lab/labtest"
)

// fleetRig runs commands against an API server on which the test plays the manager.
type fleetRig struct {
	t          *testing.T
	client     client.Client
	kubeconfig string
}

func newFleetRig(t *testing.T) fleetRig {
	c, err := client.New(labtest.Cluster(t), client.Options{Scheme: kube.NewScheme()})
	require.NoError(t, err)
	r := fleetRig{t: t, client: c, kubeconfig: filepath.Join(t.TempDir(), "kubeconfig")}
	require.NoError(t, controlplane.WriteKubeconfig(r.kubeconfig, labtest.Cluster(t), "test", "default"))
	t.Cleanup(func() {
		for _, kind := range []client.Object{&maintenancev1.HostMaintenance{}, &maintenancev1.MaintenancePolicy{}, &provisioningv1.DPUNode{}, &corev1.Node{}} {
			assert.NoError(t, c.DeleteAllOf(context.Background(), kind, client.InNamespace("default")))
		}
	})
	return r
}

// watchedOutput calls a function after each write.
type watchedOutput struct {
	text    strings.Builder
	written func()
}

func (w *watchedOutput) Write(data []byte) (int, error) {
	defer w.written()
	return w.text.Write(data)
}

func (r fleetRig) runWatched(written func(), args ...string) (string, error) {
	out := &watchedOutput{written: written}
	root := newRootCommand()
	root.SetArgs(append(args, "--kubeconfig", r.kubeconfig))
	root.SetOut(out)
	err := root.ExecuteContext(r.t.Context())
	return out.text.String(), err
}

func (r fleetRig) run(args ...string) (string, error) { return r.runWatched(func() {}, args...) }

func (r fleetRig) host(name string, state maintenancev1.ChangeState, status maintenancev1.HostMaintenanceStatus) *maintenancev1.HostMaintenance {
	host := &maintenancev1.HostMaintenance{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: maintenancev1.HostMaintenanceSpec{
		Changes: []maintenancev1.Change{{Name: "c", Revision: "1", State: state, Requestor: maintenancev1.Requestor{Kind: "Test", Name: "t"}}},
	}}
	require.NoError(r.t, r.client.Create(r.t.Context(), host))
	host.Status = status
	require.NoError(r.t, r.client.Status().Update(r.t.Context(), host))
	return host
}

func drainingStatus() maintenancev1.HostMaintenanceStatus {
	since := metav1.NewTime(time.Now().Add(-50 * time.Hour))
	return maintenancev1.HostMaintenanceStatus{
		Phase: maintenancev1.PhaseDraining, Stop: &maintenancev1.Stop{Started: since},
		Wait: &maintenancev1.Wait{Reason: maintenancev1.WaitEviction, Message: "pod db-0 \x1b[2J", Since: since},
	}
}

func TestStatusSaysWhatEachHostWaitsFor(t *testing.T) {
	r := newFleetRig(t)
	r.host("linked", maintenancev1.ChangePending, drainingStatus())
	for _, object := range []client.Object{
		&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "linked"}},
		&provisioningv1.DPUNode{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "linked"}},
		&provisioningv1.DPUNode{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "alone"}},
		&maintenancev1.MaintenancePolicy{ObjectMeta: metav1.ObjectMeta{Name: "freeze"}, Spec: maintenancev1.MaintenancePolicySpec{Paused: true}},
	} {
		require.NoError(t, r.client.Create(t.Context(), object))
	}

	out, err := r.run("status")
	require.NoError(t, err)
	assert.Contains(t, out, "Not converged: 0/2 hosts and 0/0 DPUs ready\nPaused by MaintenancePolicy freeze\n")
	assert.Regexp(t, `linked +Draining +- +- +2d2h +pod db-0`, out)
	assert.Contains(t, out, "not linked to a Node:\n  default/alone\n"+linkAdvice)
	assert.NotContains(t, out, "\x1b")

	out, err = r.run("status", "-o", "json")
	require.NoError(t, err)
	var snapshot fleet.Snapshot
	require.NoError(t, json.Unmarshal([]byte(out), &snapshot))
	assert.Equal(t, "Eviction", snapshot.Hosts[1].Wait.Reason)
}

func TestStatusWaitPrintsEachChangeUntilConverged(t *testing.T) {
	r := newFleetRig(t)
	r.host("done", maintenancev1.ChangeConfirmed, maintenancev1.HostMaintenanceStatus{})
	host := r.host("last", maintenancev1.ChangeConfirmed, drainingStatus())
	out, err := r.runWatched(func() {
		host.Status = maintenancev1.HostMaintenanceStatus{Phase: maintenancev1.PhaseDone}
		require.NoError(t, r.client.Status().Update(t.Context(), host))
	}, "status", "--wait", "--timeout", "1m")
	require.NoError(t, err)
	var lines []string
	for line := range strings.Lines(out) {
		lines = append(lines, strings.TrimSpace(line[len(time.TimeOnly):]))
	}
	assert.Equal(t, []string{
		"host done: Ready",
		"host last: Draining; pod db-0 \ufffd[2J",
		"fleet: Not converged; 1/2 hosts and 0/0 DPUs ready",
		"host last: Ready",
		"fleet: Converged; 2/2 hosts and 0/0 DPUs ready",
	}, lines)
}

func TestStatusWaitFailsWithTheBlockersAtItsTimeout(t *testing.T) {
	r := newFleetRig(t)
	r.host("stuck", maintenancev1.ChangePending, drainingStatus())
	var out string
	var err error
	// On a slow machine a short timeout passes before the cluster has been read.
	for seconds := 1; out == "" && seconds < 100; seconds *= 3 {
		out, err = r.run("status", "--wait", "-o", "json", "--timeout", fmt.Sprint(seconds, "s"))
		require.ErrorContains(t, err, "timed out after")
	}
	require.ErrorContains(t, err, "HostMaintenance stuck: Draining: pod db-0")
	var snapshot fleet.Snapshot
	require.NoError(t, json.Unmarshal([]byte(out), &snapshot))
	assert.Len(t, snapshot.Blockers, 1)
}

func TestStatusAndRolloutRefuseBadArguments(t *testing.T) {
	r := fleetRig{t: t, kubeconfig: filepath.Join(t.TempDir(), "absent")}
	for args, want := range map[string]string{
		"status -o yaml":        "text or json",
		"status --timeout -1s":  "negative",
		"status":                "reading the kubeconfig",
		"rollout retry":         "name the hosts",
		"rollout retry a --all": "not both",
		"rollout puase":         "unknown command",
	} {
		_, err := r.run(strings.Fields(args)...)
		assert.ErrorContains(t, err, want, args)
	}
}
