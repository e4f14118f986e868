package system

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/remote"
	"github.com/pitcrew/pitcrew/internal/kube/workload"
	"github.com/pitcrew/pitcrew/internal/system/component"
	"github.com/pitcrew/pitcrew/internal/system/report"
	"github.com/pitcrew/pitcrew/internal/version"
)

// +kubebuilder:rbac:groups=operator.dpu.nvidia.com,resources=dpfoperatorconfigs,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=operator.dpu.nvidia.com,resources=dpfoperatorconfigs/status,verbs=update
// +kubebuilder:rbac:groups=provisioning.dpu.nvidia.com,resources=dpuclusters,verbs=list;watch

type reconciler struct {
	kube.Env
	Options
	waker kube.Waker
	// order is nil while the DPU clusters are to be left as they are.
	order atomic.Pointer[order]

	mu    sync.Mutex
	sites map[*remote.Cluster]*site
}

// Reconcile tells the DPU clusters' workers what is wanted, and writes the config's status.
func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	config, err := kube.Find[operatorv1.DPFOperatorConfig](ctx, r.Client, request.Namespace, request.Name)
	if err != nil {
		return reconcile.Result{}, err
	}
	used := request.Namespace == r.Namespace && request.Name == operatorv1.ConfigName
	if used && (config == nil || config.DeletionTimestamp != nil || workload.Paused(config)) {
		// The DPUs' networks must not go with a config that is deleted, perhaps by mistake.
		r.order.Store(nil)
	}
	if config == nil {
		return reconcile.Result{}, nil
	}
	before := config.DeepCopy()
	if config.DeletionTimestamp != nil {
		controllerutil.RemoveFinalizer(config, operatorv1.Finalizer) // Only DPF puts it on.
		return reconcile.Result{}, client.IgnoreNotFound(kube.Patch(ctx, r.Client, before, config))
	}

	stages := kube.Stages{Conditions: kube.Conditions{List: &config.Status.Conditions, Generation: config.Generation, Now: r.Clock.Now()}, Types: []string{
		operatorv1.ConditionPreUpgradeValidationReady, operatorv1.ConditionImagePullSecretsReconciled,
		operatorv1.ConditionSystemComponentsReconciled, operatorv1.ConditionSystemComponentsReady,
	}}
	switch {
	case !used:
		stages.False(operatorv1.ConditionReady, "NotUsed", "only "+r.Namespace+"/"+operatorv1.ConfigName+" is used")
	case workload.Paused(config):
		stages.False(operatorv1.ConditionReady, "Paused", "spec.overrides.paused is set; to stop a rollout, use: pitcrew rollout pause")
	default:
		err = r.deploy(ctx, config, stages)
		if problem := kube.SettingsOf(config).Problem; problem != "" && !config.Spec.ProvisioningController.Disabled() {
			stages.False(operatorv1.ConditionReady, "Incomplete", problem)
		} else {
			stages.Summarize()
		}
	}
	config.Status.ObservedGeneration, config.Status.Version = config.Generation, version.Version
	if saveErr := client.IgnoreNotFound(kube.UpdateStatus(ctx, r.Client, before, config)); saveErr != nil {
		return reconcile.Result{}, saveErr
	}
	return reconcile.Result{}, err
}

func (r *reconciler) deploy(ctx context.Context, config *operatorv1.DPFOperatorConfig, stages kube.Stages) error {
	if err := r.checkLeftovers(ctx, stages); err != nil {
		return err
	}
	hold := func(why string) {
		r.order.Store(nil)
		stages.Failure(operatorv1.ConditionSystemComponentsReconciled, why)
		stages.Unknown(operatorv1.ConditionSystemComponentsReady)
	}
	// This stands in for the webhook, which lets a config pass while no manager runs.
	if problems := component.Validate(&config.Spec); len(problems) > 0 {
		hold(problems.ToAggregate().Error())
		return nil
	}
	secrets, missing, err := r.pullSecrets(ctx, config)
	if err != nil {
		return err
	}
	if len(missing) > 0 {
		// Pods that were replaced now might not get their images.
		stages.Failure(operatorv1.ConditionImagePullSecretsReconciled, "spec.imagePullSecrets: "+kube.Some(missing))
		hold("no component is changed until the pull secrets exist")
		return nil
	}
	stages.Success(operatorv1.ConditionImagePullSecretsReconciled)

	o, outcome, err := r.plan(ctx, config, secrets)
	r.publish(o)
	awaited, gatherErr := r.gather(ctx, config, o, &outcome)
	if gatherErr == nil {
		setComponents(stages, outcome, awaited)
	}
	return errors.Join(err, gatherErr)
}

// pullSecrets returns the copies for a DPU cluster. They have names of their own, apart from the copies that services get.
func (r *reconciler) pullSecrets(ctx context.Context, config *operatorv1.DPFOperatorConfig) (copies []client.Object, missing []string, err error) {
	for _, name := range slices.Compact(slices.Sorted(slices.Values(config.Spec.ImagePullSecrets))) {
		secret, err := r.Secrets.Get(ctx, client.ObjectKey{Namespace: r.Namespace, Name: name})
		if apierrors.IsNotFound(err) {
			missing = append(missing, fmt.Sprintf("Secret %s/%s does not exist", r.Namespace, name))
			continue
		}
		if err != nil {
			return nil, nil, err
		}
		copies = append(copies, &corev1.Secret{
			// A Secret's type cannot be edited.
			ObjectMeta: metav1.ObjectMeta{Namespace: r.Namespace, Name: "pitcrew-pull-" + kube.ShortHash([]byte(name+"/"+string(secret.Type)))},
			Type:       secret.Type, Data: secret.Data,
		})
	}
	return copies, missing, nil
}

// plan returns the order for the DPU clusters, and how the components stand that come from charts. The error is one to try again after.
func (r *reconciler) plan(ctx context.Context, config *operatorv1.DPFOperatorConfig, secrets []client.Object) (*order, report.Outcome, error) {
	o := &order{secrets: secrets, objects: map[string][]client.Object{}, namespaces: slices.Compact([]string{r.Namespace, r.Switch.Namespace})}
	where := component.Site{Namespace: r.Namespace, Images: r.Images, Switch: r.Switch}
	for _, secret := range secrets {
		where.PullSecrets = append(where.PullSecrets, secret.GetName())
	}
	var outcome report.Outcome
	var errs []error
	for i := range component.All {
		c := &component.All[i]
		byChart, err := r.syncService(ctx, c, config, where, &outcome)
		errs = append(errs, err)
		var objects []client.Object
		if err == nil && !byChart && c.Wanted(&config.Spec) {
			objects, err = c.Objects(&config.Spec, where)
		}
		if err != nil {
			o.held, outcome.Problems = append(o.held, c.Name), append(outcome.Problems, c.Field()+": "+err.Error())
		} else if len(objects) > 0 {
			o.objects[c.Name] = objects
		}
	}
	if c := &component.VPC; c.Wanted(&config.Spec) {
		// It fails only for want of an image, which the VPC shows as an agent that has not reported.
		if objects, err := c.Objects(&config.Spec, where); err != nil {
			o.held = append(o.held, c.Name)
		} else {
			o.objects[c.Name] = objects
		}
	}
	if len(o.objects)+len(o.held) == 0 {
		o.secrets = nil
	}
	o.version = kube.JSONHash([]any{o.secrets, o.objects, o.held})
	return o, outcome, errors.Join(errs...)
}

func (r *reconciler) publish(o *order) {
	if last := r.order.Load(); last != nil && last.version == o.version {
		return
	}
	r.order.Store(o)
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, s := range r.sites {
		s.wake()
	}
}

// gather adds what the hosts' components and each DPU cluster have reported, and names those that have not yet.
func (r *reconciler) gather(ctx context.Context, config *operatorv1.DPFOperatorConfig, o *order, sum *report.Outcome) (awaited []string, err error) {
	take := func(name, prefix string, slot *report.Slot, version string) {
		if outcome, known := slot.Read(version); known {
			sum.Add(prefix, outcome)
		} else {
			awaited = append(awaited, name)
		}
	}
	for _, slot := range r.Hosts {
		take("the hosts' components", "", slot, report.Version(config))
	}
	targets, err := r.Clusters.Select(ctx, r.Cache, nil)
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, target := range targets {
		name := "DPUCluster " + target.Key().String()
		switch s := r.sites[target.Cluster]; {
		case len(o.objects) == 0:
			// Nothing is to run, so only a removal is worth telling, and no cluster worth waiting for.
			if s != nil {
				if outcome, known := s.slot.Read(o.version); known {
					sum.Add(name+": ", outcome)
				}
			}
		case s != nil:
			take(name, name+": ", &s.slot, o.version)
		case target.DPUCluster.Status.Phase == provisioningv1.ClusterReady:
			awaited = append(awaited, name)
		case target.DPUCluster.DeletionTimestamp == nil:
			sum.Unready = append(sum.Unready, name+" is not Ready")
		}
	}
	return awaited, err
}

func setComponents(stages kube.Stages, outcome report.Outcome, awaited []string) {
	const reconciled, ready = operatorv1.ConditionSystemComponentsReconciled, operatorv1.ConditionSystemComponentsReady
	if len(awaited) > 0 {
		// After a restart, what was reported stands until the workers have had their first look.
		if c := meta.FindStatusCondition(*stages.List, ready); c == nil || c.ObservedGeneration != stages.Generation || c.Status == metav1.ConditionUnknown {
			stages.Pending(reconciled, "waiting for "+kube.Some(awaited))
			stages.Unknown(ready)
		}
		return
	}
	if len(outcome.Problems) > 0 {
		stages.Error(reconciled, kube.Some(outcome.Problems))
	} else {
		stages.Set(reconciled, true, "Success", kube.Some(outcome.Notes))
	}
	switch {
	case len(outcome.Unready) > 0:
		stages.Pending(ready, kube.Some(outcome.Unready))
	case len(outcome.Problems) > 0:
		stages.Pending(ready, "")
	default:
		stages.Success(ready)
	}
}
