// Package stack turns a NicClusterPolicy into objects, and says what is wrong
// with one. It reads no clock and makes no request.
package stack

import (
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"

	nicv1 "github.com/pitcrew/pitcrew/api/nic/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/thirdparty/multus"
	"github.com/pitcrew/pitcrew/internal/kube/thirdparty/nvipam"
	"github.com/pitcrew/pitcrew/internal/kube/thirdparty/whereabouts"
	"github.com/pitcrew/pitcrew/internal/kube/workload"
)

type spec = nicv1.NicClusterPolicySpec

// Site is what the objects depend on besides the policy.
type Site struct {
	Namespace string
	OpenShift bool
	Images    kube.Images
	// CNIBinDir and InitImage replace the defaults, if they are set.
	CNIBinDir, InitImage string
	// Webhook is needed if nv-ipam's webhook is enabled.
	Webhook Certificate
	// Pools are the driver's.
	Pools []Pool
}

// Component is one entry of a policy's appliedStates.
type Component struct {
	Name string
	// CRDGroups are the API groups whose definitions its programs need.
	CRDGroups []string

	path *field.Path
	// image returns nil if the policy has no section for the component.
	image      func(*spec) *nicv1.ImageSpec
	containers []string
	build      func(*build)
	// check finds what is wrong with the section beyond its ImageSpec. It may be nil.
	check func(*spec, *field.Path) field.ErrorList
}

// The components that need more of their caller than Objects does.
const (
	DriverComponent = "state-OFED"
	NVIPAMComponent = "state-nv-ipam-cni"
)

var (
	specPath    = field.NewPath("spec")
	networkPath = specPath.Child("secondaryNetwork")
)

// Components lists them all, in the order of appliedStates.
var Components = []Component{
	{
		Name: "state-multus-cni", CRDGroups: []string{multus.GroupVersion.Group},
		path: networkPath.Child("multus"), containers: []string{"kube-multus", "install-multus-binary"}, build: buildMultus, check: checkMultus,
		image: func(s *spec) *nicv1.ImageSpec { return imageOf(network(s).Multus) },
	},
	{
		Name: "state-container-networking-plugins",
		path: networkPath.Child("cniPlugins"), containers: []string{"cni-plugins"}, build: installer("cni-plugins-ds", "cni-plugins"),
		image: func(s *spec) *nicv1.ImageSpec { return network(s).CniPlugins },
	},
	{
		Name: "state-ipoib-cni",
		path: networkPath.Child("ipoib"), containers: []string{"ipoib-cni"}, build: installer("kube-ipoib-cni-ds", "ipoib-cni"),
		image: func(s *spec) *nicv1.ImageSpec { return network(s).IPoIB },
	},
	{
		Name: "state-whereabouts-cni", CRDGroups: []string{whereabouts.GroupVersion.Group, multus.GroupVersion.Group},
		path: networkPath.Child("ipamPlugin"), containers: []string{"whereabouts"}, build: buildWhereabouts,
		image: func(s *spec) *nicv1.ImageSpec { return network(s).IpamPlugin },
	},
	{
		Name: DriverComponent,
		path: specPath.Child("ofedDriver"), containers: []string{driverContainer, safeLoadContainer}, build: buildDriver, check: checkDriver,
		image: func(s *spec) *nicv1.ImageSpec { return imageOf(s.OFEDDriver) },
	},
	{
		Name: "state-SRIOV-device-plugin",
		path: specPath.Child("sriovDevicePlugin"), containers: []string{"kube-sriovdp", driverCheckContainer}, build: buildSRIOVPlugin, check: checkSRIOVPlugin,
		image: func(s *spec) *nicv1.ImageSpec { return imageOf(s.SriovDevicePlugin) },
	},
	{
		Name: "state-RDMA-device-plugin",
		path: specPath.Child("rdmaSharedDevicePlugin"), containers: []string{"rdma-shared-dp", driverCheckContainer}, build: buildRDMAPlugin, check: checkRDMAPlugin,
		image: func(s *spec) *nicv1.ImageSpec { return imageOf(s.RdmaSharedDevicePlugin) },
	},
	{
		Name: "state-ib-kubernetes", CRDGroups: []string{multus.GroupVersion.Group},
		path: specPath.Child("ibKubernetes"), containers: []string{"ib-kubernetes"}, build: buildIBKubernetes, check: checkIBKubernetes,
		image: func(s *spec) *nicv1.ImageSpec { return imageOf(s.IBKubernetes) },
	},
	{
		Name: NVIPAMComponent, CRDGroups: []string{nvipam.GroupVersion.Group},
		path: specPath.Child("nvIpam"), containers: []string{"nv-ipam-node", "nv-ipam-controller"}, build: buildNVIPAM,
		image: func(s *spec) *nicv1.ImageSpec { return imageOf(s.NvIpam) },
	},
	{
		Name: "state-nic-feature-discovery",
		path: specPath.Child("nicFeatureDiscovery"), containers: []string{"nic-feature-discovery"}, build: buildFeatureDiscovery,
		image: func(s *spec) *nicv1.ImageSpec { return s.NicFeatureDiscovery },
	},
	{
		Name: "state-doca-telemetry-service",
		path: specPath.Child("docaTelemetryService"), containers: []string{telemetryName}, build: buildTelemetry, check: checkTelemetry,
		image: func(s *spec) *nicv1.ImageSpec { return imageOf(s.DOCATelemetryService) },
	},
}

func network(s *spec) *nicv1.SecondaryNetworkSpec {
	if s.SecondaryNetwork == nil {
		return &nicv1.SecondaryNetworkSpec{}
	}
	return s.SecondaryNetwork
}

// imageOf returns the ImageSpec that a section embeds, or nil without the section.
func imageOf[T any, P interface {
	*T
	Images() *nicv1.ImageSpec
}](section P) *nicv1.ImageSpec {
	if section == nil {
		return nil
	}
	return section.Images()
}

// Wanted reports whether the policy has a section for the component.
func (c *Component) Wanted(s *nicv1.NicClusterPolicySpec) bool { return c.image(s) != nil }

// Objects returns the objects of a component that is wanted and valid, in an order in which they can be created.
func (c *Component) Objects(s *nicv1.NicClusterPolicySpec, site Site) []client.Object {
	b := &build{Site: site, spec: s, image: c.image(s), component: c.Name}
	c.build(b)
	workload.Mirror(site.Images, b.objects...)
	return b.objects
}
