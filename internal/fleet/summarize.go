package fleet

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	noderesourcesv1 "github.com/pitcrew/pitcrew/api/noderesources/v1alpha1"
	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
)

// Objects are the API objects that a Snapshot is made from, in any order.
type Objects struct {
	Configs       []*operatorv1.DPFOperatorConfig
	Images        []*provisioningv1.BFB
	Software      []*provisioningv1.BlueFieldSoftware
	Clusters      []*provisioningv1.DPUCluster
	Discoveries   []*provisioningv1.DPUDiscovery
	Sets          []*provisioningv1.DPUSet
	DPUNodes      []*provisioningv1.DPUNode
	Devices       []*provisioningv1.DPUDevice
	DPUs          []*provisioningv1.DPU
	PluginConfigs []*noderesourcesv1.NodeSRIOVDevicePluginConfig
	Maintenances  []*maintenancev1.HostMaintenance
	Policies      []*maintenancev1.MaintenancePolicy
	ServiceObjects
	NICObjects
	GPUObjects
	DataplaneObjects
	StorageObjects
	VPCObjects
	// Nodes holds the names of the cluster's Nodes.
	Nodes sets.Set[string]
	// NodeStates holds the Nodes by name. Of their status, only the conditions are kept.
	NodeStates map[string]*corev1.Node
}

// Summarize returns the Snapshot of some objects. It does not change them.
func Summarize(o Objects) Snapshot {
	s := summary{
		Snapshot: Snapshot{PausedBy: []string{}, Hosts: []Host{}, Images: []Image{}, Sets: []Set{}, Unlinked: []string{}, Blockers: []Blocker{}},
		hosts:    map[string]*Host{},
		devices:  byKey(o.Devices),
		sets:     byKey(o.Sets),
	}
	for _, policy := range sorted(o.Policies) {
		s.addPolicy(policy)
	}
	for _, config := range sorted(o.Configs) {
		s.block(KindConfig, config, "", unready(config, config.Status.Conditions))
	}
	for _, cluster := range sorted(o.Clusters) {
		s.block(KindDPUCluster, cluster, "", unready(cluster, cluster.Status.Conditions))
	}
	for _, discovery := range sorted(o.Discoveries) {
		s.block(KindDiscovery, discovery, "", unready(discovery, discovery.Status.Conditions))
	}
	for _, image := range sorted(o.Images) {
		s.addImage(image)
	}
	for _, software := range sorted(o.Software) {
		l := unready(software, software.Status.Conditions)
		if l != nil {
			l.failed = meta.IsStatusConditionTrue(software.Status.Conditions, provisioningv1.BFBCondError)
		}
		s.block(KindSoftware, software, "", l)
	}

	// The first thing to block a host is what the host is said to wait for.
	for _, maintenance := range sorted(o.Maintenances) {
		s.addMaintenance(maintenance)
	}
	nodes := sorted(o.DPUNodes)
	members := s.addDPUs(sorted(o.DPUs))
	for _, node := range nodes {
		s.addDPUNode(node, o.Nodes)
	}
	s.addTrustedHosts(o)
	for _, set := range sorted(o.Sets) {
		s.addSet(set, nodes, members)
	}
	for _, config := range sorted(o.PluginConfigs) {
		s.addStaged("NodeSRIOVDevicePluginConfig", config, config.Status.Conditions)
	}
	s.addServices(o.ServiceObjects)
	s.addNICs(o.NICObjects)
	s.addGPUs(o.GPUObjects)
	s.addDataplane(o.DataplaneObjects)
	s.addStorage(o.StorageObjects)
	s.addVPCs(o.VPCObjects)
	return s.finish()
}

// summary is a Snapshot in the making.
type summary struct {
	Snapshot
	hosts   map[string]*Host
	devices map[types.NamespacedName]*provisioningv1.DPUDevice
	sets    map[types.NamespacedName]*provisioningv1.DPUSet
}

func (s *summary) host(name string) *Host {
	if s.hosts[name] == nil {
		s.hosts[name] = &Host{Name: Printable(name), Phase: HostIdle, DPUs: []DPU{}}
	}
	return s.hosts[name]
}

// block records a lag, if there is one, against an object and its host.
func (s *summary) block(kind string, object metav1.Object, hostName string, l *lag) {
	if l == nil {
		return
	}
	blocker := Blocker{
		Kind: kind, Namespace: object.GetNamespace(), Name: Printable(object.GetName()), Host: Printable(hostName),
		Reason: Printable(l.reason), Message: l.text(), Failed: l.failed, Since: l.since.UTC(),
	}
	s.Blockers = append(s.Blockers, blocker)
	if hostName == "" {
		return
	}
	host := s.host(hostName)
	host.Stalled = host.Stalled || l.failed
	if host.Wait == nil {
		host.Phase = HostPending
		host.Wait = &Hold{Reason: kind, Message: blocker.Name + ": " + blocker.Message, Since: blocker.Since}
	}
}

func (s *summary) addImage(image *provisioningv1.BFB) {
	l := unready(image, image.Status.Conditions)
	if l != nil {
		l.failed = image.Status.Phase == provisioningv1.BFBError
	}
	s.block(KindImage, image, "", l)
	s.Images = append(s.Images, Image{
		Namespace: image.Namespace, Name: image.Name, Phase: Printable(string(cmp.Or(image.Status.Phase, provisioningv1.BFBInitializing))),
		Ready: l == nil, DOCA: Printable(image.Status.Versions.DOCA), Size: image.Status.Size, Message: l.text(),
	})
}

func (s *summary) finish() Snapshot {
	for _, name := range slices.Sorted(maps.Keys(s.hosts)) {
		host := s.hosts[name]
		s.Hosts = append(s.Hosts, *host)
		s.Totals.Hosts++
		s.Totals.HostsReady += one(host.Phase == HostReady)
		s.Totals.HostsStalled += one(host.Stalled)
	}
	// Failures come first, and then causes that hold up the whole fleet.
	rank := func(b Blocker) int { return 2*one(!b.Failed) + one(b.Host != "") }
	slices.SortStableFunc(s.Blockers, func(a, b Blocker) int { return rank(a) - rank(b) })
	s.Stalled = s.Totals.HostsStalled > 0
	s.Converged = len(s.Blockers) == 0
	return s.Snapshot
}

func one(counts bool) int {
	if counts {
		return 1
	}
	return 0
}

func keyOf(object metav1.Object) types.NamespacedName {
	return types.NamespacedName{Namespace: object.GetNamespace(), Name: object.GetName()}
}

func byKey[T metav1.Object](objects []T) map[types.NamespacedName]T {
	index := make(map[types.NamespacedName]T, len(objects))
	for _, object := range objects {
		index[keyOf(object)] = object
	}
	return index
}

func sorted[T metav1.Object](objects []T) []T {
	return slices.SortedFunc(slices.Values(objects), func(a, b T) int {
		return cmp.Or(cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.GetName(), b.GetName()))
	})
}
