package fleet

import (
	"iter"
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	noderesourcesv1 "github.com/pitcrew/pitcrew/api/noderesources/v1alpha1"
	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
)

// kind is one of the kinds that a Snapshot is made from.
type kind struct {
	name, resource string
	example        runtime.Object
	add            func(*Objects, metav1.Object)
	each           func(*Objects) iter.Seq[metav1.Object]
}

func kindOf[T any, P interface {
	*T
	runtime.Object
	metav1.Object
}](resource string, list func(*Objects) *[]P) kind {
	return kind{
		name: reflect.TypeFor[T]().Name(), resource: resource, example: P(new(T)),
		add: func(o *Objects, object metav1.Object) {
			if typed, ok := object.(P); ok {
				*list(o) = append(*list(o), typed)
			}
		},
		each: func(o *Objects) iter.Seq[metav1.Object] {
			return func(yield func(metav1.Object) bool) {
				for _, object := range sorted(*list(o)) {
					if !yield(object) {
						return
					}
				}
			}
		},
	}
}

var kinds = slices.Concat(maintenanceKinds, provisioningKinds, serviceKinds, storageKinds, vpcKinds, nicKinds, gpuKinds, dataplaneKinds)

var maintenanceKinds = []kind{
	kindOf("hostmaintenances", func(o *Objects) *[]*maintenancev1.HostMaintenance { return &o.Maintenances }),
	kindOf("maintenancepolicies", func(o *Objects) *[]*maintenancev1.MaintenancePolicy { return &o.Policies }),
}

var provisioningKinds = []kind{
	kindOf("dpfoperatorconfigs", func(o *Objects) *[]*operatorv1.DPFOperatorConfig { return &o.Configs }),
	kindOf("bfbs", func(o *Objects) *[]*provisioningv1.BFB { return &o.Images }),
	kindOf("bluefieldsoftwares", func(o *Objects) *[]*provisioningv1.BlueFieldSoftware { return &o.Software }),
	kindOf("dpuclusters", func(o *Objects) *[]*provisioningv1.DPUCluster { return &o.Clusters }),
	kindOf("dpudiscoveries", func(o *Objects) *[]*provisioningv1.DPUDiscovery { return &o.Discoveries }),
	kindOf("dpusets", func(o *Objects) *[]*provisioningv1.DPUSet { return &o.Sets }),
	kindOf("dpunodes", func(o *Objects) *[]*provisioningv1.DPUNode { return &o.DPUNodes }),
	kindOf("dpudevices", func(o *Objects) *[]*provisioningv1.DPUDevice { return &o.Devices }),
	kindOf("nodesriovdevicepluginconfigs", func(o *Objects) *[]*noderesourcesv1.NodeSRIOVDevicePluginConfig { return &o.PluginConfigs }),
	kindOf("dpus", func(o *Objects) *[]*provisioningv1.DPU { return &o.DPUs }),
}

// Kinds yields the name and the resource of each kind that Objects has a list of.
func Kinds() iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for _, k := range kinds {
			if !yield(k.name, k.resource) {
				return
			}
		}
	}
}

// All yields each object but the Nodes with the name of its kind, in a fixed order.
func (o *Objects) All() iter.Seq2[string, metav1.Object] {
	return func(yield func(string, metav1.Object) bool) {
		for _, k := range kinds {
			for object := range k.each(o) {
				if !yield(k.name, object) {
					return
				}
			}
		}
	}
}
