package agent

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/chain/bridge"
	"github.com/pitcrew/pitcrew/internal/chain/ports"
	"github.com/pitcrew/pitcrew/internal/chain/settings"
)

func restMapper() meta.RESTMapper {
	core, svc := corev1.SchemeGroupVersion, svcv1.GroupVersion
	mapper := meta.NewDefaultRESTMapper([]schema.GroupVersion{core, svc})
	for _, kind := range []schema.GroupVersionKind{
		core.WithKind("Pod"), core.WithKind("ConfigMap"),
		svc.WithKind("ServiceChain"), svc.WithKind("ServiceInterface"), svc.WithKind("NodeServiceInterfaces"),
	} {
		singular := strings.ToLower(kind.Kind)
		plural := strings.TrimSuffix(singular, "s") + "s"
		mapper.AddSpecific(kind, kind.GroupVersion().WithResource(plural), kind.GroupVersion().WithResource(singular), meta.RESTScopeNamespace)
	}
	return mapper
}

// watch returns a cache of the node's objects once it is full. Nothing is decided
// before that, since an object that had not arrived would look deleted.
func (a *agent) watch(ctx context.Context, background *sync.WaitGroup) (client.Reader, error) {
	onNode := cache.ByObject{Field: fields.OneTermEqualSelector("spec.node", a.Node)}
	objects, err := a.client.Watch(ctx, map[client.Object]cache.ByObject{
		&svcv1.ServiceChain{}: onNode, &svcv1.ServiceInterface{}: onNode, &svcv1.NodeServiceInterfaces{}: onNode, &corev1.ConfigMap{}: settings.Only(),
	}, func(kind client.Object, object any) {
		if _, isSettings := kind.(*corev1.ConfigMap); isSettings {
			found, _ := object.(*corev1.ConfigMap)
			a.contact.heard(ctx, found)
		}
		a.changed.Raise()
	})
	if err != nil {
		return nil, err
	}
	background.Go(func() {
		if err := objects.Start(ctx); err != nil {
			log.FromContext(ctx).Error(err, "The cache has stopped")
		}
	})
	if !objects.WaitForCacheSync(ctx) {
		return nil, context.Cause(ctx)
	}
	return objects, nil
}

// observation is the node's objects at one moment. They are the cache's own, and must not be changed.
type observation struct {
	bridge.Objects
	single  []svcv1.ServiceInterface
	grouped []svcv1.NodeServiceInterfaces
	// newcomers are left out of the rest until they have their finalizers. Without one,
	// an object's deletion would finish while the switch still carried its traffic.
	newcomers []edit
}

// admit reports whether an object may act on the switch. One that has been
// reported on stays, so that taking a finalizer off by hand stops no traffic.
func (o *observation) admit(object client.Object, finalizer string, conditions []metav1.Condition) bool {
	if len(conditions) > 0 || object.GetDeletionTimestamp() != nil || slices.Contains(object.GetFinalizers(), finalizer) {
		return true
	}
	o.newcomers = append(o.newcomers, edit{before: object, finalizer: finalizer})
	return false
}

func (a *agent) observe(ctx context.Context, objects client.Reader) (observation, error) {
	var (
		chains  svcv1.ServiceChainList
		single  svcv1.ServiceInterfaceList
		grouped svcv1.NodeServiceInterfacesList
		pods    corev1.PodList
	)
	shared := client.UnsafeDisableDeepCopy
	err := errors.Join(objects.List(ctx, &chains, shared), objects.List(ctx, &single, shared), objects.List(ctx, &grouped, shared), objects.List(ctx, &pods, shared))
	var o observation
	o.Chains = slices.DeleteFunc(chains.Items, func(c svcv1.ServiceChain) bool {
		return !o.admit(&c, svcv1.ServiceChainFinalizer, c.Status.Conditions)
	})
	o.single = slices.DeleteFunc(single.Items, func(i svcv1.ServiceInterface) bool {
		return i.Spec.VirtualNetworkName() == "" && !o.admit(&i, svcv1.ServiceInterfaceFinalizer, i.Status.Conditions)
	})
	o.grouped = slices.DeleteFunc(grouped.Items, func(g svcv1.NodeServiceInterfaces) bool {
		return !ports.Switched(g) || !o.admit(&g, svcv1.NodeServiceInterfacesFinalizer, g.Status.Conditions)
	})
	o.Interfaces, o.Pods = ports.OfNode(a.Node, o.single, o.grouped), pods.Items
	o.Timeout, _ = a.contact.state()
	return o, err
}
