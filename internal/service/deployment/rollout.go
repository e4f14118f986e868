package deployment

import (
	"context"
	"errors"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
)

// rollOut goes as far as it can: through the gates, to the new revisions, to the DPUSets that
// move nodes to them, to the removal of the old ones. No host is touched until all before that has succeeded.
func (v *visit) rollOut(ctx context.Context) error {
	if err := v.unpauseDeleted(ctx); err != nil {
		return err
	}
	inUse, err := v.surveyDPUs(ctx)
	if err != nil {
		return err
	}
	var p *plan
	var unplanned verdict
	if v.described().met() {
		if p, err = makePlan(v.inputs, v.have, inUse.Has); err != nil {
			unplanned = because(svcv1.ReasonFailure, "%v", err)
		}
	}
	for _, gate := range []struct {
		stage string
		check func() verdict
	}{
		{svcv1.ConditionPrerequisitesReady, v.prerequisites},
		{svcv1.ConditionVersionMatchingReady, v.versions},
		{svcv1.ConditionResourceFittingReady, v.resources},
		{svcv1.ConditionDPUServicesReconciled, func() verdict { return unplanned }},
	} {
		if v.verdicts[gate.stage] = gate.check(); !v.verdicts[gate.stage].met() {
			return v.holdSets(ctx, p, v.verdicts[gate.stage].and(unplanned))
		}
	}

	if err := v.applyRevisions(ctx, p); err != nil {
		if errors.Is(err, errRefused) {
			err = errors.Join(err, v.holdSets(ctx, p, verdict{}))
		}
		return err
	}
	v.judgeRevisions(p)
	if installed := p.installed(); !installed.met() {
		v.verdicts[svcv1.ConditionDPUSetsReconciled] = waitFor("the DPUs are left as they are until this is installed: %s", installed.message())
		return errors.Join(v.holdSets(ctx, p, installed), v.retire(ctx, p, inUse, false))
	}
	if err := v.applySets(ctx, p); err != nil {
		return err
	}
	return v.retire(ctx, p, inUse, true)
}

// installed says whether the planned revisions are in their clusters, waiting for nodes.
func (p *plan) installed() verdict {
	var v verdict
	for _, s := range p.services {
		v = v.and(standing("DPUService", s, s.Status.Conditions, svcv1.ConditionApplicationsReconciled))
	}
	for _, i := range p.interfaces {
		v = v.and(standing("DPUServiceInterface", i, i.Status.Conditions, svcv1.ConditionServiceInterfaceSetReconciled))
	}
	for _, c := range p.chains {
		v = v.and(standing("DPUServiceChain", c, c.Status.Conditions, svcv1.ConditionServiceChainSetReconciled))
	}
	return v
}

func (v *visit) judgeRevisions(p *plan) {
	var services, interfaces, chains verdict
	for _, s := range p.services {
		services = services.and(standing("DPUService", s, s.Status.Conditions, svcv1.ConditionReady))
	}
	for _, i := range p.interfaces {
		interfaces = interfaces.and(standing("DPUServiceInterface", i, i.Status.Conditions, svcv1.ConditionReady))
	}
	for _, c := range p.chains {
		chains = chains.and(standing("DPUServiceChain", c, c.Status.Conditions, svcv1.ConditionReady))
	}
	v.verdicts[svcv1.ConditionDPUServicesReady] = services
	v.verdicts[svcv1.ConditionDPUServiceInterfacesReady] = interfaces
	v.verdicts[svcv1.ConditionDPUServiceChainsReady] = chains
}

// holdSets leaves the DPUSets' specs alone. While an edit that will stop their hosts waits only
// for something that passes, they say so, and other changes to those hosts wait to share the stop.
func (v *visit) holdSets(ctx context.Context, p *plan, cause verdict) error {
	for _, old := range v.have.sets {
		set := old.DeepCopy()
		delete(set.Annotations, provisioningv1.PreparingAnnotation)
		if cause.passing && v.willStop(set, p) {
			metav1.SetMetaDataAnnotation(&set.ObjectMeta, provisioningv1.PreparingAnnotation, v.preparingMessage())
		}
		if !maps.Equal(old.Annotations, set.Annotations) {
			if err := v.Client.Update(ctx, set); err != nil {
				return err
			}
		}
	}
	return nil
}

// preparingMessage goes to every host, so it leaves the details, which change often, to the deployment's status.
func (v *visit) preparingMessage() string {
	what := "its services to be installed"
	if !v.imageReady().met() {
		what = v.imageName()
	} else if !v.flavorExists().met() {
		what = v.flavorName()
	}
	return "DPUDeployment " + v.inputs.Namespace + "/" + v.Name + " is waiting for " + what
}

// willStop reports whether following the deployment will stop the set's hosts. The plan may be nil.
func (v *visit) willStop(set *provisioningv1.DPUSet, p *plan) bool {
	has, wants := set.Spec.DPUTemplate.Spec, v.Spec.DPUs
	if set.DeletionTimestamp != nil || !slices.ContainsFunc(wants.DPUSets, func(s svcv1.DPUSet) bool { return v.Name+"-"+s.NameSuffix == set.Name }) {
		return false
	}
	reflash := has.BFB.Name != wants.BFB || softwareOf(set) != wants.BlueFieldSoftware ||
		has.DPUFlavor != wants.Flavor || has.DPUFlavorTemplate != wants.FlavorTemplate || !equality.Semantic.DeepEqual(has.SecureBoot, wants.SecureBoot)
	if reflash && wants.DPUSetStrategy.Type == provisioningv1.RollingUpdateStrategyType {
		return true
	}
	return p != nil && p.disruptive && !maps.Equal(nodeLabels(set), nodeLabels(named(p.sets, set.Name)))
}

func (v *visit) applySets(ctx context.Context, p *plan) error {
	err := apply(ctx, v, svcv1.ConditionDPUSetsReconciled, v.have.sets, p.sets, func(set, wanted *provisioningv1.DPUSet) {
		set.Spec = wanted.Spec
		delete(set.Annotations, provisioningv1.PreparingAnnotation)
	})
	if err != nil {
		return err
	}
	var ready verdict
	for _, set := range p.sets {
		ready = ready.and(standing("DPUSet", set, set.Status.Conditions, provisioningv1.DPUSetCondReady))
	}
	for _, set := range v.have.sets {
		if named(p.sets, set.Name) == nil {
			ready = ready.and(waitFor("DPUSet %s is being deleted", set.Name))
			if err := v.delete(ctx, set); err != nil {
				return err
			}
		}
	}
	v.verdicts[svcv1.ConditionDPUSetsReady] = ready
	return nil
}

// retire deletes the revisions that no node needs: all of them once the new ones run
// everywhere, and until then those beyond the history limit.
func (v *visit) retire(ctx context.Context, p *plan, inUse sets.Set[string], installed bool) error {
	settled := installed && v.verdicts[svcv1.ConditionDPUSetsReady].met()
	keep := func(wanted, running bool) int {
		if !wanted || (settled && running) {
			return 0
		}
		return int(v.Spec.RevisionHistoryLimit)
	}
	needed := func(name string) bool {
		return inUse.Has(name) || named(p.services, name) != nil || named(p.chains, name) != nil
	}
	var errs []error

	chains := union(v.have.chains, p.chains)
	for _, chain := range surplus(chains, keep(len(p.chains) > 0, v.verdicts[svcv1.ConditionDPUServiceChainsReady].met()), needed) {
		errs = append(errs, v.delete(ctx, chain))
	}

	all := children{services: union(v.have.services, p.services)}
	keys := sets.New[string]()
	for _, service := range all.services {
		keys.Insert(service.Labels[svcv1.DPUDeploymentServiceLabel])
	}
	for _, key := range sets.List(keys) {
		current := p.revisionsOf(key)
		// Not Ready, which takes a node port that the old revision may be holding.
		running := len(current) > 0 && standing("", current[0], current[0].Status.Conditions, svcv1.ConditionApplicationsReady).met()
		for _, service := range surplus(all.revisionsOf(key), keep(len(current) > 0, running), needed) {
			errs = append(errs, v.delete(ctx, service))
		}
	}

	// A release whose upgrade failed still runs with the interfaces that it had.
	for _, i := range v.have.interfaces {
		if installed && !slices.ContainsFunc(all.services, func(s *svcv1.DPUService) bool { return slices.Contains(s.Spec.Interfaces, i.Name) }) {
			errs = append(errs, v.delete(ctx, i))
		}
	}
	return errors.Join(errs...)
}

// union returns the wanted objects, and the others that exist.
func union[T any, P interface {
	*T
	metav1.Object
}](have, wanted []P) []P {
	return append(slices.DeleteFunc(slices.Clone(have), func(o P) bool { return named(wanted, o.GetName()) != nil }), wanted...)
}
