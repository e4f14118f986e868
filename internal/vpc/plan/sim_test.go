package plan

import (
	"fmt"
	"maps"
	"net/netip"
	"reflect"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	vpcv1 "github.com/pitcrew/pitcrew/api/vpc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/hardware/ovn"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/thirdparty/nvipam"
)

// sim plays all that is around Decide: API servers, the nodes' agents, and the databases of the class ovn.
type sim struct {
	Snapshot
	t testing.TB
	// away names the clusters that are left out of snapshots.
	away map[string]bool
	rows []ovn.Row
	made int
}

func newSim(t testing.TB, clusters ...string) *sim {
	s := &sim{t: t, away: map[string]bool{}, Snapshot: Snapshot{Now: time.Unix(1e9, 0), Namespace: "home", MTU: 1500, Backends: map[string]Backend{}}}
	for _, key := range clusters {
		pool := func(name, subnet string) nvipam.IPPool {
			return nvipam.IPPool{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: nvipam.IPPoolSpec{Subnet: subnet + ".0.0/16", Gateway: subnet + ".255.254"}}
		}
		s.Clusters = append(s.Clusters, Cluster{Key: key, IPPools: []nvipam.IPPool{pool("vpc-ippool-vtep", "198.18"), pool("vpc-ippool-gateway", "198.19")}})
	}
	create(s, &s.Classes, "ovn", `spec: {provisioner: `+vpcv1.OVNProvisioner+`, parameters: {ovn-nb-endpoint: "tcp:a:1", ovn-sb-endpoint: "tcp:a:2"}}`)
	return s
}

type pointer[T any] interface {
	*T
	client.Object
}

// find returns nil for a name that the list does not have. The pointer lasts until the list changes.
func find[T any, P pointer[T]](list []T, name string) P {
	if i := slices.IndexFunc(list, func(item T) bool { return P(&item).GetName() == name }); i >= 0 {
		return &list[i]
	}
	return nil
}

// create adds an object, unless the name is taken.
func create[T any, P pointer[T]](s *sim, list *[]T, name, text string) {
	object := P(new(T))
	require.NoError(s.t, yaml.UnmarshalStrict([]byte(text), object))
	object.SetName(name)
	write[T, P](s, list, Edit{After: object})
}

func remove[T any, P pointer[T]](s *sim, list *[]T, name string) {
	if object := find[T, P](*list, name); object != nil {
		write[T, P](s, list, Edit{Before: object})
	}
}

// amend merges YAML into an object, if it exists.
func amend[T any, P pointer[T]](s *sim, list *[]T, name, text string) {
	if before := find[T, P](*list, name); before != nil {
		after := before.DeepCopyObject().(P)
		require.NoError(s.t, yaml.UnmarshalStrict([]byte(text), after))
		write[T, P](s, list, Edit{Before: before, After: after})
	}
}

// write treats an edit of the list's kind as an API server would, and ignores others.
func write[T any, P pointer[T]](s *sim, list *[]T, e Edit) {
	before, _ := e.Before.(P)
	after, _ := e.After.(P)
	s.made++
	if before == nil {
		if after != nil && find[T, P](*list, after.GetName()) == nil {
			after = after.DeepCopyObject().(P)
			after.SetUID(types.UID(strconv.Itoa(s.made)))
			after.SetCreationTimestamp(metav1.NewTime(time.Unix(int64(s.made), 0)))
			after.SetGeneration(1)
			*list = append(*list, *after)
		}
		return
	}
	stored := find[T, P](*list, before.GetName())
	if stored == nil || stored.GetUID() != before.GetUID() || after != nil && stored.GetResourceVersion() != before.GetResourceVersion() {
		return
	}
	part := func(object P, name string) any { return reflect.ValueOf(object).Elem().FieldByName(name).Interface() }
	switch {
	case after == nil && deleted(stored):
		return
	case after == nil:
		stored.SetDeletionTimestamp(&metav1.Time{Time: s.Now})
		stored.SetGeneration(stored.GetGeneration() + 1)
	default:
		unwritable := []string{"Status"}
		if e.Status {
			unwritable = []string{"ObjectMeta", "Spec"}
		}
		for _, name := range unwritable {
			require.Equal(s.t, part(stored, name), part(after, name))
		}
		if after = after.DeepCopyObject().(P); !reflect.DeepEqual(part(stored, "Spec"), part(after, "Spec")) {
			after.SetGeneration(stored.GetGeneration() + 1)
		}
		*stored = *after
	}
	if stored.SetResourceVersion(strconv.Itoa(s.made)); deleted(stored) && len(stored.GetFinalizers()) == 0 {
		uid := stored.GetUID()
		*list = slices.DeleteFunc(*list, func(item T) bool { return P(&item).GetUID() == uid })
	}
}

func (s *sim) addNode(c *Cluster, name, labels string) {
	create[corev1.Node](s, &c.Nodes, name, `metadata: {labels: `+labels+`}`)
	if slices.ContainsFunc(c.IPPools[0].Status.Allocations, func(a nvipam.Allocation) bool { return a.NodeName == name }) {
		return
	}
	index := 0
	for i := range s.Clusters {
		index += len(s.Clusters[i].IPPools[0].Status.Allocations)
	}
	for i := range c.IPPools {
		first := netip.AddrFrom4([4]byte{198, byte(18 + i), byte(index / 64), byte(index % 64 * 4)})
		c.IPPools[i].Status.Allocations = append(c.IPPools[i].Status.Allocations, nvipam.Allocation{NodeName: name, StartIP: first.String(), EndIP: first.Next().Next().Next().String()})
	}
}

func (s *sim) addVPC(name, selector string) {
	create(s, &s.VPCs, name, `spec: {tenant: t, isolationClassName: ovn, nodeSelector: {matchLabels: `+selector+`}}`)
}

func (s *sim) addNetwork(name, vpc, ipv4 string) {
	create(s, &s.Networks, name, `spec: {vpcName: `+vpc+`, externallyRouted: true, bridgedNetwork: {ipam: {ipv4: {dhcp: true, `+ipv4+`}}}}`)
}

func (s *sim) addPort(c *Cluster, name, node, network string) {
	create(s, &c.Single, name, `spec: {node: `+node+`, interfaceType: pf, pf: {virtualNetwork: `+network+`}}`)
}

func copies[T any, P pointer[T]](list []T) (out []T) {
	for i := range list {
		out = append(out, *P(&list[i]).DeepCopyObject().(P))
	}
	return out
}

func (s *sim) snapshot() *Snapshot {
	taken := s.Snapshot
	taken.Classes, taken.VPCs, taken.Networks, taken.Backends, taken.Clusters = copies(s.Classes), copies(s.VPCs), copies(s.Networks), maps.Clone(s.Backends), nil
	for _, c := range s.Clusters {
		if c.Nodes, c.Chassis, c.Single = copies(c.Nodes), copies(c.Chassis), copies(c.Single); s.away[c.Key] {
			taken.Unread = append(taken.Unread, c.Key)
		} else {
			taken.Clusters = append(taken.Clusters, c)
		}
	}
	return &taken
}

// carryOut makes the edits that get through.
func (s *sim) carryOut(d Decision, through func() bool) {
	for _, e := range d.Edits {
		if through() {
			write(s, &s.Classes, e)
			write(s, &s.VPCs, e)
			write(s, &s.Networks, e)
		}
	}
	for i := range s.Clusters {
		c := &s.Clusters[i]
		if work := d.Clusters[c.Key]; work != nil {
			for _, e := range work.Edits {
				if through() {
					write(s, &c.Chassis, e)
					write(s, &c.Single, e)
				}
			}
		}
	}
}

// answer has the agents report, and the databases take a topology.
func (s *sim) answer(d Decision) {
	for _, c := range s.Clusters {
		for i := range c.Chassis {
			chassis := &c.Chassis[i]
			if chassis.Status.ObservedGeneration == chassis.Generation {
				continue
			}
			chassis.Status = vpcv1.OVNChassisStatus{ObservedGeneration: chassis.Generation}
			kube.Stages{Conditions: kube.Conditions{List: &chassis.Status.Conditions, Generation: chassis.Generation, Now: s.Now}}.Summarize()
			for _, p := range chassis.Spec.Ports {
				sum := digest(p.Name)
				chassis.Status.Ports = append(chassis.Status.Ports, vpcv1.ChassisPortStatus{Name: p.Name, Device: "d", MAC: fmt.Sprintf("02:00:%02x:%02x:%02x:%02x", sum[0], sum[1], sum[2], sum[3])})
			}
			chassis.ResourceVersion += "s"
		}
	}
	t, served := d.Topologies["ovn"]
	if !served {
		return
	}
	north, south := &Report{}, &Report{}
	if !t.Withheld {
		north, south = &Report{Stamps: t.Stamps, Present: map[string]bool{}}, &Report{Stamps: t.Stamps, Present: t.Chassis}
		wanted := map[[2]string]bool{}
		for _, row := range t.Rows {
			wanted[[2]string{string(row.Table), row.Key}] = true
		}
		s.rows = append(slices.DeleteFunc(s.rows, func(row ovn.Row) bool { return wanted[[2]string{string(row.Table), row.Key}] || !t.Holds(row) }), t.Rows...)
		for _, row := range s.rows {
			north.Present[row.Key] = true
		}
	}
	s.Backends["ovn"] = Backend{North: north, South: south}
}

func editsOf(d Decision) []Edit {
	edits := slices.Clone(d.Edits)
	for _, work := range d.Clusters {
		edits = append(edits, work.Edits...)
	}
	return edits
}

// settle goes on until nothing is left to do.
func (s *sim) settle() {
	s.t.Helper()
	var last Decision
	for range 30 {
		d := Decide(s.snapshot())
		if len(editsOf(d))+len(editsOf(last)) == 0 && reflect.DeepEqual(d.Topologies, last.Topologies) {
			return
		}
		s.carryOut(d, func() bool { return true })
		s.answer(d)
		last = d
	}
	require.FailNow(s.t, "it does not settle", "%+v", editsOf(last))
}

// unready returns why an interface is not Ready, or "".
func unready(i *svcv1.ServiceInterface) string {
	return kube.Unmet(i.Status.Conditions, i.Generation, svcv1.ConditionReady)
}
