package inject

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/thirdparty/nvipam"
)

// poolKinds are in order of preference. In lower case they are what nv-ipam takes as poolType.
var poolKinds = []string{"IPPool", "CIDRPool"}

// poolReader reads pools, and watches them from the first time that they are needed
// and served. Only their metadata is cached, since the status lists every node.
type poolReader struct {
	cache   client.Reader
	watch   func(kind client.Object) error
	watched sync.Map
}

func definesPools(crd client.Object) bool {
	return strings.HasSuffix(crd.GetName(), "."+nvipam.GroupVersion.Group)
}

// read returns the pools in order of preference, and a remark if their kinds are not installed.
func (r *poolReader) read(ctx context.Context) (pools []pool, remark string, err error) {
	for _, kind := range poolKinds {
		poolType := strings.ToLower(kind)
		// Asking the cache for a kind that is not served would cost a request every time.
		err := r.cache.Get(ctx, client.ObjectKey{Name: poolType + "s." + nvipam.GroupVersion.Group}, kube.PartialCRD())
		if apierrors.IsNotFound(err) {
			remark = ": nv-ipam's CRDs are not installed"
			continue
		} else if err != nil {
			return nil, "", err
		}
		list := &metav1.PartialObjectMetadataList{}
		list.SetGroupVersionKind(nvipam.GroupVersion.WithKind(kind + "List"))
		if err := r.cache.List(ctx, list); err != nil {
			return nil, "", err
		}
		if _, watched := r.watched.LoadOrStore(kind, true); !watched {
			object := kube.Partial(nvipam.GroupVersion.WithKind(kind))
			if err := r.watch(object); err != nil {
				r.watched.Delete(kind)
				return nil, "", err
			}
		}
		slices.SortFunc(list.Items, func(a, b metav1.PartialObjectMetadata) int { return cmp.Compare(a.Name, b.Name) })
		for i := range list.Items {
			if item := &list.Items[i]; item.DeletionTimestamp == nil {
				pools = append(pools, pool{name: item.Name, kind: poolType, labels: item.Labels})
			}
		}
	}
	return pools, remark, nil
}
