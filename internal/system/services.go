package system

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/system/component"
	"github.com/pitcrew/pitcrew/internal/system/report"
)

// This file is about components that a DPUService installs: ours for a helmChart, or one that DPF left.

// +kubebuilder:rbac:groups=svc.dpu.nvidia.com,resources=dpuservices,verbs=get;list;watch
// +kubebuilder:rbac:groups=svc.dpu.nvidia.com,namespace=dpf-operator-system,resources=dpuservices,verbs=create;update;delete

// oursAnnotation marks a DPUService that was made for a helmChart. It has no owner, so that it outlasts the config.
const oursAnnotation = "pitcrew.dev/system-component"

// rivals are the DPUServices of DPF that would undo the work of the manager or of a built-in component.
var rivals = []string{"servicechainset-controller", "ovs-cni"}

func isSystemService(name string) bool {
	return slices.Contains(rivals, name) || slices.ContainsFunc(component.All, func(c component.Component) bool { return c.Name == name })
}

// checkLeftovers says whether DPF has left something running that has to go.
func (r *reconciler) checkLeftovers(ctx context.Context, stages kube.Stages) error {
	var left []string
	for _, name := range rivals {
		service, err := kube.Find[svcv1.DPUService](ctx, r.Cache, r.Namespace, name)
		if err != nil {
			return err
		}
		if service != nil {
			left = append(left, fmt.Sprintf("DPUService %s is DPF's, and does work that pitcrew does: delete it", name))
		}
	}
	if len(left) > 0 {
		stages.Failure(operatorv1.ConditionPreUpgradeValidationReady, kube.Some(left))
	} else {
		stages.Success(operatorv1.ConditionPreUpgradeValidationReady)
	}
	return nil
}

// syncService keeps our DPUService for a component, and reports whether anyone's exists. For as long as one does, nothing is built in.
func (r *reconciler) syncService(ctx context.Context, c *component.Component, config *operatorv1.DPFOperatorConfig, where component.Site, outcome *report.Outcome) (bool, error) {
	wanted, err := c.Service(&config.Spec, where)
	if err != nil {
		return false, err
	}
	service, err := kube.Find[svcv1.DPUService](ctx, r.Client, r.Namespace, c.Name)
	if err != nil || (service == nil && wanted == nil) {
		return false, err
	}
	switch {
	case service == nil:
		service = wanted
		service.Annotations = map[string]string{oursAnnotation: "true"}
		err = r.Client.Create(ctx, service)
	case !metav1.HasAnnotation(service.ObjectMeta, oursAnnotation):
		outcome.Notes = append(outcome.Notes, fmt.Sprintf("%s is left to DPUService %s, and %s applies once that is deleted", c.Name, c.Name, c.Field()))
	case service.DeletionTimestamp != nil:
	case wanted == nil:
		outcome.Unready = append(outcome.Unready, "deleting DPUService "+c.Name)
		return true, client.IgnoreNotFound(r.Client.Delete(ctx, service, client.Preconditions{UID: &service.UID}))
	case !sameChart(service.Spec.HelmChart, wanted.Spec.HelmChart):
		service.Spec.HelmChart = wanted.Spec.HelmChart
		err = r.Client.Update(ctx, service)
	}
	if service.DeletionTimestamp != nil {
		outcome.Unready = append(outcome.Unready, "deleting DPUService "+c.Name)
	} else if why := kube.Unmet(service.Status.Conditions, service.Generation, svcv1.ConditionReady); why != "" && err == nil {
		outcome.Unready = append(outcome.Unready, "DPUService "+c.Name+": "+why)
	}
	return true, err
}

// sameChart compares the values by meaning, since the API server spells JSON its own way.
func sameChart(has, wants svcv1.HelmChart) bool {
	var a, b any
	return has.Source == wants.Source && has.Values != nil &&
		json.Unmarshal(has.Values.Raw, &a) == nil && json.Unmarshal(wants.Values.Raw, &b) == nil && reflect.DeepEqual(a, b)
}
