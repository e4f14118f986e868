package node

import (
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	vpcv1 "github.com/pitcrew/pitcrew/api/vpc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/chain/ports"
	"github.com/pitcrew/pitcrew/internal/hardware/ovs"
	"github.com/pitcrew/pitcrew/internal/lab/labtest"
)

const (
	ownRemote = "unix:ours"
	podMAC    = "02:00:00:00:00:07"
)

// bench is a planner and a switch's real database. No ovs-vswitchd runs, so it needs no root.
type bench struct {
	planner
	t *testing.T
	// unbound gathers that of the steps of the last settle.
	unbound []int
}

func newBench(t *testing.T) *bench {
	// The name of a test's own directory is too long for a socket.
	dir, err := os.MkdirTemp("", "ovs")
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, os.RemoveAll(dir)) })
	b := &bench{t: t, planner: planner{Options: Options{OVS: ovs.Client{RunDir: dir}}, chassis: &vpcv1.OVNChassis{
		ObjectMeta: metav1.ObjectMeta{Name: "dpu"}, Spec: vpcv1.OVNChassisSpec{VPC: "red/red", Owner: "class", Southbound: ownRemote},
	}}}
	labtest.Output(t, exec.Command(labtest.Tool(t, "ovsdb-tool"), "create", dir+"/db"))
	labtest.Daemon(t, "ovsdb-server", exec.Command(labtest.Tool(t, "ovsdb-server"), dir+"/db", "--remote=punix:"+dir+"/db.sock", "--unixctl="+dir+"/ctl"))
	require.EventuallyWithT(t, func(t *assert.CollectT) { assert.NoError(t, b.command("init").Run()) }, time.Minute, 10*time.Millisecond)
	return b
}

func (b *bench) command(words ...string) *exec.Cmd {
	return exec.Command(labtest.Tool(b.t, "ovs-vsctl"), strings.Fields("--no-wait --no-syslog --db=unix:"+b.OVS.RunDir+"/db.sock "+strings.Join(words, " "))...)
}

func (b *bench) vsctl(words ...string) { labtest.Output(b.t, b.command(words...)) }

func (b *bench) state() *ovs.State {
	state, err := b.OVS.Read(b.t.Context())
	require.NoError(b.t, err)
	return state
}

// settle takes steps until there is none, and returns the last plan.
func (b *bench) settle() *plan {
	b.unbound = nil
	for range maxSteps {
		step := b.plan(b.state())
		if step.Empty() {
			return step
		}
		b.unbound = append(b.unbound, step.unbound...)
		require.NoError(b.t, b.OVS.Store(b.t.Context(), &step.Transaction))
	}
	require.FailNow(b.t, "the plan does not settle")
	return nil
}

// addPod adds a service's pod, and a port of the same name as the CNI plugin does.
func (b *bench) addPod(service, name, number string) {
	b.pods = append(b.pods, corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "red", Name: name, Labels: map[string]string{svcv1.ServiceLabel: service}}})
	b.vsctl("add-port br-int", name, "-- set Interface", name, "ofport="+number,
		"external_ids:"+ports.IDKey+"="+ports.PodPortID("red", name, "eth0"), "external_ids:"+vpcv1.AttachedMACKey+`="`+podMAC+`"`)
}

// joined returns a chassis with services a and b, whose pods are on ports 1 and 2.
func joined(t *testing.T) *bench {
	b := newBench(t)
	for _, name := range []string{"a", "b"} {
		b.chassis.Spec.Ports = append(b.chassis.Spec.Ports, vpcv1.ChassisPort{Name: name, Interface: name, Service: &svcv1.ServiceDef{ServiceID: name, InterfaceName: "eth0"}})
	}
	b.settle()
	b.addPod("a", "pod-a", "1")
	b.addPod("b", "pod-b", "2")
	b.chassis.Status.Ports = b.settle().ports
	require.Equal(t, []vpcv1.ChassisPortStatus{{Name: "a", Device: "pod-a", MAC: podMAC}, {Name: "b", Device: "pod-b", MAC: podMAC}}, b.chassis.Status.Ports)
	require.Empty(t, b.unbound)
	return b
}

func TestAnothersChassisIsLeftAlone(t *testing.T) {
	for _, remote := range []string{"unix:theirs", ownRemote} {
		b := newBench(t)
		b.vsctl("set Open_vSwitch . external_ids:system-id=theirs external_ids:ovn-remote=" + remote)
		found := b.state()
		assert.ErrorContains(t, b.settle().refusal, "is a chassis of "+remote)
		b.chassis = nil
		assert.Equal(t, found, b.settle().state)
	}
}

func TestASwitchThatIsTakenLaterIsGivenUp(t *testing.T) {
	b := joined(t)
	b.vsctl("set Open_vSwitch . external_ids:system-id=theirs external_ids:ovn-remote=unix:theirs",
		"-- add-port br-int tunnel -- set Port tunnel external_ids:ovn-chassis-id=peer")
	found := b.state()
	last := b.settle()
	assert.ErrorContains(t, last.refusal, "is a chassis of unix:theirs")
	assert.Equal(t, found, last.state)

	b.chassis = nil
	left := b.settle().state
	delete(found.IDs, claimKey)
	assert.Equal(t, found.IDs, left.IDs)
	assert.Contains(t, left.Ports, "tunnel")
	assert.NotContains(t, left.Ports["pod-a"].IDs, bindingKey)
	assert.Len(t, left.Bridges, 2)
	for name, bridge := range left.Bridges {
		assert.Empty(t, bridge.IDs, name)
	}
}

func TestTheAgentsOwnRemoteMayChange(t *testing.T) {
	b := joined(t)
	b.chassis.Spec.Southbound = "unix:moved"
	last := b.settle()
	assert.NoError(t, last.refusal)
	assert.Equal(t, "unix:moved", last.state.IDs[remoteKey])
	b.chassis = nil
	assert.Empty(t, b.settle().state.IDs)
}

func TestARefusalStillReleasesPorts(t *testing.T) {
	for cause, change := range map[string]string{
		"has the certificate": "set-ssl /their/key /their/certificate /their/ca",
		"is a chassis of":     "set Open_vSwitch . external_ids:ovn-remote=unix:theirs",
	} {
		b := joined(t)
		b.vsctl(change)
		found := b.state()
		b.chassis.Spec.Credentials, b.chassis.Spec.Ports = &vpcv1.ChassisCredentials{}, b.chassis.Spec.Ports[:1]
		last := b.settle()
		assert.ErrorContains(t, last.refusal, cause)
		assert.Equal(t, b.chassis.Status.Ports[:1], last.ports)
		assert.NotContains(t, last.state.Ports["pod-b"].IDs, bindingKey)
		found.Ports["pod-b"] = last.state.Ports["pod-b"]
		assert.Equal(t, found, last.state)
	}
}

func TestASecondPodLeavesTheFirstConnected(t *testing.T) {
	b := joined(t)
	b.addPod("a", "pod-surge", "3")
	last := b.settle()
	assert.Equal(t, vpcv1.ChassisPortStatus{
		Name: "a", Device: "pod-a", MAC: podMAC, Problem: "service a has 2 pods on the node (pod-a; pod-surge), and only pod-a is connected",
	}, last.ports[0])
	assert.Equal(t, "a", last.state.Ports["pod-a"].IDs[bindingKey])
	assert.NotContains(t, last.state.Ports["pod-surge"].IDs, bindingKey)

	b.pods[0].DeletionTimestamp = new(metav1.Now())
	last = b.settle()
	assert.Equal(t, vpcv1.ChassisPortStatus{Name: "a", Device: "pod-surge", MAC: podMAC}, last.ports[0])
	assert.NotContains(t, last.state.Ports["pod-a"].IDs, bindingKey)
}

func TestAPortThatKeepsItsNumberLosesItsFlows(t *testing.T) {
	b := joined(t)
	b.chassis.Spec.Ports[0].Name = "in-another-network"
	b.settle()
	assert.Equal(t, []int{1}, b.unbound)
	b.chassis.Spec.Ports = b.chassis.Spec.Ports[:1]
	b.settle()
	assert.Equal(t, []int{2}, b.unbound)
}
