package policyscenarios

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube/thirdparty"
	"github.com/pitcrew/pitcrew/internal/kube/thirdparty/nodemaintenance"
	"github.com/pitcrew/pitcrew/internal/lab/labtest"
)

// installRequests uses the maintenance operator's own CRD, if it is at hand.
func (r *rig) installRequests() {
	crds, err := thirdparty.CRDs(nodemaintenance.GroupVersion.Group)
	require.NoError(r.t, err)
	if dir := os.Getenv("PITCREW_REFERENCE_DIR"); dir != "" {
		text, err := os.ReadFile(filepath.Join(dir, "spec", "third-party-crds", "maintenance.nvidia.com_nodemaintenances.yaml"))
		require.NoError(r.t, err)
		crds[0].Spec.Versions = nil
		require.NoError(r.t, yaml.Unmarshal(text, crds[0]))
	}
	r.create(crds[0])
}

func TestAnotherOperatorsNodeMaintenanceSharesTheStop(t *testing.T) {
	r := newRig(t, "serveNodeMaintenance: true, paused: true")
	r.awaitCondition(maintenancev1.ConditionServingNodeMaintenance, "CRDMissing")
	r.installRequests()
	host := hosts(48, 1)[0]
	request := &nodemaintenance.NodeMaintenance{
		ObjectMeta: metav1.ObjectMeta{Namespace: labtest.Namespace(t, world.api), Name: host},
		Spec:       nodemaintenance.Spec{RequestorID: "nic.example.com", AdditionalRequestors: []string{"sriov.example.com"}, NodeName: host, DrainSpec: &nodemaintenance.Drain{}},
	}
	r.create(request)
	ready := func(reason string) func() bool {
		return func() bool {
			var current nodemaintenance.NodeMaintenance
			err := world.api.Get(t.Context(), client.ObjectKeyFromObject(request), &current)
			c := meta.FindStatusCondition(current.Status.Conditions, nodemaintenance.ConditionReady)
			return err == nil && c != nil && c.ObservedGeneration == current.Generation && c.Reason == reason && (c.Status == metav1.ConditionTrue) == (reason == "Ready")
		}
	}
	r.await("the request is pending", ready("Pending"))
	r.ask("bios", 0, host)
	r.await("both changes are registered", func() bool { return len(stop(host).Status.Changes) == 2 })
	r.rule("serveNodeMaintenance: true")

	r.await("the request is Ready", ready("Ready"))
	r.await("the workload has been evicted", func() bool { return r.record(host).Evictions > 0 })
	require.NoError(t, world.api.Delete(t.Context(), request))
	r.await("the deleted request stays Ready for its additional requestor", ready("Ready"))
	assert.False(t, r.hasTurn(host), "no other change is made meanwhile")

	edit(t, request, func(n *nodemaintenance.NodeMaintenance) { n.Spec.AdditionalRequestors = nil })
	r.serve(host)
	r.await("the request and its change are gone", func() bool {
		return len(stop(host).Spec.Changes) == 1 && world.api.Get(t.Context(), client.ObjectKeyFromObject(request), request.DeepCopy()) != nil
	})
	r.expectDrains(1, host)
}
