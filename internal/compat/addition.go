package compat

import (
	"context"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/pitcrew/pitcrew/internal/compat/crd"
	"github.com/pitcrew/pitcrew/internal/compat/validator"
)

// resourceFields is what the API server guarantees of any whole object.
var resourceFields = func() *crd.Schema {
	text := &crd.Schema{Type: "string"}
	texts := &crd.Schema{Type: "object", Values: text}
	return &crd.Schema{Properties: []crd.Property{
		{Name: "apiVersion", Schema: text},
		{Name: "kind", Schema: text},
		{Name: "metadata", Schema: &crd.Schema{Type: "object", Properties: []crd.Property{
			{Name: "annotations", Schema: texts},
			{Name: "finalizers", Schema: &crd.Schema{Type: "array", Items: text}},
			{Name: "generateName", Schema: text},
			{Name: "labels", Schema: texts},
			{Name: "name", Schema: text},
			{Name: "namespace", Schema: text},
		}}},
	}}
}()

// added judges a field that only the new schema describes. That is harmless unless
// objects could hold it already, or its default lands where something objects to it.
func (d *differ) added(p *place) {
	if guaranteed, stored := d.storedBefore(p); stored && !restates(p.new, guaranteed) {
		_, inMetadata := implicit(p)
		d.breaks(p, fieldAddition, "field constrained where stored objects may already hold a value").prunes = !inMetadata && anySchema(p.new, prunesUnknown)
		return
	}
	if p.new.Default == "" || p.step != intoProperty {
		return
	}
	path := []*place{p}
	for outer := p.parent; outer != nil; outer = outer.parent {
		if notices(outer.new, path, false) {
			d.breaks(p, fieldAddition, "default of the new field may violate a constraint of %s : %q", outer, p.new.Default)
			return
		}
		path = slices.Insert(path, 0, outer)
	}
	if !defaultsHold(p.new) {
		d.breaks(p, fieldAddition, "default of the new field fails its own schema : %q", p.new.Default)
	}
}

// prunesUnknown reports whether a schema is that of an object which keeps only the fields it names.
func prunesUnknown(s *crd.Schema) bool {
	return s.Type == "object" && !s.PreserveUnknownFields && s.Values == nil
}

// storedBefore reports whether objects could hold a value that the old schema did
// not describe, and what is known of that value, if anything.
func (d *differ) storedBefore(p *place) (guaranteed *crd.Schema, stored bool) {
	if guaranteed, stored = implicit(p); stored {
		return guaranteed, true
	}
	return nil, p.step == intoItems || d.keptUnknown(p.parent)
}

// keptUnknown reports whether objects could hold fields here that the old schema does not name.
func (d *differ) keptUnknown(p *place) bool {
	_, inMetadata := implicit(p)
	return inMetadata || d.from.PreserveUnknownFields || p.old.Open || p.old.Values != nil || p.preserves(oldSide)
}

// implicit reports whether a place is in a resource's apiVersion, kind or metadata.
func implicit(p *place) (guaranteed *crd.Schema, inside bool) {
	if p.parent == nil {
		return nil, false
	}
	if s := p.within(resourceFields); s != nil && p.parent.isResource() {
		return s, true
	}
	outer, inside := implicit(p.parent)
	return p.within(outer), inside
}

// restates reports whether a schema asks no more than is guaranteed. A nil guarantee is any value.
func restates(s, guaranteed *crd.Schema) bool {
	if guaranteed == nil {
		// A null would be pruned, and might then be missed.
		if s.Type != "" || !s.PreserveUnknownFields || !s.Nullable {
			return false
		}
		guaranteed = &crd.Schema{}
	}
	for _, keyword := range s.Node.Children {
		if !slices.Contains([]string{
			"type", "description", "title", "example", "externalDocs", "nullable", "properties", "items", "additionalProperties",
			"x-kubernetes-preserve-unknown-fields",
		}, keyword.Key) {
			return false
		}
	}
	return s.Type == guaranteed.Type && !s.Closed && !s.Open &&
		(s.Items == nil || restates(s.Items, guaranteed.Items)) &&
		(s.Values == nil || restates(s.Values, guaranteed.Values)) &&
		!slices.ContainsFunc(s.Properties, func(p crd.Property) bool { return !restates(p.Schema, guaranteed.Property(p.Name)) })
}

// notices reports whether a schema's verdict can change when a field appears at the
// end of a path. In a branch of oneOf or not, even a gain in validity can do harm.
func notices(s *crd.Schema, path []*place, branch bool) bool {
	if s == nil {
		return false
	}
	if len(path) == 0 || len(s.Enum) > 0 {
		return true
	}
	if len(path) == 1 && (s.MaxProperties != nil || branch && (s.MinProperties != nil || s.Requires(path[0].name))) {
		return true
	}
	if branch && notices(path[0].within(s), path[1:], true) {
		return true
	}
	return slices.ContainsFunc(branches(s), func(b *crd.Schema) bool { return notices(b, path, true) })
}

func branches(s *crd.Schema) []*crd.Schema {
	all := slices.Concat(s.AllOf, s.AnyOf, s.OneOf)
	if s.Not != nil {
		all = append(all, s.Not)
	}
	return all
}

// anySchema reports whether a schema, or that of a value inside it, satisfies a test.
func anySchema(s *crd.Schema, test func(*crd.Schema) bool) bool {
	return s != nil && (test(s) || anySchema(s.Items, test) || anySchema(s.Values, test) ||
		slices.ContainsFunc(s.Properties, func(p crd.Property) bool { return anySchema(p.Schema, test) }))
}

// defaultsHold reports whether a field is valid when all of it comes from defaults.
// The API server checks each default of a CRD only by itself, and not quite as it
// checks objects. A schema that does not compile is never installed, and harms nothing.
func defaultsHold(s *crd.Schema) bool {
	props, err := s.Props()
	if err != nil {
		return true
	}
	v, err := validator.New(&apiextensionsv1.JSONSchemaProps{Type: "object", Properties: map[string]apiextensionsv1.JSONSchemaProps{"field": *props}})
	if err != nil {
		return true
	}
	object := map[string]any{}
	v.Normalize(object)
	return len(v.Validate(context.Background(), object, nil)) == 0
}
