package controlplane

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"
)

// InstallCRDs creates the definitions, and waits until clients can discover their kinds.
//
// A new API group can crash kube-apiserver: it lists the group in its OpenAPI
// index a moment before it has the group's document, and reads that index every
// second. So this outlasts a restart, and returns only once that moment has passed.
func (c *Cluster) InstallCRDs(ctx context.Context, crds []*apiextensionsv1.CustomResourceDefinition) error {
	client, err := clientset.NewForConfig(c.ConfigFor(Simulator))
	if err != nil {
		return err
	}
	var group errgroup.Group
	group.SetLimit(4)
	for _, crd := range crds {
		group.Go(func() error { return c.create(ctx, client, crd) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return c.plane.await(ctx, c.server.name, func(context.Context) error { return served(client.Discovery(), crds) })
}

func (c *Cluster) create(ctx context.Context, client clientset.Interface, crd *apiextensionsv1.CustomResourceDefinition) error {
	var refusal error
	err := c.plane.await(ctx, c.server.name, func(ctx context.Context) error {
		_, err := client.ApiextensionsV1().CustomResourceDefinitions().Create(ctx, crd.DeepCopy(), metav1.CreateOptions{})
		switch {
		case apierrors.IsInvalid(err), apierrors.IsBadRequest(err), apierrors.IsRequestEntityTooLargeError(err):
			refusal = err
		case !apierrors.IsAlreadyExists(err):
			return err
		}
		return nil
	})
	if err := cmp.Or(err, refusal); err != nil {
		return fmt.Errorf("installing %s: %w", crd.Name, err)
	}
	return nil
}

func served(client discovery.DiscoveryInterface, crds []*apiextensionsv1.CustomResourceDefinition) error {
	documents, err := client.OpenAPIV3().Paths()
	if err != nil {
		return err
	}
	_, lists, err := discovery.ServerGroupsAndResources(client)
	if err != nil {
		return err
	}
	for _, crd := range crds {
		for _, version := range crd.Spec.Versions {
			groupVersion := crd.Spec.Group + "/" + version.Name
			if version.Served && (documents["apis/"+groupVersion] == nil || !listed(lists, groupVersion, crd.Spec.Names.Plural)) {
				return fmt.Errorf("%s is not served", crd.Name)
			}
		}
	}
	return nil
}

func listed(lists []*metav1.APIResourceList, groupVersion, resource string) bool {
	return slices.ContainsFunc(lists, func(list *metav1.APIResourceList) bool {
		return list.GroupVersion == groupVersion &&
			slices.ContainsFunc(list.APIResources, func(r metav1.APIResource) bool { return r.Name == resource })
	})
}
