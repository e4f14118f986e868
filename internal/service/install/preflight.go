package install

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	chartv2 "helm.sh/helm/v4/pkg/chart/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/service/privilege"
)

// preflight runs between Helm's rendering and its first write. Whatever it refuses
// costs no revision, and leaves the running release as it was.
type preflight struct {
	*pass
	helm  helm
	chart *chartv2.Chart
	past  history
	// replaced are the service's releases of other names.
	replaced []string
	// inherited are the new release's objects that an uninstall of those would keep, or that Argo CD installed.
	inherited []*object
	// argos are those among them that Argo CD installed, as the server has them.
	argos []*object

	passed bool
	// err is kept here because Helm buries it in words of its own.
	err error
}

func (f *preflight) run(ctx context.Context, rendered string) (*bytes.Buffer, error) {
	var manifest *bytes.Buffer
	objects, crds, err := f.read(rendered)
	if err == nil {
		err = f.clearWay(ctx, objects, crds)
	}
	if err == nil {
		manifest, err = format(objects)
	}
	f.passed, f.err = err == nil, err
	return manifest, err
}

// read takes CRDs out of the release, wherever the chart has them. That way they outlive
// it, two revisions of a service can both bring them, and an upgrade updates them.
func (f *preflight) read(rendered string) (objects, crds []*object, err error) {
	var streams []string
	for _, file := range f.chart.CRDObjects() {
		streams = append(streams, string(file.File.Data))
	}
	for i, stream := range append(streams, rendered) {
		parsed, err := parse(stream)
		if err != nil {
			return nil, nil, failure{fmt.Errorf("rendering chart %s: %w", f.chart.Name(), err)}
		}
		for _, o := range parsed {
			if isCRD(o) {
				delete(metadataMap(o.Object, "annotations"), fileAnnotation)
				o.SetNamespace("")
				crds = append(crds, o)
			} else if i == len(streams) {
				claim(o, f.key.Namespace, f.order.Release)
				foldStringData(o)
				objects = append(objects, o)
			}
		}
	}
	label(objects, f.key.Name, f.order.ServiceID)
	return objects, crds, nil
}

func (f *preflight) clearWay(ctx context.Context, objects, crds []*object) error {
	if err := f.checkPrivilege(objects); err != nil {
		return err
	}
	// What a CRD of the chart defines can be tried only once that is applied, so it comes last.
	var known, defined []*object
	for _, o := range objects {
		kind := o.GroupVersionKind().GroupKind()
		if slices.ContainsFunc(crds, func(crd *object) bool { return definedBy(crd) == kind }) {
			defined = append(defined, o)
		} else {
			known = append(known, o)
		}
	}
	kept := map[string]bool{}
	if err := f.try(ctx, known, kept); err != nil {
		return err
	}
	for _, crd := range crds {
		if err := f.applyCRD(ctx, crd); err != nil {
			return fmt.Errorf("%s: %w", title(crd), err)
		}
	}
	if err := f.try(ctx, defined, kept); err != nil {
		return err
	}
	if err := f.takeFields(ctx); err != nil {
		return err
	}
	for _, o := range f.inherited {
		if err := f.apply(ctx, o); err != nil {
			return fmt.Errorf("%s: %w", title(o), err)
		}
	}
	if err := f.uninstall(ctx, f.replaced); err != nil {
		return err
	}
	return f.sweepUnfinished(ctx, kept)
}

// try has the server judge objects without storing them, and notes their identities.
func (f *preflight) try(ctx context.Context, objects []*object, identities map[string]bool) error {
	for _, rendered := range objects {
		o := rendered.DeepCopy()
		delete(metadataMap(o.Object, "annotations"), fileAnnotation)
		if err := f.place(o); err != nil {
			return err
		}
		// A hook is deleted before it is made again, so a dry run against what is there says nothing.
		if isHook(o) {
			if err := f.checkHook(ctx, o); err != nil {
				return err
			}
			continue
		}
		identities[identity(o)] = true
		if err := f.checkOwner(ctx, o); err != nil {
			return err
		}
		err := f.apply(ctx, o, client.DryRunAll)
		switch {
		case err == nil:
		case meta.IsNoMatchError(err):
			return fmt.Errorf("%s: the cluster does not serve this kind in %s", title(o), o.GetAPIVersion())
		case apierrors.IsNotFound(err), apierrors.IsForbidden(err) && strings.HasSuffix(err.Error(), "not found"):
			// It needs a namespace, role or account that the chart may be about to make.
		case f.clashesOnlyWithReplaced(ctx, o, err):
		case strings.Contains(err.Error(), svcv1.PrivilegedPolicyName):
			// checkPrivilege has passed, so the server is behind.
			return waiting{fmt.Errorf("waiting for the API server to load the privileged-pod allowlist: %w", err)}
		default:
			return fmt.Errorf("%s is refused: %w", title(o), err)
		}
	}
	return nil
}

// apply writes an object as Helm does, and leaves the server's answer in it.
func (s *Site) apply(ctx context.Context, o *object, options ...client.ApplyOption) error {
	return s.api.Apply(ctx, client.ApplyConfigurationFromUnstructured(o), append(options, client.ForceOwnership)...)
}

// checkPrivilege refuses what the policy would. It does not lag as the policy's allowlist does,
// and it tells apart two revisions of a service, which share an entry there.
func (p *pass) checkPrivilege(objects []*object) error {
	if i := slices.IndexFunc(objects, privilege.Needed); i >= 0 && p.order.RefusePrivileged {
		return failure{fmt.Errorf("%s has a privileged container, and security.privileged is false", title(objects[i]))}
	}
	return nil
}

// sweepUnfinished deletes what only failed or interrupted revisions had. Helm forgets about that.
func (f *preflight) sweepUnfinished(ctx context.Context, kept map[string]bool) error {
	running := f.past.deployed()
	if running == len(f.past)-1 {
		return nil
	}
	if running >= 0 {
		objects, err := f.objectsOf(f.past[running].Manifest)
		if err != nil {
			return err
		}
		for _, o := range objects {
			kept[identity(o)] = true
		}
	}
	for _, revision := range f.past[running+1:] {
		if err := f.sweep(ctx, revision.Name, revision.Manifest, kept); err != nil {
			return err
		}
	}
	return nil
}
