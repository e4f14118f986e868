package servicescenarios

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/lab"
)

func items(t *testing.T, list client.ObjectList) []runtime.Object {
	t.Helper()
	objects, err := meta.ExtractList(list)
	require.NoError(t, err)
	return objects
}

// awaitHeld returns the host that a revision whose pod crashes has stopped, and the other.
func (s *site) awaitHeld() (held, spared int) {
	s.t.Helper()
	s.setValues(`{"image":"` + lab.FailImage + `"}`)
	s.await("a host waits for the new pod", func() bool {
		for held = range s.hosts {
			if wait := s.stop(held).Status.Wait; wait != nil && strings.Contains(wait.Message, "keeps restarting") {
				return true
			}
		}
		return false
	})
	spared = 1 - held
	s.never("the host is released, or the other is touched", func() bool {
		return !s.record(held).Drained || s.record(spared).Drained || !s.runs(spared, "hello")
	})
	return held, spared
}

func TestABrokenRevisionHoldsOneHostUntilItIsRevertedOrMended(t *testing.T) {
	t.Parallel()
	s := newSite(t).inOneSet().apply().converge("hello")

	held, spared := s.awaitHeld()
	s.setValues(`{"message":"hello"}`)
	s.converge("hello")
	assert.Equal(t, counts{Drains: 2, Flashes: 1, Reboots: 1}, s.counts(held), "the revert used the stop that was open")
	assert.Equal(t, counts{Drains: 1, Flashes: 1, Reboots: 1}, s.counts(spared))

	before := []int{s.counts(0).Drains, s.counts(1).Drains}
	s.awaitHeld()
	s.setValues(`{"message":"mended"}`)
	s.converge("mended")
	for i, drains := range before {
		assert.Equal(t, counts{Drains: drains + 1, Flashes: 1, Reboots: 1}, s.counts(i))
	}
}

func TestAnImageOnItsWayAServiceAndAStrangersChangeShareOneStop(t *testing.T) {
	t.Parallel()
	s, ctx := newSite(t).apply().converge("hello"), t.Context()
	image := world.lab.Manifests().UpgradeBFB
	edit(t, s.deployment, func(d *svcv1.DPUDeployment) { d.Spec.DPUs.BFB = image.Name })
	s.setValues(`{"message":"together"}`)
	s.await("the deployment has registered", func() bool { return s.waitsFor(0, maintenancev1.WaitPreparing) })

	host := s.hosts[0].Name
	stranger := maintenancev1.Change{
		Name: "bios", Requestor: maintenancev1.Requestor{Kind: "Test", Name: "bios"}, Revision: "2", Stage: maintenancev1.StagePlaybook,
		State: maintenancev1.ChangePending, Effects: maintenancev1.Effects{Drain: &maintenancev1.Drain{}},
	}
	require.NoError(t, kube.ApplyChange(ctx, world.api, host, stranger))
	s.never("the stranger's change goes alone", func() bool { return s.record(0).Drained })
	s.await("the host says what it waits for", func() bool {
		wait := s.stop(0).Status.Wait
		return wait != nil && strings.Contains(wait.Message, "is waiting for BFB "+image.Name)
	})

	require.NoError(t, world.api.Create(ctx, image))
	s.await("the stranger has its turn", func() bool { return s.stop(0).HasTurn(stranger.Name, stranger.Revision) })
	stranger.State = maintenancev1.ChangeConfirmed
	require.NoError(t, kube.ApplyChange(ctx, world.api, host, stranger))
	s.converge("together").expect(counts{Drains: 2, Flashes: 2, Reboots: 2})
	assert.Equal(t, world.lab.Images()[1].Versions, s.hosts[0].Cards[0].Arm.Versions())
}

func TestAnUpgradeSurvivesTheManagersDeaths(t *testing.T) {
	s := newSite(t).apply().converge("hello")
	s.setValues(`{"message":"survivor"}`)
	random := rand.New(rand.NewPCG(1, 2))
	for range 5 {
		time.Sleep(time.Duration(random.IntN(2500)) * time.Millisecond) // It picks the moment, and waits for nothing.
		world.lab.KillManager()
		require.NoError(t, world.lab.WaitForManager(t.Context()))
	}
	s.converge("survivor").expect(counts{Drains: 2, Flashes: 1, Reboots: 1})

	t.Log("a restart at rest changes nothing")
	versions := func() map[string]string {
		seen := map[string]string{}
		for _, kind := range []client.ObjectList{&svcv1.DPUServiceList{}, &svcv1.DPUServiceInterfaceList{}, &svcv1.DPUServiceChainList{}, &provisioningv1.DPUSetList{}} {
			require.NoError(t, world.api.List(t.Context(), kind, s.owned()))
			for _, item := range items(t, kind) {
				object := item.(metav1.Object)
				seen[object.GetName()] = string(object.GetUID()) + "/" + kube.JSONHash(object.GetGeneration())
			}
		}
		return seen
	}
	var before map[string]string
	// One service, its two interfaces, one chain and two sets.
	s.await("the old revision's interfaces are gone", func() bool { before = versions(); return len(before) == 6 })
	pod := s.pods(0)[0].UID
	world.lab.KillManager()
	require.NoError(t, world.lab.WaitForManager(t.Context()))
	s.never("a host stops", func() bool { return s.record(0).Drained || s.record(1).Drained })
	assert.Equal(t, before, versions())
	assert.Equal(t, pod, s.pods(0)[0].UID)
}
