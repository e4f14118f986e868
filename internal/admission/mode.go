package admission

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"

	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// config also refuses zero-trust mode while DPUs depend on the host agents, which that mode removes.
func (r rules) config(ctx context.Context, config *operatorv1.DPFOperatorConfig) (field.ErrorList, error) {
	problems := r.operatorConfig(config)
	if config.Spec.DeploymentMode != operatorv1.DeploymentModeZeroTrust {
		return problems, nil
	}
	var dpus provisioningv1.DPUList
	if err := r.env.Cache.List(ctx, &dpus, client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	var trusted []string
	for i := range dpus.Items {
		if dpus.Items[i].Status.DeploymentMode == provisioningv1.DeploymentModeHostTrusted {
			trusted = append(trusted, dpus.Items[i].Name)
		}
	}
	if slices.Sort(trusted); len(trusted) > 0 {
		problems = append(problems, field.Forbidden(spec.Child("deploymentMode"), "DPUs that were installed through their hosts need the host agents; first delete "+kube.Some(trusted)))
	}
	return problems, nil
}
