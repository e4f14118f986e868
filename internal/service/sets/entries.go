package sets

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/remote"
	"github.com/pitcrew/pitcrew/internal/service/fanout"
)

const (
	// sinceAnnotation, on an entry, is the object's generation at the entry's last change.
	// A report from then on holds, so one set's change leaves the others ready.
	sinceAnnotation = "pitcrew.dev/since-generation"
	// maxEntries is the schema's limit on one object's entries.
	maxEntries = 256
)

// entries carries a set's template to each node as an entry of the node's
// NodeServiceInterfaces. All that changes for a node goes in one write.
type entries struct{ cluster *remote.Cluster }

type interfacePlan = plan[*svcv1.ServiceInterfaceSet]

func (*entries) kind() client.Object { return &svcv1.NodeServiceInterfaces{} }

func (*entries) about(object client.Object) (node string, sets []client.ObjectKey) {
	holder := object.(*svcv1.NodeServiceInterfaces)
	for i := range holder.Spec.Interfaces {
		if set, ok := setOfEntry(&holder.Spec.Interfaces[i]); ok {
			sets = append(sets, set)
		}
	}
	return holder.Spec.Node, sets
}

// setOfEntry returns the set that made an entry, if one did.
func setOfEntry(entry *svcv1.InterfaceEntry) (client.ObjectKey, bool) {
	set, ok := interfaceOwner.Of(entry.Labels)
	return set, ok && entry.Name == svcv1.EntryName(set.Namespace, set.Name)
}

// holderType returns the type of the objects that hold a set's entries.
func holderType(set *svcv1.ServiceInterfaceSet) string {
	if set.Spec.Template.Spec.VirtualNetworkName() == "" {
		return svcv1.NSITypeSFC
	}
	if provisioner := set.Labels[svcv1.VPCProvisionerLabel]; provisioner != "" {
		return svcv1.NSITypeVPC + "-" + provisioner
	}
	return svcv1.NSITypeVPC
}

func entryOf(set *svcv1.ServiceInterfaceSet) svcv1.InterfaceEntry {
	template := set.Spec.Template.DeepCopy()
	return svcv1.InterfaceEntry{
		Name:                svcv1.EntryName(set.Namespace, set.Name),
		Labels:              kube.Merged(template.ObjectMeta.Labels, interfaceOwner.Labels(client.ObjectKeyFromObject(set))),
		Annotations:         template.ObjectMeta.Annotations,
		InterfaceDefinition: template.Spec.InterfaceDefinition,
	}
}

// stamped returns an entry that counts as changed at a generation.
func stamped(entry svcv1.InterfaceEntry, generation string) svcv1.InterfaceEntry {
	entry.Annotations = kube.Merged(entry.Annotations, map[string]string{sinceAnnotation: generation})
	return entry
}

func upToDate(entry, wanted svcv1.InterfaceEntry) bool {
	return same(entry, stamped(wanted, entry.Annotations[sinceAnnotation]))
}

// reportOn returns the node's condition about an entry, or nil if there is none since the entry changed.
func reportOn(holder *svcv1.NodeServiceInterfaces, entry *svcv1.InterfaceEntry, conditionType string) *metav1.Condition {
	since, err := strconv.ParseInt(entry.Annotations[sinceAnnotation], 10, 64)
	if err != nil || since > holder.Generation { // A restored object counts its generations anew.
		since = holder.Generation
	}
	for _, status := range holder.Status.InterfaceStatuses {
		if c := meta.FindStatusCondition(status.Conditions, conditionType); status.Name == entry.Name && c != nil && c.ObservedGeneration >= since {
			return c
		}
	}
	return nil
}

// released reports whether the node holds nothing for an entry: it said so, or never took the object on.
func released(holder *svcv1.NodeServiceInterfaces, entry *svcv1.InterfaceEntry) bool {
	if !controllerutil.ContainsFinalizer(holder, svcv1.NodeServiceInterfacesFinalizer) && len(holder.Status.InterfaceStatuses) == 0 {
		return true
	}
	c := reportOn(holder, entry, svcv1.ConditionResourceReleased)
	return entry.Terminating && c != nil && c.Status == metav1.ConditionTrue
}

// nextEntries returns an object's entries after one more step towards the wanted
// ones, and the names of those for which there is no room.
func nextEntries(holder *svcv1.NodeServiceInterfaces, wanted map[string]svcv1.InterfaceEntry, held map[client.ObjectKey]bool) (next []svcv1.InterfaceEntry, left []string) {
	generation := strconv.FormatInt(holder.Generation+1, 10)
	missing := maps.Clone(wanted)
	for _, entry := range holder.Spec.Interfaces {
		want, isWanted := wanted[entry.Name]
		set, ours := setOfEntry(&entry)
		switch {
		case isWanted && !entry.Terminating:
			if !upToDate(entry, want) {
				entry = stamped(want, generation)
			}
		case !isWanted && (!ours || held[set]):
		case released(holder, &entry):
			continue
		case !entry.Terminating:
			entry.Terminating = true
			entry = stamped(entry, generation)
		}
		// An entry that is wanted again finishes its release first.
		delete(missing, entry.Name)
		next = append(next, entry)
	}
	for _, name := range slices.Sorted(maps.Keys(missing)) {
		if len(next) < maxEntries {
			next = append(next, stamped(missing[name], generation))
		} else {
			left = append(left, name)
		}
	}
	return next, left
}

func (e *entries) place(ctx context.Context, p *interfacePlan) {
	holders, err := fanout.Items[*svcv1.NodeServiceInterfaces](ctx, e.cluster.Cache, &svcv1.NodeServiceInterfacesList{}, client.MatchingFields{byNode: p.node})
	if p.note(err); err != nil {
		return
	}
	// The work for each object, by its key.
	type job struct {
		holderType string
		wanted     map[string]svcv1.InterfaceEntry
		sets       []client.ObjectKey
	}
	jobs := map[client.ObjectKey]*job{}
	for _, holder := range holders {
		key := client.ObjectKeyFromObject(holder)
		if _, sets := e.about(holder); len(sets) > 0 || key == holderKey(p.node, holder.Spec.Type, nil) || p.gone && holder.DeletionTimestamp != nil {
			jobs[key] = &job{holderType: holder.Spec.Type, wanted: map[string]svcv1.InterfaceEntry{}, sets: sets}
		}
	}
	for _, set := range p.wanted {
		if set.Status.InterfaceMode != svcv1.InterfaceModeNSI {
			continue
		}
		key := holderKey(p.node, holderType(set), holders)
		if jobs[key] == nil {
			jobs[key] = &job{holderType: holderType(set), wanted: map[string]svcv1.InterfaceEntry{}}
		}
		entry := entryOf(set)
		jobs[key].wanted[entry.Name], jobs[key].sets = entry, append(jobs[key].sets, client.ObjectKeyFromObject(set))
	}
	for key, job := range jobs {
		p.note(e.write(ctx, p, key, job.holderType, job.wanted), job.sets...)
	}
}

// holderKey names a node's one object of a type: the one that it has, whoever made it, or else a new one.
func holderKey(node, holderType string, existing []*svcv1.NodeServiceInterfaces) client.ObjectKey {
	key := client.ObjectKey{Namespace: operatorv1.DefaultNamespace}
	for _, holder := range existing {
		if holder.Namespace == key.Namespace && holder.Spec.Type == holderType {
			key.Name = max(key.Name, holder.Name)
		}
	}
	if key.Name == "" {
		// A provisioner's name is a label's value, which allows more than an object's name does.
		key.Name = hashedName(node, strings.ToLower(strings.NewReplacer("_", "-", ".", "-").Replace(holderType)))
	}
	return key
}

// labelValue returns text, or a short form of it if it is too long for a label.
func labelValue(text string) string {
	if len(text) <= validation.LabelValueMaxLength {
		return text
	}
	return hashedName(text, "")
}

func (e *entries) write(ctx context.Context, p *interfacePlan, key client.ObjectKey, holderType string, wanted map[string]svcv1.InterfaceEntry) error {
	holder, err := kube.Find[svcv1.NodeServiceInterfaces](ctx, e.cluster.Client, key.Namespace, key.Name)
	exists := holder != nil
	switch {
	case err != nil || !exists && len(wanted) == 0:
		return err
	case !exists:
		holder = &svcv1.NodeServiceInterfaces{
			ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name},
			Spec:       svcv1.NodeServiceInterfacesSpec{Node: p.node, Type: holderType},
		}
	case p.gone || holder.DeletionTimestamp != nil:
		return discard(ctx, e.cluster, holder, svcv1.NodeServiceInterfacesFinalizer, p.gone)
	}

	next, left := nextEntries(holder, wanted, p.held)
	for _, name := range left {
		namespace, set, _ := svcv1.SplitEntryName(name)
		p.faults[client.ObjectKey{Namespace: namespace, Name: set}] = fmt.Sprintf("it has %d interfaces, which is the limit", maxEntries)
	}
	if len(next) == 0 {
		return fanout.Delete(ctx, e.cluster, holder)
	}
	before := holder.DeepCopy()
	holder.Spec.Interfaces = next
	holder.Labels = kube.Merged(holder.Labels, map[string]string{svcv1.NodeLabel: labelValue(p.node), svcv1.NSITypeLabel: labelValue(holderType)})
	if !exists {
		return fanout.Create(ctx, e.cluster, holder)
	}
	return client.IgnoreNotFound(kube.Patch(ctx, e.cluster.Client, before, holder))
}

func (e *entries) observe(ctx context.Context, set *svcv1.ServiceInterfaceSet) ([]placement, error) {
	holders, err := fanout.Items[*svcv1.NodeServiceInterfaces](ctx, e.cluster.Cache, &svcv1.NodeServiceInterfacesList{},
		client.MatchingFields{bySet: client.ObjectKeyFromObject(set).String()})
	wanted := entryOf(set)
	placements := make([]placement, len(holders))
	for i, holder := range holders {
		entry := &holder.Spec.Interfaces[slices.IndexFunc(holder.Spec.Interfaces, func(e svcv1.InterfaceEntry) bool { return e.Name == wanted.Name })]
		var conditions []metav1.Condition
		var generation int64
		if c := reportOn(holder, entry, svcv1.ConditionReady); c != nil {
			conditions, generation = []metav1.Condition{*c}, c.ObservedGeneration
		}
		placements[i] = placement{
			node: holder.Spec.Node,
			current: set.Status.InterfaceMode == svcv1.InterfaceModeNSI && holder.DeletionTimestamp == nil &&
				holder.Spec.Type == holderType(set) && upToDate(*entry, wanted),
			unready: kube.Unmet(conditions, generation, svcv1.ConditionReady),
		}
	}
	return placements, err
}
