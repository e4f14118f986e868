package admission

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	vpcv1 "github.com/pitcrew/pitcrew/api/vpc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/admission/fields"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/vpc/plan"
)

// vpcHooks fail open: the controller reports the same faults, and its finalizer holds a network that is in use.
// They read from the API server, since one apply usually brings a class, its VPC and their networks.
func vpcHooks(r rules, warner *fields.Warner) []hook {
	vpc := vpcv1.GroupVersion.WithResource
	return []hook{
		{resource: vpc("isolationclasses"), annotation: vpcv1.OwnerAnnotation, whenDown: open, handler: r.onIsolationClass(warner)},
		{resource: vpc("dpuvpcs"), whenDown: open, handler: onWrite(warner, r.vpc)},
		{resource: vpc("dpuvirtualnetworks"), whenDown: open, handler: onWrite(warner, r.virtualNetwork)},
		{resource: vpc("dpuvirtualnetworks"), deletion: true, whenDown: open, handler: r.onDelete(r.virtualNetworkUsers)},
	}
}

func (r rules) onIsolationClass(warner *fields.Warner) admission.HandlerFunc {
	return func(ctx context.Context, request admission.Request) admission.Response {
		var old vpcv1.IsolationClass
		_ = json.Unmarshal(request.OldObject.Raw, &old) // A creation has none.
		return onWrite(warner, func(ctx context.Context, class *vpcv1.IsolationClass) (field.ErrorList, error) {
			if class.Spec.Provisioner != vpcv1.OVNProvisioner {
				return nil, nil
			}
			_, problems := plan.ReadParameters(class)
			if owner := old.Annotations[vpcv1.OwnerAnnotation]; owner == "" || owner == class.Annotations[vpcv1.OwnerAnnotation] {
				return problems, nil
			}
			var vpcs vpcv1.DPUVPCList
			err := r.env.Direct.List(ctx, &vpcs)
			if slices.ContainsFunc(vpcs.Items, func(v vpcv1.DPUVPC) bool {
				return v.Spec.IsolationClassName == class.Name && slices.Contains(v.Finalizers, vpcv1.Finalizer)
			}) {
				problems = append(problems, field.Forbidden(field.NewPath("metadata", "annotations").Key(vpcv1.OwnerAnnotation),
					"it marks the rows of the class's VPCs in OVN, and cannot be changed or removed while there are any"))
			}
			return problems, err
		})(ctx, request)
	}
}

// foreignVPC reports whether a VPC is known to be another controller's.
func (r rules) foreignVPC(ctx context.Context, vpc *vpcv1.DPUVPC) (bool, error) {
	if plan.Inherited(vpc) {
		return true, nil
	}
	if len(validateName(vpc.Spec.IsolationClassName, nil)) > 0 {
		return false, nil
	}
	class, err := kube.Find[vpcv1.IsolationClass](ctx, r.env.Direct, "", vpc.Spec.IsolationClassName)
	return class != nil && class.Spec.Provisioner != vpcv1.OVNProvisioner, err
}

func (r rules) foreignNetwork(ctx context.Context, network *vpcv1.DPUVirtualNetwork) (bool, error) {
	if len(validateName(network.Spec.VPCName, nil)) > 0 {
		return false, nil
	}
	vpc, err := kube.Find[vpcv1.DPUVPC](ctx, r.env.Direct, network.Namespace, network.Spec.VPCName)
	if vpc == nil {
		return false, err
	}
	return r.foreignVPC(ctx, vpc)
}

func (r rules) vpc(ctx context.Context, vpc *vpcv1.DPUVPC) (field.ErrorList, error) {
	if foreign, err := r.foreignVPC(ctx, vpc); foreign || err != nil {
		return nil, err
	}
	return append(plan.ValidateVPC(vpc), validateName(vpc.Spec.IsolationClassName, field.NewPath("spec", "isolationClassName"))...), nil
}

func (r rules) virtualNetwork(ctx context.Context, network *vpcv1.DPUVirtualNetwork) (field.ErrorList, error) {
	if foreign, err := r.foreignNetwork(ctx, network); foreign || err != nil {
		return nil, err
	}
	var others vpcv1.DPUVirtualNetworkList
	if err := r.env.Direct.List(ctx, &others, client.InNamespace(network.Namespace)); err != nil {
		return nil, fmt.Errorf("listing DPUVirtualNetworks: %w", err)
	}
	return plan.ValidateNetwork(network, others.Items), nil
}

// virtualNetworkUsers leaves out what is in DPU clusters, for which the network's finalizer waits.
func (r rules) virtualNetworkUsers(ctx context.Context, key client.ObjectKey) ([]string, error) {
	network, err := kube.Find[vpcv1.DPUVirtualNetwork](ctx, r.env.Direct, key.Namespace, key.Name)
	if network == nil {
		return nil, err
	}
	if foreign, err := r.foreignNetwork(ctx, network); foreign || err != nil {
		return nil, err
	}
	var interfaces svcv1.DPUServiceInterfaceList
	if err := r.env.Direct.List(ctx, &interfaces, client.InNamespace(key.Namespace)); err != nil {
		return nil, fmt.Errorf("listing DPUServiceInterfaces: %w", err)
	}
	var users []string
	for i := range interfaces.Items {
		if user := &interfaces.Items[i]; user.DeletionTimestamp == nil && user.Spec.Template.Spec.Template.Spec.VirtualNetworkName() == key.Name {
			users = append(users, "DPUServiceInterface "+user.Name)
		}
	}
	return users, nil
}
