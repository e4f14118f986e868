package workload_test

import (
	"context"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/workload"
	"github.com/pitcrew/pitcrew/internal/lab/labtest"
)

func TestMain(m *testing.M) {
	log.SetLogger(logr.Discard())
	os.Exit(labtest.Main(m))
}

type rig struct {
	*testing.T
	api       client.Client
	namespace string
	owner     client.Object
	applier   *workload.Applier
	writes    atomic.Int32
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	api, err := client.New(labtest.Cluster(t), client.Options{Scheme: kube.NewScheme()})
	require.NoError(t, err)
	r := &rig{T: t, api: api, namespace: labtest.Namespace(t, api)}
	r.owner = workload.File(r.namespace, "owner", "a", "b")
	require.NoError(t, api.Create(t.Context(), r.owner))
	r.restart()
	return r
}

// restart replaces the applier with one that remembers nothing.
func (r *rig) restart() {
	config := rest.CopyConfig(labtest.Cluster(r))
	labtest.CountWrites(config, &r.writes)
	mgr, err := manager.New(config, kube.ManagerOptions())
	require.NoError(r, err)
	r.applier, err = workload.NewApplier(mgr, workload.Options{Stack: r.namespace, Namespace: r.namespace, Guarded: []client.Object{&corev1.ConfigMap{}}, Kinds: []client.Object{
		&appsv1.DaemonSet{}, &corev1.ConfigMap{}, &corev1.ServiceAccount{}, &rbacv1.ClusterRole{}, &rbacv1.ClusterRoleBinding{},
	}})
	require.NoError(r, err)
	queue := workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedControllerRateLimiter[reconcile.Request]())
	r.Cleanup(queue.ShutDown)
	for _, events := range r.applier.Sources(handler.Funcs{}) {
		require.NoError(r, events.Start(r.Context(), queue))
	}
	go func(ctx context.Context) { _ = mgr.Start(ctx) }(r.Context())
	require.True(r, r.applier.Cache.WaitForCacheSync(r.Context()))
}

func (r *rig) objects(args ...string) []client.Object {
	b := workload.New(r.namespace, "agent", "pull", "pull").Container(corev1.Container{
		Name: "agent", Image: "agent:1", Args: args, Env: []corev1.EnvVar{workload.FieldEnv("NODE", "spec.nodeName"), {Name: "EMPTY"}},
		Resources: corev1.ResourceRequirements{Limits: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("0.5")}},
	}, workload.HostPath("dev", "/dev", ""), workload.ConfigMap("config", "config", "/etc").Only("a"), workload.ConfigMap("config", "config", "/etc").Only("b"))
	b.Pod.Spec.NodeSelector = map[string]string{"nic": "true"}
	return append(workload.Identity(r.namespace, "agent", r.namespace, workload.Rule("", "pods", "get")), workload.File(r.namespace, "config", "a", "1"), b.DaemonSet())
}

// sync returns the number of writes that it took.
func (r *rig) sync(objects ...client.Object) int32 {
	before := r.writes.Load()
	_, err := r.applier.Sync(r.Context(), workload.Set{Owner: r.owner, Name: "set", Objects: objects})
	require.NoError(r, err)
	return r.writes.Load() - before
}

func (r *rig) daemonSet() *appsv1.DaemonSet {
	set, err := kube.Find[appsv1.DaemonSet](r.Context(), r.api, r.namespace, "agent")
	require.NoError(r, err)
	return set
}

// edit patches an object as someone else would, and starts an applier that has seen it.
func (r *rig) edit(object client.Object, patch string) {
	require.NoError(r, r.api.Patch(r.Context(), object, client.RawPatch(types.JSONPatchType, []byte(patch))))
	r.restart()
}

func TestNothingIsWrittenWhileNothingChanges(t *testing.T) {
	r := newRig(t)
	assert.EqualValues(t, 5, r.sync(r.objects()...))
	assert.Zero(t, r.sync(r.objects()...))
	r.edit(r.daemonSet(), `[{"op": "add", "path": "/metadata/labels/theirs", "value": "x"}]`)
	assert.Zero(t, r.sync(r.objects()...))
}

func TestAFieldThatIsNoLongerWantedIsRemoved(t *testing.T) {
	r := newRig(t)
	r.sync(r.objects("--verbose")...)
	r.restart()
	assert.EqualValues(t, 1, r.sync(r.objects()...))
	assert.Empty(t, r.daemonSet().Spec.Template.Spec.Containers[0].Args)
}

func TestDriftIsRepaired(t *testing.T) {
	r := newRig(t)
	r.sync(r.objects()...)
	wanted := r.daemonSet().Spec
	for _, patch := range []string{
		`[{"op": "replace", "path": "/spec/template/spec/containers/0/image", "value": "other"}]`,
		`[{"op": "remove", "path": "/spec/template/spec/containers/0/resources/limits"}]`,
		`[{"op": "add", "path": "/spec/template/spec/nodeSelector/more", "value": "x"}]`,
		`[{"op": "remove", "path": "/metadata/labels/` + strings.ReplaceAll(workload.StackLabel, "/", "~1") + `"}]`,
	} {
		r.edit(r.daemonSet(), patch)
		assert.EqualValues(t, 1, r.sync(r.objects()...), patch)
		assert.Equal(t, wanted, r.daemonSet().Spec, patch)
	}

	require.NoError(t, r.api.Delete(t.Context(), r.daemonSet()))
	for deadline := time.Now().Add(time.Minute); r.daemonSet() == nil && time.Now().Before(deadline); {
		r.sync(r.objects()...)
	}
	assert.NotNil(t, r.daemonSet())
}

func TestWhatApplyingCannotUndoIsTriedOnce(t *testing.T) {
	r := newRig(t)
	r.sync(r.objects()...)
	r.edit(r.daemonSet(), `[{"op": "add", "path": "/spec/template/spec/containers/-", "value": {"name": "injected", "image": "sidecar"}}]`)
	assert.EqualValues(t, 1, r.sync(r.objects()...))
	assert.Zero(t, r.sync(r.objects()...))
}

func TestOnlyTheSetsOwnObjectsArePruned(t *testing.T) {
	r := newRig(t)
	r.sync(r.objects()...)
	theirs, kept, sibling := workload.File(r.namespace, "theirs", "a", ""), workload.File(r.namespace, "kept", "a", ""), workload.File(r.namespace, "sibling", "a", "")
	require.NoError(t, r.api.Create(t.Context(), theirs))
	_, err := r.applier.Apply(t.Context(), kept)
	require.NoError(t, err)
	_, err = r.applier.Sync(t.Context(), workload.Set{Owner: theirs, Name: "set", Objects: []client.Object{sibling}})
	require.NoError(t, err)

	spare := func(object client.Object) bool { return object.GetName() == "config" }
	outcome, err := r.applier.Sync(t.Context(), workload.Set{Owner: r.owner, Name: "set", Spare: spare})
	require.NoError(t, err)
	assert.ElementsMatch(t, []string{"DaemonSet agent", "ServiceAccount agent", "ClusterRole " + r.namespace, "ClusterRoleBinding " + r.namespace}, outcome.Leaving)
	assert.Nil(t, r.daemonSet())
	assert.True(t, apierrors.IsNotFound(r.api.Get(t.Context(), client.ObjectKey{Name: r.namespace}, &rbacv1.ClusterRole{})))
	for _, name := range []string{"theirs", "kept", "sibling", "config"} {
		assert.NoError(t, r.api.Get(t.Context(), client.ObjectKey{Namespace: r.namespace, Name: name}, &corev1.ConfigMap{}))
	}
}

func TestAStrayIsPrunedFromASetThatWasTidy(t *testing.T) {
	r := newRig(t)
	r.sync(r.objects()...)
	r.sync(r.objects()...)
	stray := workload.File(r.namespace, "stray", "a", "")
	stray.Labels = r.daemonSet().Labels
	require.NoError(t, r.api.Create(t.Context(), stray))
	require.Eventually(t, func() bool { return r.sync(r.objects()...) > 0 }, time.Minute, 10*time.Millisecond)
	assert.True(t, apierrors.IsNotFound(r.api.Get(t.Context(), client.ObjectKeyFromObject(stray), stray)))
}

func TestSomeoneElsesObjectIsNotTakenOver(t *testing.T) {
	r := newRig(t)
	require.NoError(t, r.api.Create(t.Context(), workload.File(r.namespace, "config", "a", "theirs")))
	_, err := r.applier.Sync(t.Context(), workload.Set{Owner: r.owner, Name: "set", Objects: r.objects()})
	require.ErrorContains(t, err, "ConfigMap config exists and is someone else's")
}

func TestARefusedObjectPrunesNothing(t *testing.T) {
	r := newRig(t)
	r.sync(r.objects()...)
	_, err := r.applier.Sync(t.Context(), workload.Set{Owner: r.owner, Name: "set", Objects: []client.Object{workload.File(r.namespace, "bad", "a b", "")}})
	require.ErrorContains(t, err, "applying ConfigMap bad")
	assert.NotNil(t, r.daemonSet())
}

func TestApplyingUncachedWritesOnlyWhenTheObjectsChange(t *testing.T) {
	r := newRig(t)
	config := rest.CopyConfig(labtest.Cluster(t))
	labtest.CountWrites(config, &r.writes)
	c, err := client.New(config, client.Options{Scheme: kube.NewScheme()})
	require.NoError(t, err)
	writes := func(args ...string) int32 {
		before := r.writes.Load()
		require.NoError(t, workload.ApplyUncached(t.Context(), client.WithFieldOwner(c, kube.FieldManager), r.objects(args...)))
		return r.writes.Load() - before
	}
	assert.EqualValues(t, len(r.objects()), writes("old"))
	assert.Zero(t, writes("old"))
	assert.NotZero(t, writes("new"))
	assert.Equal(t, []string{"new"}, r.daemonSet().Spec.Template.Spec.Containers[0].Args)
}
