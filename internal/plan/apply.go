package plan

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// What an apply does to an object.
const (
	Created   = "created"
	Changed   = "changed"
	Unchanged = "unchanged"
	// Unchecked is an object whose CRD comes with the same files, so that the server cannot judge it yet.
	Unchecked = "unchecked"
)

const strict = client.FieldValidation(metav1.FieldValidationStrict)

// outcome is a manifest as the server would store it.
type outcome struct {
	Manifest
	action string
	stored *unstructured.Unstructured
}

// rehearsal asks the server what kubectl apply would make of some manifests.
type rehearsal struct {
	// cluster makes every write a dry run.
	cluster client.Client
	Options
	manifests []Manifest
}

// run returns an outcome for each object. Of one that occurs twice the last counts, as it does for kubectl.
func (r rehearsal) run(ctx context.Context) ([]outcome, error) {
	outcomes, errs, last := make([]outcome, len(r.manifests)), make([]error, len(r.manifests)), map[string]int{}
	var group errgroup.Group
	group.SetLimit(requestsAtOnce)
	for i, m := range r.manifests {
		group.Go(func() error {
			outcomes[i].Manifest = Manifest{m.DeepCopy(), m.Source}
			if err := r.apply(ctx, &outcomes[i]); err != nil {
				errs[i] = fmt.Errorf("%s: %w", m, withoutValues(m, err))
			}
			return nil
		})
	}
	_ = group.Wait() // The errors are in errs.
	const shown = 10
	if errs = slices.DeleteFunc(errs, func(err error) bool { return err == nil }); len(errs) > 0 {
		return nil, fmt.Errorf("the apply would fail for %d of %d objects:\n%w", len(errs), len(outcomes), errors.Join(errs[:min(shown, len(errs))]...))
	}
	id := func(o outcome) string {
		return fmt.Sprint(o.GroupVersionKind().GroupKind(), client.ObjectKeyFromObject(o))
	}
	for i, o := range outcomes {
		last[id(o)] = i
	}
	var distinct []outcome
	for i, o := range outcomes {
		if last[id(o)] == i {
			distinct = append(distinct, o)
		}
	}
	return distinct, nil
}

// withoutValues leaves out the server's words about a Secret's content: they may quote the whole patch, and a plan often ends up in a CI log.
func withoutValues(m Manifest, err error) error {
	var answer apierrors.APIStatus
	if m.GetKind() != "Secret" || !errors.As(err, &answer) || apierrors.IsNotFound(err) || apierrors.IsUnauthorized(err) {
		return err
	}
	code := int(answer.Status().Code)
	return fmt.Errorf("the server answers %d %s; its message may quote the Secret, so use kubectl apply --dry-run=server to see it", code, http.StatusText(code))
}

func (r rehearsal) apply(ctx context.Context, o *outcome) error {
	namespaced, err := r.cluster.IsObjectNamespaced(o.Unstructured)
	switch {
	case meta.IsNoMatchError(err) && r.defines(o):
		o.action = Unchecked
		return nil
	case err != nil:
		return err
	case !namespaced:
		o.SetNamespace("")
	case o.GetNamespace() == "":
		o.SetNamespace(r.Namespace)
	}
	live := &unstructured.Unstructured{}
	live.SetGroupVersionKind(o.GroupVersionKind())
	if err := r.cluster.Get(ctx, client.ObjectKeyFromObject(o), live); apierrors.IsNotFound(err) {
		return r.create(ctx, o)
	} else if err != nil {
		return err
	}
	patch, options, err := r.patchFor(o.Unstructured, live)
	if err != nil {
		return err
	}
	o.stored, o.action = live.DeepCopy(), Unchanged
	if patch != nil {
		if err := r.cluster.Patch(ctx, o.stored, patch, options...); err != nil {
			return err
		}
	}
	if !equality.Semantic.DeepEqual(content(live), content(o.stored)) {
		o.action = Changed
	}
	return nil
}

// content leaves out what changes without an edit.
func content(object *unstructured.Unstructured) map[string]any {
	c := object.DeepCopy().Object
	for _, path := range [][]string{
		{"status"}, {"metadata", "managedFields"}, {"metadata", "resourceVersion"}, {"metadata", "generation"}, {"metadata", "annotations", corev1.LastAppliedConfigAnnotation},
	} {
		unstructured.RemoveNestedField(c, path...)
	}
	if annotations, _, _ := unstructured.NestedMap(c, "metadata", "annotations"); len(annotations) == 0 {
		unstructured.RemoveNestedField(c, "metadata", "annotations")
	}
	return c
}

// create tries an object of a namespace that comes with the same files in the default one, since a dry run creates neither.
func (r rehearsal) create(ctx context.Context, o *outcome) error {
	o.stored, o.action = o.DeepCopy(), Created
	o.stored.SetResourceVersion("")
	err := r.cluster.Create(ctx, o.stored, strict)
	if apierrors.IsNotFound(err) && slices.ContainsFunc(r.manifests, func(m Manifest) bool { return m.GetKind() == "Namespace" && m.GetName() == o.GetNamespace() }) {
		o.stored.SetNamespace(metav1.NamespaceDefault)
		err = client.IgnoreAlreadyExists(r.cluster.Create(ctx, o.stored, strict))
		o.stored.SetNamespace(o.GetNamespace())
	}
	return err
}

func (r rehearsal) defines(o *outcome) bool {
	return slices.ContainsFunc(r.manifests, func(m Manifest) bool {
		group, _, _ := unstructured.NestedString(m.Object, "spec", "group")
		kind, _, _ := unstructured.NestedString(m.Object, "spec", "names", "kind")
		return m.GetKind() == "CustomResourceDefinition" && group == o.GroupVersionKind().Group && kind == o.GetKind()
	})
}

// patchFor returns the patch that kubectl would send, or nil if it would change nothing.
func (r rehearsal) patchFor(wanted, live *unstructured.Unstructured) (client.Patch, []client.PatchOption, error) {
	wanted = wanted.DeepCopy()
	// A saved object has these, and they say nothing of what is wanted.
	for _, name := range []string{"managedFields", "resourceVersion", "generation", "creationTimestamp", "uid"} {
		unstructured.RemoveNestedField(wanted.Object, "metadata", name)
	}
	modified, err := wanted.MarshalJSON()
	if r.ServerSide != "" || err != nil {
		return client.RawPatch(types.ApplyPatchType, modified), []client.PatchOption{strict, client.FieldOwner(r.ServerSide), client.ForceOwnership}, err
	}
	current, err := live.MarshalJSON()
	if err != nil {
		return nil, nil, err
	}
	var data []byte
	original, patchType := []byte(live.GetAnnotations()[corev1.LastAppliedConfigAnnotation]), types.MergePatchType
	if builtIn, unknown := clientgoscheme.Scheme.New(wanted.GroupVersionKind()); unknown != nil {
		data, err = jsonmergepatch.CreateThreeWayJSONMergePatch(original, modified, current)
	} else {
		var schema strategicpatch.PatchMetaFromStruct
		if schema, err = strategicpatch.NewPatchMetaFromStruct(builtIn); err == nil {
			data, err = strategicpatch.CreateThreeWayMergePatch(original, modified, current, schema, true)
		}
		patchType = types.StrategicMergePatchType
	}
	if err != nil && wanted.GetKind() == "Secret" {
		err = errors.New("it cannot be merged with the one in the cluster") // The cause may quote it.
	}
	if err != nil || string(data) == "{}" {
		return nil, nil, err
	}
	return client.RawPatch(patchType, data), []client.PatchOption{strict}, nil
}
