package installer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	gpuv1 "github.com/pitcrew/pitcrew/api/gpu/v1alpha1"
	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	vpcv1 "github.com/pitcrew/pitcrew/api/vpc/v1alpha1"
	"github.com/pitcrew/pitcrew/config"
	"github.com/pitcrew/pitcrew/internal/installer/rival"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/thirdparty/nodemaintenance"
)

const (
	// servedLabel is on a CRD from the chart's applying it until pitcrew has let go of its objects.
	servedLabel = "pitcrew.dev/served"

	pageSize      = 500
	writesAtATime = 8
)

// ours reports whether a finalizer on that kind is one that only the manager would remove.
func ours(kind schema.GroupVersionKind, finalizer string) bool {
	if kind.Group == "" {
		return finalizer == provisioningv1.BMCCredentialFinalizer
	}
	domain, _, _ := strings.Cut(finalizer, "/")
	under := func(parent string) bool { return domain == parent || strings.HasSuffix(domain, "."+parent) }
	if kind.Group == vpcv1.GroupVersion.Group {
		return finalizer == vpcv1.Finalizer // Other provisioners share the group.
	}
	family := config.FamilyOf(kind.Group)
	return under("pitcrew.dev") || finalizer == gpuv1.Finalizer ||
		family == config.DPU && under("dpu.nvidia.com") || family == config.DataPlane && under("openstack.org")
}

// served returns the CRDs whose objects pitcrew may hold, but for those of the
// families to skip. The finalizers are the vendors' too, so a family with a rival is skipped as well.
func (i *Installer) served(ctx context.Context, scope Scope, skip config.Families) ([]*crd, error) {
	crds, err := config.CRDs()
	if err != nil {
		return nil, err
	}
	rivals, err := rival.Find(ctx, i.client, config.AllFamilies(), scope.IgnoredOperators)
	if err != nil {
		return nil, err
	}
	skip = slices.Concat(skip, rival.Contested(rivals))
	var served []*crd
	for _, definition := range crds {
		if skip.Covers(definition.Spec.Group) {
			continue
		}
		installed := definitionOf(definition)
		if err := i.client.Get(ctx, client.ObjectKeyFromObject(installed), installed); client.IgnoreNotFound(err) != nil {
			return nil, err
		}
		if installed.Labels[servedLabel] != "" {
			served = append(served, definition)
		}
	}
	return served, nil
}

func definitionOf(definition *crd) *metav1.PartialObjectMetadata {
	object := kube.PartialCRD()
	object.Name = definition.Name
	return object
}

// eachHeld visits the objects that have a finalizer of ours. It reads only metadata.
func (i *Installer) eachHeld(ctx context.Context, crds []*crd, visit func(*metav1.PartialObjectMetadata) error) error {
	var kinds []schema.GroupVersionKind
	for _, definition := range crds {
		kinds = append(kinds, schema.GroupVersionKind{Group: definition.Spec.Group, Version: definition.Spec.Versions[0].Name, Kind: definition.Spec.Names.Kind})
	}
	serves := func(group string) bool {
		return slices.ContainsFunc(crds, func(definition *crd) bool { return definition.Spec.Group == group })
	}
	if serves(provisioningv1.GroupVersion.Group) {
		kinds = append(kinds, corev1.SchemeGroupVersion.WithKind("Secret"))
	}
	if serves(maintenancev1.GroupVersion.Group) {
		kinds = append(kinds, nodemaintenance.GroupVersion.WithKind(nodemaintenance.Kind))
	}
	for _, kind := range kinds {
		for next := ""; ; {
			var page metav1.PartialObjectMetadataList
			page.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
			if err := i.client.List(ctx, &page, client.Limit(pageSize), client.Continue(next)); err != nil && !meta.IsNoMatchError(err) {
				return fmt.Errorf("listing kind %s: %w", kind.Kind, err)
			}
			for _, object := range page.Items {
				object.SetGroupVersionKind(kind)
				if slices.ContainsFunc(object.Finalizers, func(finalizer string) bool { return ours(kind, finalizer) }) {
					if err := visit(&object); err != nil {
						return err
					}
				}
			}
			if next = page.Continue; next == "" {
				break
			}
		}
	}
	return nil
}

func describe(object *metav1.PartialObjectMetadata) string {
	return object.Kind + " " + cache.MetaObjectToName(object).String()
}

// letGo takes our finalizers off, so that no later deletion waits for a manager. One that comes back puts them on again.
func (i *Installer) letGo(ctx context.Context, scope Scope, skip config.Families) error {
	crds, err := i.served(ctx, scope, skip)
	if err != nil {
		return err
	}
	var writes errgroup.Group
	writes.SetLimit(writesAtATime)
	count := 0
	err = i.eachHeld(ctx, crds, func(object *metav1.PartialObjectMetadata) error {
		count++
		writes.Go(func() error { return i.release(ctx, object) })
		return ctx.Err()
	})
	if err := errors.Join(err, writes.Wait()); err != nil {
		return err
	}
	if count > 0 {
		i.say("Objects that no longer have pitcrew's finalizers: %d", count)
	}
	unlabel := client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"labels":{"`+servedLabel+`":null}}}`))
	for _, definition := range crds {
		if err := i.client.Patch(ctx, definitionOf(definition), unlabel); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}

func (i *Installer) release(ctx context.Context, object *metav1.PartialObjectMetadata) error {
	kind, stale := object.GroupVersionKind(), false
	err := retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		if stale {
			if err := i.client.Get(ctx, client.ObjectKeyFromObject(object), object); err != nil {
				return err
			}
		}
		stale = true
		free := object.DeepCopy()
		free.Finalizers = slices.DeleteFunc(free.Finalizers, func(finalizer string) bool { return ours(kind, finalizer) })
		return i.client.Patch(ctx, free, client.MergeFromWithOptions(object, client.MergeFromWithOptimisticLock{}))
	})
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("taking the finalizers off %s: %w", describe(object), err)
	}
	return nil
}
