// Package component turns a DPFOperatorConfig into the objects of a DPU cluster,
// and says what is wrong with one. It reads no clock and makes no request.
package component

import (
	"cmp"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"

	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/thirdparty/multus"
	"github.com/pitcrew/pitcrew/internal/kube/thirdparty/nvipam"
	"github.com/pitcrew/pitcrew/internal/kube/workload"
)

type spec = operatorv1.DPFOperatorConfigSpec

// Site is what the objects depend on besides the config.
type Site struct {
	Namespace string
	Images    kube.Images
	// PullSecrets are in Namespace.
	PullSecrets []string
	Switch      SwitchRights
}

// SwitchRights are what "pitcrew agent switch" needs: in the whole cluster, and in one namespace.
type SwitchRights struct {
	Cluster, Namespaced []rbacv1.PolicyRule
	Namespace           string
}

// Component is something that runs in every DPU cluster.
type Component struct {
	// Name is also that of the DPUService by which DPF installs it.
	Name string
	// CRDGroups are the API groups whose definitions its programs need.
	CRDGroups []string
	// Program is the last element of its image's name, for one that a cluster must not run twice.
	Program string

	path    *field.Path
	section func(*spec) section
	build   func(*build)
}

// section is what all components' parts of the spec have in common.
type section struct {
	wanted bool
	chart  operatorv1.HelmChart
	// written is the whole part, for a chart to read.
	written any
}

// NVIPAM names the component that comes with the network for address requests.
const NVIPAM = "nvidia-k8s-ipam"

var (
	specPath       = field.NewPath("spec")
	monitoringPath = specPath.Child("monitoring")
)

// All lists the components, those first that others need.
var All = []Component{
	{Name: "flannel", Program: "flannel", path: specPath.Child("flannel"), build: buildFlannel, section: func(s *spec) section {
		c := orZero(s.Flannel)
		return section{!c.Disabled(), c.HelmChart, c}
	}},
	{
		Name: "multus", Program: "multus-cni", CRDGroups: []string{multus.GroupVersion.Group}, path: specPath.Child("multus"), build: buildMultus,
		section: func(s *spec) section {
			c := orZero(s.Multus)
			return section{!c.Disabled(), c.HelmChart, c}
		},
	},
	{
		Name: NVIPAM, Program: "nvidia-k8s-ipam", CRDGroups: []string{nvipam.GroupVersion.Group, multus.GroupVersion.Group}, path: specPath.Child("nvipam"), build: buildNVIPAM,
		section: func(s *spec) section {
			c := orZero(s.NVIPAM)
			return section{!c.Disabled(), c.HelmChart, c}
		},
	},
	{Name: "sriov-device-plugin", Program: "sriov-network-device-plugin", path: specPath.Child("sriovDevicePlugin"), build: buildDevicePlugin, section: func(s *spec) section {
		c := orZero(s.SRIOVDevicePlugin)
		return section{!c.Disabled(), c.HelmChart, c}
	}},
	{Name: "cni-installer", path: specPath.Child("cniInstaller"), build: buildCNIInstaller, section: func(s *spec) section {
		c := orZero(s.CNIInstaller)
		return section{!c.Disabled(), c.HelmChart, c}
	}},
	{Name: "sfc-controller", path: specPath.Child("sfcController"), build: buildSwitch, section: func(s *spec) section {
		c := orZero(s.SFCController)
		return section{!c.Disabled(), c.HelmChart, c}
	}},
	{Name: "kube-state-metrics", path: monitoringPath.Child("kubeStateMetrics"), build: buildStateMetrics, section: func(s *spec) section {
		c := orZero(orZero(s.Monitoring).KubeStateMetrics)
		return section{monitored(s) && !c.Disabled(), c.HelmChart, c}
	}},
	{
		Name: "node-problem-detector", Program: "node-problem-detector", path: monitoringPath.Child("nodeProblemDetector"), build: buildProblemDetector,
		section: func(s *spec) section {
			c := orZero(orZero(s.Monitoring).NodeProblemDetector)
			return section{monitored(s) && !c.Disabled(), c.HelmChart, c}
		},
	},
	{Name: "opentelemetry-collector", path: monitoringPath.Child("openTelemetryCollector"), build: buildCollector, section: func(s *spec) section {
		c := collectorOf(s)
		return section{monitored(s) && !c.Disabled() && (c.Logging != nil || c.Metrics != nil), c.HelmChart, c}
	}},
	{Name: "kata-containers", Program: "kata-deploy", path: specPath.Child("security", "kata"), build: buildKata, section: func(s *spec) section {
		c := orZero(orZero(s.Security).Kata)
		return section{c.Disable != nil && !c.Disabled(), c.HelmChart, c}
	}},
}

// VPC is the agent of virtual networks. It is not among All: it has no part of
// the spec but the switch's, and a cluster runs it only while it has an OVNChassis.
var VPC = Component{Name: "vpc", path: specPath.Child("sfcController"), build: buildVPC, section: func(s *spec) section {
	return section{wanted: !orZero(s.SFCController).Disabled()}
}}

func orZero[T any](section *T) *T { return cmp.Or(section, new(T)) }

func monitored(s *spec) bool { return !*orZero(orZero(s.Monitoring).Disable) }

// Field returns the path of the component's part of the spec.
func (c *Component) Field() string { return c.path.String() }

// Wanted reports whether the config asks for the component, built in or from a chart.
func (c *Component) Wanted(s *operatorv1.DPFOperatorConfigSpec) bool { return c.section(s).wanted }

// Objects returns the built-in component's objects, in an order in which they can be created. The spec must be valid.
func (c *Component) Objects(s *operatorv1.DPFOperatorConfigSpec, site Site) ([]client.Object, error) {
	b := &build{Site: site, spec: s, overrides: orZero(s.Overrides), component: c}
	c.build(b)
	workload.Mirror(site.Images, b.objects...)
	return b.objects, b.err
}
