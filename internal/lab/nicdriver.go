package lab

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	nicv1 "github.com/pitcrew/pitcrew/api/nic/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube/registry"
)

// This file plays the NIC driver's pod: its init container, its image and its module.

const (
	// driverRetry is how soon the kubelet tries again what has failed.
	driverRetry = 500 * time.Millisecond
	// crashLoop is the restart count that a driver which cannot load reaches at once.
	crashLoop = 11
)

// NICLoadTime is how long a driver takes to load, in a lab with that hardware time.
func NICLoadTime(hardware time.Duration) time.Duration { return hardware / 10 }

// driverRun is one driver pod in one boot of its host.
type driverRun struct {
	bootID   string
	restarts int32
	// annotated and initialized are the init container's progress.
	annotated, initialized bool
	// version is known once the image has been pulled.
	version string
	started time.Time
	loaded  bool
}

func (l *Lab) nicDriver() behaviour {
	return behaviour{
		matches: func(pod *corev1.Pod) bool {
			return pod.Spec.Containers[0].Name == "mofed-container" && l.Host(pod.Spec.NodeName) != nil
		},
		report: l.reportDriver, stopped: l.unloadDriver,
	}
}

// BreakNICDriver has every driver that starts on the host from now on crash, or ends that.
func (h *Host) BreakNICDriver(broken bool) { h.nicBroken.Store(broken) }

func (l *Lab) reportDriver(ctx context.Context, pod *corev1.Pod) (*corev1.Pod, error) {
	host := l.Host(pod.Spec.NodeName)
	l.nics.mu.Lock()
	run := l.nics.runs[pod.UID]
	l.nics.mu.Unlock()
	if bootID := host.BootID(); run.bootID != bootID {
		if !run.started.IsZero() {
			run.restarts++
		}
		run = driverRun{bootID: bootID, restarts: run.restarts}
	}
	waiting, err := l.advanceDriver(ctx, host, pod, &run)
	l.nics.mu.Lock()
	l.nics.runs[pod.UID] = run
	l.nics.mu.Unlock()
	if err != nil {
		return nil, err
	}
	return withDriverStatus(pod, run, waiting), nil
}

// advanceDriver takes a pod as far as it can go now, and says why its driver container does not run, if it does not.
func (l *Lab) advanceDriver(ctx context.Context, host *Host, pod *corev1.Pod, run *driverRun) (waiting string, err error) {
	later := func(d time.Duration) { time.AfterFunc(d, func() { l.kubelet.wake(host.Name) }) }
	if run.started.IsZero() {
		if waiting, err = l.startDriver(ctx, pod, run); err != nil || waiting != "" {
			if !run.annotated || run.initialized {
				later(driverRetry)
			}
			return waiting, err
		}
		if run.started = time.Now(); host.nicBroken.Load() || run.version == "" {
			run.restarts += crashLoop
			run.version = ""
		}
	}
	switch rest := time.Until(run.started.Add(NICLoadTime(l.options.HardwareTime))); {
	case run.version == "":
		return "CrashLoopBackOff", nil
	case rest > 0:
		later(rest)
	case !run.loaded:
		run.loaded = true
		l.recorder.nicDriverLoaded(host.Name, run.version)
	}
	return "", nil
}

func (l *Lab) startDriver(ctx context.Context, pod *corev1.Pod, run *driverRun) (waiting string, err error) {
	for _, volume := range pod.Spec.Volumes {
		if volume.ConfigMap == nil {
			continue
		}
		if _, err := l.core.CoreV1().ConfigMaps(pod.Namespace).Get(ctx, volume.ConfigMap.Name, metav1.GetOptions{}); apierrors.IsNotFound(err) {
			return "ContainerCreating", nil
		} else if err != nil {
			return "", err
		}
	}
	node, err := l.core.CoreV1().Nodes().Get(ctx, pod.Spec.NodeName, metav1.GetOptions{})
	if err != nil {
		return "", err
	}
	if !run.initialized && len(pod.Spec.InitContainers) > 0 {
		if run.initialized, err = l.awaitSafeLoad(ctx, node, pod.Spec.InitContainers[0], run); err != nil || !run.initialized {
			return "PodInitializing", err
		}
	}
	image := pod.Spec.Containers[0].Image
	repository, tag := image[:max(0, strings.LastIndex(image, ":"))], image[strings.LastIndex(image, ":")+1:]
	if !l.canPull(ctx, pod, repository, tag) {
		return "ImagePullBackOff", nil
	}
	run.version = driverVersion(tag, node)
	return "", nil
}

// awaitSafeLoad does what NVIDIA's init container does, and reports whether it has ended.
func (l *Lab) awaitSafeLoad(ctx context.Context, node *corev1.Node, container corev1.Container, run *driverRun) (bool, error) {
	flags := map[string]string{}
	for _, arg := range container.Args {
		flag, value, _ := strings.Cut(arg, "=")
		flags[flag] = value
	}
	source, err := l.core.CoreV1().ConfigMaps(flags["--configmap-namespace"]).Get(ctx, flags["--configmap-name"], metav1.GetOptions{})
	if err != nil {
		return false, err
	}
	var config struct {
		SafeDriverLoad struct {
			Enable     bool
			Annotation string
		}
	}
	if err := json.Unmarshal([]byte(source.Data[flags["--configmap-key"]]), &config); err != nil {
		return false, err
	}
	switch safe := config.SafeDriverLoad; {
	case run.annotated:
		return !metav1.HasAnnotation(node.ObjectMeta, safe.Annotation), nil
	case safe.Enable:
		patch := fmt.Appendf(nil, `{"metadata": {"annotations": {%q: "true"}}}`, safe.Annotation)
		_, err := l.core.CoreV1().Nodes().Patch(ctx, node.Name, types.MergePatchType, patch, metav1.PatchOptions{})
		run.annotated = err == nil
		return false, err
	}
	return true, nil
}

// canPull asks the lab's registry, and no other. An image that compiles on the
// node counts as present for any version, as at NVIDIA, and a precompiled one must have been pushed.
func (l *Lab) canPull(ctx context.Context, pod *corev1.Pod, repository, tag string) bool {
	if !strings.HasPrefix(repository, l.nics.registry.Host+"/") {
		return true
	}
	source := registry.Repository{Name: repository}
	for _, reference := range pod.Spec.ImagePullSecrets {
		if secret, err := l.core.CoreV1().Secrets(pod.Namespace).Get(ctx, reference.Name, metav1.GetOptions{}); err == nil {
			source.Secrets = append(source.Secrets, secret)
		}
	}
	tags, err := registry.Tags(ctx, source)
	return err == nil && (tags.Has(tag) || !strings.Contains(tag, HostKernel))
}

// driverVersion returns the version in a tag, or "" if the image is for another system than the Node's.
func driverVersion(tag string, node *corev1.Node) string {
	label := func(key, fallback string) string {
		if value := node.Labels[key]; value != "" {
			return value
		}
		return fallback
	}
	system := "-" + label(nicv1.OSLabel, "ubuntu") + label(nicv1.OSVersionLabel, "22.04") + "-" + label(corev1.LabelArchStable, "amd64")
	version, fits := strings.CutSuffix(tag, system)
	if !fits {
		return ""
	}
	return strings.TrimSuffix(version, "-"+label(nicv1.KernelLabel, HostKernel))
}

func (l *Lab) unloadDriver(pod *corev1.Pod) {
	l.nics.mu.Lock()
	run := l.nics.runs[pod.UID]
	delete(l.nics.runs, pod.UID)
	l.nics.mu.Unlock()
	if run.loaded {
		neighbours, _ := l.kubelet.pods.ByIndex(indexByNode, pod.Spec.NodeName) // It fails only for an unknown index.
		l.recorder.nicDriverUnloaded(pod.Spec.NodeName, slices.ContainsFunc(neighbours, holdsNIC))
	}
}

// holdsNIC reports whether a pod has the NIC open, going by what it runs and not by how pitcrew labels it.
func holdsNIC(item any) bool {
	pod, ok := item.(*corev1.Pod)
	if !ok || pod.Status.Phase != corev1.PodRunning {
		return false
	}
	for _, container := range pod.Spec.Containers {
		for resource := range container.Resources.Limits {
			if strings.HasPrefix(string(resource), "rdma/") || resource == "nvidia.com/hostdev" {
				return true
			}
		}
		if slices.Contains([]string{"rdma-shared-dp", "kube-sriovdp", "doca-telemetry-service"}, container.Name) {
			return true
		}
	}
	return slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool {
		return v.HostPath != nil && strings.HasPrefix(v.HostPath.Path, "/dev/infiniband")
	})
}

// withDriverStatus returns a copy of the pod as a kubelet would report it, or nil if it is so already.
func withDriverStatus(pod *corev1.Pod, run driverRun, waiting string) *corev1.Pod {
	container := pod.Spec.Containers[0]
	status := corev1.ContainerStatus{Name: container.Name, Image: container.Image, Ready: run.loaded, Started: &run.loaded, RestartCount: run.restarts}
	if waiting != "" {
		status.State.Waiting = &corev1.ContainerStateWaiting{Reason: waiting}
	} else {
		status.State.Running = &corev1.ContainerStateRunning{StartedAt: metav1.NewTime(run.started.Truncate(time.Second))}
	}
	if equality.Semantic.DeepEqual(pod.Status.ContainerStatuses, []corev1.ContainerStatus{status}) {
		return nil
	}
	pod = withStatus(pod, program{})
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{status}
	if run.started.IsZero() {
		pod.Status.Phase = corev1.PodPending
	}
	for i := range pod.Status.Conditions {
		c := &pod.Status.Conditions[i]
		if (!run.loaded && (c.Type == corev1.PodReady || c.Type == corev1.ContainersReady)) || (waiting == "PodInitializing" && c.Type == corev1.PodInitialized) {
			c.Status = corev1.ConditionFalse
		}
	}
	return pod
}
