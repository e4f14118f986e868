package kube

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Partial returns an empty object for reading or watching only the metadata of a kind.
func Partial(kind schema.GroupVersionKind) *metav1.PartialObjectMetadata {
	object := &metav1.PartialObjectMetadata{}
	object.SetGroupVersionKind(kind)
	return object
}

// PartialCore is Partial for a kind of the core group.
func PartialCore(kind string) *metav1.PartialObjectMetadata {
	return Partial(corev1.SchemeGroupVersion.WithKind(kind))
}

// PartialCRD is Partial for a CustomResourceDefinition.
func PartialCRD() *metav1.PartialObjectMetadata {
	return Partial(apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition"))
}

// HasCRD reports whether a cluster has a CustomResourceDefinition.
func HasCRD(ctx context.Context, reader client.Reader, name string) (bool, error) {
	err := reader.Get(ctx, client.ObjectKey{Name: name}, PartialCRD())
	return err == nil, client.IgnoreNotFound(err)
}
