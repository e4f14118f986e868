package deployment

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// errRefused marks an error that a verdict already reports.
var errRefused = errors.New("a child cannot be written")

// child is a kind that a deployment makes.
type child[T any] interface {
	*T
	client.Object
	metav1.ObjectMetaAccessor
}

// apply creates or updates the wanted objects in order, and replaces each in the slice with
// the one that is stored. Updates send the whole object, since a patch cannot carry a null value.
func apply[T any, P child[T]](ctx context.Context, v *visit, stage string, have, wanted []P, setSpec func(object, wanted P)) error {
	for i, want := range wanted {
		old, object := named(have, want.GetName()), P(new(T))
		if old != nil {
			object, _ = old.DeepCopyObject().(P)
		}
		metadata, _ := object.GetObjectMeta().(*metav1.ObjectMeta)
		metadata.Namespace, metadata.Name = want.GetNamespace(), want.GetName()
		kube.SyncMetadata(metadata, want.GetLabels(), want.GetAnnotations())
		if metav1.GetControllerOfNoCopy(object) == nil {
			metadata.OwnerReferences = append(metadata.OwnerReferences, want.GetOwnerReferences()...)
		}
		setSpec(object, want)

		var err error
		switch {
		case old == nil:
			err = v.Client.Create(ctx, object)
		case old.GetDeletionTimestamp() != nil:
			err = apierrors.NewBadRequest("it is being deleted, and will be made anew")
		case !equality.Semantic.DeepEqual(old, object):
			err = v.Client.Update(ctx, object)
		}
		subject := reflect.TypeFor[T]().Name() + " " + want.GetName()
		switch {
		case err == nil:
			wanted[i] = object
			continue
		case apierrors.IsConflict(err):
			return err
		case apierrors.IsAlreadyExists(err):
			v.verdicts[stage] = because(svcv1.ReasonFailure, "%s exists, and is not this deployment's", subject)
		case apierrors.IsInvalid(err):
			v.verdicts[stage] = because(svcv1.ReasonFailure, "%v", err)
		default:
			v.verdicts[stage] = because(svcv1.ReasonError, "%s: %v", subject, err)
		}
		return fmt.Errorf("%w: %s: %w", errRefused, subject, err)
	}
	v.verdicts[stage] = verdict{}
	return nil
}

// applyRevisions writes the planned interfaces, services and chain, and pauses the services that they replace.
func (v *visit) applyRevisions(ctx context.Context, p *plan) error {
	delete(v.verdicts, svcv1.ConditionDPUServicesReconciled)
	err := apply(ctx, v, svcv1.ConditionDPUServiceInterfacesReconciled, v.have.interfaces, p.interfaces, func(i, wanted *svcv1.DPUServiceInterface) {
		i.Spec = wanted.Spec
	})
	if err != nil {
		return err
	}
	err = apply(ctx, v, svcv1.ConditionDPUServicesReconciled, v.have.services, p.services, func(s, wanted *svcv1.DPUService) {
		if !sameService(s.Spec, wanted.Spec) {
			s.Spec = wanted.Spec
		}
		delete(s.Annotations, supersededAnnotation)
	})
	if err != nil {
		return err
	}
	for _, old := range v.have.services {
		replaced := named(p.services, old.Name) == nil && len(p.revisionsOf(old.Labels[svcv1.DPUDeploymentServiceLabel])) > 0
		if replaced && old.DeletionTimestamp == nil && !old.Spec.Paused {
			before := old.DeepCopy()
			old.Spec.Paused = true
			metav1.SetMetaDataAnnotation(&old.ObjectMeta, supersededAnnotation, "true")
			if err := kube.Patch(ctx, v.Client, before, old); client.IgnoreNotFound(err) != nil {
				return err
			}
		}
	}
	return apply(ctx, v, svcv1.ConditionDPUServiceChainsReconciled, v.have.chains, p.chains, func(c, wanted *svcv1.DPUServiceChain) {
		c.Spec = wanted.Spec
	})
}

// delete goes by the version that was judged: a later one may have been orphaned.
func (v *visit) delete(ctx context.Context, object client.Object) error {
	if object.GetDeletionTimestamp() != nil {
		return nil
	}
	return client.IgnoreNotFound(v.Client.Delete(ctx, object, client.Preconditions{UID: new(object.GetUID()), ResourceVersion: new(object.GetResourceVersion())}))
}

// unpauseDeleted lets services go. They are deleted first, so that an old revision never runs again.
func (v *visit) unpauseDeleted(ctx context.Context) error {
	for _, service := range v.have.services {
		if service.DeletionTimestamp != nil && service.Spec.Paused {
			before := service.DeepCopy()
			service.Spec.Paused = false
			if err := kube.Patch(ctx, v.Client, before, service); client.IgnoreNotFound(err) != nil {
				return err
			}
		}
	}
	return nil
}
