package dataplane

import (
	"cmp"
	"context"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	dataplanev1 "github.com/pitcrew/pitcrew/api/dataplane/v1beta1"
	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/dataplane/ansible"
	"github.com/pitcrew/pitcrew/internal/dataplane/catalog"
	"github.com/pitcrew/pitcrew/internal/dataplane/inventory"
	"github.com/pitcrew/pitcrew/internal/dataplane/job"
	"github.com/pitcrew/pitcrew/internal/dataplane/rollout"
	"github.com/pitcrew/pitcrew/internal/kube"
)

const (
	// pollInterval is for short waits that no watch ends.
	pollInterval = 2 * time.Second
	// maxRequeueSeconds keeps deploymentRequeueTime within a Duration.
	maxRequeueSeconds = 24 * 60 * 60
)

type deploymentReconciler struct {
	*shared
	core      corev1client.CoreV1Interface
	diagnoses kube.Background[[]ansible.Failure]
}

// pass is one reconcile of one Deployment.
type pass struct {
	*deploymentReconciler
	d   *deployment
	now time.Time
	// again is when to come back if no event arrives, or zero.
	again time.Duration

	// These are filled in by load.
	input   rollout.Input
	version inventory.Version
	source  job.Source
}

// Reconcile takes a Deployment as far as it can go now.
func (r *deploymentReconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	ctx, leave := r.enter(ctx, request.Namespace)
	defer leave()
	d, err := kube.Find[deployment](ctx, r.Client, request.Namespace, request.Name)
	if err != nil {
		return reconcile.Result{}, err
	}
	if d != nil && d.DeletionTimestamp != nil {
		d = nil
	}
	p := &pass{deploymentReconciler: r, d: d, now: r.Clock.Now().Truncate(time.Microsecond)}
	if err := p.withdrawLeftovers(ctx, request.NamespacedName); err != nil || d == nil {
		r.diagnoses.Forget(request.NamespacedName)
		return reconcile.Result{RequeueAfter: p.again}, err
	}

	before := d.DeepCopy()
	switch {
	case d.Running():
		err = p.run(ctx)
	case !d.Ended():
		err = p.start(ctx)
	case d.Status.Progress != nil && d.Coordinated():
		err = p.afterwards(ctx)
	}
	if err == nil {
		err = client.IgnoreNotFound(kube.UpdateStatus(ctx, r.Client, before, d))
	}
	if err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: p.again}, nil
}

func (p *pass) comeBackIn(d time.Duration) { p.again = kube.Sooner(p.again, d) }

// requeue comes back after deploymentRequeueTime.
func (p *pass) requeue() {
	p.comeBackIn(time.Duration(min(max(p.d.Spec.DeploymentRequeueTime, 1), maxRequeueSeconds)) * time.Second)
}

// load reads what plans and Jobs are made from.
func (p *pass) load(ctx context.Context, reader client.Reader) error {
	var sets dataplanev1.OpenStackDataPlaneNodeSetList
	var services dataplanev1.OpenStackDataPlaneServiceList
	namespace := p.d.Namespace
	if err := cmp.Or(reader.List(ctx, &sets, client.InNamespace(namespace)), reader.List(ctx, &services, client.InNamespace(namespace))); err != nil {
		return err
	}
	read := p.fresh(ctx, namespace)
	p.input = rollout.Input{Deployment: p.d, NodeSets: sets.Items, Services: services.Items, Read: read}
	p.source = job.Source{
		Deployment: p.d, NodeSets: map[string]*nodeSet{}, Services: catalog.New(services.Items), Read: read, Images: p.Images,
	}
	for i := range sets.Items {
		p.source.NodeSets[sets.Items[i].Name] = &sets.Items[i]
	}
	return nil
}

func (p *pass) loadVersion(ctx context.Context) (err error) {
	p.version, err = p.peers.version(ctx, p.d.Namespace)
	p.source.Image = cmp.Or(p.version.Image("ansibleeeImage"), p.RunnerImage)
	return err
}

// run follows the Jobs, and starts those that are due.
func (p *pass) run(ctx context.Context) error {
	r, err := p.observe(ctx)
	if err == nil {
		err = p.load(ctx, p.Cache)
	}
	if err != nil {
		return err
	}
	if p.outdated() {
		p.d.Status = dataplanev1.DeploymentStatus{Conditions: p.d.Status.Conditions}
		rollout.Waiting(p.d, p.now, unmet(dataplanev1.ConditionInputReady, waitFor("a NodeSet has been edited")),
			rollout.Unknown(dataplanev1.ConditionDeploymentReady, rollout.NotStarted))
		return nil
	}
	// The coordinator is told only what the status already holds.
	requestErr := p.tellCoordinator(ctx, r)
	rollout.Resolve(p.d.Status.Progress, p.source.Services)
	r.Retry()

	missing, err := p.follow(ctx, r)
	if err != nil {
		return err
	}
	var troubles []rollout.Trouble
	trouble := func(nodeSet, service string, err error) {
		troubles = append(troubles, rollout.Trouble{NodeSet: nodeSet, Service: service, Message: err.Error(), Waiting: isWait(err)})
		p.requeue()
	}
	for _, task := range missing {
		// A batch's hosts are stored before its Job is made, so that no host is credited with a Job that left it out.
		if task.Batch != 0 && r.Dismiss(task) {
			continue
		}
		if err := p.launch(ctx, task); apierrors.IsConflict(err) {
			return err
		} else if err != nil {
			trouble(task.Run.NodeSet, task.Service(), err)
		}
	}
	for _, task := range r.Tasks() {
		if err := p.unplaced(ctx, task); isWait(err) {
			trouble(task.Run.NodeSet, task.Service(), err)
		} else if err != nil {
			// The run goes on without the explanation.
			log.FromContext(ctx).Error(err, "Cannot look at the runner's pod")
		}
	}
	p.comeBackIn(r.Gather())
	if requestErr != nil {
		p.comeBackIn(pollInterval)
		for _, run := range p.d.Status.Progress.Runs {
			if run.Done < len(run.Steps) {
				trouble(run.NodeSet, run.Steps[run.Done].Service, requestErr)
			}
		}
	}
	if over, succeeded := r.Over(); over {
		if err := p.end(ctx, succeeded); err != nil {
			return err
		}
	}
	r.Report(troubles)
	return nil
}

// outdated reports whether a run that could not make its first Job should start over, since a NodeSet has been edited.
func (p *pass) outdated() bool {
	stuck := p.d.Status.Conditions.Get(dataplanev1.ConditionDeploymentReady).Reason == dataplanev1.ReasonError
	return stuck && len(p.d.Status.AnsibleEEHashes) == 0 && !p.d.Coordinated() && slices.ContainsFunc(p.input.NodeSets, func(set nodeSet) bool {
		return p.d.Has(set.Name) && set.Generation != set.Status.ObservedGeneration
	})
}

// end lets go of the NodeSets.
func (p *pass) end(ctx context.Context, succeeded bool) error {
	status := &p.d.Status
	status.Progress.Ended = new(metav1.NewMicroTime(p.now))
	if !succeeded {
		return nil
	}
	status.Deployed, status.NodeSetHashes = true, map[string]string{}
	for _, run := range status.Progress.Runs {
		status.NodeSetHashes[run.NodeSet] = run.ConfigHash
	}
	return p.releaseMended(ctx)
}

// afterwards sees a coordinated run's changes off its hosts, and takes a failed one up again if a retry is asked for.
func (p *pass) afterwards(ctx context.Context) error {
	r, err := p.observe(ctx)
	if err == nil {
		err = p.tellCoordinator(ctx, r)
	}
	if err != nil || p.d.Status.Deployed {
		return err
	}
	r.Deployment = p.d.DeepCopy()
	if !r.Retry() {
		return nil
	}
	var others dataplanev1.OpenStackDataPlaneDeploymentList
	if err := cmp.Or(p.load(ctx, p.Direct), p.Direct.List(ctx, &others, client.InNamespace(p.d.Namespace))); err != nil {
		return err
	}
	ready := holder(p.d, others.Items) == nil
	for _, run := range r.Status.Progress.Runs {
		// The plan is for the NodeSet as it was. After an edit, only a new Deployment can go on.
		set := p.source.NodeSets[run.NodeSet]
		if set == nil || set.Status.ConfigHash != run.ConfigHash {
			return nil
		}
		if _, err := p.currentInventory(ctx, set); err != nil {
			ready = false
		}
	}
	if !ready {
		p.requeue()
		return nil
	}
	r.Status.Progress.Ended = nil
	r.Report(nil)
	p.d.Status = r.Status
	return nil
}

func (p *pass) rebootPod() maintenancev1.RebootPod {
	return maintenancev1.RebootPod{Namespace: p.Namespace, Image: p.Images.Mirrored(rollout.RebootImage)}
}
