package kube

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
)

func TestACustomKindsCacheBeginsWithOneCurrentList(t *testing.T) {
	asked := make(chan metav1.ListOptions, 2)
	source := &toolscache.ListWatch{
		ListWithContextFunc: func(_ context.Context, options metav1.ListOptions) (runtime.Object, error) {
			asked <- options
			return &provisioningv1.DPUList{ListMeta: metav1.ListMeta{ResourceVersion: "7"}}, nil
		},
		WatchFuncWithContext: func(_ context.Context, options metav1.ListOptions) (watch.Interface, error) {
			asked <- options
			return watch.NewFake(), nil
		},
	}
	go NewInformer(source, &provisioningv1.DPU{}, 0, nil).RunWithContext(t.Context())
	require.Equal(t, metav1.ListOptions{}, <-asked)
	assert.Equal(t, "7", (<-asked).ResourceVersion)

	assert.Same(t, source, listIfJSON(source, &corev1.Pod{}))
	assert.Same(t, source, listIfJSON(source, PartialCRD()))
}
