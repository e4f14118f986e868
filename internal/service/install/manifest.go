package install

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	releasev1 "helm.sh/helm/v4/pkg/release/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"
	sigsyaml "sigs.k8s.io/yaml"

	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/service/privilege"
)

// What Helm marks a release's objects with.
const (
	managedByLabel             = "app.kubernetes.io/managed-by"
	releaseNameAnnotation      = "meta.helm.sh/release-name"
	releaseNamespaceAnnotation = "meta.helm.sh/release-namespace"
	// fileAnnotation is on an object only on its way through the post-renderer.
	fileAnnotation = "postrenderer.helm.sh/postrender-filename"
)

type object = unstructured.Unstructured

// parse returns the objects of a YAML stream, with Lists unpacked.
func parse(manifest string) ([]*object, error) {
	var objects []*object
	for decoder := yaml.NewYAMLOrJSONDecoder(strings.NewReader(manifest), 4096); ; {
		var raw json.RawMessage
		if err := decoder.Decode(&raw); errors.Is(err, io.EOF) {
			return objects, nil
		} else if err != nil {
			return nil, err
		}
		if len(raw) == 0 || string(raw) == "null" {
			continue
		}
		// The decoder's error quotes the document, which may be a Secret.
		one := &object{}
		if one.UnmarshalJSON(raw) != nil || one.GetAPIVersion() == "" {
			return nil, fmt.Errorf("document %d is not an object with an apiVersion and a kind", len(objects)+1)
		}
		if !one.IsList() || !strings.HasSuffix(one.GetKind(), "List") {
			objects = append(objects, one)
			continue
		}
		err := one.EachListItem(func(item runtime.Object) error {
			if member, ok := item.(*object); ok {
				objects = append(objects, member)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
}

func format(objects []*object) (*bytes.Buffer, error) {
	var manifest bytes.Buffer
	for _, one := range objects {
		text, err := sigsyaml.Marshal(one.Object)
		if err != nil {
			return nil, err
		}
		manifest.WriteString("---\n")
		manifest.Write(text)
	}
	return &manifest, nil
}

// title names an object in a message.
func title(o *object) string { return o.GetKind() + " " + o.GetName() }

// identity is the same for every version of one object.
func identity(o *object) string {
	return o.GroupVersionKind().GroupKind().String() + "/" + o.GetNamespace() + "/" + o.GetName()
}

func isHook(o *object) bool {
	return metadataMap(o.Object, "annotations")[releasev1.HookAnnotation] != nil
}

func isCRD(o *object) bool {
	return o.GetKind() == "CustomResourceDefinition" && o.GroupVersionKind().Group == "apiextensions.k8s.io"
}

// metadataMap returns the labels or annotations of an object or pod template, to be edited in place.
// Unlike the accessors it keeps a value that is not a string, for the server to refuse by name.
func metadataMap(holder map[string]any, field string) map[string]any {
	for _, key := range []string{"metadata", field} {
		inner, ok := holder[key].(map[string]any)
		if !ok {
			inner = map[string]any{}
			holder[key] = inner
		}
		holder = inner
	}
	return holder
}

// claim marks an object as a release's, in the way that Helm does.
func claim(o *object, namespace, release string) {
	metadataMap(o.Object, "labels")[managedByLabel] = "Helm"
	annotations := metadataMap(o.Object, "annotations")
	annotations[releaseNameAnnotation], annotations[releaseNamespaceAnnotation] = release, namespace
}

// releaseOf returns the namespace/name of the release that has claimed an object, or "".
func releaseOf(o *object) string {
	annotations := o.GetAnnotations()
	if annotations[releaseNameAnnotation] == "" {
		return ""
	}
	return annotations[releaseNamespaceAnnotation] + "/" + annotations[releaseNameAnnotation]
}

// label marks rendered objects as a service's. A chain leads to the one pod on a node that has the service
// label, so pods get that only if the chart has put it on none, or if they are privileged, for the policy
// to see. A value that the chart set is kept, unless it would lend another service's privileges.
func label(objects []*object, service, serviceID string) {
	chosen := slices.ContainsFunc(objects, func(o *object) bool {
		template := privilege.PodTemplate(o)
		return template != nil && !isHook(o) && metadataMap(template, "labels")[svcv1.ServiceLabel] != nil
	})
	for _, o := range objects {
		metadataMap(o.Object, "labels")[ownerLabel] = service
		template, privileged := privilege.PodTemplate(o), privilege.Needed(o)
		var holders []map[string]any
		switch {
		case privileged, template != nil && !chosen && !isHook(o):
			holders = []map[string]any{o.Object, template}
		case o.GetKind() != "Pod" && !isHook(o):
			holders = []map[string]any{o.Object}
		}
		for _, holder := range holders {
			if labels := metadataMap(holder, "labels"); privileged || labels[svcv1.ServiceLabel] == nil {
				labels[svcv1.ServiceLabel] = serviceID
			}
		}
	}
}

// foldStringData moves a Secret's stringData into its data, where it can be compared and, once dropped, removed.
func foldStringData(o *object) {
	plain, _ := o.Object["stringData"].(map[string]any)
	if o.GroupVersionKind() != secretKind || len(plain) == 0 {
		return
	}
	data, _ := o.Object["data"].(map[string]any)
	if data == nil {
		data = map[string]any{}
	}
	for key, value := range plain {
		if text, ok := value.(string); ok || value == nil {
			data[key] = base64.StdEncoding.EncodeToString([]byte(text))
			delete(plain, key)
		}
	}
	if o.Object["data"] = data; len(plain) == 0 {
		delete(o.Object, "stringData")
	}
}
