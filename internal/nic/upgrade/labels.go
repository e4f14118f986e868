package upgrade

import (
	"strconv"

	"k8s.io/apimachinery/pkg/api/meta"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	nicv1 "github.com/pitcrew/pitcrew/api/nic/v1alpha1"
)

// set puts a value in a map, or takes the key out if the value is empty.
func set(m *map[string]string, key, value string) {
	switch {
	case value == "":
		delete(*m, key)
	case *m == nil:
		*m = map[string]string{key: value}
	default:
		(*m)[key] = value
	}
}

// place labels the node with its pool, and returns that, or "" if it gets no driver.
func (d *decider) place() string {
	var pool, platform, affinity string
	if rollout := d.in.Rollout; rollout.Driver == nil {
		if len(d.in.Pods) > 0 {
			return "" // If the DaemonSet has been orphaned, it is meant to keep its pods.
		}
	} else if p, placed := rollout.Placement.Of(d.Node); placed {
		pool, platform, affinity = p.Pool(), p.String(), rollout.Placement.Affinity(d.Node)
	}
	set(&d.Node.Labels, nicv1.PoolLabel, pool)
	set(&d.Node.Annotations, nicv1.PlatformAnnotation, platform)
	set(&d.Node.Annotations, nicv1.AffinityAnnotation, affinity)
	return pool
}

func (d *decider) waitsFor(reason maintenancev1.WaitReason) bool {
	return d.host.Status.Wait != nil && d.host.Status.Wait.Reason == reason
}

// stopping reports whether the coordinator has cordoned the node for the driver.
// Labelling a node any earlier would make that write conflict.
func (d *decider) stopping() bool { return d.Change != nil && d.inStop() && d.Node.Spec.Unschedulable }

// showWait sets the label that device plugins and exporters select on. They leave with the drain.
func (d *decider) showWait(pool string) {
	rollout, hasNIC := d.in.Rollout, d.Node.Labels[nicv1.NICLabel] == "true"
	clearing := d.stopping() && d.is(maintenancev1.ChangePending) && !d.waitsFor(maintenancev1.WaitCompletion)
	var value string
	switch {
	case pool != "":
		value = strconv.FormatBool(clearing || !Loaded(d.pod))
	case len(d.in.Pods) > 0 || (hasNIC && rollout.Driver != nil):
		value = "true"
	case hasNIC && (rollout.Exists || d.Node.Labels[nicv1.WaitLabel] != ""):
		value = "false"
	}
	set(&d.Node.Labels, nicv1.WaitLabel, value)
}

// showState keeps NVIDIA's signals true for the tools that read them.
func (d *decider) showState(pool string) {
	var state nicv1.UpgradeState
	if pool != "" && (d.in.Rollout.Driver.AutoUpgrade() || d.Change != nil) {
		state = d.state()
	}
	set(&d.Node.Labels, nicv1.UpgradeStateLabel, string(state))

	var since, wasCordoned string
	if state == nicv1.UpgradeWaitForJobs {
		since = strconv.FormatInt(d.host.Status.Wait.Since.Unix(), 10)
	}
	if d.stopping() && cordonedByOthers(d.Node) {
		wasCordoned = "true"
	}
	set(&d.Node.Annotations, nicv1.CompletionStartAnnotation, since)
	set(&d.Node.Annotations, nicv1.WasCordonedAnnotation, wasCordoned)
}

func (d *decider) state() nicv1.UpgradeState {
	if d.Change == nil || !d.inStop() || (!d.stopping() && !d.is(maintenancev1.ChangeConfirmed)) {
		switch shown := nicv1.UpgradeState(d.Node.Labels[nicv1.UpgradeStateLabel]); {
		case d.outdated() || d.waitsToLoad() || d.is(maintenancev1.ChangePending):
			return nicv1.UpgradeRequired
		case Loaded(d.pod) || shown == nicv1.UpgradeDone:
			return nicv1.UpgradeDone
		default:
			return ""
		}
	}
	drain := d.Change.Effects.Drain
	timedOut := meta.IsStatusConditionTrue(d.host.Status.Conditions, maintenancev1.ConditionStalled) &&
		(d.waitsFor(maintenancev1.WaitDeviceUsers) || (d.waitsFor(maintenancev1.WaitEviction) && drain != nil && drain.TimeoutSeconds > 0))
	switch {
	case d.is(maintenancev1.ChangeConfirmed):
		return nicv1.UpgradeUncordonRequired
	case d.is(maintenancev1.ChangeFailed) || timedOut:
		return nicv1.UpgradeFailed
	case d.host.Status.ChangeStatus(nicv1.DriverChange).Started:
		return nicv1.UpgradePodRestartRequired
	case d.waitsFor(maintenancev1.WaitCompletion):
		return nicv1.UpgradeWaitForJobs
	default:
		return nicv1.UpgradeDrainRequired
	}
}
