package fields

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/pitcrew/pitcrew/config"
)

// Warner finds the fields of an object that have no effect.
type Warner struct {
	byKind map[string][]warning
}

type warning struct {
	steps []string
	// quiet is the value, as decoded JSON, that draws no warning. It is nil if there is none.
	quiet any
	text  string
}

// NewWarner joins the table with the defaults in the CRDs.
func NewWarner() (*Warner, error) {
	var kinds []string
	for _, k := range table {
		if len(k.inert) > 0 {
			kinds = append(kinds, k.name)
		}
	}
	crds, err := config.CRDsOf(kinds...)
	if err != nil {
		return nil, err
	}
	schemas := schemasByKind(crds)
	warner := &Warner{byKind: map[string][]warning{}}
	for _, k := range table {
		for _, entry := range k.inert {
			schema := lookUp(schemas[k.name], entry.path)
			if schema == nil {
				return nil, fmt.Errorf("the CRD of %s has no field %s", k.name, entry.path)
			}
			w := warning{steps: steps(entry.path), text: entry.path + " has no effect: " + entry.reason}
			if schema.Default != nil {
				if err := json.Unmarshal(schema.Default.Raw, &w.quiet); err != nil {
					return nil, fmt.Errorf("the default of %s %s: %w", k.name, entry.path, err)
				}
			}
			warner.byKind[k.name] = append(warner.byKind[k.name], w)
		}
	}
	return warner, nil
}

// Warnings returns a line for each inert field that an object, in JSON, sets to other than its default.
func (w *Warner) Warnings(kind string, object []byte) ([]string, error) {
	var root any
	if err := json.Unmarshal(object, &root); err != nil {
		return nil, fmt.Errorf("reading the %s: %w", kind, err)
	}
	var lines []string
	for _, warning := range w.byKind[kind] {
		if warning.applies(root, warning.steps) {
			lines = append(lines, warning.text)
		}
	}
	return lines, nil
}

func (w warning) applies(value any, rest []string) bool {
	if len(rest) == 0 {
		return value != nil && !reflect.DeepEqual(value, w.quiet)
	}
	switch value := value.(type) {
	case map[string]any:
		return w.applies(value[rest[0]], rest[1:])
	case []any:
		return slices.ContainsFunc(value, func(item any) bool { return w.applies(item, rest[1:]) })
	default:
		return false
	}
}

// eachItem is the step from a list to its items.
const eachItem = "[]"

func steps(path string) []string {
	return strings.Split(strings.ReplaceAll(path, eachItem, "."+eachItem), ".")
}

func schemasByKind(crds []*apiextensionsv1.CustomResourceDefinition) map[string]*apiextensionsv1.JSONSchemaProps {
	schemas := make(map[string]*apiextensionsv1.JSONSchemaProps, len(crds))
	for _, crd := range crds {
		schemas[crd.Spec.Names.Kind] = crd.Spec.Versions[0].Schema.OpenAPIV3Schema
	}
	return schemas
}

// lookUp returns the schema of the field at a path, or nil if there is none.
func lookUp(schema *apiextensionsv1.JSONSchemaProps, path string) *apiextensionsv1.JSONSchemaProps {
	for _, step := range steps(path) {
		if schema == nil {
			return nil
		}
		if step == eachItem && schema.Items != nil {
			schema = schema.Items.Schema
			continue
		}
		child, found := schema.Properties[step]
		if !found {
			return nil
		}
		schema = &child
	}
	return schema
}
