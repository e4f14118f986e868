package compat_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pitcrew/pitcrew/internal/compat"
	"github.com/pitcrew/pitcrew/internal/compat/crd"
	"github.com/pitcrew/pitcrew/internal/compat/document"
)

func parse(t testing.TB, file, text string) []*crd.CRD {
	t.Helper()
	documents, err := document.Parse([]byte(text))
	require.NoError(t, err)
	crds, err := crd.Find(file, documents)
	require.NoError(t, err)
	return crds
}

func configOf(t testing.TB, text string) (compat.Config, error) {
	t.Helper()
	name := filepath.Join(t.TempDir(), "config.yaml")
	require.NoError(t, os.WriteFile(name, []byte(text), 0o600))
	return compat.LoadConfig(name)
}

func widgets(versions ...string) string {
	return `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
` + strings.Join(versions, "")
}

func version(name, spec string) string {
	return fmt.Sprintf("  - {name: %s, served: true, storage: %t, schema: {openAPIV3Schema: {type: object, properties: {spec: {%s}}}}}\n", name, name == "v1", spec)
}

// lines compares two files, and returns the plain report without its locations.
func lines(t *testing.T, before, after string, config compat.Config) string {
	t.Helper()
	report := compat.Compare(parse(t, "old.yaml", before), parse(t, "new.yaml", after), config)
	for i := range report.Findings {
		report.Findings[i].Location = ""
	}
	var out strings.Builder
	require.NoError(t, report.Write(&out, "plaintext"))
	return strings.TrimSpace(out.String())
}

// schemaCase changes the schema of spec. Its findings are "name - LEVEL - message", after a path if that is not spec.
type schemaCase struct{ old, new, want string }

func runSchemaCases(t *testing.T, configText string, cases []schemaCase) {
	t.Helper()
	config, err := configOf(t, configText)
	require.NoError(t, err)
	for _, c := range cases {
		got := lines(t, widgets(version("v1", c.old)), widgets(version("v1", c.new)), config)
		got = strings.NewReplacer("- v1 - ^.spec - ", "", "- v1 - ^.spec", "").Replace(got)
		assert.Equal(t, c.want, got, "%s\n  becomes\n%s", c.old, c.new)
	}
}

func TestCrdifysValidationsKeepTheirMessages(t *testing.T) {
	cases := []schemaCase{
		{`type: string`, `type: integer`, `type - ERROR - type changed : "string" -> "integer"`},
		{`required: [a]`, `required: [z, a, x]`, `required - ERROR - new required fields: [x z]`},
		{`required: [a, b]`, `required: [b]`, ``},
		{``, `enum: [z, x]`, `enum - ERROR - enum constraint added when there was none previously : ["x" "z"]`},
		{`enum: [a, b]`, `enum: [b, c]`, `enum - ERROR - allowed enum values removed : ["a"]`},
		{`enum: [1]`, `enum: [1.0, 2]`, `enum - ERROR - allowed enum values added : [2]`},
		{`enum: [a]`, ``, `enum - ERROR - allowed enum values removed : ["a"]`},
		{`enum: [a, b]`, `enum: [b, "a"]`, ``},
		{``, `default: Managed`, `default - ERROR - default added when there was none previously : "\"Managed\""`},
		{`default: 5`, ``, `default - ERROR - default value removed : "5"`},
		{`default: 5`, `default: "5"`, `default - ERROR - default value changed : "5" -> "\"5\""`},
		{`default: {a: 1, b: yes}`, `default: {b: true, a: 1}`, ``},
		{`description: a`, `description: "b\nc"`, `description - ERROR - description changed : "a" -> "b\nc"`},
		{``, `pattern: ^a`, `pattern - ERROR - pattern added : "" -> "^a"`},
		{`pattern: ^a`, `pattern: ^b`, `pattern - ERROR - pattern changed : "^a" -> "^b"`},
		{`pattern: ^a`, ``, `pattern - ERROR - pattern removed : "^a" -> ""`},
		{``, `nullable: true`, `nullable - ERROR - nullable added : false -> true`},
		{`nullable: true`, ``, `nullable - ERROR - nullable removed : true -> false`},
		{``, `maximum: 2147483647`, `maximum - ERROR - maximum constraint added when there was none previously : 2.147483647e+09`},
		{``, `maxLength: 2147483647`, `maxLength - ERROR - maximum constraint added when there was none previously : 2147483647`},
		{`title: a`, `title: b`, "unhandled - ERROR - unhandled changes found :\n    - title: \"a\"\n    + title: \"b\""},
		{`additionalProperties: {maxLength: 1}`, `additionalProperties: {maxLength: 2}`, ``},
		{`additionalProperties: {items: {type: string}}`, `additionalProperties: {items: {type: boolean}}`, `[*][*] - type - ERROR - type changed : "string" -> "boolean"`},
	}
	for _, suffix := range []string{"imum", "Length", "Items", "Properties"} {
		least, most := "min"+suffix, "max"+suffix
		cases = append(cases, []schemaCase{
			{``, least + `: 1`, least + ` - ERROR - minimum constraint added when there was none previously : 1`},
			{least + `: 1`, least + `: 2`, least + ` - ERROR - minimum increased : 1 -> 2`},
			{``, most + `: 1`, most + ` - ERROR - maximum constraint added when there was none previously : 1`},
			{most + `: 2`, most + `: 1`, most + ` - ERROR - maximum decreased : 2 -> 1`},
			{least + `: 2, ` + most + `: 2`, least + `: 1, ` + most + `: 3`, ``},
			{least + `: 2, ` + most + `: 2`, ``, ``},
		}...)
	}
	runSchemaCases(t, "", cases)
}

func TestTheConfigSetsEnforcementAndPolicies(t *testing.T) {
	runSchemaCases(t, `
unhandledEnforcement: None
somethingElse: ignored
validations:
- {name: type, enforcement: None}
- {name: type, enforcement: Warn}
- {name: maximum, enforcement: None}
- {name: enum, enforcement: Error, configuration: {additionPolicy: Allow}}
- {name: pattern, enforcement: Error, configuration: {removalPolicy: Allow}}
- {name: nullable, enforcement: Error, configuration: {additionPolicy: Allow, removalPolicy: Disallow}}
`, []schemaCase{
		{`type: string`, `type: integer`, `type - WARNING - type changed : "string" -> "integer"`},
		{`title: a, enum: [a], pattern: a`, `title: b, maximum: 1, enum: [a, b], nullable: true`, ``},
		{``, `enum: [a]`, `enum - ERROR - enum constraint added when there was none previously : ["a"]`},
		{`pattern: a`, `pattern: b`, `pattern - ERROR - pattern changed : "a" -> "b"`},
		{`nullable: true`, ``, `nullable - ERROR - nullable removed : true -> false`},
	})
}

func TestABadConfigNamesItsFault(t *testing.T) {
	for text, want := range map[string]string{
		"validations:\n- {name: minimun, enforcement: Warn}":                                               `line 2: unknown validation "minimun"`,
		"validations: [{name: unhandled, enforcement: Warn}]":                                              `unknown validation "unhandled"`,
		"validations: [{name: type}]":                                                                      `validation "type" needs an enforcement`,
		"validations: [{name: type, enforcement: warn}]":                                                   `enforcement must be one of Error, Warn, None, not "warn"`,
		"validations: [{name: enum, enforcement: Warn, configuration: {additionPolicy: Maybe}}]":           `additionPolicy must be one of Allow, Disallow`,
		"validations: [{name: enum, enforcement: Warn, configuration: {allowList: [text]}}]":               `an allowList entry must be a map`,
		"validations: [{name: enum, enforcement: Warn, configuration: {allowList: [{apiVersion: v1}]}}]":   `must be GROUP/VERSION, not "v1"`,
		"validations: [{name: enum, enforcement: Warn, configuration: {allowList: {apiVersion: a/b}}}] # ": `"allowList" must be a list, not a map`,
		"conversion: Webhook":                     `conversion must be one of None, Ignore`,
		"conversion: None\n---\nconversion: None": `line 3: a config is one document`,
		"- name: type":                            `a config must be a map`,
	} {
		_, err := configOf(t, text)
		assert.ErrorContains(t, err, want)
	}
}

func TestARemovedSubtreeIsOneLine(t *testing.T) {
	before := widgets(version("v1", `properties: {
      kept: {},
      gone: {type: object, description: "Deprecated: use kept.", default: {}, properties: {a: {enum: [x]}, b: {items: {type: string}}}},
      lost: {type: string, description: Not deprecated.}}`))
	after := widgets(version("v1", `properties: {kept: {}}`))
	for allow, level := range map[bool]compat.Enforcement{false: compat.Error, true: compat.Warn} {
		report := compat.Compare(parse(t, "old.yaml", before), parse(t, "new.yaml", after), compat.Config{AllowRemovalDeprecations: allow})
		assert.Equal(t, []compat.Finding{
			{CRD: "widgets.example.com", Validation: "existingFieldRemoval", Level: level, Message: "removed field : v1.^.spec.gone", Location: "old.yaml:11"},
			{CRD: "widgets.example.com", Validation: "existingFieldRemoval", Level: compat.Error, Message: "removed field : v1.^.spec.lost", Location: "old.yaml:12"},
		}, report.Findings)
	}
}

func TestChangesOutsideTheSchema(t *testing.T) {
	base := strings.NewReplacer(
		"plural: widgets", "plural: widgets, shortNames: [w, wd], categories: [all]",
		"storage: true", `storage: true, subresources: {status: {}, scale: {specReplicasPath: .spec.a}}, `+
			`selectableFields: [{jsonPath: .spec.a}], additionalPrinterColumns: [{name: Age}]`,
	).Replace(widgets(version("v1", ""), version("v2", ""), "  - {name: v0, served: false}\n")) + "  preserveUnknownFields: true\n"
	for _, c := range []struct{ from, to, want string }{
		{"Namespaced", "Cluster", `- scope - ERROR - scope changed : "Namespaced" -> "Cluster"`},
		{"example.com", "example.org", `- names - ERROR - group changed : "example.com" -> "example.org"`},
		{"kind: Widget", "kind: Gadget, singular: widget, listKind: WidgetList", `- names - ERROR - kind changed : "Widget" -> "Gadget"`},
		{"[w, wd]", "[wd, x]", `- shortNameRemoval - ERROR - short names removed : [w]`},
		{"[all]", "[]", `- categoryRemoval - ERROR - categories removed : [all]`},
		{"name: v2", "name: v3", `- versionRemoval - ERROR - version removed : v2`},
		{"v2, served: true", "v2, served: false", `- versionRemoval - ERROR - version no longer served : v2`},
		{"  - {name: v0, served: false}\n", "", ``},
		{"status: {}, ", "", `- subresourceRemoval - ERROR - subresource removed : v1/status`},
		{"ReplicasPath: .spec.a", "ReplicasPath: .spec.b", `- subresourceRemoval - ERROR - subresource changed : v1/scale {"specReplicasPath":".spec.a"} -> {"specReplicasPath":".spec.b"}`},
		{"name: v2", "name: v2, subresources: {status: {}}", `- subresourceAddition - WARNING - subresource added : v2/status`},
		{"{jsonPath: .spec.a}", "", `- selectableFieldRemoval - ERROR - selectable fields removed : v1 [.spec.a]`},
		{"{name: Age}", "", `- printerColumnRemoval - WARNING - printer columns removed : v1 ["Age"]`},
		{"storage: true", "storage: false", `- storageVersion - WARNING - storage version changed : "v1" -> ""`},
		{"  scope:", "  conversion: {strategy: Webhook}\n  scope:", `- conversionStrategy - WARNING - conversion strategy changed : "None" -> "Webhook"`},
		{"  scope:", "  conversion: {strategy: None}\n  scope:", ``},
		{"  preserveUnknownFields: true\n", "", `- preserveUnknownFields - ERROR - unknown fields are no longer preserved : true -> false`},
	} {
		require.Contains(t, base, c.from)
		assert.Equal(t, c.want, lines(t, base, strings.ReplaceAll(base, c.from, c.to), compat.Config{}), c.to)
	}

	assert.Equal(t, `- storedVersionRemoval - ERROR - stored versions removed : [v0]`,
		lines(t, base+"status: {storedVersions: [v1, v0]}", strings.ReplaceAll(base, "v0", "v9"), compat.Config{}))
	gadgets := strings.ReplaceAll(base, "widgets", "gadgets")
	assert.Equal(t, "gadgets.example.com:\n- crdRemoval - ERROR - CRD removed : gadgets.example.com", lines(t, base+"---\n"+gadgets, base, compat.Config{}))
	assert.Empty(t, lines(t, base, gadgets+"---\n"+base, compat.Config{}))
}

func TestServedVersionsAreComparedFromLowerToHigher(t *testing.T) {
	loose, tight := `maxLength: 9, properties: {a: {}}`, `maxLength: 5`
	before := widgets(version("v1alpha1", loose))
	after := widgets(version("v1beta1", tight), version("v1alpha1", loose), version("v1alpha2", loose))
	assert.Equal(t, `- v1alpha1 -> v1beta1 - ^.spec - maxLength - ERROR - maximum decreased : 9 -> 5
- v1alpha1 -> v1beta1 - ^.spec.a - existingFieldRemoval - ERROR - removed field : v1alpha1.^.spec.a
- v1alpha2 -> v1beta1 - ^.spec - maxLength - ERROR - maximum decreased : 9 -> 5
- v1alpha2 -> v1beta1 - ^.spec.a - existingFieldRemoval - ERROR - removed field : v1alpha2.^.spec.a`, lines(t, before, after, compat.Config{}))

	assert.Empty(t, lines(t, after, after, compat.Config{}), "the old CRD had the same differences")
	assert.Empty(t, lines(t, before, strings.Replace(after, "served: true", "served: false", 1), compat.Config{}))

	ignore, err := configOf(t, "conversion: Ignore")
	require.NoError(t, err)
	const webhook = "  conversion: {strategy: Webhook}\n"
	assert.Empty(t, lines(t, before+webhook, after+webhook, ignore))
	assert.NotEmpty(t, lines(t, before, after, ignore))
	assert.NotEmpty(t, lines(t, before+webhook, after+webhook, compat.Config{}))
}
