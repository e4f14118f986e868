package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/pager"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	"github.com/pitcrew/pitcrew/config"
	"github.com/pitcrew/pitcrew/internal/kube"
)

const (
	requestTimeout = 30 * time.Second
	// LeaseName names the Lease of the manager that leads.
	LeaseName = "pitcrew"
	// DeploymentName names the manager's Deployment.
	DeploymentName = "pitcrew"
	// FamiliesAnnotation on that Deployment lists the families of APIs that are on.
	FamiliesAnnotation = "pitcrew.dev/families"
)

// ErrNotInstalled says that the cluster lacks pitcrew's CRDs.
var ErrNotInstalled = errors.New("pitcrew is not installed on this cluster")

var nodeKind = kind{name: "Node", resource: "nodes", example: &corev1.Node{}, add: func(o *Objects, object metav1.Object) {
	if node, ok := object.(*corev1.Node); ok {
		o.Nodes.Insert(node.Name)
		o.NodeStates[node.Name] = node
	}
}}

func newObjects() Objects {
	return Objects{Nodes: sets.New[string](), NodeStates: map[string]*corev1.Node{}}
}

// Source reads a cluster's fleet. It makes no write and needs no discovery.
type Source struct {
	metadata metadata.Interface
	// lists has one for each of kinds. The first is one that every installation serves.
	lists         []list
	nodes, leases list
}

type list struct {
	kind
	gvr schema.GroupVersionResource
	*cache.ListWatch
}

// NewSource returns a Source. It makes no request.
func NewSource(cluster *rest.Config) (*Source, error) {
	cluster = rest.CopyConfig(cluster)
	cluster.QPS = -1
	httpClient, err := rest.HTTPClientFor(cluster)
	if err != nil {
		return nil, err
	}
	s := &Source{}
	if s.metadata, err = metadata.NewForConfigAndClient(cluster, httpClient); err != nil {
		return nil, err
	}
	scheme := kube.NewScheme()
	codecs := serializer.NewCodecFactory(scheme)
	var errs []error
	listOf := func(k kind, selector fields.Selector) list {
		gvk, err := apiutil.GVKForObject(k.example, scheme)
		client, clientErr := apiutil.RESTClientForGVK(gvk, gvk.Group != corev1.GroupName, false, cluster, codecs, httpClient)
		errs = append(errs, err, clientErr)
		return list{k, gvk.GroupVersion().WithResource(k.resource), cache.NewListWatchFromClient(client, k.resource, metav1.NamespaceAll, selector)}
	}
	for _, k := range kinds {
		s.lists = append(s.lists, listOf(k, fields.Everything()))
	}
	s.nodes = listOf(nodeKind, fields.Everything())
	s.leases = listOf(kind{resource: "leases", example: &coordinationv1.Lease{}}, fields.OneTermEqualSelector("metadata.name", LeaseName))
	return s, errors.Join(errs...)
}

// Load reads every object once. A family of APIs that the cluster does not serve has none.
func (s *Source) Load(ctx context.Context) (Objects, error) {
	lists := append([]list{s.nodes}, s.ours(ctx)...)
	found := make([][]metav1.Object, len(lists))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(8)
	for i, l := range lists {
		group.Go(func() (err error) {
			if found[i], err = l.all(ctx); l.absent(err) {
				return nil
			}
			return l.explain(err)
		})
	}
	if err := group.Wait(); err != nil {
		return Objects{}, err
	}
	objects := newObjects()
	for i, l := range lists {
		for _, object := range found[i] {
			l.add(&objects, object)
		}
	}
	return objects, nil
}

// Families returns those that the manager serves, given its Deployment's annotations.
func Families(annotations map[string]string) config.Families {
	text, set := annotations[FamiliesAnnotation]
	names := strings.Split(strings.ReplaceAll(text, " ", ""), ",")
	return slices.DeleteFunc(config.AllFamilies(), func(f config.Family) bool { return set && !slices.Contains(names, string(f)) })
}

// ours returns the lists less those of the families that are off. Their objects are another
// operator's, and would never converge. If that cannot be found out, every family is taken to be on.
func (s *Source) ours(ctx context.Context) []list {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	found, err := s.metadata.Resource(appsv1.SchemeGroupVersion.WithResource("deployments")).List(ctx, metav1.ListOptions{FieldSelector: "metadata.name=" + DeploymentName})
	if err != nil || len(found.Items) != 1 {
		return s.lists
	}
	off := config.AllFamilies().Without(Families(found.Items[0].Annotations))
	return slices.DeleteFunc(slices.Clone(s.lists), func(l list) bool { return off.Covers(l.gvr.Group) })
}

func (l list) all(ctx context.Context) ([]metav1.Object, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	whole, _, err := pager.New(l.ListWithContext).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	var objects []metav1.Object
	err = meta.EachListItem(whole, func(item runtime.Object) error {
		object, err := meta.Accessor(item)
		if err == nil {
			trim(object)
			objects = append(objects, object)
		}
		return err
	})
	return objects, err
}

// absent reports whether an error means that the list's family is switched off.
func (l list) absent(err error) bool {
	return apierrors.IsNotFound(err) && l.gvr.Group != maintenancev1.GroupVersion.Group
}

func (l list) explain(err error) error {
	switch {
	case err == nil:
		return nil
	case apierrors.IsNotFound(err) && !l.absent(err):
		return fmt.Errorf("%w: it has no CRD %s", ErrNotInstalled, l.gvr.GroupResource())
	default:
		return fmt.Errorf("reading the cluster: %w", err)
	}
}

// trim drops what nothing here reads, and what changes with every heartbeat.
func trim(object metav1.Object) {
	object.SetManagedFields(nil)
	if node, ok := object.(*corev1.Node); ok {
		conditions := node.Status.Conditions
		for i := range conditions {
			conditions[i].LastHeartbeatTime = metav1.Time{}
		}
		node.Status = corev1.NodeStatus{Conditions: conditions}
	}
}

// Leader is what the manager's Lease says.
type Leader struct {
	// Namespace is the manager's. It is empty if no manager has ever run.
	Namespace string
	// Holder is empty if the last manager gave the Lease up.
	Holder  string
	Renewed time.Time
}

// leaderPatience covers a failover, and a clock that is somewhat off.
const leaderPatience = 90 * time.Second

// Gone reports whether no manager has been at work for longer than a failover takes.
func (l Leader) Gone(now time.Time) bool { return now.Sub(l.Renewed) > leaderPatience }

// Leader reads the manager's Lease, in whichever namespace it is.
func (s *Source) Leader(ctx context.Context) (Leader, error) {
	objects, err := s.leases.all(ctx)
	var leader Leader
	for _, object := range objects {
		lease, ok := object.(*coordinationv1.Lease)
		if !ok || lease.Spec.RenewTime == nil || !lease.Spec.RenewTime.After(leader.Renewed) {
			continue
		}
		leader = Leader{Namespace: lease.Namespace, Renewed: lease.Spec.RenewTime.UTC()}
		if lease.Spec.HolderIdentity != nil {
			leader.Holder = Printable(*lease.Spec.HolderIdentity)
		}
	}
	return leader, err
}
