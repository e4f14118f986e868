package component

import (
	"cmp"
	"path"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	vpcv1 "github.com/pitcrew/pitcrew/api/vpc/v1alpha1"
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
	section, w := orZero(b.spec.SFCController), b.start("switch", b.Switch.Cluster...)
	b.allow(w, b.Switch.Namespace, b.Switch.Namespaced...)

	main := b.container("switch", b.Images.Own, section.Controller, section.Image)
	main.Args = []string{"agent", "switch"}
	main.Env = ovsEnv()
	if mtu := orZero(b.spec.Networking).HighSpeedMTU; mtu != nil {
		main.Args = append(main.Args, "--uplink-mtu="+strconv.Itoa(int(*mtu)))
	}
	b.daemonSet(w.Container(main, b.ovsMounts(ovs.DefaultRunDir)...))
}

func buildVPC(b *build) {
	w := b.start("vpc", workload.Rule("", "pods", "list watch"),
		workload.Rule(vpcv1.GroupVersion.Group, "ovnchassis", "list watch"), workload.Rule(vpcv1.GroupVersion.Group, "ovnchassis/status", "update"))
	certificates := workload.Rule("", "secrets", "get")
	certificates.ResourceNames = []string{vpcv1.ChassisSecret}
	b.allow(w, b.Namespace, certificates)

	section := orZero(b.spec.SFCController)
	if section.HelmChart != "" {
		section = &operatorv1.SFCControllerConfiguration{} // Its image is the chart's.
	}
	main := b.container("vpc", b.Images.Own, section.Controller, section.Image)
	// The agent names files in the run directory to ovn-controller, so it has that at the DPU's own path.
	runDir := cmp.Or(b.overrides.DPUOpenvSwitchRunPath, ovs.DefaultRunDir)
	main.Args, main.Env = []string{"agent", "vpc", "--ovs-run-dir=" + runDir, "--dhcp-plugin=/host" + cni.BinDir + "/dhcp"}, ovsEnv()
	b.daemonSet(w.Container(main, append(b.ovsMounts(runDir), b.cniBin().ReadOnly(),
		workload.HostPath("dhcp", path.Dir(vpcv1.DHCPSocket), corev1.HostPathDirectoryOrCreate),
		// The DHCP daemon enters the namespaces of pods that start after it.
		workload.HostPath("netns", "/var/run/netns", corev1.HostPathDirectoryOrCreate).Following(),
	)...))
}

// allow gives a workload's account rights in one namespace.
func (b *build) allow(w *workload.Builder, namespace string, rules ...rbacv1.PolicyRule) {
	role := metav1.ObjectMeta{Namespace: namespace, Name: w.Name}
	b.add(&rbacv1.Role{ObjectMeta: role, Rules: rules}, &rbacv1.RoleBinding{
		ObjectMeta: role,
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: role.Name},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: b.Namespace, Name: w.Name}},
	})
}

const ovsTools = "/host/ovs-bin"

func ovsEnv() []corev1.EnvVar {
	return []corev1.EnvVar{nodeName("NODE_NAME"), {Name: "PATH", Value: ovsTools + ":/usr/local/bin"}}
}

// ovsMounts has the switch's sockets at runDir. The tools must match the DPU's switch, so they are the DPU's own, with their libraries.
func (b *build) ovsMounts(runDir string) []workload.Mount {
	o := b.overrides
	mounts := []workload.Mount{
		workload.HostPath("ovs-run", cmp.Or(o.DPUOpenvSwitchRunPath, ovs.DefaultRunDir), corev1.HostPathDirectory).At(runDir),
		workload.HostPath("ovs-bin", cmp.Or(o.DPUOpenvSwitchBinPath, "/usr/bin"), corev1.HostPathDirectory).At(ovsTools).ReadOnly(),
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
	return mounts
}
