package stack

import (
	"cmp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	nicv1 "github.com/pitcrew/pitcrew/api/nic/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube/workload"
	"github.com/pitcrew/pitcrew/internal/kube/workload/cni"
)

const (
	// rolePrefix keeps our roles apart from those of, say, a Multus that someone else installed.
	rolePrefix = "pitcrew-nic-"

	nodeCritical    = "system-node-critical"
	clusterCritical = "system-cluster-critical"

	readVerbs = "get list watch"
	allVerbs  = "get list watch create update patch delete"
)

// build is one component in the making.
type build struct {
	Site
	spec      *spec
	image     *nicv1.ImageSpec
	component string
	objects   []client.Object
}

func (b *build) add(objects ...client.Object) { b.objects = append(b.objects, objects...) }

// start begins a workload.
func (b *build) start(name string) *workload.Builder {
	w := workload.New(b.Namespace, name, b.image.ImagePullSecrets...)
	w.Pod.Labels = map[string]string{nicv1.StateLabel: b.component}
	return w
}

// account adds the ServiceAccount for some pods, and returns its name. Pods that
// need no permission get none, except on OpenShift, where privilege itself is one.
func (b *build) account(name string, rules ...rbacv1.PolicyRule) string {
	switch {
	case len(rules) > 0:
		b.add(workload.Identity(b.Namespace, name, rolePrefix+name, rules...)...)
	case b.OpenShift:
		b.add(&corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: b.Namespace, Name: name}})
	default:
		return ""
	}
	if b.OpenShift {
		role := metav1.ObjectMeta{Namespace: b.Namespace, Name: rolePrefix + name}
		privileged := workload.Rule("security.openshift.io", "securitycontextconstraints", "use")
		privileged.ResourceNames = []string{"privileged"}
		b.add(&rbacv1.Role{ObjectMeta: role, Rules: []rbacv1.PolicyRule{privileged}}, &rbacv1.RoleBinding{
			ObjectMeta: role,
			RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: role.Name},
			Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: b.Namespace, Name: name}},
		})
	}
	return name
}

// container returns a privileged container of the component's image, with the resources that the policy gives its name.
func (b *build) container(name string, command ...string) corev1.Container {
	container := corev1.Container{Name: name, Image: b.image.Reference(), Command: command, SecurityContext: &corev1.SecurityContext{Privileged: new(true)}}
	if i := slices.IndexFunc(b.image.ContainerResources, func(r nicv1.ResourceRequirements) bool { return r.Name == name }); i >= 0 {
		container.Resources.Requests, container.Resources.Limits = b.image.ContainerResources[i].Requests, b.image.ContainerResources[i].Limits
	}
	return container
}

// file adds a ConfigMap with a configuration that the workload reads at its start.
func (b *build) file(w *workload.Builder, name, key, content string) {
	content = withoutBOM(content)
	b.add(workload.File(b.Namespace, name, key, content))
	w.RestartOn([]byte(content))
}

// withoutBOM drops what some editors begin a file with, and no JSON decoder takes.
func withoutBOM(text string) string { return strings.TrimPrefix(text, "\uFEFF") }

// Tolerations returns those of every DaemonSet.
func Tolerations(s *nicv1.NicClusterPolicySpec) []corev1.Toleration {
	return append(slices.Clone(s.Tolerations), tolerate("nvidia.com/gpu"))
}

func tolerate(key string) corev1.Toleration {
	return corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule}
}

// daemonSet adds the workload, to run where the policy says.
func (b *build) daemonSet(w *workload.Builder) {
	w.Pod.Spec.Tolerations = Tolerations(b.spec)
	if b.spec.NodeAffinity != nil {
		w.Pod.Spec.Affinity = &corev1.Affinity{NodeAffinity: b.spec.NodeAffinity}
	}
	b.add(w.DaemonSet())
}

// driverUser is daemonSet for a workload that runs only where a NIC's driver is loaded, and leaves before it unloads.
func (b *build) driverUser(w *workload.Builder) {
	w.Pod.Labels[nicv1.UsesDriverLabel] = "true"
	w.Pod.Spec.HostNetwork = true
	w.Pod.Spec.NodeSelector = map[string]string{nicv1.NICLabel: "true", nicv1.WaitLabel: "false"}
	b.daemonSet(w)
}

// deployment adds the workload, to run on control-plane nodes if it can.
func (b *build) deployment(w *workload.Builder, replicas int32) *appsv1.Deployment {
	pod, nodes := &w.Pod.Spec, &corev1.NodeAffinity{}
	pod.PriorityClassName = clusterCritical
	for _, role := range []string{"node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master"} {
		pod.Tolerations = append(pod.Tolerations, tolerate(role))
		nodes.PreferredDuringSchedulingIgnoredDuringExecution = append(nodes.PreferredDuringSchedulingIgnoredDuringExecution, corev1.PreferredSchedulingTerm{
			Weight: 1, Preference: corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{{Key: role, Operator: corev1.NodeSelectorOpExists}}},
		})
	}
	pod.Affinity = &corev1.Affinity{NodeAffinity: nodes}
	if replicas > 1 {
		pod.Affinity.PodAntiAffinity = &corev1.PodAntiAffinity{PreferredDuringSchedulingIgnoredDuringExecution: []corev1.WeightedPodAffinityTerm{
			{Weight: 1, PodAffinityTerm: sameHostAs(workload.AppLabel, w.App)},
		}}
	}
	deployment := w.Deployment(replicas)
	b.add(deployment)
	return deployment
}

func sameHostAs(label, value string) corev1.PodAffinityTerm {
	return corev1.PodAffinityTerm{TopologyKey: corev1.LabelHostname, LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{label: value}}}
}

// cniBin mounts the host's CNI plugins where installers look for them.
func (b *build) cniBin() workload.Mount {
	dir := cni.BinDir
	if b.OpenShift {
		dir = "/var/lib/cni/bin"
	}
	return cni.Bin(cmp.Or(b.CNIBinDir, dir))
}
