package maintenance

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/kubernetes"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/lab/labtest"
	"github.com/pitcrew/pitcrew/internal/maintenance/drain"
)

// podRig is a stopped host with pods, and no kubelet: a pod that is evicted stays, terminating.
type podRig struct {
	*testing.T
	v *visit
	// name is that of the Node and of the pods' namespace.
	name string
}

func newPodRig(t *testing.T, effects maintenancev1.Effects) *podRig {
	t.Parallel()
	change := newChange("a", maintenancev1.StageNIC, maintenancev1.RebootNone)
	change.Effects = effects
	r := &podRig{T: t, v: stopFor(change)}
	r.v.hostReconciler = &hostReconciler{drainer: drain.New(kubernetes.NewForConfigOrDie(labtest.Cluster(t)), func(string) {})}
	r.v.Client = newClient(t)
	r.name = labtest.Namespace(t, r.v.Client)
	r.v.host.Name, r.v.node = r.name, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: r.name}}
	return r
}

// pod adds a running pod that a controller of that kind owns, if one is given.
func (r *podRig) pod(name, owner string, edits ...func(*corev1.Pod)) *corev1.Pod {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: r.name, Name: name, Labels: map[string]string{"name": name}},
		Spec:       corev1.PodSpec{NodeName: r.name, Containers: []corev1.Container{{Name: "main", Image: "main"}}},
	}
	if owner != "" {
		pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: owner, Name: "owner", UID: "1", Controller: new(true)}}
	}
	for _, edit := range edits {
		edit(pod)
	}
	require.NoError(r, r.v.Client.Create(r.Context(), pod))
	r.setPhase(pod, corev1.PodRunning)
	return pod
}

func (r *podRig) setPhase(pod *corev1.Pod, phase corev1.PodPhase) {
	pod.Status.Phase = phase
	require.NoError(r, r.v.Client.Status().Update(r.Context(), pod))
}

func volume(source corev1.VolumeSource) func(*corev1.Pod) {
	return func(pod *corev1.Pod) { pod.Spec.Volumes = []corev1.Volume{{Name: "v", VolumeSource: source}} }
}

func hostPath(path string) func(*corev1.Pod) {
	return volume(corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: path}})
}

// left returns what the stop waits for, with the namespace taken out of the lines.
func (r *podRig) left() podsLeft {
	left, err := r.v.clearPods(r.Context(), wantedEffects(active(r.v.host)))
	require.NoError(r, err)
	for i := range left.lines {
		left.lines[i] = strings.TrimPrefix(left.lines[i], "pod "+r.name+"/")
	}
	return left
}

func (r *podRig) grace(name string) *int64 {
	pod, err := kube.Find[corev1.Pod](r.Context(), r.v.Client, r.name, name)
	require.NoError(r, err)
	return pod.DeletionGracePeriodSeconds
}

func TestNoPodIsEvictedWhileOneMayNotBe(t *testing.T) {
	r := newPodRig(t, maintenancev1.Effects{Drain: &maintenancev1.Drain{PodSelector: "name!=other", TimeoutSeconds: 7}})
	r.pod("bare", "")
	r.pod("scratch", "ReplicaSet", volume(corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}))
	r.pod("web", "ReplicaSet")
	r.pod("daemon", "DaemonSet")
	r.pod("other", "")
	assert.Equal(t, podsLeft{maintenancev1.WaitEviction, []string{
		"bare has no controller to bring it back, and the drain lacks force",
		"scratch would lose an emptyDir volume, and the drain lacks deleteEmptyDir",
	}, 7 * time.Second}, r.left())
	assert.Nil(t, r.grace("web"))

	spec := r.v.host.Spec.Changes[0].Effects.Drain
	spec.Force, spec.DeleteEmptyDir = true, true
	assert.Equal(t, []string{"bare is terminating", "scratch is terminating", "web is terminating"}, r.left().lines)
	assert.NotNil(t, r.grace("web"))
	assert.Nil(t, r.grace("daemon"))
	assert.Nil(t, r.grace("other"))
}

func TestADrainCanDeleteOnlyADevicesUsersPastTheirBudget(t *testing.T) {
	users := &maintenancev1.DeviceUsers{HostPaths: []string{"/dev/dri"}}
	r := newPodRig(t, maintenancev1.Effects{Drain: &maintenancev1.Drain{Only: users, Delete: true, GracePeriodSeconds: new(int64(9))}})
	r.pod("user", "ReplicaSet", hostPath("/dev/dri/card0"))
	r.pod("bare", "")
	require.NoError(t, r.v.Client.Create(t.Context(), &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Namespace: r.name, Name: "all"},
		Spec:       policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{}, MaxUnavailable: new(intstr.FromInt32(0))},
	}))
	assert.Equal(t, []string{"user is terminating"}, r.left().lines)
	assert.Equal(t, new(int64(9)), r.grace("user"))
}

func TestAReplacementThatIgnoresTheCordonIsNotChased(t *testing.T) {
	r := newPodRig(t, maintenancev1.Effects{Drain: &maintenancev1.Drain{}})
	pod := r.pod("tolerant", "ReplicaSet", func(pod *corev1.Pod) {
		pod.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	})
	r.pod("web", "ReplicaSet")
	r.v.host.Status.Stop.Started = pod.CreationTimestamp
	assert.Equal(t, []string{"web is terminating"}, r.left().lines)
	r.v.host.Status.Stop.Started.Time = pod.CreationTimestamp.Add(time.Second)
	assert.Equal(t, []string{"tolerant is terminating", "web is terminating"}, r.left().lines)
}

func TestTheDrainWaitsForPodsToFinish(t *testing.T) {
	r := newPodRig(t, maintenancev1.Effects{Drain: &maintenancev1.Drain{}, WaitForCompletion: &maintenancev1.Completion{PodSelector: "name=job"}})
	job := r.pod("job", "Job")
	r.pod("web", "ReplicaSet")
	r.v.now = epoch.Add(1000 * time.Hour)
	assert.Equal(t, podsLeft{reason: maintenancev1.WaitCompletion, lines: []string{"job has not finished"}}, r.left())
	assert.Nil(t, r.grace("web"))

	r.setPhase(job, corev1.PodSucceeded)
	require.Eventually(t, func() bool { return r.left().reason == maintenancev1.WaitEviction }, time.Minute, 10*time.Millisecond)
	assert.NotNil(t, r.grace("web"))
}

func TestTheWaitForPodsToFinishEndsAtItsTimeout(t *testing.T) {
	r := newPodRig(t, maintenancev1.Effects{WaitForCompletion: &maintenancev1.Completion{PodSelector: "name=job", TimeoutSeconds: 60}})
	r.pod("job", "Job")
	r.v.now = epoch.Add(60 * time.Second)
	assert.NotEmpty(t, r.left().lines)
	r.v.now = epoch.Add(61 * time.Second)
	assert.Empty(t, r.left().lines)
}

func TestDeviceUsersThatNoDrainTakesAreNamed(t *testing.T) {
	r := newPodRig(t, maintenancev1.Effects{DeviceUsers: &maintenancev1.DeviceUsers{
		Resources: []corev1.ResourceName{"rdma/a"}, HostPaths: []string{"/dev/infiniband"}, Label: "uses", ExemptLabel: "stays",
	}})
	r.pod("exporter", "DaemonSet", func(pod *corev1.Pod) { pod.Labels["uses"] = "true" })
	r.pod("mounts", "DaemonSet", hostPath("/dev//infiniband/"))
	r.pod("requests", "", func(pod *corev1.Pod) {
		pod.Spec.Containers[0].Resources.Limits = corev1.ResourceList{"rdma/a": resource.MustParse("1")}
	})
	r.pod("exempt", "", hostPath("/dev/infiniband"), func(pod *corev1.Pod) { pod.Labels["stays"] = "true" })
	r.pod("whole-dev", "", hostPath("/dev"))
	r.pod("lookalike", "", hostPath("/dev/infiniband2"))
	r.setPhase(r.pod("ended", "", hostPath("/dev/infiniband")), corev1.PodFailed)
	assert.Equal(t, podsLeft{maintenancev1.WaitDeviceUsers, []string{
		"exporter has the label uses", "mounts mounts /dev//infiniband/", "requests requests rdma/a",
	}, 10 * time.Minute}, r.left())
	assert.Nil(t, r.grace("requests"))
}
