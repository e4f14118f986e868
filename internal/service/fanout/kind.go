// Package fanout keeps a copy of a management-cluster object in each DPU cluster
// that the object selects.
//
// The work is split so that no cluster holds up another. Each cluster has workers
// of its own, which alone talk to it and which leave reports in memory. One
// controller in the management cluster turns the reports into status.
package fanout

import (
	"context"
	"fmt"
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// Kind describes a kind of parent, P, and its copies.
type Kind[P client.Object] struct {
	// Parent and List are empty objects of the kind.
	Parent P
	List   client.ObjectList
	// Finalizer keeps a parent until its copies are gone.
	Finalizer string
	// Owner names the labels by which a copy points to its parent.
	Owner Owner
	// Reconciled is the condition that says that every reachable cluster has the
	// current copy. Ready says that every selected cluster's copy is ready.
	Reconciled, Ready string

	// Status returns a parent's conditions and observed generation, to be edited.
	Status func(P) (*[]metav1.Condition, *int64)
	// Selector returns a parent's selector of DPUClusters. Nil selects all.
	Selector func(P) *metav1.LabelSelector
	// Copies lists the kinds that a copy may have.
	Copies []CopyKind
	// Render returns a cluster's copy, in the parent's namespace. It must be pure.
	// An error is a fault of the parent's, and leaves an existing copy as it is.
	Render func(parent P, cluster client.ObjectKey) (client.Object, error)

	// Shares, if set, divides something among the clusters.
	Shares *Shares[P]
	// Prerequisite, if set, is a further condition. It holds no copy back.
	Prerequisite *Prerequisite[P]
}

// Shares divides something among clusters, and records that in the parent's status.
// Render sees the record only once it is stored.
type Shares[P client.Object] struct {
	// Annotation is where Render notes a copy's share. A cluster that has a copy
	// and no record, as after a restore, claims what is noted there.
	Annotation string
	// Allot brings the record up to date. An error is shown as a failure.
	Allot func(parent P, demand Demand) error
	// Forfeited reports that a cluster has no share, and that what it claims is another's. Its copy is then deleted.
	Forfeited func(parent P, cluster client.ObjectKey, claim string) bool
}

// Demand says which clusters, by "namespace/name", need a share.
type Demand struct {
	// Selected are the selected clusters that can be reached, in order.
	Selected []string
	// Claims holds what those of them claim that do.
	Claims map[string]string
	// Unused reports that a cluster has no copy and is getting none.
	Unused func(cluster string) bool
}

// Prerequisite is a condition that depends on other objects of the management cluster.
type Prerequisite[P client.Object] struct {
	Condition string
	// Unmet says what the parent waits for, or returns "".
	Unmet func(ctx context.Context, parent P) (string, error)
	// Watch is the kind of those objects, and Handler maps them to parents.
	Watch   client.Object
	Handler handler.EventHandler
}

// Owner is a pair of labels that name an object's parent.
type Owner struct{ NameLabel, NamespaceLabel string }

// Labels returns the labels that point to a parent.
func (o Owner) Labels(parent client.ObjectKey) map[string]string {
	return map[string]string{o.NameLabel: parent.Name, o.NamespaceLabel: parent.Namespace}
}

// Of returns the parent that labels point to, if they do.
func (o Owner) Of(labels map[string]string) (parent client.ObjectKey, ok bool) {
	parent = client.ObjectKey{Namespace: labels[o.NamespaceLabel], Name: labels[o.NameLabel]}
	return parent, parent.Name != "" && parent.Namespace != ""
}

// Copy describes one kind of copy, C.
type Copy[C client.Object] struct {
	// Object and List are empty objects of the kind.
	Object C
	List   client.ObjectList
	// CRD names the kind's definition, and Provider says what installs that.
	CRD, Provider string
	// Assign gives current the spec of wanted. It may first edit wanted's metadata,
	// to keep something that current has.
	Assign func(current, wanted C)
	// Unready, if set, says why a copy that is up to date is not ready, or returns "".
	Unready func(C) string
}

// CopyKind is a Copy of any type.
type CopyKind interface {
	empty() (client.Object, client.ObjectList)
	definition() (crd, provider string)
	is(client.Object) bool
	assign(current, wanted client.Object)
	unready(client.Object) string
}

func (c Copy[C]) empty() (client.Object, client.ObjectList) { return Clone(c.Object), Clone(c.List) }

func (c Copy[C]) definition() (crd, provider string) { return c.CRD, c.Provider }

func (c Copy[C]) is(object client.Object) bool {
	_, ok := object.(C)
	return ok
}

func (c Copy[C]) assign(current, wanted client.Object) { c.Assign(current.(C), wanted.(C)) }

func (c Copy[C]) unready(object client.Object) string {
	if c.Unready == nil {
		return ""
	}
	return c.Unready(object.(C))
}

// intent is what one cluster should have of one parent. The zero value is nothing.
type intent struct {
	// id changes whenever the rest does, and ties a report to what it is about.
	id     string
	wanted client.Object
	// fault says why the cluster is to be left as it is.
	fault error
	// forfeited, if set, says which claims cost the copy its place despite a fault.
	forfeited func(claim string) bool
	// onlyStamped, if set, spares the copies whose stampAnnotation has another value.
	onlyStamped string
}

// stampAnnotation holds the UID of the DPUCluster under which a copy was last written.
// A copy without a parent is an orphan only under that one: a rebuilt management
// cluster has new UIDs, and its parents may be yet to come.
const stampAnnotation = "pitcrew.dev/dpucluster-uid"

// selects reports whether a parent's selector takes a cluster.
func (k Kind[P]) selects(parent P, cluster *provisioningv1.DPUCluster) (bool, error) {
	selector := k.Selector(parent)
	if selector == nil {
		return true, nil
	}
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil {
		return false, fmt.Errorf("the cluster selector is invalid: %w", err)
	}
	return parsed.Matches(labels.Set(cluster.Labels)), nil
}

func (k Kind[P]) intent(parent P, cluster *provisioningv1.DPUCluster) intent {
	if parent.GetDeletionTimestamp() != nil {
		return intent{}
	}
	selected, err := k.selects(parent, cluster)
	if err == nil && !selected {
		return intent{}
	}
	var wanted client.Object
	if err == nil {
		wanted, err = k.Render(parent, client.ObjectKeyFromObject(cluster))
	}
	if err != nil {
		goal := intent{id: "fault", fault: err}
		if k.Shares != nil {
			goal.forfeited = func(claim string) bool { return k.Shares.Forfeited(parent, client.ObjectKeyFromObject(cluster), claim) }
		}
		return goal
	}
	wanted.SetAnnotations(kube.Merged(wanted.GetAnnotations(), map[string]string{stampAnnotation: string(cluster.UID)}))
	wanted.SetLabels(kube.Merged(wanted.GetLabels(), k.Owner.Labels(client.ObjectKeyFromObject(parent))))
	return intent{id: kube.JSONHash(wanted), wanted: wanted}
}

// KindOf returns the kind of a typed object, for messages.
func KindOf(object client.Object) string { return reflect.TypeOf(object).Elem().Name() }
