package plan

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// indexes are the fields that the requestors list by.
var indexes = map[string]func(client.Object) string{
	"DPU " + kube.IndexDPUByDevice: field(func(dpu *provisioningv1.DPU) string { return dpu.Spec.DPUDeviceName }),
	"Pod spec.nodeName":            field(func(pod *corev1.Pod) string { return pod.Spec.NodeName }),
}

func field[T client.Object](value func(T) string) func(client.Object) string {
	return func(object client.Object) string {
		typed, _ := object.(T)
		return value(typed)
	}
}

// world is the cluster as it would be after the apply. The requestors read it as they do the manager's cache.
type world struct {
	// Client is the cluster, for the objects that are fetched only when asked for. It makes every write a dry run.
	client.Client
	scheme *runtime.Scheme
	kinds  map[schema.GroupKind]*shelf
}

// shelf has the objects of one kind. One that is known not to exist is nil.
type shelf struct {
	objects map[client.ObjectKey]client.Object
	// complete is true if the cluster has no others.
	complete bool
	// sorted and indexed are made when needed, and dropped by put.
	sorted  []client.Object
	indexed map[string]map[string][]client.Object
	// listed has the queries that the cluster has answered.
	listed []string
}

func newWorld(cluster client.Client, scheme *runtime.Scheme) *world {
	return &world{Client: cluster, scheme: scheme, kinds: map[schema.GroupKind]*shelf{}}
}

// shelfOf takes an object or a list, of a kind that the scheme has.
func (w *world) shelfOf(object runtime.Object) (*shelf, schema.GroupVersionKind) {
	gvk, _ := apiutil.GVKForObject(object, w.scheme)
	if meta.IsListType(object) {
		gvk.Kind = strings.TrimSuffix(gvk.Kind, "List")
	}
	if w.kinds[gvk.GroupKind()] == nil {
		w.kinds[gvk.GroupKind()] = &shelf{objects: map[client.ObjectKey]client.Object{}}
	}
	return w.kinds[gvk.GroupKind()], gvk
}

func (w *world) put(object client.Object) {
	s, _ := w.shelfOf(object)
	s.objects[client.ObjectKeyFromObject(object)], s.sorted, s.indexed = object, nil, nil
}

func (s *shelf) all() []client.Object {
	if s.sorted == nil {
		s.sorted = slices.DeleteFunc(slices.Collect(maps.Values(s.objects)), func(o client.Object) bool { return o == nil })
		slices.SortFunc(s.sorted, func(a, b client.Object) int {
			return cmp.Or(cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.GetName(), b.GetName()))
		})
	}
	return s.sorted
}

// every returns the world's own objects of a kind, in the order of their names.
func every[T any, P interface {
	*T
	client.Object
}](w *world) []P {
	s, _ := w.shelfOf(P(new(T)))
	typed := make([]P, len(s.all()))
	for i, object := range s.all() {
		typed[i], _ = object.(P)
	}
	return typed
}

// Get implements client.Reader.
func (w *world) Get(ctx context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	s, gvk := w.shelfOf(into)
	found, known := s.objects[key]
	if !known && !s.complete && key.Name != "" {
		var err error
		if found, err = w.fetch(ctx, gvk, key); err != nil {
			return err
		}
		s.objects[key], s.sorted = found, nil
	}
	if found == nil {
		return apierrors.NewNotFound(schema.GroupResource{Group: gvk.Group, Resource: gvk.Kind}, key.Name)
	}
	if partial, ok := into.(*metav1.PartialObjectMetadata); ok {
		partial.ObjectMeta = meta.AsPartialObjectMetadata(found).ObjectMeta
		return nil
	}
	if reflect.TypeOf(found) != reflect.TypeOf(into) {
		return fmt.Errorf("a plan does not read the content of %s %s", gvk.Kind, key)
	}
	reflect.ValueOf(into).Elem().Set(reflect.ValueOf(found.DeepCopyObject()).Elem())
	return nil
}

// fetch reads the content of nothing but ConfigMaps. It takes an object that it may not see to exist.
func (w *world) fetch(ctx context.Context, gvk schema.GroupVersionKind, key client.ObjectKey) (client.Object, error) {
	partial := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}}
	partial.SetGroupVersionKind(gvk)
	var object client.Object = partial
	if gvk.Kind == "ConfigMap" {
		object = &corev1.ConfigMap{}
	}
	switch err := w.Client.Get(ctx, key, object); {
	case apierrors.IsNotFound(err) || meta.IsNoMatchError(err):
		return nil, nil
	case err == nil || (apierrors.IsForbidden(err) && object == client.Object(partial)):
		return object, nil
	default:
		return nil, err
	}
}

// List implements client.Reader.
func (w *world) List(ctx context.Context, into client.ObjectList, options ...client.ListOption) error {
	o := (&client.ListOptions{}).ApplyOptions(options)
	s, gvk := w.shelfOf(into)
	if query := fmt.Sprint(o.Namespace, " ", o.LabelSelector); gvk.Kind == "ConfigMap" && !slices.Contains(s.listed, query) {
		if err := w.listConfigMaps(ctx, s, o); err != nil {
			return err
		}
		s.listed = append(s.listed, query)
	}
	candidates, err := s.matching(gvk.Kind, o)
	if err != nil {
		return err
	}
	_, onlyMetadata := into.(*metav1.PartialObjectMetadataList)
	var items []runtime.Object
	for _, object := range candidates {
		switch {
		case o.Namespace != "" && object.GetNamespace() != o.Namespace, o.LabelSelector != nil && !o.LabelSelector.Matches(labels.Set(object.GetLabels())):
		case onlyMetadata:
			items = append(items, meta.AsPartialObjectMetadata(object))
		case o.UnsafeDisableDeepCopy != nil && *o.UnsafeDisableDeepCopy:
			items = append(items, object)
		default:
			items = append(items, object.DeepCopyObject())
		}
	}
	return meta.SetList(into, items)
}

func (w *world) listConfigMaps(ctx context.Context, s *shelf, o *client.ListOptions) error {
	var list corev1.ConfigMapList
	if err := w.Client.List(ctx, &list, o); err != nil {
		return err
	}
	for i := range list.Items {
		if s.objects[client.ObjectKeyFromObject(&list.Items[i])] == nil {
			w.put(&list.Items[i])
		}
	}
	return nil
}

func (s *shelf) matching(kind string, o *client.ListOptions) ([]client.Object, error) {
	if o.FieldSelector == nil || o.FieldSelector.Empty() {
		return s.all(), nil
	}
	wanted := o.FieldSelector.Requirements()[0]
	value := indexes[kind+" "+wanted.Field]
	if value == nil {
		return nil, fmt.Errorf("a plan cannot list %s by %s", kind, wanted.Field)
	}
	if s.indexed[wanted.Field] == nil {
		index := map[string][]client.Object{}
		for _, object := range s.all() {
			index[value(object)] = append(index[value(object)], object)
		}
		s.indexed = map[string]map[string][]client.Object{wanted.Field: index}
	}
	return s.indexed[wanted.Field][wanted.Value], nil
}

// Patch does nothing. A requestor uses it to mark what it reads as in use.
func (w *world) Patch(context.Context, client.Object, client.Patch, ...client.PatchOption) error {
	return nil
}
