// Package rival finds the vendors' operators that still run in a cluster. Two
// controllers of one API would undo each other's work, and drain hosts twice.
package rival

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pitcrew/pitcrew/config"
)

// +kubebuilder:rbac:groups=apps,resources=deployments,verbs=list;watch

const pageSize = 250

// signs tell an operator by the name of its Deployment, or by the end of an
// image's repository, which a mirror leaves as it is.
var signs = []struct {
	family            config.Family
	deployment, image *regexp.Regexp
}{
	{config.DPU, regexp.MustCompile(`^(dpf-operator|dpf-provisioning|dpuservice)-controller-manager$`), regexp.MustCompile(`(^|/)dpf-system$`)},
	{config.NIC, regexp.MustCompile(`^nvidia-network-operator-controller-manager$`), regexp.MustCompile(`(^|/)network-operator$`)},
	{config.GPU, regexp.MustCompile(`^amd-gpu-operator-(.+-)?controller-manager$`), regexp.MustCompile(`(^|/)(rocm/gpu-operator|amd-gpu-operator)$`)},
	{config.DataPlane, regexp.MustCompile(`^(openstack|dataplane)-operator-controller-manager$`), regexp.MustCompile(`(^|/)openstack-(rhel\d+-)?operator$`)},
}

// Rival is a Deployment that runs a vendor's operator.
type Rival struct {
	Family     config.Family
	Deployment *appsv1.Deployment
}

func (r Rival) String() string {
	return fmt.Sprintf("Deployment %s/%s runs the vendor's operator of family %s", r.Deployment.Namespace, r.Deployment.Name, r.Family)
}

// Find returns the rivals for the families, but for those ignored by "namespace/name". The reader must not be a cache.
func Find(ctx context.Context, reader client.Reader, families config.Families, ignored []string) ([]Rival, error) {
	var rivals []Rival
	for next := ""; ; {
		var page appsv1.DeploymentList
		if err := reader.List(ctx, &page, client.Limit(pageSize), client.Continue(next)); err != nil {
			return nil, fmt.Errorf("looking for the vendors' operators: %w", err)
		}
		rivals = append(rivals, Among(page.Items, families, ignored)...)
		if next = page.Continue; next == "" {
			return rivals, nil
		}
	}
}

// Among is Find for Deployments that have been read.
func Among(deployments []appsv1.Deployment, families config.Families, ignored []string) []Rival {
	var rivals []Rival
	for i := range deployments {
		d := &deployments[i]
		if family := familyOf(d); families.Has(family) && runs(d) && !slices.Contains(ignored, d.Namespace+"/"+d.Name) {
			rivals = append(rivals, Rival{family, d})
		}
	}
	return rivals
}

// Contested returns the families that have a rival, in the order of config.AllFamilies.
func Contested(rivals []Rival) config.Families {
	return slices.DeleteFunc(config.AllFamilies(), func(family config.Family) bool {
		return !slices.ContainsFunc(rivals, func(r Rival) bool { return r.Family == family })
	})
}

// Trim is a cache transform that keeps of a Deployment only what Among reads.
func Trim(object any) (any, error) {
	d, ok := object.(*appsv1.Deployment)
	if !ok {
		return object, nil
	}
	trimmed := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: d.Namespace, Name: d.Name, UID: d.UID, ResourceVersion: d.ResourceVersion}}
	if familyOf(d) != "" {
		trimmed.Spec.Replicas, trimmed.Status = d.Spec.Replicas, d.Status
		for _, container := range d.Spec.Template.Spec.Containers {
			trimmed.Spec.Template.Spec.Containers = append(trimmed.Spec.Template.Spec.Containers, corev1.Container{Image: container.Image})
		}
	}
	return trimmed, nil
}

func runs(d *appsv1.Deployment) bool {
	return ptr.Deref(d.Spec.Replicas, 1) > 0 || d.Status.Replicas > 0 || ptr.Deref(d.Status.TerminatingReplicas, 0) > 0
}

func familyOf(d *appsv1.Deployment) config.Family {
	for _, sign := range signs {
		if sign.deployment.MatchString(d.Name) || slices.ContainsFunc(d.Spec.Template.Spec.Containers, func(c corev1.Container) bool {
			return sign.image.MatchString(repository(c.Image))
		}) {
			return sign.family
		}
	}
	return ""
}

// repository is a reference without its tag and digest.
func repository(image string) string {
	image, _, _ = strings.Cut(image, "@")
	if colon := strings.LastIndex(image, ":"); colon > strings.LastIndex(image, "/") {
		return image[:colon]
	}
	return image
}
