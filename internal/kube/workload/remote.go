package workload

import (
	"context"
	"fmt"
	"net/http"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/pitcrew/pitcrew/internal/kube"
)

// StartApplier returns an Applier for all namespaces of a cluster other than the manager's, whose cache
// lasts until ctx ends. Its requests have no timeout of their own. A set's owner must be in that cluster.
func StartApplier(ctx context.Context, config *rest.Config, like client.Client, options Options) (*Applier, error) {
	own, err := cluster.New(config, func(o *cluster.Options) {
		o.Scheme, o.Client = like.Scheme(), kube.ManagerOptions().Client
		o.MapperProvider = func(*rest.Config, *http.Client) (meta.RESTMapper, error) {
			return &quickMapper{RESTMapper: like.RESTMapper()}, nil
		}
		o.Cache = cache.Options{
			DefaultLabelSelector: labels.SelectorFromSet(labels.Set{StackLabel: options.Stack}),
			DefaultTransform:     cache.TransformStripManagedFields(),
		}
	})
	if err != nil {
		return nil, fmt.Errorf("the cache of stack %s: %w", options.Stack, err)
	}
	go func() {
		if err := own.Start(ctx); err != nil {
			log.FromContext(ctx).Error(err, "The cache has stopped", "stack", options.Stack)
		}
	}()
	if !own.GetCache().WaitForCacheSync(ctx) {
		return nil, context.Cause(ctx)
	}
	return &Applier{Cache: own.GetCache(), client: own.GetClient(), direct: own.GetAPIReader(), options: options, settled: map[types.UID]settled{}}, nil
}
