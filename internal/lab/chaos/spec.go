package chaos

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	gpuv1 "github.com/pitcrew/pitcrew/api/gpu/v1alpha1"
	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	nicv1 "github.com/pitcrew/pitcrew/api/nic/v1alpha1"
	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/lab"
)

// object names one of the lab's objects.
type object struct {
	kind            schema.GroupVersionKind
	namespace, name string
}

var (
	operatorConfig = object{operatorv1.GroupVersion.WithKind("DPFOperatorConfig"), lab.Namespace, "dpfoperatorconfig"}
	dpuSet         = object{provisioningv1.GroupVersion.WithKind("DPUSet"), lab.Namespace, "lab"}
	nicPolicy      = object{nicv1.GroupVersion.WithKind(nicv1.PolicyKind), "", nicv1.PolicyName}
	deviceConfig   = object{gpuv1.GroupVersion.WithKind(gpuv1.Kind), lab.GPUNamespace, "lab"}
	fleetPolicy    = object{maintenancev1.GroupVersion.WithKind("MaintenancePolicy"), "", "lab"}
)

func (o object) empty() *unstructured.Unstructured {
	u := &unstructured.Unstructured{}
	u.SetGroupVersionKind(o.kind)
	u.SetNamespace(o.namespace)
	u.SetName(o.name)
	return u
}

// field is a place in an object, as names between dots.
type field struct {
	object
	path string
}

// patch returns the merge patch that sets the field to a JSON value.
func (f field) patch(value string) []byte {
	names := strings.Split(f.path, ".")
	return []byte(`{"` + strings.Join(names, `":{"`) + `":` + value + strings.Repeat("}", len(names)))
}

// leaf is the field's own name.
func (f field) leaf() string { return f.path[strings.LastIndex(f.path, ".")+1:] }

// Limiter is a field that limits how many hosts are down.
type Limiter string

// The limiters.
const (
	ByPolicy Limiter = "MaintenancePolicy"
	ByConfig Limiter = "DPFOperatorConfig"
	BySet    Limiter = "DPUSet"
	ByNIC    Limiter = "NicClusterPolicy"
	ByGPU    Limiter = "DeviceConfig"
)

var (
	limiters    = []Limiter{ByPolicy, ByConfig, BySet, ByNIC, ByGPU}
	limitFields = map[Limiter]field{
		ByPolicy: {fleetPolicy, "spec.maxUnavailable"},
		ByConfig: {operatorConfig, "spec.provisioningController.maxUnavailableDPUNodes"},
		BySet:    {dpuSet, "spec.strategy.rollingUpdate.maxUnavailable"},
		ByNIC:    {nicPolicy, "spec.ofedDriver.upgradePolicy.maxParallelUpgrades"},
		ByGPU:    {deviceConfig, "spec.driver.upgradePolicy.maxParallelUpgrades"},
	}
	// The GPUs have a second limit, which is never the limiter.
	unavailableGPUs = field{deviceConfig, "spec.driver.upgradePolicy.maxUnavailableNodes"}
	paused          = field{fleetPolicy, "spec.paused"}
)

// part returns the part whose changes carry the limit, or "" for one that binds every stop.
func (l Limiter) part() Part {
	return map[Limiter]Part{ByConfig: DPU, BySet: DPU, ByNIC: NIC, ByGPU: GPU}[l]
}

// valueOf returns what a limiter must say to allow that many hosts.
func (p Plan) valueOf(limiter Limiter, hosts int) int {
	if limiter == BySet {
		return hosts * p.DPUsPerHost
	}
	return hosts
}

var (
	parts         = []Part{GPU, DPU, NIC}
	versionFields = map[Part]field{
		DPU: {dpuSet, "spec.dpuTemplate.spec.bfb.name"},
		NIC: {nicPolicy, "spec.ofedDriver.version"},
		GPU: {deviceConfig, "spec.driver.version"},
	}
)

// versions are those of one part: before the upgrade, after it, and after an Advance.
type versions struct{ old, upgraded, advanced string }

// The DPUs' are DOCA versions.
var versionsOf = map[Part]versions{
	DPU: {"3.1.0", "3.2.0", "3.3.0"},
	NIC: {lab.NICDriver, lab.NewerNICDriver, "25.07-0.9.7.0-0"},
	GPU: {lab.GPUDriver, lab.NewerGPUDriver, "7.0.1"},
}

// version returns what a Revert or an Advance asks for.
func (s Strike) version() string {
	if s.Action == Revert {
		return versionsOf[s.Part].old
	}
	return versionsOf[s.Part].advanced
}

func bfbName(doca string) string { return "doca-" + strings.ReplaceAll(doca, ".", "-") }

// versionValue returns the JSON for a part's field.
func versionValue(part Part, version string) string {
	if part == DPU {
		version = bfbName(version)
	}
	return fmt.Sprintf("%q", version)
}

// harmlessEdit asks for no work on any host.
type harmlessEdit struct {
	action Action
	field  field
	value  string
}

var harmlessEdits = []harmlessEdit{
	{"label-dpuset", field{dpuSet, "metadata.labels"}, `{"team": "blue"}`},
	{"label-dpu-nodes", field{dpuSet, "spec.dpuTemplate.spec.cluster.nodeLabels"}, `{"example.com/team": "blue"}`},
	{"annotate-dpus", field{dpuSet, "spec.dpuTemplate.annotations"}, `{"example.com/ticket": "7"}`},
	{"set-install-timeout", field{operatorConfig, "spec.provisioningController.osInstallTimeout"}, `"50m"`},
	{"set-install-slots", field{operatorConfig, "spec.provisioningController.maxDPUParallelInstallations"}, "1"},
	{"set-nic-drain-timeout", field{nicPolicy, "spec.ofedDriver.upgradePolicy.drain.timeoutSeconds"}, "900"},
	{"upgrade-rdma-plugin", field{nicPolicy, "spec.rdmaSharedDevicePlugin.version"}, `"v1.5.3"`},
	{"set-gpu-drain-timeout", field{deviceConfig, "spec.driver.upgradePolicy.nodeDrainPolicy.timeoutSeconds"}, "900"},
	{"move-gpu-exporter", field{deviceConfig, "spec.metricsExporter.port"}, "5001"},
}
