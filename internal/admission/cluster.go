package admission

import (
	"context"

	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/dpu/kamaji"
)

// cluster keeps two hosted clusters from fighting over an address or a VRRP group.
func (r rules) cluster(ctx context.Context, cluster *provisioningv1.DPUCluster) (field.ErrorList, error) {
	floating := kamaji.Floating(cluster)
	if floating == nil {
		if cluster.Spec.ClusterEndpoint != nil && cluster.Spec.ClusterEndpoint.Keepalived != nil && cluster.Spec.Type == provisioningv1.StaticCluster {
			return field.ErrorList{field.Forbidden(spec.Child("clusterEndpoint"), "a static cluster is reached at the address in its kubeconfig")}, nil
		}
		return nil, nil
	}
	problems, path := kamaji.ValidateKeepalived(floating), spec.Child("clusterEndpoint", "keepalived")
	var clusters provisioningv1.DPUClusterList
	if err := r.env.Cache.List(ctx, &clusters, client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	for i := range clusters.Items {
		other, key := kamaji.Floating(&clusters.Items[i]), client.ObjectKeyFromObject(&clusters.Items[i])
		switch {
		case other == nil || key == client.ObjectKeyFromObject(cluster):
		case other.VIP == floating.VIP:
			problems = append(problems, field.Invalid(path.Child("vip"), floating.VIP, "DPUCluster "+key.String()+" has this address"))
		case other.Interface == floating.Interface && other.VirtualRouterID == floating.VirtualRouterID:
			problems = append(problems, field.Invalid(path.Child("virtualRouterID"), floating.VirtualRouterID, "DPUCluster "+key.String()+" has this ID on "+other.Interface))
		}
	}
	return problems, nil
}
