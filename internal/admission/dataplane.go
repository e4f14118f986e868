package admission

import (
	"context"
	"fmt"
	"net/http"

	admissionv1 "k8s.io/api/admission/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	dataplanev1 "github.com/pitcrew/pitcrew/api/dataplane/v1beta1"
	"github.com/pitcrew/pitcrew/internal/admission/fields"
)

var nodeSetResource = dataplanev1.GroupVersion.WithResource("openstackdataplanenodesets")

// dataplaneHooks fail open: the controllers make the same checks, and a run keeps the inventory that it started with.
func dataplaneHooks(r rules, warner *fields.Warner) []hook {
	resource := dataplanev1.GroupVersion.WithResource
	return []hook{
		{resource: nodeSetResource, whenDown: open, handler: r.unlessDeploying(onWrite(warner, r.nodeSet))},
		{
			resource: resource("openstackdataplaneservices"), whenDown: open,
			handler: onWrite(warner, alone((*dataplanev1.OpenStackDataPlaneService).Validate)),
		},
		{
			resource: resource("openstackdataplanedeployments"), whenDown: open,
			handler: onWrite(warner, alone((*dataplanev1.OpenStackDataPlaneDeployment).Validate)),
		},
	}
}

// nodeSet reads past the cache, which may lack a NodeSet of the same file.
func (r rules) nodeSet(ctx context.Context, set *dataplanev1.OpenStackDataPlaneNodeSet) (field.ErrorList, error) {
	var others dataplanev1.OpenStackDataPlaneNodeSetList
	if err := r.env.Direct.List(ctx, &others, client.InNamespace(set.Namespace)); err != nil {
		return nil, err
	}
	problems := set.Validate()
	for i := range others.Items {
		problems = append(problems, set.Overlaps(&others.Items[i])...)
	}
	return problems, nil
}

// unlessDeploying refuses to change a NodeSet under a run. A Deployment that has not started, or has met an error, may need that very edit.
func (r rules) unlessDeploying(next admission.HandlerFunc) admission.HandlerFunc {
	return func(ctx context.Context, request admission.Request) admission.Response {
		if request.Operation != admissionv1.Update {
			return next(ctx, request)
		}
		var deployments dataplanev1.OpenStackDataPlaneDeploymentList
		if err := r.env.Direct.List(ctx, &deployments, client.InNamespace(request.Namespace)); err != nil {
			return admission.Errored(http.StatusInternalServerError, err)
		}
		for i := range deployments.Items {
			d := &deployments.Items[i]
			own := d.Status.NodeSetConditions[request.Name].Get(dataplanev1.ConditionNodeSetDeploymentReady)
			troubled := own.Reason == dataplanev1.ReasonError || own.Reason == dataplanev1.ReasonBackoffLimitExceeded
			if d.Running() && d.Has(request.Name) && d.DeletionTimestamp == nil && !troubled {
				cause := fmt.Errorf("%s %s is running on it; wait for that to end, or delete it", dataplanev1.KindDeployment, d.Name)
				status := apierrors.NewConflict(nodeSetResource.GroupResource(), request.Name, cause).Status()
				response := admission.Denied("")
				response.Result = &status
				return response
			}
		}
		return next(ctx, request)
	}
}
