package lab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"

	gpuv1 "github.com/pitcrew/pitcrew/api/gpu/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube/thirdparty"
	kmmapi "github.com/pitcrew/pitcrew/internal/kube/thirdparty/kmm"
	"github.com/pitcrew/pitcrew/internal/kube/thirdparty/monitoring"
	"github.com/pitcrew/pitcrew/internal/lab/controlplane"
	"github.com/pitcrew/pitcrew/internal/lab/kmm"
)

// The GPU manifests, and the drivers that they ask for.
const (
	GPUManifest        = "gpu.yaml"
	GPUUpgradeManifest = "gpu-upgrade.yaml"
	// DPUUpgradeManifest changes only the DPUs' image.
	DPUUpgradeManifest = upgradeManifest
	// UpgradeManifest changes the DPUs' image, the NIC driver and the GPU driver together.
	UpgradeManifest = "upgrade.yaml"

	GPUNamespace   = "kube-amd-gpu"
	GPUDriver      = "6.3.3"
	NewerGPUDriver = "6.4.1"

	// Every host's GPU has these PCI device IDs.
	gpuDevice, gpuVirtualFunction = "74a1", "74b5"
)

// gpuRig is the GPUs' part of a lab.
type gpuRig struct {
	kmm *kmm.Operator
	// vfio has, by host, the boot in which its GPU was bound to VFIO.
	vfio sync.Map
}

// gpuValues fill in the template "deviceconfig".
type gpuValues struct {
	Namespace, Repository, Version string
	AtOnce                         int
}

// KMM returns the stand-in for Kernel Module Management, which knows what each host has loaded.
func (l *Lab) KMM() *kmm.Operator { return l.gpus.kmm }

// startGPUs runs after startNICs, and before the observers, the hosts' Nodes and the manager are started.
func (l *Lab) startGPUs(ctx context.Context) error {
	crds, err := thirdparty.CRDs(kmmapi.GroupVersion.Group, monitoring.GroupVersion.Group)
	if err != nil {
		return err
	}
	if err := l.management.InstallCRDs(ctx, crds); err != nil {
		return err
	}
	l.gpus.kmm, err = kmm.New(l.management.ConfigFor(controlplane.Simulator), kmm.Options{
		Registry: l.Registry(), BuildTime: l.options.HardwareTime / 5, Log: l.log.WithName("kmm"),
		Boot: func(node string) (string, bool) {
			host := l.Host(node)
			if host == nil {
				return "", false
			}
			state := host.currentState()
			return state.bootID, state.reachable
		},
		OnLoad: func(node string, host kmm.Host) { l.recorder.gpuDriverLoaded(node, host.Version()) },
	})
	if err != nil {
		return fmt.Errorf("starting the stand-in for KMM: %w", err)
	}
	l.tasks.run(l.gpus.kmm.Run)

	config := func(version string) gpuValues {
		return gpuValues{GPUNamespace, l.Registry().Host + "/amd/amdgpu", version, cmp.Or(l.options.MaxUnavailable, NICUpgradesAtOnce)}
	}
	return errors.Join(
		l.WriteManifest(GPUManifest, config(GPUDriver)),
		l.WriteManifest(GPUUpgradeManifest, config(NewerGPUDriver)),
		l.WriteManifest(UpgradeManifest, struct {
			DPU manifestValues
			NIC nicValues
			GPU gpuValues
		}{manifestValues{Namespace: Namespace, Image: l.images[1]}, l.nicPolicy(NewerNICDriver), config(NewerGPUDriver)}),
	)
}

func isPrivileged(container *corev1.Container) bool {
	security := container.SecurityContext
	return security != nil && security.Privileged != nil && *security.Privileged
}

func rebootsFromWithin(pod *corev1.Pod) bool {
	command := pod.Spec.Containers[0].Command
	return len(command) > 0 && command[0] == "/nsenter"
}

// rebootFromWithin reboots the pod's own host, if that is still in the boot that the pod is given.
func (l *Lab) rebootFromWithin(ctx context.Context, pod *corev1.Pod) error {
	container, host := &pod.Spec.Containers[0], l.Host(pod.Spec.NodeName)
	switch {
	case host == nil:
		return fmt.Errorf("the Node %s is no host", pod.Spec.NodeName)
	case !pod.Spec.HostPID || !isPrivileged(container):
		return errors.New("nsenter: cannot open /proc/1/ns: permission denied")
	case len(container.Args) > 0 && container.Args[0] != host.BootID():
		return nil
	}
	return host.Reboot(ctx, false)
}

func isVFIOWorker(pod *corev1.Pod) bool { return pod.Labels[gpuv1.WorkerActionLabel] != "" }

// bindVFIO succeeds if the host has one of the devices that the pod is given. A virtual function needs GIM.
func (l *Lab) bindVFIO(_ context.Context, pod *corev1.Pod) error {
	container, host := &pod.Spec.Containers[0], l.Host(pod.Spec.NodeName)
	if host == nil || !isPrivileged(container) {
		return errors.New("/sys is read-only")
	}
	found := slices.Contains(container.Args, gpuDevice) || (slices.Contains(container.Args, gpuVirtualFunction) && l.KMM().Host(host.Name).Module == "gim")
	switch binds := pod.Labels[gpuv1.WorkerActionLabel] == gpuv1.LoadVFIO; {
	case binds && !found:
		return fmt.Errorf("no AMD device has one of the IDs %v", container.Args)
	case binds:
		l.gpus.vfio.Store(host.Name, host.BootID())
	case found || l.KMM().Host(host.Name).Module == "":
		l.gpus.vfio.Delete(host.Name)
	}
	return nil
}

// BoundToVFIO reports whether the host's GPU has been bound to VFIO in its current boot.
func (h *Host) BoundToVFIO() bool {
	boot, _ := h.lab.gpus.vfio.Load(h.Name)
	return boot == h.BootID()
}
