package fleet

import (
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
)

// ServiceObjects are the objects of svc.dpu.nvidia.com that have conditions in the management cluster.
type ServiceObjects struct {
	Deployments []*svcv1.DPUDeployment
	Services    []*svcv1.DPUService
	Templates   []*svcv1.DPUServiceTemplate
	Credentials []*svcv1.DPUServiceCredentialRequest
	Pools       []*svcv1.DPUServiceIPAM
	Networks    []*svcv1.DPUServiceNAD
	Interfaces  []*svcv1.DPUServiceInterface
	Chains      []*svcv1.DPUServiceChain
}

var serviceKinds = []kind{
	kindOf("dpudeployments", func(o *Objects) *[]*svcv1.DPUDeployment { return &o.Deployments }),
	kindOf("dpuservices", func(o *Objects) *[]*svcv1.DPUService { return &o.Services }),
	kindOf("dpuservicetemplates", func(o *Objects) *[]*svcv1.DPUServiceTemplate { return &o.Templates }),
	kindOf("dpuservicecredentialrequests", func(o *Objects) *[]*svcv1.DPUServiceCredentialRequest { return &o.Credentials }),
	kindOf("dpuserviceipams", func(o *Objects) *[]*svcv1.DPUServiceIPAM { return &o.Pools }),
	kindOf("dpuservicenads", func(o *Objects) *[]*svcv1.DPUServiceNAD { return &o.Networks }),
	kindOf("dpuserviceinterfaces", func(o *Objects) *[]*svcv1.DPUServiceInterface { return &o.Interfaces }),
	kindOf("dpuservicechains", func(o *Objects) *[]*svcv1.DPUServiceChain { return &o.Chains }),
}

func (s *summary) addServices(o ServiceObjects) {
	for _, x := range sorted(o.Deployments) {
		s.addStaged("DPUDeployment", x, x.Status.Conditions)
	}
	for _, x := range sorted(o.Templates) {
		s.addStaged("DPUServiceTemplate", x, x.Status.Conditions)
	}
	for _, x := range sorted(o.Services) {
		// A paused service follows no edit, so there is nothing to wait for. The revision that replaces it counts.
		if !x.Spec.Paused || x.DeletionTimestamp != nil {
			s.addStaged("DPUService", x, x.Status.Conditions)
		}
	}
	for _, x := range sorted(o.Credentials) {
		s.addStaged("DPUServiceCredentialRequest", x, x.Status.Conditions)
	}
	for _, x := range sorted(o.Pools) {
		s.addStaged("DPUServiceIPAM", x, x.Status.Conditions)
	}
	for _, x := range sorted(o.Networks) {
		s.addStaged("DPUServiceNAD", x, x.Status.Conditions)
	}
	for _, x := range sorted(o.Interfaces) {
		s.addStaged("DPUServiceInterface", x, x.Status.Conditions)
	}
	for _, x := range sorted(o.Chains) {
		s.addStaged("DPUServiceChain", x, x.Status.Conditions)
	}
}

// addStaged records an object whose Ready sums up its other conditions.
func (s *summary) addStaged(kind string, object metav1.Object, conditions []metav1.Condition) {
	l := unready(object, conditions)
	if l == nil {
		return
	}
	if ready := meta.FindStatusCondition(conditions, svcv1.ConditionReady); ready != nil && ready.Reason == svcv1.ReasonAwaitingDeletion {
		l.message = join(l.message, ready.Message)
	}
	for _, c := range conditions {
		l.failed = l.failed || (c.ObservedGeneration == object.GetGeneration() && (c.Reason == svcv1.ReasonFailure || c.Reason == svcv1.ReasonError))
	}
	s.block(kind, object, "", l)
}
