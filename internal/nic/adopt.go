package nic

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	nicv1 "github.com/pitcrew/pitcrew/api/nic/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/workload"
	"github.com/pitcrew/pitcrew/internal/nic/stack"
	"github.com/pitcrew/pitcrew/internal/nic/upgrade"
)

// This file takes over what NVIDIA's Network Operator made for the policy. Each step shows in
// the objects themselves, and nothing is applied or labelled by the usual rules until all are done.

// +kubebuilder:rbac:groups=apps,resources=daemonsets,verbs=list

// orphanPoll is for the garbage collector's work, which no cache of ours shows.
const orphanPoll = time.Second

// adopt returns what it waits for, or "" once nothing is left.
func (p *pass) adopt(ctx context.Context) (waits string, err error) {
	if p.adopted == p.policy.UID {
		return "", nil
	}
	var sets appsv1.DaemonSetList
	if err := p.Direct.List(ctx, &sets, workload.Unclaimed(nicv1.StateLabel)); err != nil {
		return "", err
	}
	if i := slices.IndexFunc(sets.Items, func(set appsv1.DaemonSet) bool { return set.Namespace != p.Namespace }); i >= 0 {
		// A second driver would be loaded over the first.
		return "", userError{fmt.Errorf("the Network Operator's DaemonSets are in namespace %s: start the manager with --nic-namespace=%[1]s", sets.Items[i].Namespace)}
	}
	if err := p.checkReplaceable(sets.Items); err != nil {
		return "", err
	}
	drivers := slices.DeleteFunc(sets.Items, func(set appsv1.DaemonSet) bool { return set.Labels[nicv1.StateLabel] != stack.DriverComponent })
	if p.policy.Spec.OFEDDriver != nil {
		if waits, err := p.adoptDrivers(ctx, drivers); waits != "" || err != nil {
			return waits, err
		}
	}
	if err := p.adoptComponents(ctx); err != nil {
		return "", err
	}
	p.adopted = p.policy.UID
	return "", nil
}

// successorOf returns the component that takes an object's place. It is nil if there is none, and the object is then left running.
func (p *pass) successorOf(object client.Object) *stack.Component {
	i := slices.IndexFunc(stack.Components, func(c stack.Component) bool {
		return c.Name == object.GetLabels()[nicv1.StateLabel] && c.Wanted(&p.policy.Spec)
	})
	if i < 0 {
		return nil
	}
	return &stack.Components[i]
}

// checkReplaceable refuses to begin while a DaemonSet would be deleted and ours not made.
func (p *pass) checkReplaceable(sets []appsv1.DaemonSet) error {
	for i := range sets {
		if c := p.successorOf(&sets[i]); c != nil {
			if err := p.validate(c); err != nil {
				return err
			}
		}
	}
	return nil
}

// adoptDrivers frees the driver pods from their DaemonSets, and marks them as ours would be. Ours then take them in.
// Editing those DaemonSets would not do: a selector cannot be edited, and an arm64 pool has another name here.
func (p *pass) adoptDrivers(ctx context.Context, sets []appsv1.DaemonSet) (waits string, err error) {
	var list corev1.PodList
	if err := p.applier.List(ctx, &list); err != nil {
		return "", err
	}
	if len(sets) == 0 && !slices.ContainsFunc(list.Items, func(pod corev1.Pod) bool { return p.unmarked(&pod) }) {
		return "", nil
	}
	// The cache has only a little of each pod.
	list = corev1.PodList{}
	if err := p.Direct.List(ctx, &list, client.InNamespace(p.Namespace), client.HasLabels{nicv1.DriverLabel}); err != nil {
		return "", err
	}
	base, err := p.basePool(ctx)
	if err != nil {
		return "", err
	}
	for i := range list.Items {
		if pod := &list.Items[i]; p.unmarked(pod) {
			if err := p.adoptPod(ctx, pod, base, len(sets) == 0); err != nil {
				return "", err
			}
		}
	}
	// A pod counts as outdated for as long as the cache shows it unmarked.
	waits = "waiting for the driver pods to be marked"
	for i := range sets {
		set := &sets[i]
		waits = "waiting for DaemonSet " + set.Name + " to let go of its pods"
		if set.DeletionTimestamp == nil {
			err = errors.Join(err, client.IgnoreNotFound(p.Direct.Delete(ctx, set, client.Preconditions{UID: &set.UID}, client.PropagationPolicy(metav1.DeletePropagationOrphan))))
		}
	}
	return waits, err
}

func (p *pass) unmarked(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && pod.Annotations[nicv1.RevisionAnnotation] == "" &&
		slices.ContainsFunc(p.cluster, func(node corev1.Node) bool { return node.Name == upgrade.NodeOf(pod) })
}

// basePool returns what all pools have in common.
func (p *pass) basePool(ctx context.Context) (pool stack.Pool, err error) {
	driver := p.policy.Spec.OFEDDriver
	if pool.Certificates, err = p.keysOf(ctx, "certConfig", stack.ConfigMapName(driver.CertConfig)); err == nil {
		pool.Repositories, err = p.keysOf(ctx, "repoConfig", stack.ConfigMapName(driver.RepoConfig))
	}
	return pool, err
}

// adoptPod puts the pod's Node in its pool, and marks a pod that is free. Our DaemonSet would delete one on a Node outside the pool.
func (p *pass) adoptPod(ctx context.Context, pod *corev1.Pod, pool stack.Pool, free bool) error {
	node, err := kube.Find[corev1.Node](ctx, p.Client, "", upgrade.NodeOf(pod))
	if node == nil {
		return err
	}
	var known bool
	if pool.Platform, known = stack.PlatformOfPod(pod, node); !known {
		return userError{fmt.Errorf("driver pod %s does not say which system it is for, and Node %s lacks %s", pod.Name, node.Name, kube.Some(stack.MissingLabels(node)))}
	}
	placed := node.DeepCopy()
	metav1.SetMetaDataLabel(&placed.ObjectMeta, nicv1.PoolLabel, pool.Pool())
	metav1.SetMetaDataAnnotation(&placed.ObjectMeta, nicv1.PlatformAnnotation, pool.String())
	if !equality.Semantic.DeepEqual(node.ObjectMeta, placed.ObjectMeta) {
		if err := p.Client.Patch(ctx, placed, metadataPatch(node, placed)); err != nil {
			return client.IgnoreNotFound(err)
		}
	}
	if !free {
		return nil
	}
	driver, patch := p.policy.Spec.OFEDDriver, client.MergeFrom(pod.DeepCopy())
	pool.Image = unmirrored(p.Images, driver, pod.Spec.Containers[0].Image)
	metav1.SetMetaDataLabel(&pod.ObjectMeta, workload.AppLabel, pool.Pool())
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, nicv1.RevisionAnnotation, stack.AdoptedRevision(driver, pool, pod))
	return client.IgnoreNotFound(p.Direct.Patch(ctx, pod, patch))
}

// adoptComponents puts the other objects in our sets. A workload with another selector is deleted, to be made anew.
func (p *pass) adoptComponents(ctx context.Context) error {
	adopt := func(item runtime.Object) error {
		object, _ := item.(client.Object)
		successor := p.successorOf(object)
		if successor == nil || !metav1.IsControlledBy(object, p.policy) || object.GetDeletionTimestamp() != nil {
			return nil
		}
		if err := p.validate(successor); err != nil {
			return err
		}
		var selector *metav1.LabelSelector
		switch object := object.(type) {
		case *appsv1.DaemonSet:
			selector = object.Spec.Selector
		case *appsv1.Deployment:
			selector = object.Spec.Selector
		}
		ours := &metav1.LabelSelector{MatchLabels: map[string]string{workload.AppLabel: object.GetName()}}
		if selector != nil && !equality.Semantic.DeepEqual(selector, ours) {
			return client.IgnoreNotFound(p.Direct.Delete(ctx, object, client.Preconditions{UID: new(object.GetUID())}, client.PropagationPolicy(metav1.DeletePropagationBackground)))
		}
		return p.applier.Adopt(ctx, workload.Set{Owner: p.policy, Name: successor.Name}, object)
	}
	for _, list := range []client.ObjectList{&corev1.ServiceAccountList{}, &corev1.ConfigMapList{}, &corev1.ServiceList{}, &appsv1.DaemonSetList{}, &appsv1.DeploymentList{}} {
		if err := p.Direct.List(ctx, list, client.InNamespace(p.Namespace), workload.Unclaimed(nicv1.StateLabel)); err != nil {
			return err
		}
		if err := meta.EachListItem(list, adopt); err != nil {
			return err
		}
	}
	return nil
}

// awaitAdoption says in the status why nothing is applied yet.
func (p *pass) awaitAdoption(ctx context.Context, waits string, cause error) (reconcile.Result, error) {
	reason, again := "NotReady", orphanPoll
	if cause != nil {
		if _, needsEdit := errors.AsType[userError](cause); apierrors.IsConflict(cause) || (!needsEdit && !kube.Refused(cause)) {
			return reconcile.Result{}, cause
		}
		reason, waits, again = "Error", cause.Error(), retryInterval
	}
	before := p.policy.DeepCopy()
	p.setState(nicv1.StateNotReady, reason, "taking over from the Network Operator: "+waits)
	return reconcile.Result{RequeueAfter: again}, client.IgnoreNotFound(kube.UpdateStatus(ctx, p.Client, before, p.policy))
}
