package gpu

import (
	"context"
	"errors"
	"reflect"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pitcrew/pitcrew/internal/kube/workload"
)

const componentSet = "components"

// adopt takes in the components that the AMD GPU Operator made for the DeviceConfig. Its Module
// needs nothing of the kind: a field that only that operator sets must stay, or KMM would reload the driver.
// An object that is not among the wanted is left running, since in the set it would be pruned.
func (p *pass) adopt(ctx context.Context, wanted []client.Object) error {
	if done, _ := p.adopted.Load(p.key); done == p.config.UID {
		return nil
	}
	var errs []error
	for _, list := range []client.ObjectList{&appsv1.DaemonSetList{}, &corev1.ServiceList{}} {
		if err := p.Direct.List(ctx, list, client.InNamespace(p.key.Namespace), workload.Unclaimed()); err != nil {
			return err
		}
		errs = append(errs, meta.EachListItem(list, func(item runtime.Object) error {
			if object, ok := item.(client.Object); ok && metav1.IsControlledBy(object, p.config) && among(wanted, object) {
				return p.applier.Adopt(ctx, workload.Set{Owner: p.config, Name: componentSet}, object)
			}
			return nil
		}))
	}
	err := errors.Join(errs...)
	if err == nil {
		p.adopted.Store(p.key, p.config.UID)
	}
	return err
}

func among(objects []client.Object, object client.Object) bool {
	return slices.ContainsFunc(objects, func(o client.Object) bool {
		return o.GetName() == object.GetName() && reflect.TypeOf(o) == reflect.TypeOf(object)
	})
}
