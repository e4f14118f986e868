package scenarios

import (
	"encoding/json"
	"maps"
	"net/http"
	"os"
	"path"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	agentconfig "github.com/pitcrew/pitcrew/internal/agent/config"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/lab"
)

func (f *fleet) joinedNode(host int) *corev1.Node {
	node, _ := kube.Find[corev1.Node](f.t.Context(), world.dpuCluster, "", f.dpuName(host, 0))
	return node
}

func TestRollingUpdateTakesOneHostAtATimeAndFirstProvisioningDoesNot(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 3)
	mostDown := func(reboots int) int {
		most := 0
		f.await("every host has been through its stop", func() bool {
			down, finished := 0, 0
			for _, record := range world.lab.Ledger().Hosts {
				if record.Name < f.hosts[0].Name || record.Name > f.hosts[2].Name {
					continue
				}
				if record.Drained || record.Unreachable {
					down++
				} else if record.Reboots == reboots {
					finished++
				}
			}
			most = max(most, down)
			return finished == len(f.hosts)
		})
		return most
	}
	f.apply()
	assert.Greater(t, mostDown(1), 1)
	f.converge()
	assert.Equal(t, map[provisioningv1.DPUPhase]int32{provisioningv1.DPUReady: 3}, find[provisioningv1.DPUSet](lab.Namespace, f.set.Name).Status.DPUStatistics)

	f.useImage(1)
	assert.Equal(t, 1, mostDown(2))
	f.converge()
	for host := range f.hosts {
		f.expect(host, counts{Drains: 2, Flashes: 2, Reboots: 2})
		f.expectImage(host, 1)
	}
}

func TestOnDeleteOnlyMarksADPUUntilItIsDeleted(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 1)
	f.set.Spec.Strategy = provisioningv1.DPUSetStrategy{Type: provisioningv1.OnDeleteStrategyType}
	f.apply().converge().useImage(1)
	f.await("the DPU is outdated", func() bool { return f.dpu(0).Status.Outdated != nil })
	assert.Equal(t, provisioningv1.ReasonOutdatedBFB, f.dpu(0).Status.Outdated.Reason)
	f.never("the host is drained", func() bool { return f.record(0).Drains > 1 })

	require.NoError(t, world.api.Delete(t.Context(), f.dpu(0)))
	f.converge().expect(0, counts{Drains: 2, Flashes: 2, Reboots: 2})
	f.expectImage(0, 1)
	assert.Nil(t, f.dpu(0).Status.Outdated)
}

func TestSecondSetForADeviceCollidesAndADeselectedDeviceLosesItsDPU(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 1)
	rival := f.set.DeepCopy()
	rival.Name += "-rival"
	f.apply().converge().create(rival)

	f.awaitCondition(func() []metav1.Condition {
		return find[provisioningv1.DPUSet](lab.Namespace, rival.Name).Status.Conditions
	},
		provisioningv1.DPUSetCondReady, "Collision", f.dpuName(0, 0))
	f.await("the DPU has the collision label", func() bool { return f.dpu(0).Labels[provisioningv1.CollisionLabelPrefix+rival.Name] != "" })
	require.NoError(t, world.api.Delete(t.Context(), rival))
	f.await("the label is gone", func() bool { return f.dpu(0).Labels[provisioningv1.CollisionLabelPrefix+rival.Name] == "" })

	edit(t, f.nodes[0], func(n *provisioningv1.DPUNode) { delete(n.Labels, testLabel) })
	f.await("the DPU and its Node are gone", func() bool { return f.dpu(0).Name == "" && f.joinedNode(0) == nil })
	f.expect(0, oneStop)
}

func TestNodeLabelsFollowTheSetWithoutAStop(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 1)
	f.set.Spec.DPUTemplate.Spec.Cluster = &provisioningv1.ClusterSpec{
		NodeLabels: map[string]string{"example.com/old": "1"}, NodeAnnotations: map[string]string{"example.com/note": "hello"},
	}
	f.apply().converge()
	assert.Subset(t, f.joinedNode(0).Labels, map[string]string{"example.com/old": "1", provisioningv1.DPUNodeNameLabel: f.hosts[0].Name})
	assert.Equal(t, "hello", f.joinedNode(0).Annotations["example.com/note"])
	want := maps.Clone(f.joinedNode(0).Labels)
	delete(want, "example.com/old")
	want["example.com/new"] = "2"

	edit(t, f.set, func(s *provisioningv1.DPUSet) {
		s.Spec.DPUTemplate.Spec.Cluster = &provisioningv1.ClusterSpec{NodeLabels: map[string]string{"example.com/new": "2"}}
	})
	f.await("the Node has the new labels", func() bool { return maps.Equal(want, f.joinedNode(0).Labels) })
	assert.NotContains(t, f.joinedNode(0).Annotations, "example.com/note")
	f.converge().expect(0, oneStop)
}

func TestDPUWithoutASetIsProvisionedAndFollowsItsOwnImage(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 1)
	template := f.set.Spec.DPUTemplate.Spec
	dpu := &provisioningv1.DPU{
		ObjectMeta: metav1.ObjectMeta{Namespace: lab.Namespace, Name: f.dpuName(0, 0)},
		Spec: provisioningv1.DPUSpec{
			DPUNodeName: f.hosts[0].Name, DPUDeviceName: f.nodes[0].Spec.DPUs[0].Name, SerialNumber: f.hosts[0].Cards[0].Serial,
			BFB: template.BFB.Name, DPUFlavor: template.DPUFlavor, NodeEffect: template.NodeEffect,
		},
	}
	f.create(f.nodes[0])
	f.create(dpu)
	readyWith := func(image int) {
		f.await("the DPU is Ready", func() bool {
			status := f.dpu(0).Status
			return status.Phase == provisioningv1.DPUReady && status.BFBVersion == world.lab.Images()[image].Versions.DOCA
		})
		f.expectImage(0, image)
	}
	readyWith(0)
	edit(t, dpu, func(d *provisioningv1.DPU) { d.Spec.BFB = world.lab.Images()[1].Name })
	readyWith(1)
	f.expect(0, counts{Drains: 2, Flashes: 2, Reboots: 2})
}

func TestJoinTokenOutlastsASlowRebootAndEndsWithTheJoin(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 1)
	f.hosts[0].HoldReboot()
	f.apply().awaitWait(0, maintenancev1.WaitExternalReboot)
	var first *metav1.Time
	f.await("a token is issued", func() bool {
		progress := f.dpu(0).Status.Progress
		if progress != nil {
			first = progress.JoinExpires
		}
		return first != nil
	})
	f.await("its first life is over", func() bool { return time.Now().After(first.Add(time.Second)) })
	assert.True(t, f.dpu(0).Status.Progress.JoinExpires.After(time.Now()))
	f.hosts[0].ReleaseReboot()
	f.converge().expect(0, oneStop)

	var secrets corev1.SecretList
	require.NoError(t, world.dpuCluster.List(t.Context(), &secrets, client.InNamespace(metav1.NamespaceSystem)))
	for _, secret := range secrets.Items {
		assert.NotContains(t, string(secret.Data["description"]), f.dpuName(0, 0))
	}
	var join corev1.Secret
	require.NoError(t, world.api.Get(t.Context(), client.ObjectKey{Namespace: lab.Namespace, Name: provisioningv1.JoinSecretName(f.dpuName(0, 0))}, &join))
	require.Len(t, join.OwnerReferences, 1)
	assert.Equal(t, f.dpu(0).UID, join.OwnerReferences[0].UID, "the spent command goes with the DPU")
}

func TestCredentialsOfAnInstallReachOnlyTheirDPUAndDieWithIt(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 2).apply().converge()
	card := f.hosts[0].Cards[0]
	data, _, err := card.Arm.File(agentconfig.Path)
	require.NoError(t, err)
	identity, err := agentconfig.Parse(data)
	require.NoError(t, err)
	config := rest.AnonymousClientConfig(world.lab.Config())
	config.BearerToken = identity.Token
	agent, err := client.New(config, client.Options{Scheme: kube.NewScheme(), Mapper: world.api.RESTMapper()})
	require.NoError(t, err)
	get := func(object client.Object, name string) error {
		return agent.Get(t.Context(), client.ObjectKey{Namespace: lab.Namespace, Name: name}, object)
	}

	require.NoError(t, get(&provisioningv1.DPU{}, f.dpuName(0, 0)))
	assert.True(t, apierrors.IsForbidden(get(&provisioningv1.DPU{}, f.dpuName(1, 0))))
	assert.True(t, apierrors.IsForbidden(get(&corev1.Secret{}, provisioningv1.BMCSharedPasswordSecretName)))
	assert.Error(t, agent.Status().Patch(t.Context(), f.dpu(0), client.RawPatch(types.MergePatchType, []byte(`{"status":{"phase":"Error"}}`))))

	uri := card.BMC.LastImageURI()
	response, err := http.Get("http://" + uri)
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	assert.Equal(t, http.StatusNotFound, response.StatusCode, "the URL has died with the install")
	var events corev1.EventList
	require.NoError(t, world.api.List(t.Context(), &events))
	visible, err := json.Marshal([]any{f.dpu(0), f.stop(0), events})
	require.NoError(t, err)
	logged, err := os.ReadFile(world.lab.Path(lab.LogDir, "manager.log"))
	require.NoError(t, err)
	for _, secret := range []string{path.Base(path.Dir(uri)), identity.Token, card.BMC.Password()} {
		assert.NotContains(t, string(visible)+string(logged), secret)
	}

	f.useImage(1)
	f.converge()
	f.await("the erased OS's token is void", func() bool { return apierrors.IsUnauthorized(get(&provisioningv1.DPU{}, f.dpuName(0, 0))) })
}
