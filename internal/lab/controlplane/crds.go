package controlplane

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"
)

// InstallCRDs creates the definitions, and waits until clients can discover their kinds.
func (c *Cluster) InstallCRDs(ctx context.Context, crds []*apiextensionsv1.CustomResourceDefinition) error {
	client, err := clientset.NewForConfig(c.ConfigFor(Simulator))
	if err != nil {
		return err
	}
	var group errgroup.Group
	group.SetLimit(4)
	for _, crd := range crds {
		group.Go(func() error {
			if _, err := client.ApiextensionsV1().CustomResourceDefinitions().Create(ctx, crd, metav1.CreateOptions{}); err != nil {
				return fmt.Errorf("installing %s: %w", crd.Name, err)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return c.plane.await(ctx, c.name+"-apiserver", func(context.Context) error {
		_, lists, err := discovery.ServerGroupsAndResources(client.Discovery())
		if err != nil {
			return err
		}
		for _, crd := range crds {
			for _, version := range crd.Spec.Versions {
				if version.Served && !listed(lists, crd.Spec.Group+"/"+version.Name, crd.Spec.Names.Plural) {
					return fmt.Errorf("%s is not served", crd.Name)
				}
			}
		}
		return nil
	})
}

func listed(lists []*metav1.APIResourceList, groupVersion, resource string) bool {
	return slices.ContainsFunc(lists, func(list *metav1.APIResourceList) bool {
		return list.GroupVersion == groupVersion &&
			slices.ContainsFunc(list.APIResources, func(r metav1.APIResource) bool { return r.Name == resource })
	})
}
