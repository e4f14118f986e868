package install

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/release/common"
	releasev1 "helm.sh/helm/v4/pkg/release/v1"
	"helm.sh/helm/v4/pkg/storage/driver"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// releases is what Helm has recorded for a service, without the charts.
type releases struct {
	// version identifies the Secrets that this was read from, and wanted the order's release then.
	version, wanted string
	// names are the service's releases. There are several only while one replaces another.
	names []string

	// The rest is about the revision that runs, if one does.
	name, description string
	members           []*member
	// settled is false if a later revision was begun, so that the cluster may hold parts of both.
	settled bool
}

// carryOut reports whether the releases are as an order wants them.
func (r *releases) carryOut(order Order) bool {
	return len(r.names) == 1 && r.settled && r.name == order.Release && r.description == order.description()
}

func (r *releases) objects() []*object {
	objects := make([]*object, len(r.members))
	for i, m := range r.members {
		objects[i] = m.wanted
	}
	return objects
}

// summarize returns the names of a service's releases among Secrets, and a text that changes when any of them does.
func summarize[T metav1.Object](secrets []T, service string) (names []string, version string) {
	var versions []string
	for _, secret := range secrets {
		if labels := secret.GetLabels(); labels[ownerLabel] == service && labels["owner"] == "helm" {
			names, versions = append(names, labels["name"]), append(versions, secret.GetResourceVersion())
		}
	}
	slices.Sort(names)
	slices.Sort(versions)
	return slices.Compact(names), strings.Join(versions, " ")
}

// listReleases asks the API server.
func (p *pass) listReleases(ctx context.Context) (names []string, version string, err error) {
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(secretKind.GroupVersion().WithKind("SecretList"))
	if err := p.secrets.List(ctx, list, client.InNamespace(p.key.Namespace), client.MatchingLabels{ownerLabel: p.key.Name}); err != nil {
		return nil, "", fmt.Errorf("listing the releases: %w", err)
	}
	secrets := make([]metav1.Object, len(list.Items))
	for i := range list.Items {
		secrets[i] = &list.Items[i]
	}
	names, version = summarize(secrets, p.key.Name)
	return names, version, nil
}

// findReleases makes no request while the watched Secrets are those that it last read.
func (p *pass) findReleases(ctx context.Context) (*releases, error) {
	cached, err := p.watches.secretsIn(ctx, p.key.Namespace)
	if err != nil {
		return nil, err
	}
	known := p.entry.releases
	unchanged := func(version string) bool {
		return known != nil && known.version == version && known.wanted == p.order.Release
	}
	if _, version := summarize(cached, p.key.Name); unchanged(version) {
		return known, nil
	}
	found := &releases{wanted: p.order.Release}
	if found.names, found.version, err = p.listReleases(ctx); err != nil {
		return nil, err
	}
	if unchanged(found.version) {
		return known, nil
	}
	if len(found.names) > 0 {
		if err := p.readRunning(ctx, found); err != nil {
			return nil, err
		}
	}
	p.entry.releases = found
	return found, nil
}

func (p *pass) readRunning(ctx context.Context, found *releases) error {
	name := found.names[max(0, slices.Index(found.names, p.order.Release))]
	h, err := newHelm(ctx, p.Config, p.key.Namespace)
	if err != nil {
		return err
	}
	past, err := h.history(name)
	running := past.deployed()
	if err != nil || running < 0 || past.last().Info.Status == common.StatusUninstalling {
		return err
	}
	objects, err := p.objectsOf(past[running].Manifest)
	if err != nil {
		return fmt.Errorf("reading release %s: %w", name, err)
	}
	found.name, found.description, found.settled = name, past[running].Info.Description, running == len(past)-1
	latest := objects
	if !found.settled {
		if latest, err = p.objectsOf(past.last().Manifest); err != nil {
			return fmt.Errorf("reading release %s: %w", name, err)
		}
	}
	stays := map[string]bool{}
	for _, o := range latest {
		stays[identity(o)] = true
	}
	for _, o := range objects {
		claim(o, p.key.Namespace, name)
		found.members = append(found.members, &member{wanted: o, dropped: !stays[identity(o)]})
	}
	return nil
}

// objectsOf parses a manifest, and gives each object the namespace that it is really in.
func (p *pass) objectsOf(manifest string) ([]*object, error) {
	objects, err := parse(manifest)
	for _, o := range objects {
		if err := p.place(o); err != nil {
			return nil, err
		}
	}
	return objects, err
}

func (p *pass) place(o *object) error {
	switch namespaced, err := p.api.IsObjectNamespaced(o); {
	case err != nil && !meta.IsNoMatchError(err):
		return err
	case err == nil && !namespaced:
		o.SetNamespace("")
	case o.GetNamespace() == "":
		o.SetNamespace(p.key.Namespace)
	}
	return nil
}

// history is a release's revisions, oldest first.
type history []*releasev1.Release

func (h helm) history(name string) (history, error) {
	stored, err := h.Releases.History(name)
	if err != nil && !errors.Is(err, driver.ErrReleaseNotFound) {
		return nil, fmt.Errorf("reading release %s: %w", name, err)
	}
	var past history
	for _, item := range stored {
		if revision, ok := item.(*releasev1.Release); ok && revision.Info != nil {
			past = append(past, revision)
		}
	}
	slices.SortFunc(past, func(a, b *releasev1.Release) int { return a.Version - b.Version })
	return past, nil
}

func (h history) last() *releasev1.Release { return h[len(h)-1] }

// deployed returns the index of the last revision that was completed, or -1.
func (h history) deployed() int {
	for i, revision := range slices.Backward(h) {
		switch revision.Info.Status {
		case common.StatusDeployed, common.StatusSuperseded:
			return i
		case common.StatusUninstalled:
			return -1
		}
	}
	return -1
}

// owned fails unless the release is the service's, or does not exist.
func (h history) owned(service string) error {
	if len(h) == 0 {
		return nil
	}
	switch owner := h.last().Labels[ownerLabel]; owner {
	case service:
		return nil
	case "":
		return failure{fmt.Errorf("release %s exists and is not this DPUService's: uninstall it, or set another releaseName", h.last().Name)}
	default:
		return failure{fmt.Errorf("release %s belongs to DPUService %s: set another releaseName", h.last().Name, owner)}
	}
}
