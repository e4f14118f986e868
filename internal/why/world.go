package why

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/fleet"
)

// World is a fleet at one moment, indexed. It remembers what it has explained,
// so explaining every host costs little more than one. It is not safe for concurrent use.
type World struct {
	fleet.Objects
	Snapshot fleet.Snapshot
	// Leader is nil if the manager's Lease could not be read.
	Leader *fleet.Leader
	Now    time.Time

	objects  map[Ref]metav1.Object
	blockers map[Ref]fleet.Blocker
	// onHost has the objects that belong to each host and have not converged.
	onHost map[string][]Ref
	// hostsOf has the hosts on which each requestor has a change that is not confirmed.
	hostsOf map[Ref][]Ref
	owned   map[types.UID][]Ref
	// dpuOf has the DPU of each DPUDevice.
	dpuOf map[Ref]*provisioningv1.DPU
	// inStop is nil until it is needed.
	inStop   []Ref
	followed map[Ref][]*trail
}

// Read returns the World of a cluster.
func Read(ctx context.Context, source *fleet.Source) (*World, error) {
	objects, err := source.Load(ctx)
	if err != nil {
		return nil, err
	}
	leader, err := source.Leader(ctx)
	switch {
	case apierrors.IsForbidden(err):
		return NewWorld(objects, nil, time.Now()), nil
	case err != nil:
		return nil, err
	}
	return NewWorld(objects, &leader, time.Now()), nil
}

// NewWorld indexes objects, which it does not change. The leader may be nil.
func NewWorld(objects fleet.Objects, leader *fleet.Leader, now time.Time) *World {
	w := &World{
		Objects: objects, Snapshot: fleet.Summarize(objects), Leader: leader, Now: now,
		objects: map[Ref]metav1.Object{}, blockers: map[Ref]fleet.Blocker{}, onHost: map[string][]Ref{}, hostsOf: map[Ref][]Ref{},
		owned: map[types.UID][]Ref{}, dpuOf: map[Ref]*provisioningv1.DPU{}, followed: map[Ref][]*trail{},
	}
	for kind, object := range objects.All() {
		ref := refOf(kind, object)
		w.objects[ref] = object
		for _, owner := range object.GetOwnerReferences() {
			w.owned[owner.UID] = append(w.owned[owner.UID], ref)
		}
		switch object := object.(type) {
		case *provisioningv1.DPU:
			w.dpuOf[Ref{Kind: fleet.KindDevice, Namespace: object.Namespace, Name: object.Spec.DPUDeviceName}] = object
		case *maintenancev1.HostMaintenance:
			for i := range object.Spec.Changes {
				if change := &object.Spec.Changes[i]; change.State != maintenancev1.ChangeConfirmed {
					w.hostsOf[requestorOf(change)] = append(w.hostsOf[requestorOf(change)], Host(object.Name))
				}
			}
		}
	}
	for _, blocker := range w.Snapshot.Blockers {
		ref := Ref{Kind: blocker.Kind, Namespace: blocker.Namespace, Name: blocker.Name}
		if _, known := w.blockers[ref]; !known {
			w.blockers[ref] = blocker
		}
		if blocker.Host != "" && blocker.Kind != fleet.KindMaintenance {
			w.onHost[blocker.Host] = append(w.onHost[blocker.Host], ref)
		}
	}
	return w
}

func refOf(kind string, object metav1.Object) Ref {
	return Ref{Kind: kind, Namespace: object.GetNamespace(), Name: object.GetName()}
}

func requestorOf(change *maintenancev1.Change) Ref {
	return Ref{Kind: change.Requestor.Kind, Namespace: change.Requestor.Namespace, Name: change.Requestor.Name}
}

// find returns an object, or nil.
func find[T metav1.Object](w *World, ref Ref) T {
	object, _ := w.objects[ref].(T)
	return object
}

// Maintenance returns a host's HostMaintenance, or nil.
func (w *World) Maintenance(host string) *maintenancev1.HostMaintenance {
	return find[*maintenancev1.HostMaintenance](w, Ref{Kind: fleet.KindMaintenance, Name: host})
}

// explain returns nil for an object that is settled, or that is not there.
func (w *World) explain(ref Ref) *finding {
	switch ref.Kind {
	case KindHost:
		return w.host(ref)
	case KindLimit:
		return w.limit(ref)
	case kindNode:
		return w.node(ref)
	case fleet.KindPolicy:
		return w.policy(ref)
	case fleet.KindDevice:
		return w.device(ref)
	}
	f := w.lagging(ref)
	if f == nil || f.Reason == fleet.ReasonNotSeen {
		return f
	}
	switch ref.Kind {
	case fleet.KindDPU:
		w.refineDPU(f)
	case fleet.KindSet:
		w.refineSet(f)
	case fleet.KindNICPolicy:
		w.refineNICs(f)
	case fleet.KindDeviceConfig:
		w.refineGPUs(f)
	default:
		w.refineDataplane(f)
	}
	return f
}

// lagging is the finding that any kind gets: what `pitcrew status` says of the object. It waits for
// what its message names, for what it owns, and for the hosts on which it has asked for a change.
func (w *World) lagging(ref Ref) *finding {
	blocker, lags := w.blockers[ref]
	if !lags {
		return nil
	}
	f := &finding{Step: Step{Ref: ref, Reason: blocker.Reason, Message: blocker.Message, Since: blocker.Since}}
	f.remedy = remedyFor(f.Step, blocker.Failed)
	if f.Reason == fleet.ReasonNotSeen {
		return f
	}
	f.next = w.mentions(ref.Namespace, blocker.Message)
	if object := w.objects[ref]; object != nil && object.GetUID() != "" {
		f.next = append(f.next, w.owned[object.GetUID()]...)
	}
	f.next = append(f.next, w.hostsOf[ref]...)
	return f
}

var mention = regexp.MustCompile(`\b([A-Z][A-Za-z]+) (?:([a-z0-9-]+)/)?([a-z0-9](?:[a-z0-9.-]*[a-z0-9])?)`)

// askers are named in messages as who wants something, not as what is waited for.
var askers = []string{fleet.KindSet, "DPUDeployment", fleet.KindNICPolicy, fleet.KindDeviceConfig}

// mentions returns the objects that a message names as "Kind name" or "Kind namespace/name",
// which is how every controller says what it waits for.
func (w *World) mentions(namespace, message string) []Ref {
	var refs []Ref
	for _, match := range mention.FindAllStringSubmatch(message, -1) {
		ref := Ref{Kind: match[1], Namespace: match[2], Name: match[3]}
		if ref.Namespace == "" && w.objects[ref] == nil {
			ref.Namespace = namespace
		}
		switch {
		case w.objects[ref] == nil || slices.Contains(askers, ref.Kind):
		case ref.Kind == fleet.KindMaintenance:
			refs = append(refs, Host(ref.Name))
		default:
			refs = append(refs, ref)
		}
	}
	return refs
}

func (w *World) managerDown() *finding {
	if w.Leader == nil || !w.Leader.Gone(w.Now) {
		return nil
	}
	f := &finding{Step: Step{Ref: Ref{Kind: KindManager, Name: fleet.LeaseName}, Reason: "NotRunning", Since: w.Leader.Renewed}}
	f.Message = "no manager renews its Lease, so nothing moves and every status may be out of date"
	f.remedy = act("Find out why the manager's pod is not running.", "pitcrew doctor")
	if w.Leader.Renewed.IsZero() {
		f.Message = "no manager has ever run on this cluster"
	}
	return f
}

var plainWord = regexp.MustCompile(`^[A-Za-z0-9_./=:,@%+-]+$`)

// command joins words for a shell, so that a name from the cluster stays one word.
func command(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		if quoted[i] = word; !plainWord.MatchString(word) {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}

// kubectl returns the command that applies a verb to an object.
func kubectl(verb string, ref Ref, more ...string) string {
	words := []string{"kubectl"}
	if ref.Namespace != "" {
		words = append(words, "-n", ref.Namespace)
	}
	return command(slices.Concat(words, []string{verb, strings.ToLower(ref.Kind) + "/" + ref.Name}, more)...)
}

func skip(host string) string  { return command("pitcrew", "rollout", "skip", host) }
func retry(host string) string { return command("pitcrew", "rollout", "retry", host) }
