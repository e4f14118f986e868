package install

import (
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	crdTimeout = time.Minute
	// chartAnnotation names the chart that a CRD was created for, and that alone may update it.
	chartAnnotation = "pitcrew.dev/chart"
)

func definedBy(crd *object) schema.GroupKind {
	group, _, _ := unstructured.NestedString(crd.Object, "spec", "group")
	kind, _, _ := unstructured.NestedString(crd.Object, "spec", "names", "kind")
	return schema.GroupKind{Group: group, Kind: kind}
}

func servedVersions(crd *object) []string {
	var served []string
	versions, _, _ := unstructured.NestedSlice(crd.Object, "spec", "versions")
	for _, item := range versions {
		version, _ := item.(map[string]any)
		if name, ok := version["name"].(string); ok && version["served"] == true {
			served = append(served, name)
		}
	}
	return served
}

// applyCRD returns once the kind is served. Someone else's definition is used
// as it is: the chart's copy may be older, and would prune their objects' fields.
func (f *preflight) applyCRD(ctx context.Context, crd *object) error {
	live, err := f.fetch(ctx, crd)
	if err != nil {
		return err
	}
	metadataMap(crd.Object, "annotations")[chartAnnotation] = f.chart.Name()
	served := servedVersions(crd)
	if live != nil && live.GetAnnotations()[chartAnnotation] != f.chart.Name() {
		theirs := servedVersions(live)
		if served = slices.DeleteFunc(served, func(version string) bool { return !slices.Contains(theirs, version) }); len(served) == 0 {
			return failure{errors.New("it is someone else's, and serves none of the chart's versions")}
		}
	} else if live == nil || !covers(crd, live) {
		if err := f.apply(ctx, crd.DeepCopy()); err != nil {
			return err
		}
	}
	err = wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, crdTimeout, true, func(context.Context) (bool, error) {
		for _, version := range served {
			if _, err := f.helm.clients.mapper.RESTMapping(definedBy(crd), version); err != nil {
				f.helm.clients.mapper.Reset()
				return false, nil
			}
		}
		return true, nil
	})
	if err != nil {
		return errors.New("the cluster does not come to serve it")
	}
	return nil
}
