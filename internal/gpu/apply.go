package gpu

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	gpuv1 "github.com/pitcrew/pitcrew/api/gpu/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/gpu/driver"
	"github.com/pitcrew/pitcrew/internal/gpu/operand"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/thirdparty/kmm"
	"github.com/pitcrew/pitcrew/internal/kube/thirdparty/monitoring"
	"github.com/pitcrew/pitcrew/internal/kube/workload"
)

// +kubebuilder:rbac:groups=apps,resources=daemonsets,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups="",resources=services;configmaps;secrets,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups="",resources=serviceaccounts,verbs=get;list;watch;create;patch
// +kubebuilder:rbac:groups=rbac.authorization.k8s.io,resources=clusterroles;clusterrolebindings,verbs=list;watch;create;patch;delete
// +kubebuilder:rbac:groups=kmm.sigs.x-k8s.io,resources=modules,verbs=list;watch;create;patch;delete
// +kubebuilder:rbac:groups=monitoring.coreos.com,resources=servicemonitors,verbs=list;watch;create;patch;delete
// +kubebuilder:rbac:groups=security.openshift.io,resources=securitycontextconstraints,resourceNames=privileged,verbs=use

// applied is how a DeviceConfig's objects stand.
type applied struct {
	// leaving names the objects that are being deleted.
	leaving    []string
	daemonSets []*appsv1.DaemonSet
	err        error
}

// apply makes the DeviceConfig's objects what the spec says, or deletes them with it.
func (p *pass) apply(ctx context.Context) applied {
	var (
		result applied
		wanted operand.Stack
		errs   []error
	)
	if !p.deleting() {
		openShift := slices.ContainsFunc(p.selected, driver.OpenShift)
		if wanted, result.err = operand.Describe(p.config, openShift); result.err != nil {
			return result
		}
		workload.Mirror(p.Images, wanted.Objects...)
		if result.err = p.adopt(ctx, wanted.Objects); result.err != nil {
			return result
		}
		errs = append(errs, p.syncAccounts(ctx, wanted.Accounts, openShift))
	}
	sync := func(name string, objects []client.Object, optional client.Object, served bool) {
		set := workload.Set{Owner: p.config, Name: name, Objects: objects}
		if served {
			set.MoreKinds = []client.Object{optional}
		}
		outcome, err := p.applier.Sync(ctx, set)
		errs, result.leaving = append(errs, err), append(result.leaving, outcome.Leaving...)
		for _, object := range outcome.Live {
			switch live := object.(type) {
			case *appsv1.DaemonSet:
				result.daemonSets = append(result.daemonSets, live)
			case *kmm.Module:
				p.module = live
			}
		}
	}
	sync("driver", p.driver.Objects(), &kmm.Module{}, p.hasKMM)
	sync(componentSet, wanted.Objects, &monitoring.ServiceMonitor{}, p.hasPrometheus)
	result.err = errors.Join(errs...)
	return result
}

// syncAccounts applies the ServiceAccounts and their rights. An account's name is fixed,
// so all the DeviceConfigs of the namespace own it, and it goes with the last of them.
func (p *pass) syncAccounts(ctx context.Context, accounts map[string][]rbacv1.PolicyRule, openShift bool) error {
	if p.config.Spec.Driver.UsesKMM() {
		accounts[driver.LoaderAccount] = nil
	}
	if p.config.Spec.Driver.Enabled() || p.anyBinding() {
		accounts[operand.UtilsAccount] = nil
	}
	var owners []metav1.OwnerReference
	for i := range p.configs {
		if c := &p.configs[i]; c.Namespace == p.key.Namespace {
			owners = append(owners, metav1.OwnerReference{APIVersion: gpuv1.GroupVersion.String(), Kind: gpuv1.Kind, Name: c.Name, UID: c.UID})
		}
	}
	slices.SortFunc(owners, func(a, b metav1.OwnerReference) int { return cmp.Compare(a.Name, b.Name) })

	var rights []client.Object
	for _, name := range slices.Sorted(maps.Keys(accounts)) {
		account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: p.key.Namespace, Name: name, OwnerReferences: owners}}
		if err := p.applyAccount(ctx, account); err != nil {
			return err
		}
		rules := accounts[name]
		if openShift {
			privileged := workload.Rule("security.openshift.io", "securitycontextconstraints", "use")
			privileged.ResourceNames = []string{"privileged"}
			rules = append(rules, privileged)
		}
		if len(rules) > 0 {
			rights = append(rights, workload.Identity(p.key.Namespace, name, name+":"+p.key.Namespace+":"+p.key.Name, rules...)[1:]...)
		}
	}
	return p.syncRights(ctx, rights)
}

// applyAccount leaves one alone that someone else has made, since ours are deleted with their owners.
func (p *pass) applyAccount(ctx context.Context, account *corev1.ServiceAccount) error {
	const recheck = time.Minute
	key := client.ObjectKeyFromObject(account)
	if early := p.foreign.Early(key, p.now, recheck); early > 0 {
		p.comeBackIn(early)
		return nil
	}
	live, err := kube.Find[corev1.ServiceAccount](ctx, p.applier, key.Namespace, key.Name)
	if live == nil && err == nil {
		live, err = kube.Find[corev1.ServiceAccount](ctx, p.Direct, key.Namespace, key.Name)
	}
	switch {
	case err != nil:
	case live != nil && live.Labels[workload.StackLabel] != stack:
		p.foreign.Mark(key, p.now)
		p.comeBackIn(recheck)
	default:
		_, err = p.applier.Apply(ctx, account)
	}
	return err
}

// syncRights applies the DeviceConfig's ClusterRoles and bindings, and deletes its others.
func (p *pass) syncRights(ctx context.Context, rights []client.Object) error {
	_, err := p.applier.Sync(ctx, workload.Set{Owner: p.config, Name: "rights", Objects: rights})
	return err
}
