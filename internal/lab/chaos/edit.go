package chaos

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/fleet"
	"github.com/pitcrew/pitcrew/internal/hardware/bfb"
	"github.com/pitcrew/pitcrew/internal/lab"
)

// setUp installs the old versions on all hosts at once, and then sets the plan's limit.
func (r *run) setUp(ctx context.Context) error {
	ctx, cancel := context.WithTimeoutCause(ctx, patience+time.Duration(r.Hosts)*2*time.Second, errors.New("timed out"))
	defer cancel()
	err := errors.Join(r.lab.Apply(ctx, r.lab.Manifests()), r.lab.ApplyManifest(ctx, lab.NICManifest), r.lab.ApplyManifest(ctx, lab.GPUManifest))
	if err != nil {
		return err
	}
	// The other plans show that no policy is needed.
	if r.Limiter == ByPolicy || slices.ContainsFunc(r.Strikes, func(s Strike) bool { return s.Action == Pause }) {
		if err := r.client.Create(ctx, fleetPolicy.empty()); err != nil {
			return err
		}
	}
	err = r.set(ctx, unavailableGPUs, strconv.Itoa(r.Hosts))
	for _, limiter := range limiters {
		if limiter != ByPolicy {
			err = errors.Join(err, r.setLimit(ctx, limiter, r.Hosts))
		}
	}
	if err != nil {
		return err
	}
	// Trusted hosts make their own DPUNodes, and until then there is nothing to wait for.
	if err := fleet.Wait(ctx, r.lab.Config(), nil); err != nil {
		return err
	}
	if err := until(ctx, r.isInstalled); err != nil {
		return err
	}
	if err := r.setLimit(ctx, r.Limiter, r.Limit); err != nil {
		return err
	}
	return fleet.Wait(ctx, r.lab.Config(), nil)
}

func (r *run) isInstalled() bool {
	return !slices.ContainsFunc(r.evidence().Hosts, func(h HostState) bool {
		return h.Drained || h.Unreachable || h.NICDriver == "" || h.GPUDriver == "" || slices.Contains(h.DOCA, "")
	})
}

// insist repeats a request through outages of the API server and of the manager's webhooks.
func insist(ctx context.Context, request func() error) error {
	var err error
	ended := until(ctx, func() bool {
		err = request()
		return err == nil || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err)
	})
	return errors.Join(ended, err)
}

func (r *run) set(ctx context.Context, f field, value string) error {
	return insist(ctx, func() error {
		return r.client.Patch(ctx, f.empty(), client.RawPatch(types.MergePatchType, f.patch(value)), client.FieldValidation(metav1.FieldValidationStrict))
	})
}

func (r *run) setLimit(ctx context.Context, limiter Limiter, hosts int) error {
	return r.set(ctx, limitFields[limiter], strconv.Itoa(r.valueOf(limiter, hosts)))
}

func (r *run) setVersion(ctx context.Context, part Part, version string) error {
	if part == DPU && version != versionsOf[DPU].old {
		image := r.lab.Manifests().UpgradeBFB
		if version == versionsOf[DPU].advanced {
			image.Name = bfbName(version)
			image.Spec.URL = r.lab.Origin().Publish(image.Name+".bfb", bfb.Build(bfb.Versions{DOCA: version, BSP: "4.14.0.13850", UEFI: "4.14.0-7", ATF: "4.14.0-5"}, 1<<20))
		}
		if err := insist(ctx, func() error { return client.IgnoreAlreadyExists(r.client.Create(ctx, image.DeepCopy())) }); err != nil {
			return err
		}
	}
	return r.set(ctx, versionFields[part], versionValue(part, version))
}

// edit makes a strike's edit, calls made, and returns once it has reached the hosts.
func (r *run) edit(ctx context.Context, strike Strike, made func()) error {
	switch strike.Action {
	case Pause:
		if err := r.set(ctx, paused, "true"); err != nil {
			return err
		}
		made()
		return r.set(ctx, paused, "false")
	case SetLimit:
		return r.editLimit(ctx, strike.Limit, made)
	case Revert, Advance:
		return r.editVersion(ctx, strike, made)
	}
	i := slices.IndexFunc(harmlessEdits, func(e harmlessEdit) bool { return e.action == strike.Action })
	if i < 0 {
		return fmt.Errorf("there is no action %q", strike.Action)
	}
	if err := r.set(ctx, harmlessEdits[i].field, harmlessEdits[i].value); err != nil {
		return err
	}
	made()
	return nil
}

func (r *run) editLimit(ctx context.Context, hosts int, made func()) error {
	r.editing.Add(1)
	defer r.editing.Add(-1)
	if err := r.setLimit(ctx, r.Limiter, hosts); err != nil {
		return err
	}
	made()
	if r.Limiter == ByPolicy {
		if err := until(ctx, func() bool {
			var policy maintenancev1.MaintenancePolicy
			return r.client.Get(ctx, client.ObjectKey{Name: fleetPolicy.name}, &policy) == nil && policy.Status.ObservedGeneration == policy.Generation
		}); err != nil {
			return err
		}
	}
	name, value := limitFields[r.Limiter].leaf(), r.valueOf(r.Limiter, hosts)
	return r.awaitHosts(ctx, func(change maintenancev1.Change) bool {
		return slices.ContainsFunc(change.Limits, func(l maintenancev1.Limit) bool {
			return strings.HasPrefix(l.Name, string(r.Limiter)) && strings.HasSuffix(l.Name, name) && int(l.Max) != value
		})
	})
}

func (r *run) editVersion(ctx context.Context, strike Strike, made func()) error {
	r.editing.Add(1)
	defer r.editing.Add(-1)
	var hosts maintenancev1.HostMaintenanceList
	if err := insist(ctx, func() error { return r.client.List(ctx, &hosts) }); err != nil {
		return err
	}
	outdated := sets.New[string]()
	for _, host := range hosts.Items {
		for _, change := range host.Spec.Changes {
			if change.Requestor.Kind == versionFields[strike.Part].kind.Kind && change.State != maintenancev1.ChangeConfirmed {
				outdated.Insert(change.Revision)
			}
		}
	}
	if err := r.setVersion(ctx, strike.Part, strike.version()); err != nil {
		return err
	}
	made()
	return r.awaitHosts(ctx, func(change maintenancev1.Change) bool { return outdated.Has(change.Revision) })
}

// awaitHosts returns once no host that has yet to be drained has been admitted, or has an outdated change.
// An edit is not in force before that: it takes time to travel, and a host is admitted before it is cordoned.
func (r *run) awaitHosts(ctx context.Context, outdated func(maintenancev1.Change) bool) error {
	return until(ctx, func() bool {
		drained := sets.New[string]()
		for _, host := range r.lab.Ledger().Hosts {
			if host.Drained {
				drained.Insert(host.Name)
			}
		}
		var hosts maintenancev1.HostMaintenanceList
		return r.client.List(ctx, &hosts) == nil && !slices.ContainsFunc(hosts.Items, func(host maintenancev1.HostMaintenance) bool {
			return !drained.Has(host.Name) && (host.Status.Stop != nil || slices.ContainsFunc(host.Spec.Changes, func(change maintenancev1.Change) bool {
				return change.State != maintenancev1.ChangeConfirmed && outdated(change)
			}))
		})
	})
}

// skipTimeouts lets the install timeout pass at once for a DPU that waits to see whether a
// flash completes, if it truly never will. A short timeout would instead expire in any outage.
func (r *run) skipTimeouts(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	var dpus provisioningv1.DPUList
	if !r.lostAFeeder() || r.client.List(ctx, &dpus) != nil {
		return
	}
	for i := range dpus.Items {
		dpu := &dpus.Items[i]
		inDoubt := slices.ContainsFunc(dpu.Status.Conditions, func(c metav1.Condition) bool {
			return c.Type == provisioningv1.DPUCondReady && (c.Reason == "TaskLost" || c.Reason == "TransferInDoubt")
		})
		if !inDoubt || r.mayComplete(dpu) {
			continue
		}
		dpu.Status.Progress.Since.Time = dpu.Status.Progress.Since.Add(-time.Hour)
		if r.client.Status().Update(ctx, dpu) == nil {
			r.say("an hour passes for DPU %s, whose image never arrived", dpu.Name)
		}
	}
}

// lostAFeeder reports whether a strike may have left a transfer in doubt.
func (r *run) lostAFeeder() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.ContainsFunc(r.blows, func(b *Blow) bool { return slices.Contains(feederFaults, b.Action) })
}

// mayComplete reports whether the DPU's card is installing an image, or has done so in this attempt.
func (r *run) mayComplete(dpu *provisioningv1.DPU) bool {
	host := r.lab.Host(dpu.Spec.DPUNodeName)
	card := slices.IndexFunc(host.Cards, func(c *lab.Card) bool { return provisioningv1.DPUDeviceName(c.Serial) == dpu.Spec.DPUDeviceName })
	// In this order, no install can end between the two unseen.
	return card < 0 || host.Cards[card].Arm.Installing() || host.Cards[card].Arm.Versions().DOCA == dpu.Status.BFBVersion
}
