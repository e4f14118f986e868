package installer

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"helm.sh/helm/v4/pkg/release/common"
	releasev1 "helm.sh/helm/v4/pkg/release/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
)

func TestAStuckRolloutNamesItsCause(t *testing.T) {
	var d appsv1.Deployment
	d.Generation, d.Status = 2, appsv1.DeploymentStatus{ObservedGeneration: 1, Replicas: 1, UpdatedReplicas: 1, AvailableReplicas: 1}
	pods := make([]corev1.Pod, 2)
	pods[0].Name, pods[1].Name = "a", "b"
	pods[0].Status.ContainerStatuses = []corev1.ContainerStatus{{State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ErrImagePull", Message: "not found"}}}}
	pods[1].Status.ContainerStatuses = []corev1.ContainerStatus{{
		State:                corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}},
		LastTerminationState: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Message: "starting\npitcrew: unknown flag\n"}},
	}}
	assert.Equal(t, "the manager's pods: pod a: ErrImagePull: not found; pod b: CrashLoopBackOff: pitcrew: unknown flag", rolloutBlocker(&d, pods))
	d.Status.ObservedGeneration = 2
	assert.Empty(t, rolloutBlocker(&d, pods))
}

func TestAnotherVersionDoesNotKeepThePinnedImage(t *testing.T) {
	earlier := ImageValues("registry.invalid/pitcrew:v1@sha256:00")
	assert.Equal(t, Values{"image": Values{"repository": "registry.invalid/pitcrew"}}, carriedOver(earlier, true))
	assert.Equal(t, ImageValues("registry.invalid/pitcrew:v1@sha256:00"), carriedOver(earlier, false))
}

func TestAnInstallThatWasKilledBlocksOthersOnlyForAWhile(t *testing.T) {
	began := time.Now()
	r := &release{last: &releasev1.Release{Info: &releasev1.Info{Status: common.StatusPendingUpgrade, LastDeployed: began}}}
	assert.ErrorContains(t, r.checkIdle(began.Add(time.Minute)), "another install began")
	assert.NoError(t, r.checkIdle(began.Add(abandonedAfter)))
}
