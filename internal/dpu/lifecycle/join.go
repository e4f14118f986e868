package lifecycle

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/dpu/cluster"
	"github.com/pitcrew/pitcrew/internal/dpu/flavor"
	"github.com/pitcrew/pitcrew/internal/dpu/install"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// This file has the steps from joining the cluster to staying Ready.

func (v *visit) joinToken() cluster.Token {
	return cluster.TokenFrom(v.Server.Key.Derive(v.dpu.UID, "join"))
}

// invite keeps a join token alive, however long the reboot before the join takes.
func (v *visit) invite(ctx context.Context) error {
	progress := v.dpu.Status.Progress
	renewAfter := v.JoinTokenTTL / 2
	if progress.JoinExpires != nil {
		if left := progress.JoinExpires.Add(-renewAfter).Sub(v.now); left > 0 {
			v.comeBackIn(left)
			return nil
		}
	}
	connection, _, err := v.connect(ctx)
	if connection == nil {
		return err // The reboot does not need the cluster, and its return wakes the DPU.
	}
	if connection.Node(v.dpu.Name) != nil {
		return nil // It has joined, and a visit that was not saved may have revoked the token already.
	}
	expires := kube.Seconds(v.now.Add(v.JoinTokenTTL))
	command, err := connection.Invite(ctx, v.joinToken(), v.dpu.Name, expires.Time)
	if err != nil {
		return err
	}
	if err := install.PutJoinCommand(ctx, v.Direct, v.dpu, command); err != nil {
		return err
	}
	progress.JoinExpires = &expires
	v.comeBackIn(renewAfter)
	return nil
}

// uninvite ends the join token. The Secret with the command is then of no use, and goes with the DPU.
func (v *visit) uninvite(ctx context.Context, connection *cluster.Connection) error {
	if v.dpu.Status.Progress.JoinExpires == nil {
		return nil
	}
	if err := connection.Revoke(ctx, v.joinToken()); err != nil {
		return err
	}
	v.dpu.Status.Progress.JoinExpires = nil
	return nil
}

// awaitJoin waits for the DPU's Node to register. It does not wait for the Node
// to be Ready, which takes a network plugin that may itself wait for the DPU.
func (v *visit) awaitJoin(ctx context.Context) (outcome, error) {
	connection, result, err := v.connect(ctx)
	if connection == nil {
		return result, err
	}
	joined := connection.Node(v.dpu.Name)
	if joined != nil {
		_, err := v.followNode(ctx, connection, joined)
		return done, err
	}
	if err := v.invite(ctx); err != nil {
		return outcome{}, err
	}
	if trouble, ok := v.agentTrouble(); ok {
		return trouble, nil
	}
	return waiting("Joining", "waiting for Node %s to join DPUCluster %s", v.dpu.Name, cluster.Of(v.dpu)).briefly(), nil
}

func (v *visit) awaitHostRelease(ctx context.Context) (outcome, error) {
	if agent := v.dpu.Status.AgentStatus; agent != nil && agent.HostOSInit != nil {
		return done, nil
	}
	if trouble, ok := v.agentTrouble(); ok {
		return trouble, nil
	}
	if agent := v.dpu.Status.AgentStatus; v.Flavor != nil && flavor.HoldsHost(v.Flavor) {
		if connection := v.Clusters.Get(cluster.Of(v.dpu)); connection != nil {
			// The labels may be what brings the services that the host waits for.
			if _, err := v.tend(ctx, connection); err != nil {
				return outcome{}, err
			}
		}
		for _, condition := range agent.Conditions {
			if condition.Status == metav1.ConditionFalse {
				return waiting(condition.Reason, "%s", condition.Message), nil
			}
		}
	}
	return waiting("WaitingForAgent", "the agent has not said whether the host's boot is held").briefly(), nil
}

// awaitRelease waits for the stop to end. Entering this phase confirms the change.
func (v *visit) awaitRelease(ctx context.Context) (outcome, error) {
	if v.imageChanged() {
		return detour(v.startOver()), nil
	}
	if connection := v.Clusters.Get(cluster.Of(v.dpu)); connection != nil {
		relabelled, err := v.tend(ctx, connection)
		if err != nil {
			return outcome{}, err
		}
		if relabelled {
			v.dpu.Status.Progress.Since = v.timestamp()
		}
	}
	if v.host == nil || !v.host.InStop(v.changeName()) {
		return done, nil
	}
	if wait := v.hostWait(); wait != nil && wait.Reason == maintenancev1.WaitOtherRequestors {
		return waiting(string(wait.Reason), "%s", wait.Message), nil
	}
	return waiting("WaitingForHost", "waiting for the end of the stop in HostMaintenance %s", v.host.Name).withoutTimeout(), nil
}

// imageChanged reports whether the spec's image was edited after the card was flashed.
func (v *visit) imageChanged() bool {
	attempt, spec := v.dpu.Status.Progress.Install, &v.dpu.Spec
	return attempt != nil && (attempt.BFB != spec.BFB || attempt.BlueFieldSoftware != spec.BlueFieldSoftware)
}

// stayReady keeps the Node's labels, and the DPU's view of the card, current.
func (v *visit) stayReady(ctx context.Context) (outcome, error) {
	if v.imageChanged() {
		return detour(v.startOver()), nil
	}
	status := &v.dpu.Status
	if v.Device != nil {
		status.Firmware = ptr.Deref(v.Device.Status.Firmware, status.Firmware)
	}
	connection, result, err := v.connect(ctx)
	if err != nil || (connection == nil && result.kind == kindBusy) {
		return result, err
	}
	if connection == nil {
		return rest, nil
	}
	if relabelled, err := v.tend(ctx, connection); err != nil || relabelled {
		return detour(provisioningv1.DPUNodeEffectRemoval), err
	}
	return rest, nil
}
