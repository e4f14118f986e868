package nic

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	nicv1 "github.com/pitcrew/pitcrew/api/nic/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/workload"
	"github.com/pitcrew/pitcrew/internal/nic/stack"
	"github.com/pitcrew/pitcrew/internal/nic/upgrade"
)

const (
	// retryInterval follows a request that failed.
	retryInterval = 10 * time.Second

	// openShiftLabel is on every node of an OpenShift cluster.
	openShiftLabel = "node.openshift.io/os_id"
)

// policyReconciler keeps the components applied. It never runs twice at once.
type policyReconciler struct {
	kube.Env
	options Options
	applier *workload.Applier
	nodes   *nodeReconciler

	catalog catalog
	// keys has the keys of the driver's ConfigMaps, by the field that names them.
	keys map[string]configMapKeys
	// published is the policy that the nodes' rollout was made from.
	published       version
	passed, written kube.Pacer
	// adopted is the policy of which nothing is left to take over from the Network Operator.
	adopted types.UID
	// size is the number of nodes at the last pass.
	size int
}

// version identifies a policy's spec. The zero value stands for no policy.
type version struct {
	uid        types.UID
	generation int64
}

// pass is one reconcile of the policy.
type pass struct {
	*policyReconciler
	policy  *nicv1.NicClusterPolicy
	now     time.Time
	cluster []corev1.Node
	// targets are what the driver's component found.
	targets map[string]upgrade.Target
	// again is when to come back if no event arrives, or zero.
	again time.Duration
}

// Reconcile visits every component, whatever becomes of the others.
func (r *policyReconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	policy, err := kube.Find[nicv1.NicClusterPolicy](ctx, r.Client, "", request.Name)
	if err != nil {
		return reconcile.Result{}, err
	}
	p := &pass{policyReconciler: r, policy: policy, now: r.Clock.Now()}
	switch {
	case request.Name != nicv1.PolicyName:
		return reconcile.Result{}, p.ignore(ctx)
	case policy == nil || policy.DeletionTimestamp != nil:
		// The garbage collector removes the components.
		r.catalog.forget()
		r.publish(ctx, version{}, upgrade.Rollout{})
		return reconcile.Result{}, nil
	}
	current := version{policy.UID, policy.Generation}
	if early := r.passed.Early(request.NamespacedName, p.now, r.passInterval()); early > 0 && current == r.published {
		return reconcile.Result{RequeueAfter: early}, nil
	}
	r.passed.Mark(request.NamespacedName, p.now)

	var nodes corev1.NodeList
	if err := r.Cache.List(ctx, &nodes, client.UnsafeDisableDeepCopy); err != nil {
		return reconcile.Result{}, err
	}
	p.cluster, r.size = nodes.Items, len(nodes.Items)
	if waits, err := p.adopt(ctx); waits != "" || err != nil {
		return p.awaitAdoption(ctx, waits, err)
	}
	states := make([]nicv1.AppliedState, len(stack.Components))
	for i := range stack.Components {
		states[i] = p.visit(ctx, &stack.Components[i])
	}
	rollout := upgrade.NewRollout(&policy.Spec)
	rollout.Targets = p.targets
	r.publish(ctx, current, rollout)
	if err := p.save(ctx, states); err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: p.again}, nil
}

// passInterval is the least time between two passes over one generation. Each looks
// at every node, so a burst of events is better answered once, unless hosts wait for the answer.
func (r *policyReconciler) passInterval() time.Duration {
	const shortest, longest = 200 * time.Millisecond, 2 * time.Second
	awaited := r.catalog.lookups.Pending(policyKey)
	if rollout := r.nodes.rollout.Load(); rollout != nil {
		for _, target := range rollout.Targets {
			awaited = awaited || !target.Observed
		}
	}
	if awaited {
		return shortest
	}
	return min(max(shortest, time.Duration(r.size)*10*time.Millisecond), longest)
}

// publish hands a rollout to the node reconciler, unless it has the same.
func (r *policyReconciler) publish(ctx context.Context, from version, rollout upgrade.Rollout) {
	if last := r.nodes.rollout.Load(); last == nil || from != r.published || !maps.Equal(last.Targets, rollout.Targets) {
		r.published = from
		r.nodes.publish(ctx, &rollout)
	}
}

func (p *pass) comeBackIn(d time.Duration) { p.again = kube.Sooner(p.again, d) }

// standing is an AppliedState without its name.
type standing struct {
	state   nicv1.State
	message string
}

func (p *pass) visit(ctx context.Context, c *stack.Component) nicv1.AppliedState {
	apply := p.applyComponent
	switch {
	case !c.Wanted(&p.policy.Spec):
		apply = p.removeComponent
	case c.Name == stack.DriverComponent:
		apply = p.applyDriver
	}
	s, err := apply(ctx, c)
	if err != nil {
		s = standing{nicv1.StateError, err.Error()}
		if _, needsEdit := errors.AsType[userError](err); !needsEdit {
			p.comeBackIn(retryInterval)
		}
	}
	return nicv1.AppliedState{Name: c.Name, State: s.state, Message: kube.Truncate(s.message)}
}

// userError is one that only an edit mends, which a watch will show.
type userError struct{ error }

// validate stands in for the webhook, which lets a policy pass while no manager runs.
func (p *pass) validate(c *stack.Component) error {
	if problems := c.Validate(&p.policy.Spec); len(problems) > 0 {
		return userError{problems.ToAggregate()}
	}
	return nil
}

func (p *pass) sync(ctx context.Context, c *stack.Component, objects []client.Object) (workload.Outcome, error) {
	return p.applier.Sync(ctx, workload.Set{Owner: p.policy, Name: c.Name, Labels: map[string]string{nicv1.StateLabel: c.Name}, Objects: objects})
}

// removeComponent leaves the CRDs, and with them every pool and allocation.
func (p *pass) removeComponent(ctx context.Context, c *stack.Component) (standing, error) {
	outcome, err := p.sync(ctx, c, nil)
	if len(outcome.Leaving) > 0 {
		return standing{nicv1.StateNotReady, "deleting " + kube.Some(outcome.Leaving)}, err
	}
	return standing{state: nicv1.StateIgnore}, err
}

func (p *pass) site() stack.Site {
	return stack.Site{
		Namespace: p.Namespace, Images: p.Images, CNIBinDir: p.options.CNIBinDir, InitImage: p.options.InitImage,
		OpenShift: slices.ContainsFunc(p.cluster, func(node corev1.Node) bool { return node.Labels[openShiftLabel] != "" }),
	}
}

func (p *pass) applyComponent(ctx context.Context, c *stack.Component) (standing, error) {
	if err := p.validate(c); err != nil {
		return standing{}, err
	}
	if err := p.applier.EnsureCRDs(ctx, p.Cache, c.CRDGroups); err != nil {
		return standing{}, err
	}
	site := p.site()
	if c.Name == stack.NVIPAMComponent && p.policy.Spec.NvIpam.EnableWebhook {
		var err error
		if site.Webhook, err = p.webhookCertificate(ctx); err != nil {
			return standing{}, err
		}
	}
	outcome, err := p.sync(ctx, c, c.Objects(&p.policy.Spec, site))
	if len(outcome.Leaving) > 0 {
		return standing{nicv1.StateNotReady, "deleting " + kube.Some(outcome.Leaving)}, err
	}
	for _, object := range outcome.Live {
		if set, ok := object.(*appsv1.DaemonSet); ok && workload.Unready(set) != "" {
			message := workload.Unready(set)
			if set.Spec.Template.Spec.NodeSelector[nicv1.NICLabel] != "" && !slices.ContainsFunc(p.cluster, hasNIC) {
				message = noNICs
			}
			return standing{nicv1.StateNotReady, message}, err
		}
	}
	return standing{state: nicv1.StateReady}, err
}

func (p *pass) webhookCertificate(ctx context.Context) (stack.Certificate, error) {
	var secret corev1.Secret
	if err := p.applier.Get(ctx, client.ObjectKey{Namespace: p.Namespace, Name: stack.WebhookSecret}, &secret); client.IgnoreNotFound(err) != nil {
		return stack.Certificate{}, err
	}
	certificate, err := stack.Certificate{Chain: secret.Data[corev1.TLSCertKey], Key: secret.Data[corev1.TLSPrivateKeyKey]}.Renewed(p.Namespace, p.now)
	if err != nil {
		return certificate, fmt.Errorf("making the webhook's certificate: %w", err)
	}
	return certificate, nil
}
