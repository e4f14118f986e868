package deployment

import (
	"context"
	"errors"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/forecast"
)

// Predict returns the DPUSets that a deployment would have once its services are installed, and those that it
// would delete. It returns neither if the deployment would be refused. The Env's client must ignore writes.
func Predict(ctx context.Context, env kube.Env, d *svcv1.DPUDeployment, f *forecast.Forecast) (wanted, unwanted []*provisioningv1.DPUSet, err error) {
	v := &visit{reconciler: &reconciler{Env: env}, inputs: inputs{DPUDeployment: d}, verdicts: verdicts{}}
	if err := errors.Join(v.listChildren(ctx), v.gather(ctx)); err != nil {
		return nil, nil, err
	}
	inUse, err := v.surveyDPUs(ctx)
	if err != nil {
		return nil, nil, err
	}
	versions := func() verdict {
		if v.bfb != nil && v.bfb.Status.Versions.DOCA == "" {
			return verdict{} // It has not been downloaded.
		}
		return v.versions()
	}
	for _, check := range []func() verdict{v.prerequisites, versions, v.resources} {
		if found := check(); !found.met() {
			f.Refuse("", "DPUDeployment %s/%s: %s", d.Namespace, d.Name, found.message())
			return nil, nil, nil
		}
	}
	p, problem := makePlan(v.inputs, v.have, inUse.Has)
	if problem != nil {
		f.Refuse("", "DPUDeployment %s/%s: %v", d.Namespace, d.Name, problem)
		return nil, nil, nil
	}
	for _, set := range p.sets {
		if old := named(v.have.sets, set.Name); old != nil {
			set.UID, set.CreationTimestamp, set.Status = old.UID, old.CreationTimestamp, old.Status
		}
	}
	for _, set := range v.have.sets {
		if named(p.sets, set.Name) == nil {
			unwanted = append(unwanted, set)
		}
	}
	return p.sets, unwanted, nil
}
