package compat_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/pitcrew/pitcrew/internal/compat"
)

func TestNumbersAndFormatsAreJudgedByDirection(t *testing.T) {
	runSchemaCases(t, "", []schemaCase{
		{`minimum: 1`, `minimum: 1, exclusiveMinimum: true`, `exclusiveMinimum - ERROR - minimum became exclusive : 1`},
		{`maximum: 1`, `maximum: 1, exclusiveMaximum: true`, `exclusiveMaximum - ERROR - maximum became exclusive : 1`},
		{`minimum: 1, maximum: 1`, `minimum: 0, exclusiveMinimum: true, maximum: 2, exclusiveMaximum: true`, ``},
		{`minimum: 1, exclusiveMinimum: true`, `minimum: 1`, ``},
		{``, `multipleOf: 2`, `multipleOf - ERROR - multipleOf constraint added when there was none previously : 2`},
		{`multipleOf: 2`, `multipleOf: 4`, `multipleOf - ERROR - multipleOf changed : 2 -> 4`},
		{`multipleOf: 4`, `multipleOf: 2`, ``},
		{`multipleOf: 0.3`, `multipleOf: 0.1`, ``},
		{`multipleOf: 4`, ``, ``},
		{
			`type: integer, format: int32, maximum: 9`, `type: integer, format: int32, maximum: 4294967295`,
			`maximum - ERROR - maximum does not fit the type, so the API server refuses values within it : 4.294967295e+09`,
		},
		{`type: string`, `type: string, format: ipv4`, `format - ERROR - format added : "" -> "ipv4"`},
		{`type: string`, `type: string, format: k8s-short-name`, `format - ERROR - format added : "" -> "k8s-short-name"`},
		{`type: string, format: ipv4`, `type: string`, ``},
		{`type: string`, `type: string, format: made-up`, ``},
		{`type: string, format: uuid4`, `type: string, format: uuid`, ``},
		{`type: integer, format: int64`, `type: integer, format: int32`, `format - ERROR - format changed : "int64" -> "int32"`},
		{`type: integer, format: int32`, `type: integer, format: int64`, ``},
		{`type: integer, minimum: 0, maximum: 9`, `type: integer, minimum: 0, maximum: 9, format: int32`, ``},
		{
			`type: string, format: byte, ` + rules("size(self) < 3"), `type: string, ` + rules("size(self) < 3"),
			`format - ERROR - format removed, and with it the type that CEL rules see : "byte" -> ""`,
		},
	})
}

func TestTopologyAndPruningAreJudgedByDirection(t *testing.T) {
	const list, keys, preserve = "x-kubernetes-list-type: ", ", x-kubernetes-list-map-keys: ", "x-kubernetes-preserve-unknown-fields: true"
	immutable := ", " + rules("self == oldSelf")
	runSchemaCases(t, "", []schemaCase{
		{``, list + `atomic`, ``},
		{``, list + `set`, `listType - ERROR - list type changed : "atomic" -> "set"`},
		{list + `set`, ``, `listType - WARNING - list type changed : "set" -> "atomic"`},
		{list + `set` + immutable, list + `atomic` + immutable, `listType - ERROR - list type changed : "set" -> "atomic"`},
		{list + `map` + keys + `[a, b]`, list + `map` + keys + `[b, a]`, ``},
		{list + `map` + keys + `[a, b]`, list + `map` + keys + `[a]`, `listMapKeys - ERROR - list map keys changed : [a b] -> [a]`},
		{list + `map` + keys + `[a]`, list + `map` + keys + `[a, b]`, `listMapKeys - WARNING - list map keys changed : [a] -> [a b]`},
		{``, `x-kubernetes-map-type: atomic`, `mapType - ERROR - map type changed : "granular" -> "atomic"`},
		{`x-kubernetes-map-type: atomic`, ``, `mapType - WARNING - map type changed : "atomic" -> "granular"`},
		{``, `uniqueItems: true`, `uniqueItems - ERROR - uniqueItems added : false -> true`},
		{preserve, ``, `preserveUnknownFields - ERROR - unknown fields are no longer preserved : true -> false`},
		{`uniqueItems: true`, preserve, ``},
		{`x-kubernetes-int-or-string: true`, ``, `intOrString - ERROR - int-or-string removed : true -> false`},
		{``, `x-kubernetes-embedded-resource: true`, `embeddedResource - ERROR - embedded resource added : false -> true`},
		{`additionalProperties: true`, ``, `additionalProperties - ERROR - additional properties are now pruned`},
	})
}

func TestANewFieldIsHarmlessUnlessObjectsAlreadyHaveIt(t *testing.T) {
	const preserve = "x-kubernetes-preserve-unknown-fields: true"
	runSchemaCases(t, "", []schemaCase{
		{``, `properties: {a: {type: object, required: [b], properties: {b: {}}}}`, ``},
		{``, `properties: {a: {type: object, default: {}, properties: {b: {type: integer, default: 1}}}}`, ``},
		{``, `required: [a], properties: {a: {default: 1}}`, `required - WARNING - new required fields: [a]`},
		{``, `required: [a, b], properties: {a: {default: 1}, b: {}}`, `required - ERROR - new required fields: [a b]`},
		{preserve, preserve + `, properties: {a: {type: string}}`, `.a - fieldAddition - ERROR - field constrained where stored objects may already hold a value`},
		{`maxProperties: 1`, `maxProperties: 1, properties: {a: {default: 1}}`, `.a - fieldAddition - ERROR - default of the new field may violate a constraint of ^.spec : "1"`},
		{`oneOf: [{required: [b]}]`, `oneOf: [{required: [b]}], properties: {a: {default: 1}}`, ``},
		{
			``, `properties: {a: {type: object, default: {}, maxProperties: 0, properties: {b: {type: integer, default: 1}}}}`,
			`.a - fieldAddition - ERROR - default of the new field fails its own schema : "{}"`,
		},
	})

	before := widgets(version("v1", ""))
	withRoot := func(fields string) string { return strings.Replace(before, "{spec: {}}", "{spec: {}, "+fields+"}", 1) }
	assert.Empty(t, lines(t, before, withRoot("kind: {type: string, description: a}, metadata: {type: object, properties: {name: {type: string}}}"), compat.Config{}))
	assert.Equal(t, "- v1 - ^.metadata.name - fieldAddition - ERROR - field constrained where stored objects may already hold a value",
		lines(t, withRoot("metadata: {type: object}"), withRoot("metadata: {type: object, properties: {name: {type: string, maxLength: 9}}}"), compat.Config{}))
}

func rules(texts ...string) string {
	var list []string
	for _, text := range texts {
		list = append(list, fmt.Sprintf("{rule: %q}", text))
	}
	return "x-kubernetes-validations: [" + strings.Join(list, ", ") + "]"
}

func TestCELRulesAreJudgedByDirection(t *testing.T) {
	runSchemaCases(t, "", []schemaCase{
		{``, rules("self > 0"), `cel - ERROR - rule added or tightened : "self > 0"`},
		{``, rules("self == oldSelf"), `cel - ERROR - transition rule added or tightened : "self == oldSelf"`},
		{rules("self > 0"), ``, ``},
		{rules("self > 0"), `x-kubernetes-validations: [{rule: self > 0, message: other words}]`, ``},
		{rules("self.all(x, x != 'a')", "has(self.a)"), rules("has( self.a )", "self.all(x,\n  (x != \"a\")) // why"), ``},
		{rules("self == 'a b'"), rules("self == 'a  b'"), `cel - ERROR - rule added or tightened : "self == 'a  b'"`},
		{rules("size(self) <= 10"), rules("20 > size(self)"), ``},
		{rules("size(self) <= 10"), rules("size(self) < 10"), `cel - ERROR - rule added or tightened : "size(self) < 10"`},
		{rules("self.a && self.b"), rules("self.b", "self.c || self.a"), ``},
		{rules("self.a", "self.b"), rules("self.b && self.a"), ``},
		{rules("self.a || self.b"), rules("self.a"), `cel - ERROR - rule added or tightened : "self.a"`},
		{rules("self > 0 && self == oldSelf"), rules("self > 0"), `cel - ERROR - rule added or tightened : "self > 0"`},
		{rules("self > 0"), rules("self > 0 ||"), `cel - ERROR - rule added or tightened : "self > 0 ||"`},
		{rules("oldSelf != null"), `x-kubernetes-validations: [{rule: oldSelf != null, optionalOldSelf: true}]`, `cel - ERROR - transition rule added or tightened : "oldSelf != null"`},
	})
}

func TestJunctorsAreJudgedByDirection(t *testing.T) {
	const ab, abc = `type: object, properties: {a: {}, b: {}}, `, `type: object, properties: {a: {}, b: {}, c: {}}, `
	const a, b, c = `{required: [a]}`, `{required: [b]}`, `{required: [c]}`
	const intOrString = `x-kubernetes-int-or-string: true`
	runSchemaCases(t, "", []schemaCase{
		{ab, ab + `allOf: [` + a + `]`, `allOf - ERROR - allOf constraint added when there was none previously : [{"required":["a"]}]`},
		{ab + `allOf: [` + a + `, ` + b + `]`, ab + `allOf: [` + b + `]`, ``},
		{`allOf: [{maxLength: 1}]`, `allOf: [{maxLength: 2}]`, ``},
		{ab + `anyOf: [` + a + `]`, ab + `anyOf: [` + b + `, ` + a + `]`, ``},
		{
			ab + `anyOf: [` + a + `, ` + b + `]`, ab + `anyOf: [` + a + `]`,
			`anyOf - ERROR - anyOf constraint may reject values that it allowed : [{"required":["a"]},{"required":["b"]}] -> [{"required":["a"]}]`,
		},
		{intOrString, intOrString + `, anyOf: [{type: integer}, {type: string}]`, ``},
		{ab + `oneOf: [` + a + `, ` + b + `]`, ab + `oneOf: [` + b + `, ` + a + `]`, ``},
		{ab + `oneOf: [` + a + `, ` + b + `]`, ab + `anyOf: [` + a + `, ` + b + `]`, ``},
		{ab + `oneOf: [` + a + `, ` + b + `]`, abc + `oneOf: [` + a + `, ` + b + `, ` + c + `]`, ``},
		{
			ab + `oneOf: [` + a + `]`, ab + `oneOf: [` + a + `, ` + b + `]`,
			`oneOf - ERROR - oneOf constraint may reject values that it allowed : [{"required":["a"]}] -> [{"required":["a"]},{"required":["b"]}]`,
		},
		{`type: string, oneOf: [{enum: [a]}]`, `type: string, oneOf: [{enum: [b]}, {enum: [a, c]}]`, ``},
		{`not: {enum: [a, b]}`, `not: {enum: [a]}`, ``},
		{`not: {enum: [a]}`, `not: {enum: [a, b]}`, `not - ERROR - not constraint may reject values that it allowed : {"enum":["a"]} -> {"enum":["a","b"]}`},
		{ab + `not: ` + a + `, oneOf: [` + b + `]`, ab, ``},
	})
}

func TestAProofThatWouldTakeForeverGivesUp(t *testing.T) {
	nested := func(leaf string) string {
		return strings.Repeat("anyOf: [{minLength: 9}, {", 60) + leaf + strings.Repeat("}]", 60)
	}
	got := lines(t, widgets(version("v1", nested("pattern: a"))), widgets(version("v1", nested("pattern: b"))), compat.Config{})
	assert.Contains(t, got, "anyOf - ERROR")
}
