package sets

import (
	"context"
	"reflect"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/remote"
	"github.com/pitcrew/pitcrew/internal/service/fanout"
)

// objects carries a set's template to each node as an object of its own, of type C.
type objects[S, C client.Object] struct {
	cluster *remote.Cluster
	child   C
	list    client.ObjectList
	owner   fanout.Owner
	// finalizer is the one that the node puts on.
	finalizer string
	usedBy    func(S) bool
	read      func(C) (node string, conditions []metav1.Condition)
	// fill gives a child its spec, and returns the template's metadata.
	fill func(child C, set S, node string) svcv1.ObjectMeta
}

// hashedName joins two names into one that fits a label, and that no other pair gives.
func hashedName(first, second string) string {
	hash := kube.ShortHash([]byte(first + "/" + second))
	name := first + "-" + second
	name = name[:min(len(name), validation.LabelValueMaxLength-len(hash)-1)]
	return strings.TrimRight(name, "-.") + "-" + hash
}

func (o *objects[S, C]) kind() client.Object { return o.child }

func (o *objects[S, C]) about(object client.Object) (string, []client.ObjectKey) {
	node, _ := o.read(object.(C))
	if set, ok := o.setOf(object); ok {
		return node, []client.ObjectKey{set}
	}
	return node, nil
}

func (o *objects[S, C]) setOf(child client.Object) (client.ObjectKey, bool) {
	set, ok := o.owner.Of(child.GetLabels())
	return set, ok && set.Namespace == child.GetNamespace()
}

func (o *objects[S, C]) ofSet(ctx context.Context, set client.ObjectKey) ([]C, error) {
	return fanout.Items[C](ctx, o.cluster.Cache, o.list, client.MatchingFields{bySet: set.String()})
}

// conform makes a child, in memory, what the set wants it to be.
func (o *objects[S, C]) conform(child C, set S, node string) {
	template := o.fill(child, set, node)
	fanout.SyncMetadata(child, kube.Merged(template.Labels, o.owner.Labels(client.ObjectKeyFromObject(set))), template.Annotations)
	if !metav1.IsControlledBy(child, set) {
		child.SetOwnerReferences([]metav1.OwnerReference{{
			APIVersion: svcv1.GroupVersion.String(), Kind: fanout.KindOf(set), Name: set.GetName(), UID: set.GetUID(), Controller: new(true),
		}})
	}
}

func (o *objects[S, C]) place(ctx context.Context, p *plan[S]) {
	children, err := fanout.Items[C](ctx, o.cluster.Cache, o.list, client.MatchingFields{byNode: p.node})
	if p.note(err); err != nil {
		return
	}
	kept := map[client.ObjectKey]bool{}
	for _, set := range p.wanted {
		if o.usedBy(set) {
			key := o.keyFor(set, p.node, children)
			kept[key] = true
			p.note(o.apply(ctx, key, set, p.node), client.ObjectKeyFromObject(set))
		}
	}
	for _, child := range children {
		key := client.ObjectKeyFromObject(child)
		set, owned := o.setOf(child)
		// An object that no set made is its author's to delete, but is not left stuck.
		if !kept[key] && !p.held[set] && (owned || p.gone && child.GetDeletionTimestamp() != nil) {
			p.note(o.remove(ctx, key, p), set)
		}
	}
}

// keyFor names a set's child on a node. One that another controller made under
// another name is kept, since replacing it would interrupt traffic.
func (o *objects[S, C]) keyFor(set S, node string, children []C) client.ObjectKey {
	key, other := client.ObjectKey{Namespace: set.GetNamespace(), Name: hashedName(set.GetName(), node)}, ""
	for _, child := range children {
		if client.ObjectKeyFromObject(child) == key {
			return key
		}
		if owner, ok := o.setOf(child); ok && owner == client.ObjectKeyFromObject(set) {
			other = max(other, child.GetName())
		}
	}
	if other != "" {
		key.Name = other
	}
	return key
}

func (o *objects[S, C]) apply(ctx context.Context, key client.ObjectKey, set S, node string) error {
	child := fanout.Clone(o.child)
	err := o.cluster.Client.Get(ctx, key, child)
	if apierrors.IsNotFound(err) {
		child.SetNamespace(key.Namespace)
		child.SetName(hashedName(set.GetName(), node))
		o.conform(child, set, node)
		return o.cluster.Client.Create(ctx, child)
	}
	// One on its way out must name this node, so that its end brings this node's next pass.
	if at, _ := o.read(child); err != nil || child.GetDeletionTimestamp() != nil && at == node {
		return err
	}
	before := fanout.Clone(child)
	o.conform(child, set, node)
	if err = kube.Patch(ctx, o.cluster.Client, before, child); apierrors.IsNotFound(err) {
		// It may have ended naming another node, and then no event brings this node's next pass.
		return apierrors.NewConflict(schema.GroupResource{}, key.Name, err)
	}
	return err
}

func (o *objects[S, C]) remove(ctx context.Context, key client.ObjectKey, p *plan[S]) error {
	// This read, unlike the list, shows the last pass's writes.
	child := fanout.Clone(o.child)
	if err := o.cluster.Client.Get(ctx, key, child); err != nil {
		return client.IgnoreNotFound(err)
	}
	if node, _ := o.read(child); node != p.node {
		return nil
	}
	return discard(ctx, o.cluster, child, o.finalizer, p.gone)
}

// discard deletes an object. If its node is gone, it does the node's part too.
func discard(ctx context.Context, cluster *remote.Cluster, object client.Object, finalizer string, gone bool) error {
	if before := fanout.Clone(object); gone && controllerutil.RemoveFinalizer(object, finalizer) {
		if err := kube.Patch(ctx, cluster.Client, before, object); err != nil {
			return client.IgnoreNotFound(err)
		}
	}
	return fanout.Delete(ctx, cluster, object)
}

func (o *objects[S, C]) observe(ctx context.Context, set S) ([]placement, error) {
	children, err := o.ofSet(ctx, client.ObjectKeyFromObject(set))
	placements := make([]placement, len(children))
	for i, child := range children {
		node, conditions := o.read(child)
		wanted := fanout.Clone(child)
		o.conform(wanted, set, node)
		placements[i] = placement{
			node:    node,
			current: o.usedBy(set) && child.GetDeletionTimestamp() == nil && same(child, wanted),
			unready: kube.Unmet(conditions, child.GetGeneration(), svcv1.ConditionReady),
		}
	}
	return placements, err
}

// same tries the strict comparison first, which is several times quicker and usually enough.
func same[T any](a, b T) bool { return reflect.DeepEqual(a, b) || equality.Semantic.DeepEqual(a, b) }
