package kube

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	toolscache "k8s.io/client-go/tools/cache"
)

// listIfJSON has an informer of a custom kind fill its cache from one list. client-go would stream
// it through a watch, and JSON in watch events costs both sides more than twice as much.
func listIfJSON(source toolscache.ListerWatcher, example runtime.Object) toolscache.ListerWatcher {
	if _, partial := example.(*metav1.PartialObjectMetadata); partial || builtIn(example) {
		return source
	}
	inner := toolscache.ToListerWatcherWithContext(source)
	return listFirst{&toolscache.ListWatch{
		WatchFuncWithContext: inner.WatchWithContext,
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			if options.ResourceVersion == "0" {
				// That asks for any version, and one of several API servers may lag. The stream would be current.
				options.ResourceVersion, options.Limit = "", 0
			}
			return inner.ListWithContext(ctx, options)
		},
	}}
}

func builtIn(example runtime.Object) bool {
	_, _, err := clientgoscheme.Scheme.ObjectKinds(example)
	return err == nil
}

type listFirst struct{ *toolscache.ListWatch }

// IsWatchListSemanticsUnSupported is what client-go's reflector asks.
func (listFirst) IsWatchListSemanticsUnSupported() bool { return true }
