package admission

import (
	"context"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// +kubebuilder:rbac:groups=provisioning.dpu.nvidia.com,resources=dpudevices;dpunodes;dpus;dpusets,verbs=get;list;watch

const indexDeviceBySerial = "admission.serial"

// rules are the checks that look beyond one object. They read the cache, so two
// rival objects that are written within moments of each other can both pass.
type rules struct{ env kube.Env }

// serialKeys ignores case and padding, in which BMCs differ.
func serialKeys(device *provisioningv1.DPUDevice) []string {
	return []string{strings.ToLower(strings.TrimSpace(device.Spec.SerialNumber))}
}

func (r rules) device(ctx context.Context, device *provisioningv1.DPUDevice) (field.ErrorList, error) {
	problems := validateDevice(device)
	rival, err := r.rival(ctx, device, &provisioningv1.DPUDeviceList{}, client.MatchingFields{indexDeviceBySerial: serialKeys(device)[0]})
	if rival != "" {
		problems = append(problems, field.Invalid(spec.Child("serialNumber"), device.Spec.SerialNumber, "DPUDevice "+rival+" has this serial number"))
	}
	return problems, err
}

func (r rules) node(ctx context.Context, node *provisioningv1.DPUNode) (field.ErrorList, error) {
	var problems field.ErrorList
	rival, err := r.rival(ctx, node, &provisioningv1.DPUNodeList{}, client.MatchingFields{kube.IndexDPUNodeByName: node.Name})
	if err != nil {
		return nil, err
	}
	if rival != "" {
		problems = append(problems, field.Invalid(field.NewPath("metadata", "name"), node.Name, "the name identifies a host, and DPUNode "+rival+" has it"))
	}
	listed := map[string]bool{}
	for i, device := range node.Spec.DPUs {
		path := spec.Child("dpus").Index(i).Child("name")
		if listed[device.Name] {
			problems = append(problems, field.Duplicate(path, device.Name))
			continue
		}
		listed[device.Name] = true
		problems = append(problems, validateName(device.Name, path)...)
		rival, err := r.rival(ctx, node, &provisioningv1.DPUNodeList{}, client.InNamespace(node.Namespace), client.MatchingFields{kube.IndexDPUNodeByDevice: device.Name})
		if err != nil {
			return nil, err
		}
		if rival != "" {
			problems = append(problems, field.Invalid(path, device.Name, "DPUNode "+rival+" lists this device"))
		}
	}
	if method := node.Spec.NodeRebootMethod; method != nil && method.Script != nil {
		problems = append(problems, validateName(method.Script.Name, spec.Child("nodeRebootMethod", "script", "name"))...)
	}
	return problems, nil
}

func (r rules) dpu(ctx context.Context, dpu *provisioningv1.DPU) (field.ErrorList, error) {
	problems := validateDPU(dpu)
	rival, err := r.rival(ctx, dpu, &provisioningv1.DPUList{}, client.InNamespace(dpu.Namespace), client.MatchingFields{kube.IndexDPUByDevice: dpu.Spec.DPUDeviceName})
	if rival != "" {
		problems = append(problems, field.Invalid(spec.Child("dpuDeviceName"), dpu.Spec.DPUDeviceName, "DPU "+rival+" uses this device"))
	}
	return problems, err
}

// rival returns the namespace and name of the first object other than self that the options select, or "".
func (r rules) rival(ctx context.Context, self client.Object, list client.ObjectList, options ...client.ListOption) (string, error) {
	objects, err := r.cached(ctx, list, options...)
	first := ""
	for _, object := range objects {
		key := client.ObjectKeyFromObject(object)
		if key != client.ObjectKeyFromObject(self) && (first == "" || key.String() < first) {
			first = key.String()
		}
	}
	return first, err
}

// cached returns the cache's own objects, which must not be changed.
func (r rules) cached(ctx context.Context, list client.ObjectList, options ...client.ListOption) ([]client.Object, error) {
	if err := r.env.Cache.List(ctx, list, append(options, client.UnsafeDisableDeepCopy)...); err != nil {
		return nil, fmt.Errorf("looking for related objects: %w", err)
	}
	var objects []client.Object
	err := meta.EachListItem(list, func(item runtime.Object) error {
		if object, ok := item.(client.Object); ok {
			objects = append(objects, object)
		}
		return nil
	})
	return objects, err
}
