package control

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	storagev1 "github.com/pitcrew/pitcrew/api/storage/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/hardware/snap"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/remote"
	"github.com/pitcrew/pitcrew/internal/kube/workload"
	"github.com/pitcrew/pitcrew/internal/storage/node"
)

// NodeDriverName is that of the node driver's DaemonSet and ServiceAccount, in DPU clusters.
const NodeDriverName = "pitcrew-storage-node"

// nodeDriver has the DaemonSet last, so that its hash vouches for the rest.
func nodeDriver(namespace, image string, pullSecrets []string) []client.Object {
	meta := metav1.ObjectMeta{Namespace: namespace, Name: NodeDriverName}
	b := workload.New(namespace, NodeDriverName, pullSecrets...).Container(corev1.Container{
		Name: "driver", Image: image, Args: []string{"storage", "node", "--namespace=" + namespace},
		Env: []corev1.EnvVar{workload.FieldEnv("NODE_NAME", "spec.nodeName")},
		SecurityContext: &corev1.SecurityContext{
			RunAsUser: new(int64(0)), ReadOnlyRootFilesystem: new(true), AllowPrivilegeEscalation: new(false),
			Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		},
	}, workload.HostPath("snap", snap.DefaultDir, corev1.HostPathDirectoryOrCreate))
	b.Pod.Spec.ServiceAccountName, b.Pod.Spec.PriorityClassName = NodeDriverName, "system-node-critical"
	b.Pod.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	return []client.Object{
		&corev1.ServiceAccount{ObjectMeta: meta},
		&rbacv1.Role{ObjectMeta: meta, Rules: node.Rules},
		&rbacv1.RoleBinding{
			ObjectMeta: meta, RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: meta.Name},
			Subjects: []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: namespace, Name: meta.Name}},
		},
		b.DaemonSet(),
	}
}

// deployDriver makes the namespace of claims and, if the manager knows its own image, the node driver.
func (r *vendorReconciler) deployDriver(ctx context.Context, cluster *remote.Cluster) error {
	r.deploying.Lock()
	defer r.deploying.Unlock()
	if home, err := kube.Find[corev1.Namespace](ctx, cluster.Direct, "", r.Namespace); err != nil {
		return err
	} else if home == nil {
		if err := client.IgnoreAlreadyExists(cluster.Direct.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: r.Namespace}})); err != nil {
			return err
		}
	}
	config, err := r.OperatorConfig(ctx)
	if err != nil || r.Images.Own == "" {
		return err
	}
	var pullSecrets []string
	if config != nil {
		pullSecrets = config.Spec.ImagePullSecrets
	}
	return workload.ApplyUncached(ctx, cluster.Direct, nodeDriver(r.Namespace, r.Images.Mirrored(r.Images.Own), pullSecrets))
}

// removeDriver takes the node driver out of the clusters in which this vendor is the last.
func (r *vendorReconciler) removeDriver(ctx context.Context, leaving *storagev1.DPUStorageVendor) error {
	r.deploying.Lock()
	defer r.deploying.Unlock()
	var vendors storagev1.DPUStorageVendorList
	if err := r.Client.List(ctx, &vendors, client.InNamespace(leaving.Namespace)); err != nil {
		return err
	}
	for _, ref := range leaving.Status.DPUClusters {
		if slices.ContainsFunc(vendors.Items, func(other storagev1.DPUStorageVendor) bool {
			// One that has not been surveyed yet may be about to need it, and one that is leaving may still have volumes.
			needs := other.Status.ObservedGeneration != other.Generation || slices.Contains(other.Status.DPUClusters, ref)
			return other.Name != leaving.Name && needs && (other.DeletionTimestamp == nil || r.hasVolumes(ctx, &other) != nil)
		}) {
			continue
		}
		cluster, err := r.reachToClean(ctx, ref)
		for _, object := range slices.Backward(nodeDriver(r.Namespace, "", nil)) {
			if cluster != nil && err == nil {
				err = client.IgnoreNotFound(cluster.Direct.Delete(ctx, object))
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}
