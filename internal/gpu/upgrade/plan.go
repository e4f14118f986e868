// Package upgrade decides, for each Node of a DeviceConfig, which driver KMM
// should load and what to ask of the maintenance coordinator. It is a pure
// function: all progress is in the Node's label and in its HostMaintenance.
package upgrade

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	gpuv1 "github.com/pitcrew/pitcrew/api/gpu/v1alpha1"
	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/thirdparty/kmm"
)

// Rollout is one DeviceConfig's driver.
type Rollout struct {
	Config *gpuv1.DeviceConfig
	// Module is what KMM has been given.
	Module *kmm.Module
	// Frozen begins nothing, and only sees through the upgrades that have begun.
	Frozen bool
	// RebootPod restarts a host that has no DPUNode.
	RebootPod maintenancev1.RebootPod
	// Unavailable says why an image cannot be loaded yet, or returns "".
	Unavailable func(image string) string
	Now         time.Time
}

// Host is a Node and what others say of it. Modules and Maintenance may be nil.
type Host struct {
	Node        *corev1.Node
	Modules     *kmm.NodeModulesConfig
	Maintenance *maintenancev1.HostMaintenance
}

// Plan is what should be so for one host.
type Plan struct {
	// Version is the value of KMM's version label, or "" for none.
	Version string
	// Change is what to register, or nil for nothing.
	Change *maintenancev1.Change
	// First marks a change whose limits are out of date. It must be written before any host is let go.
	First bool
	// Retry is true if an administrator has asked for another try at a failed stop.
	Retry  bool
	Status gpuv1.ModuleStatus
	// Loaded is true if the wanted driver is loaded in the Node's current boot.
	Loaded bool
	// Waiting says what keeps the host from being done, if anything does.
	Waiting string
}

// Decide returns a plan for each host, in order.
func (r *Rollout) Decide(hosts []Host) []Plan {
	plans, failed := make([]Plan, len(hosts)), 0
	for i, host := range hosts {
		plans[i] = r.plan(host)
		if change := plans[i].Change; change != nil && change.State != maintenancev1.ChangeConfirmed && plans[i].Status.Status.Failed() {
			failed++
		}
	}
	if !r.managed() {
		return plans
	}
	limits := limits(r.Config, len(hosts), failed)
	for i := range plans {
		change := plans[i].Change
		if change != nil && change.State != maintenancev1.ChangeConfirmed {
			registered := r.registered(hosts[i])
			plans[i].First = registered != nil && !slices.Equal(registered.Limits, limits)
			change.Limits = limits
		}
	}
	return plans
}

func (r *Rollout) managed() bool { return !r.Frozen && r.Config.Spec.Driver.UpgradesItself() }

func (r *Rollout) registered(h Host) *maintenancev1.Change {
	if h.Maintenance == nil {
		return nil
	}
	return h.Maintenance.Change(ChangeName(r.Config))
}

func (r *Rollout) plan(h Host) Plan {
	key, wanted, registered := client.ObjectKeyFromObject(r.Module), r.Module.Version(), r.registered(h)
	p := Plan{Version: h.Node.Labels[kmm.VersionLabel(key)], Status: r.observe(h), Loaded: r.hasDriver(h) && r.inThisBoot(h)}
	p.Status.Status = gpuv1.UpgradeNotStarted
	empty := h.Modules.Wanted(key) == nil && h.Modules.Loaded(key) == nil

	switch obstacle := r.obstacle(h); {
	case r.begun(h):
		r.advance(h, &p)
	case p.Version == wanted || (!r.Frozen && p.Version == "" && empty) || (r.managed() && empty):
		// A first load disturbs nobody, and needs no stop.
		p.Version = wanted
		if registered != nil && registered.State == maintenancev1.ChangeConfirmed && !h.Maintenance.Reopened(registered) {
			p.Change = registered
		}
		r.settle(h, &p)
	case p.Version == "" && !r.Frozen:
		// Someone took the label off, and KMM is unloading the driver.
		p.Status.Status, p.Waiting = gpuv1.InstallInProgress, "KMM is unloading the driver"
	case !r.managed():
	case obstacle != "":
		p.Waiting = obstacle
	default:
		r.advance(h, &p)
	}
	if p.Change != nil && h.Maintenance != nil && h.Maintenance.Status.Stop != nil && h.Maintenance.InStop(p.Change.Name) {
		follow(h, &p)
	}
	if p.Change == nil && r.foreignTaint(h) != nil {
		p.Waiting = "" // As for a DaemonSet, the Node is not meant.
	}
	return p
}

// begun reports whether the host has a change that must be seen through, since it has had its turn.
func (r *Rollout) begun(h Host) bool {
	change := r.registered(h)
	if change == nil {
		return false
	}
	answer := h.Maintenance.Status.ChangeStatus(change.Name)
	return r.awaitsReadBack(h) || (answer != nil && answer.Started && change.State != maintenancev1.ChangeConfirmed)
}

// awaitsReadBack reports whether the wanted driver is staged, or was confirmed before a further reboot of the same stop.
func (r *Rollout) awaitsReadBack(h Host) bool {
	change := r.registered(h)
	if change == nil || change.Revision != r.Module.Version() || !r.hasLabel(h) {
		return false
	}
	return change.State == maintenancev1.ChangeStaged || h.Maintenance.Reopened(change)
}

func (r *Rollout) hasLabel(h Host) bool {
	return h.Node.Labels[kmm.VersionLabel(client.ObjectKeyFromObject(r.Module))] == r.Module.Version()
}

// obstacle says why the host cannot begin an upgrade. In a stop it is cordoned, and may be down, for a reason.
func (r *Rollout) obstacle(h Host) string {
	_, marked := h.Node.Annotations[maintenancev1.UndoAnnotation]
	stopped := marked || (h.Maintenance != nil && h.Maintenance.Status.Stop != nil)
	switch taint := r.foreignTaint(h); {
	case r.Module.Mapping(kmm.Kernel(h.Node)) == nil:
		return "the Module has no image for its kernel"
	case taint != nil:
		return "it has the taint " + taint.ToString()
	case stopped:
	case !kube.NodeReady(h.Node):
		return "the Node is not Ready"
	case h.Node.Spec.Unschedulable:
		return "the Node is cordoned"
	}
	return ""
}

// foreignTaint returns a taint that keeps the driver off the Node for good. Kubernetes' own come and go.
func (r *Rollout) foreignTaint(h Host) *corev1.Taint {
	return r.Module.Untolerated(slices.DeleteFunc(slices.Clone(h.Node.Spec.Taints), func(t corev1.Taint) bool {
		return strings.HasPrefix(t.Key, "node.kubernetes.io/")
	}))
}

// advance takes the host's change one step further.
func (r *Rollout) advance(h Host, p *Plan) {
	wanted, registered := r.Module.Version(), r.registered(h)
	change := registered.DeepCopy()
	if r.managed() {
		change = r.newChange()
	}
	p.Change, change.Revision, change.Message = change, wanted, ""
	change.ObservedReboots, change.ConfirmedReboots = 0, nil

	if r.awaitsReadBack(h) {
		change.State, change.Reboot, change.ObservedReboots = maintenancev1.ChangeStaged, registered.Reboot, registered.ObservedReboots
		answer := h.Maintenance.Status.ChangeStatus(change.Name)
		// If its stop has ended after the reboot, the read-back needs no other.
		over := h.Maintenance.Status.Stop == nil && registered.ObservedReboots < h.Maintenance.Status.Reboots
		if (over || (answer != nil && answer.Revision == wanted && answer.Step == maintenancev1.StepVerify)) && r.verified(h) {
			change.State, change.ConfirmedReboots = maintenancev1.ChangeConfirmed, new(h.Maintenance.Status.Reboots)
		}
		p.Waiting = "the host is still to be rebooted"
		return
	}

	change.State, p.Waiting = maintenancev1.ChangePending, "the host waits for its stop"
	turn := h.Maintenance != nil && h.Maintenance.HasTurn(change.Name, wanted)
	// A change that is Pending has had its image found, perhaps by an earlier manager.
	checked := registered != nil && registered.Revision == wanted && registered.State == maintenancev1.ChangePending
	switch {
	case turn && r.hasLabel(h) && r.hasDriver(h) && r.inThisBoot(h):
		change.State, change.ObservedReboots = maintenancev1.ChangeStaged, h.Maintenance.Status.Reboots
	case turn:
		p.Version = wanted
	case !checked && !r.hasDriver(h):
		if why := r.Unavailable(r.Module.Image(kmm.Kernel(h.Node))); why != "" {
			change.State, change.Message, p.Waiting = maintenancev1.ChangePreparing, why, why
		}
	}
}

// verified reports whether the driver is loaded, and in the boot that the stop's reboot began.
func (r *Rollout) verified(h Host) bool {
	if stop := h.Maintenance.Status.Stop; stop != nil && stop.Reboot != nil {
		if reboot := stop.Reboot; !reboot.Finished || (reboot.BootID != "" && reboot.BootID == h.Node.Status.NodeInfo.BootID) {
			return false
		}
	}
	return kube.NodeReady(h.Node) && r.hasDriver(h) && r.inThisBoot(h)
}

// hasDriver reports whether KMM says that it loaded the wanted driver.
func (r *Rollout) hasDriver(h Host) bool {
	loaded, wanted := h.Modules.Loaded(client.ObjectKeyFromObject(r.Module)), r.Module.Config(kmm.Kernel(h.Node))
	// An older KMM records neither the version nor the boot.
	return loaded != nil && cmp.Or(loaded.Version, r.Module.Version()) == r.Module.Version() && loaded.Config.ContainerImage == wanted.ContainerImage &&
		slices.Equal(loaded.Config.Modprobe.Parameters, wanted.Modprobe.Parameters)
}

func (r *Rollout) inThisBoot(h Host) bool {
	key := client.ObjectKeyFromObject(r.Module)
	loaded, boot := h.Modules.Loaded(key), h.Node.Status.NodeInfo.BootID
	return loaded != nil && cmp.Or(loaded.BootID, boot) == boot && metav1.HasLabel(h.Node.ObjectMeta, kmm.ReadyLabel(key))
}

// settle describes a host that has the wanted version's label.
func (r *Rollout) settle(h Host, p *Plan) {
	switch {
	case !r.hasDriver(h):
		p.Status.Status = gpuv1.InstallInProgress
	case p.Change != nil || p.Status.UpgradeStartTime != "":
		p.Status.Status = gpuv1.UpgradeComplete
	default:
		p.Status.Status = gpuv1.InstallComplete
	}
	switch {
	case p.Loaded:
	case !kube.NodeReady(h.Node):
		p.Waiting = "the Node is not Ready"
	default:
		p.Waiting = fmt.Sprintf("KMM has not loaded %s yet", cmp.Or(r.Module.Image(kmm.Kernel(h.Node)), "a driver"))
	}
}
