package component

import (
	"cmp"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pitcrew/pitcrew/internal/hardware/ovs"
	"github.com/pitcrew/pitcrew/internal/kube/workload"
	"github.com/pitcrew/pitcrew/internal/kube/workload/cni"
)

// This file has the components that are pitcrew itself.

func buildCNIInstaller(b *build) {
	main := b.container("installer", b.Images.Own, orZero(b.spec.CNIInstaller).Installer, "")
	main.Args = []string{"agent", "install-cni", "--dir=/host" + cni.BinDir, "--stay"}
	if dir := b.overrides.DPUOpenvSwitchRunPath; dir != "" {
		main.Args = append(main.Args, "--ovs-run-dir="+dir)
	}
	b.daemonSet(b.start("cni-installer").Container(main, b.cniBin()))
}

func buildSwitch(b *build) {
	const tools = "/host/ovs-bin"
	section, w := orZero(b.spec.SFCController), b.start("switch", b.Switch.Cluster...)
	role := metav1.ObjectMeta{Namespace: b.Switch.Namespace, Name: w.Name}
	b.add(&rbacv1.Role{ObjectMeta: role, Rules: b.Switch.Namespaced}, &rbacv1.RoleBinding{
		ObjectMeta: role,
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: role.Name},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: b.Namespace, Name: w.Name}},
	})

	main := b.container("switch", b.Images.Own, section.Controller, section.Image)
	main.Args = []string{"agent", "switch"}
	main.Env = []corev1.EnvVar{nodeName("NODE_NAME"), {Name: "PATH", Value: tools + ":/usr/local/bin"}}
	if mtu := orZero(b.spec.Networking).HighSpeedMTU; mtu != nil {
		main.Args = append(main.Args, "--uplink-mtu="+strconv.Itoa(int(*mtu)))
	}
	// The tools must match the DPU's switch, so they are the DPU's own, with their libraries.
	o := b.overrides
	mounts := []workload.Mount{
		workload.HostPath("ovs-run", cmp.Or(o.DPUOpenvSwitchRunPath, ovs.DefaultRunDir), corev1.HostPathDirectory).At(ovs.DefaultRunDir),
		workload.HostPath("ovs-bin", cmp.Or(o.DPUOpenvSwitchBinPath, "/usr/bin"), corev1.HostPathDirectory).At(tools).ReadOnly(),
		workload.HostPath("lib", cmp.Or(o.DPUOpenvSwitchSystemSharedLibPath, "/lib"), corev1.HostPathDirectory).At("/lib").ReadOnly(),
	}
	if dir := o.DPUOpenvSwitchSystemSharedLib64Path; dir != "" {
		mounts = append(mounts, workload.HostPath("lib64", dir, corev1.HostPathDirectory).At("/lib64").ReadOnly())
	}
	if file := o.DPULinkerCachePath; file != "" {
		mounts = append(mounts, workload.HostPath("linker-cache", file, corev1.HostPathFile).At("/etc/ld.so.cache").ReadOnly())
	}
	if dir := o.DPUOptLibraryPath; dir != "" {
		mounts = append(mounts, workload.HostPath("opt", dir, corev1.HostPathDirectory).ReadOnly())
	}
	b.daemonSet(w.Container(main, mounts...))
}
