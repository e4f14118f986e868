package crd

import (
	"encoding/json"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/pitcrew/pitcrew/internal/compat/document"
)

// Schema is one node of an OpenAPI schema. Unlike the API's type it knows its
// lines, and keeps its sets sorted.
type Schema struct {
	// Node is the schema as it was written.
	Node *document.Node

	Type, Format, Pattern, Description string
	// Default and Enum are JSON. Enum and Required are sorted.
	Default        string
	Enum, Required []string

	Minimum, Maximum, MultipleOf *float64
	MinLength, MaxLength         *int64
	MinItems, MaxItems           *int64
	MinProperties, MaxProperties *int64

	ExclusiveMinimum, ExclusiveMaximum, UniqueItems, Nullable bool
	PreserveUnknownFields, EmbeddedResource, IntOrString      bool
	// Open is additionalProperties: true, and Closed is additionalProperties: false.
	Open, Closed bool

	ListType, MapType string
	ListMapKeys       []string
	Rules             []Rule

	// Properties are sorted by name.
	Properties []Property
	// Items describes a list's items, and Values a map's values.
	Items, Values       *Schema
	AllOf, AnyOf, OneOf []*Schema
	Not                 *Schema
}

// Property is a named field of an object.
type Property struct {
	Name   string
	Schema *Schema
}

// Rule is what decides in a CEL rule. Its message does not.
type Rule struct {
	Text            string
	OptionalOldSelf bool
	Line            int32
}

// Property returns the schema of a field, or nil.
func (s *Schema) Property(name string) *Schema {
	i, found := slices.BinarySearchFunc(s.Properties, name, func(p Property, name string) int { return strings.Compare(p.Name, name) })
	if !found {
		return nil
	}
	return s.Properties[i].Schema
}

// Requires reports whether a field is required.
func (s *Schema) Requires(name string) bool {
	_, found := slices.BinarySearch(s.Required, name)
	return found
}

// Line returns the line of a keyword or, without that keyword, of the schema.
func (s *Schema) Line(keyword string) int32 {
	if node := s.Node.Get(keyword); node != nil {
		return node.Line
	}
	return s.Node.Line
}

// Props returns the schema in the API's type.
func (s *Schema) Props() (*apiextensionsv1.JSONSchemaProps, error) {
	props := &apiextensionsv1.JSONSchemaProps{}
	return props, json.Unmarshal([]byte(s.Node.JSON()), props)
}

// decodeSchema ignores keywords that the API server does not know, as it does.
func decodeSchema(d *document.Decoder, node *document.Node) *Schema {
	if node == nil {
		return nil
	}
	s := &Schema{Node: node}
	if !d.Is(node, document.Map) {
		return s
	}
	for i := range node.Children {
		if keyword := &node.Children[i]; keyword.Kind != document.Null {
			s.decodeValueKeyword(d, keyword)
			s.decodeStructureKeyword(d, keyword)
		}
	}
	return s
}

func (s *Schema) decodeValueKeyword(d *document.Decoder, n *document.Node) {
	switch n.Key {
	case "type":
		s.Type = d.String(n)
	case "format":
		s.Format = d.String(n)
	case "pattern":
		s.Pattern = d.String(n)
	case "description":
		s.Description = d.String(n)
	case "default":
		s.Default = n.JSON()
	case "enum":
		for _, value := range d.Children(n, document.List) {
			s.Enum = append(s.Enum, value.JSON())
		}
		s.Enum = asSet(s.Enum)
	case "required":
		s.Required = asSet(d.Strings(n))
	case "minimum":
		s.Minimum = d.Float(n)
	case "maximum":
		s.Maximum = d.Float(n)
	case "multipleOf":
		s.MultipleOf = d.Float(n)
	case "minLength":
		s.MinLength = d.Int(n)
	case "maxLength":
		s.MaxLength = d.Int(n)
	case "minItems":
		s.MinItems = d.Int(n)
	case "maxItems":
		s.MaxItems = d.Int(n)
	case "minProperties":
		s.MinProperties = d.Int(n)
	case "maxProperties":
		s.MaxProperties = d.Int(n)
	case "exclusiveMinimum":
		s.ExclusiveMinimum = d.Bool(n)
	case "exclusiveMaximum":
		s.ExclusiveMaximum = d.Bool(n)
	case "uniqueItems":
		s.UniqueItems = d.Bool(n)
	case "nullable":
		s.Nullable = d.Bool(n)
	case "x-kubernetes-validations":
		for _, rule := range d.Children(n, document.List) {
			if d.Is(rule, document.Map) {
				s.Rules = append(s.Rules, Rule{Text: d.String(rule.Get("rule")), OptionalOldSelf: d.Bool(rule.Get("optionalOldSelf")), Line: rule.Line})
			}
		}
	}
}

func (s *Schema) decodeStructureKeyword(d *document.Decoder, n *document.Node) {
	switch n.Key {
	case "properties":
		s.Properties = make([]Property, 0, len(n.Children))
		for _, property := range d.Children(n, document.Map) {
			s.Properties = append(s.Properties, Property{property.Key, decodeSchema(d, property)})
		}
	case "items":
		s.Items = decodeSchema(d, n)
	case "additionalProperties":
		if n.Kind == document.Bool {
			s.Open = d.Bool(n)
			s.Closed = !s.Open
		} else {
			s.Values = decodeSchema(d, n)
		}
	case "allOf":
		s.AllOf = decodeSchemas(d, n)
	case "anyOf":
		s.AnyOf = decodeSchemas(d, n)
	case "oneOf":
		s.OneOf = decodeSchemas(d, n)
	case "not":
		s.Not = decodeSchema(d, n)
	case "x-kubernetes-preserve-unknown-fields":
		s.PreserveUnknownFields = d.Bool(n)
	case "x-kubernetes-embedded-resource":
		s.EmbeddedResource = d.Bool(n)
	case "x-kubernetes-int-or-string":
		s.IntOrString = d.Bool(n)
	case "x-kubernetes-list-type":
		s.ListType = d.String(n)
	case "x-kubernetes-list-map-keys":
		s.ListMapKeys = asSet(d.Strings(n))
	case "x-kubernetes-map-type":
		s.MapType = d.String(n)
	}
}

func decodeSchemas(d *document.Decoder, list *document.Node) []*Schema {
	var schemas []*Schema
	for _, item := range d.Children(list, document.List) {
		schemas = append(schemas, decodeSchema(d, item))
	}
	return schemas
}

func asSet(values []string) []string {
	slices.Sort(values)
	return slices.Compact(values)
}
