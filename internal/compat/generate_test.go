package compat_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

type props = apiextensionsv1.JSONSchemaProps

// The domains are small, so that values often land on a bound or collide.
var (
	fieldNames = []string{"a", "b", "c"}
	texts      = []any{"", "a", "b", "ab", "abc", "90s", "2m", "YQ==", "10.0.0.1", "2024-01-02",
		"6ba7b810-9dad-11d1-80b4-00c04fd430c8", "9b2e6f0a-3c1d-4e5f-8a7b-1c2d3e4f5a6b"}
	integers = []any{int64(-2), int64(-1), int64(0), int64(1), int64(2), int64(3), int64(4), int64(6), int64(1 << 33)}
	numbers  = append([]any{-1.5, -0.5, 0.25, 0.5, 1.5, 2.5, 1e300}, integers...)
	bounds   = []float64{-1.5, -1, 0, 0, 0.5, 1, 1, 1.5, 2, 2, 3, 4, 1 << 34, -(1 << 34)}
	types    = []string{"string", "integer", "number", "boolean", "object", "object", "array", "array", "map", "intOrString", "any"}
)

// generator makes schemas, changes to them, and values for them.
type generator struct {
	*rand.Rand
	// focus is the few keywords in play. With all at once, one error would hide every missing one.
	focus []string
}

func pick[T any](g generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func maybe[T any](g generator, choices ...T) *T {
	if g.IntN(4) == 0 {
		return nil
	}
	return new(pick(g, choices...))
}

func (g generator) subset(of []string) []string {
	return slices.DeleteFunc(slices.Clone(of), func(string) bool { return g.IntN(2) == 0 })
}

func raw(value any) apiextensionsv1.JSON {
	data, _ := json.Marshal(value)
	return apiextensionsv1.JSON{Raw: data}
}

// Keywords that may stand in a branch of a junctor, and the others.
var (
	valueKeywords     = []string{"bound", "exclusive", "multipleOf", "size", "pattern", "format", "enum", "required", "allOf", "anyOf", "oneOf", "not"}
	structureKeywords = []string{"default", "nullable", "cel", "listType", "preserve", "embedded", "field", "additional", "type", "metadata"}
)

func (g generator) schema(depth int) props {
	kind := pick(g, types...)
	if depth == 0 {
		kind = pick(g, "string", "string", "integer", "integer", "number", "boolean", "intOrString", "any")
	}
	s := props{Type: kind}
	switch kind {
	case "object":
		s.Properties = map[string]props{}
		for _, name := range fieldNames[:1+g.IntN(2)] {
			s.Properties[name] = g.schema(depth - 1)
		}
	case "map":
		s.Type, s.AdditionalProperties = "object", &apiextensionsv1.JSONSchemaPropsOrBool{Allows: true, Schema: new(g.schema(depth - 1))}
	case "array":
		s.Items = &apiextensionsv1.JSONSchemaPropsOrArray{Schema: new(g.schema(depth - 1))}
	case "intOrString":
		s = props{XIntOrString: true}
	case "any":
		s = props{XPreserveUnknownFields: new(true)}
	}
	return s
}

// mutate sets, changes or drops one keyword somewhere in a schema.
func (g generator) mutate(s *props) {
	switch names := slices.Sorted(maps.Keys(s.Properties)); {
	case g.IntN(2) == 0:
	case len(names) > 0:
		name := pick(g, names...)
		child := s.Properties[name]
		g.mutate(&child)
		s.Properties[name] = child
		return
	case s.Items != nil:
		g.mutate(s.Items.Schema)
		return
	case s.AdditionalProperties != nil && s.AdditionalProperties.Schema != nil:
		g.mutate(s.AdditionalProperties.Schema)
		return
	}
	keyword := pick(g, g.focus...)
	g.rollValue(keyword, s, s, 2)
	g.rollStructure(keyword, s)
}

// rollValue rolls a keyword in s, which is either shape or a branch that speaks of it.
func (g generator) rollValue(keyword string, s, shape *props, depth int) {
	numeric := shape.Type == "integer" || shape.Type == "number" || shape.XIntOrString
	switch keyword {
	case "bound", "exclusive":
		if !numeric {
			return
		}
		bound, exclusive := &s.Minimum, &s.ExclusiveMinimum
		if g.IntN(2) == 0 {
			bound, exclusive = &s.Maximum, &s.ExclusiveMaximum
		}
		if keyword == "bound" || *bound == nil || g.IntN(2) == 0 {
			*bound = maybe(g, bounds...)
		}
		if keyword == "exclusive" {
			*exclusive = !*exclusive
		}
	case "multipleOf":
		if numeric {
			s.MultipleOf = maybe(g, 0.25, 0.5, 1, 1.5, 2, 3, 4)
		}
	case "size":
		sizes := map[string][]**int64{"array": {&s.MinItems, &s.MaxItems}, "object": {&s.MinProperties, &s.MaxProperties}}[shape.Type]
		if sizes == nil {
			sizes = []**int64{&s.MinLength, &s.MaxLength}
		}
		*pick(g, sizes...) = maybe[int64](g, 0, 1, 2, 3)
	case "pattern":
		s.Pattern = pick(g, "", "^a", "b", "^[a-z]*$")
	case "format":
		s.Format = pick(g, "", "ipv4", "uuid", "uuid4", "date", "duration", "byte", "password", "made-up")
		if numeric {
			s.Format = pick(g, "", "int32", "int64", "float", "double")
		}
	case "enum":
		s.Enum = nil
		for range g.IntN(4) {
			s.Enum = append(s.Enum, raw(g.value(shape)))
		}
	case "required":
		s.Required = g.subset(fieldNames)
	case "allOf":
		s.AllOf = g.branches(s.AllOf, shape, depth)
	case "anyOf":
		s.AnyOf = g.branches(s.AnyOf, shape, depth)
	case "oneOf":
		s.OneOf = g.branches(s.OneOf, shape, depth)
	case "not":
		if s.Not == nil {
			s.Not = &props{}
		}
		if g.rollBranch(s.Not, shape, depth); g.IntN(8) == 0 {
			s.Not = nil
		}
	}
}

func (g generator) branches(list []props, shape *props, depth int) []props {
	g.Shuffle(len(list), func(i, j int) { list[i], list[j] = list[j], list[i] })
	switch choice := g.IntN(4); {
	case len(list) > 0 && choice == 0:
		return list[1:]
	case len(list) == 0 || choice == 1:
		list = slices.Insert(list, 0, props{})
	}
	g.rollBranch(&list[0], shape, depth)
	return list
}

func (g generator) rollBranch(s, shape *props, depth int) {
	switch names := slices.Sorted(maps.Keys(shape.Properties)); {
	case depth > 0 && g.IntN(6) == 0:
		g.rollValue(pick(g, "allOf", "anyOf", "oneOf", "not"), s, shape, depth-1)
	case len(names) > 0 && g.IntN(2) == 0:
		name := pick(g, names...)
		child := s.Properties[name]
		g.rollBranch(&child, new(shape.Properties[name]), depth)
		if s.Properties == nil {
			s.Properties = map[string]props{}
		}
		s.Properties[name] = child
	case shape.Items != nil && g.IntN(2) == 0:
		if s.Items == nil {
			s.Items = &apiextensionsv1.JSONSchemaPropsOrArray{Schema: &props{}}
		}
		g.rollBranch(s.Items.Schema, shape.Items.Schema, depth)
	case shape.Type == "object":
		g.rollValue(pick(g, "required", "required", "size"), s, shape, depth)
	case shape.Type == "integer" || shape.Type == "number":
		g.rollValue(pick(g, "bound", "bound", "exclusive", "multipleOf", "enum", "format"), s, shape, depth)
	default:
		g.rollValue(pick(g, "size", "size", "enum", "enum", "pattern", "format"), s, shape, depth)
	}
}

func (g generator) rollStructure(keyword string, s *props) {
	switch keyword {
	case "default":
		s.Default = maybe(g, raw(g.value(s)))
	case "nullable":
		s.Nullable = !s.Nullable
	case "cel":
		g.rollRule(s)
	case "listType":
		if s.Items != nil {
			g.rollListType(s)
		}
	case "preserve":
		s.XPreserveUnknownFields = pick(g, nil, new(true))
	case "embedded":
		s.XEmbeddedResource = s.Type == "object" && !s.XEmbeddedResource
	case "type":
		*s = g.schema(g.IntN(2))
	case "additional":
		if s.Type == "object" {
			s.AdditionalProperties = maybe(g, apiextensionsv1.JSONSchemaPropsOrBool{Allows: true}, apiextensionsv1.JSONSchemaPropsOrBool{},
				apiextensionsv1.JSONSchemaPropsOrBool{Allows: true, Schema: new(g.schema(0))})
		}
	case "metadata":
		if s.XEmbeddedResource {
			name := props{Type: "string", MaxLength: maybe[int64](g, 1, 2)}
			setField(s, "metadata", props{Type: "object", Properties: map[string]props{"name": name}})
		} else {
			s.XEmbeddedResource = s.Type == "object"
		}
	case "field":
		name := pick(g, fieldNames...)
		if _, exists := s.Properties[name]; exists {
			delete(s.Properties, name)
		} else if s.Type == "object" || s.Type == "" && !s.XIntOrString {
			field := g.schema(g.IntN(2))
			g.mutate(&field)
			field.Default = pick(g, nil, new(raw(g.value(&field))))
			setField(s, name, field)
		}
	}
}

func setField(s *props, name string, field props) {
	if s.Properties == nil {
		s.Properties = map[string]props{}
	}
	s.Properties[name] = field
}

func (g generator) rollListType(s *props) {
	s.XListType, s.XListMapKeys = maybe(g, "atomic", "set"), nil
	if item := s.Items.Schema; len(item.Properties) > 0 {
		if g.IntN(4) == 0 {
			item.XMapType = new("atomic")
			return
		}
		names := slices.Sorted(maps.Keys(item.Properties))
		s.XListType, s.XListMapKeys, item.Required = new("map"), g.subset(names), names
	}
}

// rollRule adds a rule, drops one, or rewrites one into a near relative.
func (g generator) rollRule(s *props) {
	atom := func() string {
		subject := map[string]string{"integer": "self", "string": "size(self)", "array": "size(self)"}[s.Type]
		if s.AdditionalProperties != nil {
			subject = "size(self)"
		}
		switch {
		case g.IntN(5) == 0:
			return pick(g, "self == oldSelf", "self != oldSelf")
		case subject == "":
			return pick(g, "has(self.a)", "!has(self.a)", "has(self.b)", "self.a == self.b", "self.a < self.b")
		case g.IntN(4) == 0:
			return fmt.Sprint(g.IntN(4), pick(g, " < ", " <= ", " > ", " >= "), subject)
		}
		return fmt.Sprint(subject, pick(g, " < ", " <= ", " > ", " >= ", " == ", " != "), g.IntN(4))
	}
	switch rules, choice := s.XValidations, g.IntN(8); {
	case len(rules) == 0 || choice == 0:
		s.XValidations = append(s.XValidations, apiextensionsv1.ValidationRule{Rule: atom()})
	case choice == 1:
		s.XValidations = rules[1:]
	case choice == 2:
		rules[0].Rule = atom()
	case choice < 6:
		swap := pick(g, []string{"<=", "<", "<", "<=", ">=", ">", ">", ">="}, []string{"<", ">", ">", "<"}, []string{"1", "2", "2", "1"}, []string{"&&", "||", "||", "&&"})
		rules[0].Rule = strings.NewReplacer(swap...).Replace(rules[0].Rule)
	default:
		rules[0].Rule = "(" + rules[0].Rule + ")" + pick(g, " && ", " || ") + atom()
	}
}

// value returns one of the schema's type, and leaves the rest to chance.
func (g generator) value(s *props) any {
	switch {
	case s.Nullable && g.IntN(5) == 0:
		return nil
	case len(s.Enum) > 0 && s.Type == "string":
		var value any
		_ = json.Unmarshal(pick(g, s.Enum...).Raw, &value)
		return value
	case s.XIntOrString:
		return pick(g, pick(g, texts...), pick(g, integers...))
	}
	switch s.Type {
	case "string":
		return pick(g, texts...)
	case "integer":
		return pick(g, integers...)
	case "number":
		return pick(g, numbers...)
	case "boolean":
		return g.IntN(2) == 0
	case "array":
		items := []any{}
		for range g.IntN(5) {
			if len(items) > 0 && g.IntN(6) == 0 {
				items = append(items, runtime.DeepCopyJSONValue(items[0]))
			} else {
				items = append(items, g.value(s.Items.Schema))
			}
		}
		return items
	case "object":
		return g.object(s)
	}
	return pick[any](g, g.object(s), g.object(s), "a", int64(1), true, []any{"a"})
}

func (g generator) object(s *props) map[string]any {
	object := map[string]any{}
	for _, name := range fieldNames {
		field, declared := s.Properties[name]
		switch {
		case g.IntN(3) == 0 && !slices.Contains(s.Required, name):
		case declared:
			object[name] = g.value(&field)
		case s.AdditionalProperties != nil && s.AdditionalProperties.Schema != nil:
			object[name] = g.value(s.AdditionalProperties.Schema)
		default:
			object[name] = pick[any](g, "abc", int64(3), nil, map[string]any{"a": "b"})
		}
	}
	if s.XEmbeddedResource {
		object["apiVersion"], object["kind"], object["metadata"] = "v1", "Thing", map[string]any{"name": pick(g, "a", "abc")}
	}
	return object
}
