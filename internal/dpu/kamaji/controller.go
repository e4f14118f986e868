package kamaji

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	kamajiv1 "github.com/pitcrew/pitcrew/internal/kube/thirdparty/kamaji"
	"github.com/pitcrew/pitcrew/internal/kube/workload"
)

// Condition types that a hosted cluster has beside those of every DPUCluster.
const (
	condReconciled = "ControlPlaneReconciled"
	condEndpoint   = "EndpointReady"
	condEncryption = "EncryptionReady"
	condMonitored  = "Monitored"
)

// retryInterval is for the waits that no watch ends.
const retryInterval = 5 * time.Second

// problem is an obstacle that belongs in the status, and not in the log.
type problem struct{ reason, message string }

func (p problem) Error() string { return p.message }

func problemf(reason, format string, args ...any) error {
	return problem{reason, fmt.Sprintf(format, args...)}
}

// pass is one reconcile of one cluster.
type pass struct {
	*reconciler
	cluster    *provisioningv1.DPUCluster
	config     *operatorv1.DPFOperatorConfig
	conditions kube.Conditions
	// tenant is nil until there is one.
	tenant *kamajiv1.TenantControlPlane
	again  time.Duration
}

// Reconcile keeps a cluster's control plane as it should be. The cluster owns
// all that is made for it but its keys, and that goes when its finalizer is removed.
func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	cluster, err := kube.Find[provisioningv1.DPUCluster](ctx, r.Client, request.Namespace, request.Name)
	if err != nil || cluster == nil || cluster.Spec.Type != provisioningv1.KamajiCluster || cluster.DeletionTimestamp != nil {
		r.rewrites.Forget(request.NamespacedName)
		return reconcile.Result{}, err
	}
	before := cluster.DeepCopy()
	p := &pass{reconciler: r, cluster: cluster}
	p.conditions = kube.Conditions{List: &cluster.Status.Conditions, Generation: cluster.Generation, Now: r.Clock.Now()}
	failure := p.run(ctx)
	if apierrors.IsConflict(failure) {
		return reconcile.Result{}, failure
	}
	if failure != nil && !p.report(condReconciled, failure) {
		p.conditions.False(condReconciled, "Error", failure.Error())
	} else {
		p.report(condReconciled, failure)
		failure = nil
	}
	kubeconfig := p.observeTenant()
	if err := errors.Join(failure, kube.UpdateStatus(ctx, r.Client, before, cluster)); err != nil {
		return reconcile.Result{}, err
	}
	before = cluster.DeepCopy()
	cluster.Spec.Kubeconfig = cmp.Or(cluster.Spec.Kubeconfig, kubeconfig)
	return reconcile.Result{RequeueAfter: p.again}, kube.Patch(ctx, r.Client, before, cluster)
}

// report sets a condition from nil or a problem, and returns false for any other error.
func (p *pass) report(condition string, err error) bool {
	known, ok := errors.AsType[problem](err)
	if ok {
		p.conditions.False(condition, known.reason, known.message)
	} else if err == nil {
		p.conditions.True(condition)
	}
	return ok || err == nil
}

func (p *pass) run(ctx context.Context) error {
	var err error
	if p.config, err = p.OperatorConfig(ctx); err != nil {
		return err
	}
	if err := allowedBy(p.config); err != nil {
		return err
	}
	if installed, err := p.tenants.Installed(ctx, p.Env, p.controller); !installed {
		return cmp.Or(err, problemf("KamajiMissing", "Kamaji is not installed: there is no CRD %s", kamajiv1.CRD))
	}
	// Not from the cache: a tenant that seemed to be missing would get new keys and a new port.
	if p.tenant, err = kube.Find[kamajiv1.TenantControlPlane](ctx, p.Direct, p.cluster.Namespace, p.cluster.Name); err != nil {
		return err
	}
	if p.tenant != nil && p.tenant.Labels[workload.StackLabel] != stack {
		// Its flags and volumes may be all that can decrypt its data.
		return problemf("Adopted", "TenantControlPlane %s was made by someone else, so it and its address are used as they are", p.tenant.Name)
	}
	if p.tenant != nil && p.leftOver(p.tenant) {
		p.tenant = nil
		return problemf("NameTaken", "TenantControlPlane %s of an earlier DPUCluster has not been deleted yet", p.cluster.Name)
	}
	if p.tenant == nil && meta.IsStatusConditionTrue(p.cluster.Status.Conditions, provisioningv1.DPUClusterCondCreated) {
		return problemf("ControlPlaneLost", "TenantControlPlane %s is gone, and a new one would not know the DPUs; restore it, or create the DPUCluster anew", p.cluster.Name)
	}

	wanted, err := p.wantedTenant(ctx)
	if err != nil {
		return err
	}
	if p.tenant != nil {
		wanted.UID = p.tenant.UID // Without it, one that was deleted a moment ago would be made anew.
	}
	applied, err := p.applier.Apply(ctx, wanted)
	if err != nil {
		return err
	}
	p.tenant, _ = applied.(*kamajiv1.TenantControlPlane)
	return errors.Join(p.syncKeepalived(ctx), p.syncMonitor(ctx))
}

// allowedBy says why nothing is done under a config, which may be nil.
func allowedBy(config *operatorv1.DPFOperatorConfig) error {
	switch {
	case config == nil:
		return problemf("ConfigMissing", "there is no DPFOperatorConfig named %s in the manager's namespace", operatorv1.ConfigName)
	case config.Spec.KamajiClusterManager != nil && config.Spec.KamajiClusterManager.Disabled():
		return problemf("ManagerDisabled", "spec.kamajiClusterManager.disable is set in the DPFOperatorConfig")
	case workload.Paused(config):
		return problemf("Paused", "spec.overrides.paused is set in the DPFOperatorConfig")
	}
	return nil
}

// observeTenant sets Created and Upgraded, and names the Secret with the kubeconfig once it works.
func (p *pass) observeTenant() string {
	const created = provisioningv1.DPUClusterCondCreated
	wasCreated := meta.IsStatusConditionTrue(p.cluster.Status.Conditions, created)
	if p.tenant == nil {
		if why := meta.FindStatusCondition(p.cluster.Status.Conditions, condReconciled); !wasCreated {
			p.conditions.False(created, why.Reason, why.Message)
		}
		return ""
	}
	running, secret := p.tenant.Status.Resources.Version, p.tenant.Status.Kubeconfig.Admin.SecretName
	state := fmt.Sprintf("TenantControlPlane %s is %s", p.tenant.Name, cmp.Or(running.Status, "waiting for Kamaji"))
	if !wasCreated && (running.Status != kamajiv1.VersionReady || secret == "") {
		p.conditions.False(created, string(provisioningv1.ClusterCreating), state)
		return ""
	}
	p.conditions.True(created)
	if wanted := p.tenant.Spec.Kubernetes.Version; running.Version != wanted {
		p.conditions.False(provisioningv1.DPUClusterCondUpgraded, "Upgrading", fmt.Sprintf("%s, on its way from %s to %s", state, running.Version, wanted))
	} else {
		p.conditions.True(provisioningv1.DPUClusterCondUpgraded)
	}
	return secret
}

// leftOver reports whether an object is another owner's, and so about to be collected. One from a backup has none.
func (p *pass) leftOver(object metav1.Object) bool {
	owner := metav1.GetControllerOf(object)
	return owner != nil && owner.UID != p.cluster.UID
}

func (p *pass) key() client.ObjectKey { return client.ObjectKeyFromObject(p.cluster) }

func (p *pass) labels() map[string]string {
	return map[string]string{
		workload.StackLabel: stack, provisioningv1.ClusterLabel: p.cluster.Name, provisioningv1.ClusterNamespaceLabel: p.cluster.Namespace,
	}
}
