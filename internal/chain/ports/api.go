package ports

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// RequestTimeout bounds each of an API's requests, other than its watches.
const RequestTimeout = 15 * time.Second

// API is how the agents of chains and of VPCs reach the API server.
type API struct {
	client.Client
	node   string
	config *rest.Config
}

// NewAPI makes no request. The mapper must know the agent's kinds and Pods, which spares a thousand nodes the discovery requests.
func NewAPI(config *rest.Config, node, fieldOwner string, mapper meta.RESTMapper) (API, error) {
	if problems := validation.IsDNS1123Subdomain(node); len(problems) > 0 {
		return API{}, fmt.Errorf("node name %q: %s", node, problems[0])
	}
	bounded := rest.CopyConfig(config)
	bounded.Timeout = RequestTimeout
	c, err := client.New(bounded, client.Options{Scheme: kube.NewScheme(), Mapper: mapper, FieldOwner: fieldOwner})
	return API{c, node, config}, err
}

// Watch prepares a cache of these kinds, and adds the pods of the node's services to them. It calls changed
// with an object's kind and the object, or nil for one that is gone, and only when the API server has spoken.
func (a API) Watch(ctx context.Context, kinds map[client.Object]cache.ByObject, changed func(kind client.Object, object any)) (cache.Cache, error) {
	ofService, err := labels.Parse(svcv1.ServiceLabel)
	if err != nil {
		return nil, err
	}
	kinds[&corev1.Pod{}] = cache.ByObject{Field: fields.OneTermEqualSelector("spec.nodeName", a.node), Label: ofService, Transform: trimPod}
	objects, err := cache.New(a.config, cache.Options{
		Scheme: a.Scheme(), Mapper: a.RESTMapper(), ByObject: kinds, DefaultTransform: cache.TransformStripManagedFields(),
	})
	if err != nil {
		return nil, err
	}
	for kind := range kinds {
		informer, err := objects.GetInformer(ctx, kind)
		if err == nil {
			_, err = informer.AddEventHandlerWithResyncPeriod(toolscache.ResourceEventHandlerFuncs{
				AddFunc:    func(object any) { changed(kind, object) },
				UpdateFunc: func(_, object any) { changed(kind, object) },
				DeleteFunc: func(any) { changed(kind, nil) },
			}, 0)
		}
		if err != nil {
			return nil, err
		}
	}
	return objects, nil
}

// trimPod is a cache's transform. It keeps what Interface.Pod reads.
func trimPod(object any) (any, error) {
	pod, ok := object.(*corev1.Pod)
	if !ok {
		return object, nil
	}
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID, ResourceVersion: pod.ResourceVersion,
			Labels: pod.Labels, DeletionTimestamp: pod.DeletionTimestamp,
			Annotations: map[string]string{svcv1.NetworksAnnotation: pod.Annotations[svcv1.NetworksAnnotation]},
		},
		Status: corev1.PodStatus{Phase: pod.Status.Phase},
	}, nil
}
