package maintenance

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/maintenance/drain"
	"github.com/pitcrew/pitcrew/internal/maintenance/schedule"
)

// A message that changes while its reason stays is rewritten no more often than
// this. Most such waits are over by then, and a queue of thousands of hosts
// would otherwise be rewritten each time two limits change places.
const (
	messageInterval = 5 * time.Second
	longInterval    = time.Minute
)

// hostReconciler is the only writer of HostMaintenance status.
type hostReconciler struct {
	kube.Env
	admission *admitter
	drainer   *drain.Drainer

	// written marks each host's status writes.
	written kube.Pacer
}

// visit is one reconcile of one host.
type visit struct {
	*hostReconciler
	machine
	host  *maintenancev1.HostMaintenance
	rules schedule.Rules
	now   time.Time
	// again is when to come back if no event arrives, or zero.
	again time.Duration
}

// Reconcile takes a host as far as it can go now.
func (r *hostReconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	host, err := kube.Find[maintenancev1.HostMaintenance](ctx, r.Client, "", request.Name)
	if err != nil || host == nil {
		r.written.Forget(request.NamespacedName)
		return reconcile.Result{}, err
	}
	before := host.DeepCopy()
	v := &visit{hostReconciler: r, host: host, now: r.Clock.Now()}
	if v.machine, err = findMachine(ctx, r.Cache, r.Client, host.Name); err != nil {
		return reconcile.Result{}, err
	}
	if v.rules, err = loadRules(ctx, r.Cache); err != nil {
		return reconcile.Result{}, err
	}
	switch needed := host.Status.Stop != nil || (len(host.Spec.Changes) > 0 && host.DeletionTimestamp == nil); {
	case !needed && v.keptFor() == 0:
		return reconcile.Result{}, r.remove(ctx, host)
	case !needed && controllerutil.RemoveFinalizer(host, maintenancev1.Finalizer),
		needed && host.DeletionTimestamp == nil && controllerutil.AddFinalizer(host, maintenancev1.Finalizer):
		return reconcile.Result{}, kube.Patch(ctx, r.Client, before, host)
	case !needed:
		v.comeBackIn(v.keptFor())
	}

	verdict, decided := r.admission.verdict(host)
	track(host, v.now)
	if host.Status.Stop == nil && len(host.Status.Changes) > 0 && !decided {
		return reconcile.Result{}, nil // The admitter wakes the host.
	}
	if host.Status.Stop == nil && verdict.Grant != nil && r.admission.replicas.handOver(ctx, host.Name) {
		return reconcile.Result{RequeueAfter: time.Second}, nil // The next leader opens the stop.
	}

	var actErr error
	if host.Status.Stop == nil {
		v.queue(verdict)
		ctx = kube.For(ctx, host)
	} else {
		ctx = kube.For(ctx, host)
		actErr = v.run(ctx, verdict, decided)
		v.reportError(actErr)
	}
	if err := v.save(ctx, before); err != nil {
		return reconcile.Result{}, err
	}
	if actErr != nil {
		return reconcile.Result{}, actErr
	}
	return reconcile.Result{RequeueAfter: v.again}, nil
}

// remove deletes a HostMaintenance that nobody needs.
func (r *hostReconciler) remove(ctx context.Context, host *maintenancev1.HostMaintenance) error {
	before := host.DeepCopy()
	controllerutil.RemoveFinalizer(host, maintenancev1.Finalizer)
	if err := kube.Patch(ctx, r.Client, before, host); err != nil || before.DeletionTimestamp != nil {
		return client.IgnoreNotFound(err)
	}
	return client.IgnoreNotFound(r.Client.Delete(ctx, host, client.Preconditions{ResourceVersion: &host.ResourceVersion}))
}

// queue handles a host that is in service: it opens a stop, or says why not.
// It does nothing to the host: the admission is recorded first.
func (v *visit) queue(verdict schedule.Verdict) {
	status := &v.host.Status
	status.ObservedRetry = v.host.Spec.Retry
	switch {
	case len(status.Changes) == 0:
		v.proceed(maintenancev1.PhaseDone)
	case verdict.Grant == nil:
		v.wait(maintenancev1.PhaseWaiting, verdict.Reason, verdict.Message, 0)
		if !verdict.Deadline.IsZero() {
			deadline := kube.Seconds(verdict.Deadline)
			status.Wait.Deadline = &deadline
		}
	default:
		openStop(v.host, verdict.Grant, v.now)
		if v.node != nil {
			status.Stop.NodeUID = v.node.UID
		}
		accept(v.host, verdict.Grant)
		v.proceed(maintenancev1.PhaseDraining)
		switch wanted := wantedEffects(active(v.host)); {
		case len(wanted.completions) > 0:
			v.wait(maintenancev1.PhaseDraining, maintenancev1.WaitCompletion, "letting pods finish", 0)
		case len(wanted.drains) > 0:
			v.wait(maintenancev1.PhaseDraining, maintenancev1.WaitEviction, "evicting the Node's pods", v.drainDeadline(wanted.drains))
		}
	}
}

// save writes the status if it has changed, and tells of a new stop or of a stall.
func (v *visit) save(ctx context.Context, before *maintenancev1.HostMaintenance) error {
	v.host.Status.ObservedGeneration = v.host.Generation
	if equality.Semantic.DeepEqual(before.Status, v.host.Status) {
		return nil
	}
	if delay := v.messageDelay(before); delay > 0 {
		v.comeBackIn(delay)
		return nil
	}
	if err := kube.UpdateStatus(ctx, v.Client, before, v.host); err != nil {
		return client.IgnoreNotFound(err)
	}
	v.written.Mark(client.ObjectKeyFromObject(v.host), v.now)

	switch {
	case before.Status.Stop == nil && v.host.Status.Stop != nil:
		log.FromContext(ctx).Info("Stopping the host", "changes", describe(active(v.host)))
	case isStalled(v.host) && !isStalled(before):
		v.Events.Eventf(v.host, nil, corev1.EventTypeWarning, maintenancev1.ConditionStalled, "Stop", "%s", v.host.Status.Wait.Message)
	}
	return nil
}

// messageDelay returns how long to put off a write that nobody acts on: one that
// changes only the wait's message, or acknowledges a confirmation or a request for a reboot.
func (v *visit) messageDelay(before *maintenancev1.HostMaintenance) time.Duration {
	wait := v.host.Status.Wait
	if wait == nil || before.Status.Wait == nil {
		return 0
	}
	reworded := before.Status.DeepCopy()
	reworded.Wait.Message = wait.Message
	interval := messageInterval
	if wait.Reason == maintenancev1.WaitLimitReached || wait.Reason == maintenancev1.WaitBudget || wait.Reason == maintenancev1.WaitTopology {
		interval = longInterval
	}
	if stop := reworded.Stop; wait.Reason == maintenancev1.WaitExternalReboot && stop != nil && stop.Reboot != nil && !stop.Reboot.Requested {
		// The step annotation on the DPUNode says the same.
		stop.Reboot.Requested, interval = v.host.Status.Stop.Reboot.Requested, longInterval
	}
	for _, m := range members(v.host, maintenancev1.StepConfirmed) {
		was := reworded.ChangeStatus(m.Name)
		if was == nil || (was.Step != maintenancev1.StepStaged && was.Step != maintenancev1.StepVerify) {
			continue
		}
		if was.Step == maintenancev1.StepStaged {
			interval = longInterval
		}
		was.Step, reworded.ObservedGeneration = maintenancev1.StepConfirmed, v.host.Generation
	}
	if !equality.Semantic.DeepEqual(*reworded, v.host.Status) {
		return 0
	}
	return v.written.Early(client.ObjectKeyFromObject(v.host), v.now, interval)
}

func (v *visit) comeBackIn(d time.Duration) { v.again = kube.Sooner(v.again, d) }
