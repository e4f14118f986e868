package manager

import (
	"context"
	"net/http"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/pitcrew/pitcrew/config"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// hide makes the cache show no object of the families that are off, without
// asking the API server. Their CRDs may be missing, and their objects are another
// operator's, so what reads across families, as the coordinator does, must find none.
func hide(settings *manager.Options, off config.Families) {
	if len(off) == 0 {
		return
	}
	scheme := settings.Scheme
	settings.MapperProvider = func(cluster *rest.Config, client *http.Client) (meta.RESTMapper, error) {
		mapper, err := apiutil.NewDynamicRESTMapper(cluster, client)
		return hidingMapper{RESTMapper: mapper, scheme: scheme, off: off}, err
	}
	settings.Cache.NewInformer = func(source toolscache.ListerWatcher, object runtime.Object, resync time.Duration, indexers toolscache.Indexers) toolscache.SharedIndexInformer {
		if kind, err := apiutil.GVKForObject(object, scheme); err == nil && off.Covers(kind.Group) {
			source = nothing{&toolscache.ListWatch{
				ListWithContextFunc:  func(context.Context, metav1.ListOptions) (runtime.Object, error) { return &metav1.List{}, nil },
				WatchFuncWithContext: func(context.Context, metav1.ListOptions) (watch.Interface, error) { return watch.NewFake(), nil },
			}}
		}
		return kube.NewInformer(source, object, resync, indexers)
	}
}

// nothing is the source of a hidden kind.
type nothing struct{ *toolscache.ListWatch }

// IsWatchListSemanticsUnSupported has the informer list, and not wait for a bookmark.
func (nothing) IsWatchListSemanticsUnSupported() bool { return true }

// hidingMapper knows the hidden kinds whether or not the API server does.
type hidingMapper struct {
	meta.RESTMapper
	scheme *runtime.Scheme
	off    config.Families
}

func (m hidingMapper) RESTMapping(kind schema.GroupKind, versions ...string) (*meta.RESTMapping, error) {
	known := m.scheme.VersionsForGroupKind(kind)
	if !m.off.Covers(kind.Group) || len(known) == 0 {
		return m.RESTMapper.RESTMapping(kind, versions...)
	}
	gvk := known[0].WithKind(kind.Kind)
	resource, _ := meta.UnsafeGuessKindToResource(gvk)
	return &meta.RESTMapping{Resource: resource, GroupVersionKind: gvk, Scope: meta.RESTScopeNamespace}, nil
}

func (m hidingMapper) RESTMappings(kind schema.GroupKind, versions ...string) ([]*meta.RESTMapping, error) {
	if !m.off.Covers(kind.Group) {
		return m.RESTMapper.RESTMappings(kind, versions...)
	}
	mapping, err := m.RESTMapping(kind, versions...)
	if err != nil {
		return nil, err
	}
	return []*meta.RESTMapping{mapping}, nil
}
