package compat_test

import (
	"flag"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	crdvalidation "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/pitcrew/pitcrew/internal/compat"
	"github.com/pitcrew/pitcrew/internal/compat/crd"
	"github.com/pitcrew/pitcrew/internal/compat/validator"
)

var (
	schemaCount = flag.Int("schemas", 800, "how many schemas the property tests generate")
	firstSeed   = flag.Int("seed", 0, "the seed of the first schema")
)

// subject is a schema for spec that the API server would install.
type subject struct {
	spec      *props
	crd       *crd.CRD
	validator *validator.Validator
}

func definitionOf(spec *props) *apiextensionsv1.CustomResourceDefinition {
	definition := &apiextensionsv1.CustomResourceDefinition{
		ObjectMeta: metav1.ObjectMeta{Name: "widgets.example.com"},
		Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: "example.com",
			Scope: apiextensionsv1.NamespaceScoped,
			Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: "Widget", Plural: "widgets"},
			Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{
				Name: "v1", Served: true, Storage: true,
				Schema: &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: &props{Type: "object", Properties: map[string]props{"spec": *spec}}},
			}},
		},
	}
	apiextensionsv1.SetDefaults_CustomResourceDefinition(definition)
	return definition
}

func installable(t *testing.T, spec *props) bool {
	var internal apiextensions.CustomResourceDefinition
	require.NoError(t, apiextensionsv1.Convert_v1_CustomResourceDefinition_To_apiextensions_CustomResourceDefinition(definitionOf(spec), &internal, nil))
	return len(crdvalidation.ValidateCustomResourceDefinition(t.Context(), &internal)) == 0
}

func newSubject(t *testing.T, spec *props) subject {
	definition := definitionOf(spec)
	parsed, err := crd.FromObject("generated", definition)
	require.NoError(t, err)
	compiled, err := validator.New(definition.Spec.Versions[0].Schema.OpenAPIV3Schema)
	require.NoError(t, err)
	return subject{spec, parsed, compiled}
}

// mutant returns a changed copy of a schema, or nil if it is no different or not installable.
func mutant(t *testing.T, g generator, spec *props, changes int) *props {
	changed := spec.DeepCopy()
	for range changes {
		g.mutate(changed)
	}
	if string(raw(changed).Raw) == string(raw(spec).Raw) || !installable(t, changed) {
		return nil
	}
	return changed
}

func generate(t *testing.T, seed int) (generator, subject) {
	g := generator{Rand: rand.New(rand.NewPCG(uint64(seed), 0))}
	keywords := slices.Concat(valueKeywords, structureKeywords, []string{"cel", "oneOf", "listType", "field", "field"})
	for range 1 + g.IntN(3) {
		g.focus = append(g.focus, pick(g, keywords...))
	}
	spec := new(g.schema(g.IntN(3)))
	// Some keywords need a shape that chance seldom gives.
	switch g.focus[0] {
	case "listType":
		item := pick(g, g.schema(1), props{Type: "object", Properties: map[string]props{"a": g.schema(0), "b": {Type: "boolean"}}})
		spec = &props{Type: "array", Items: &apiextensionsv1.JSONSchemaPropsOrArray{Schema: &item}}
	case "bound", "exclusive", "multipleOf":
		spec = &props{Type: pick(g, "integer", "number")}
	case "additional", "preserve":
		g.focus = append(g.focus, "additional", "preserve", "field")
		spec = &props{Type: "object"}
	case "default":
		g.focus = append(g.focus, pick(g, "cel", "size", "oneOf", "not"))
		spec = &props{Type: "object", Properties: map[string]props{"a": g.schema(0), "b": g.schema(1)}}
	}
	for range g.IntN(8) {
		if changed := mutant(t, g, spec, 1); changed != nil {
			spec = changed
		}
	}
	return g, newSubject(t, spec)
}

// stored returns distinct objects that the subject accepts, as they would be stored.
func (s subject) stored(t *testing.T, g generator) []map[string]any {
	var objects []map[string]any
	seen := map[string]bool{}
	for try := 0; try < 150 && len(objects) < 40; try++ {
		object := map[string]any{"apiVersion": "example.com/v1", "kind": "Widget"}
		if try > 0 {
			object["spec"] = g.value(s.spec)
		}
		s.validator.Normalize(object)
		if text := string(raw(object).Raw); !seen[text] {
			seen[text] = true
			if len(s.validator.Validate(t.Context(), object, nil)) == 0 {
				objects = append(objects, object)
			}
		}
	}
	return objects
}

// harm describes an object that next prunes or rejects, or an update that only next refuses.
func harm(t *testing.T, old, next subject, objects []map[string]any) string {
	read := make([]map[string]any, len(objects))
	for i, object := range objects {
		read[i] = runtime.DeepCopyJSON(object)
		if pruned := next.validator.Normalize(read[i]); len(pruned) > 0 {
			return string(raw(object).Raw) + " loses " + pruned[0]
		}
		if errs := next.validator.Validate(t.Context(), read[i], nil); len(errs) > 0 {
			return string(raw(object).Raw) + " is rejected: " + errs[0].Error()
		}
	}
	for i := range objects {
		for _, j := range []int{i, (i + 1) % len(objects)} {
			if errs := next.validator.Validate(t.Context(), read[i], read[j]); len(errs) > 0 && len(old.validator.Validate(t.Context(), objects[i], objects[j])) == 0 {
				return string(raw(objects[j]).Raw) + " cannot become " + string(raw(objects[i]).Raw) + ": " + errs[0].Error()
			}
		}
	}
	return ""
}

// objectors returns the validations that report an error under the default config.
func objectors(old, next subject) []string {
	names := map[string]bool{}
	for _, finding := range compat.Compare([]*crd.CRD{old.crd}, []*crd.CRD{next.crd}, compat.Config{}).Findings {
		if finding.Level == compat.Error {
			names[finding.Validation] = true
		}
	}
	return slices.Sorted(maps.Keys(names))
}

func TestAChangeThatHarmsAnObjectIsAnError(t *testing.T) {
	t.Parallel()
	var changes, harmful, passed, missed int
	soleGuard := map[string]int{}
	for seed := *firstSeed; seed < *firstSeed+*schemaCount && missed < 10; seed++ {
		g, old := generate(t, seed)
		objects := old.stored(t, g)
		for range 12 {
			spec := mutant(t, g, old.spec, pick(g, 1, 1, 1, 2))
			if spec == nil {
				continue
			}
			next := newSubject(t, spec)
			witness, errors := harm(t, old, next, objects), objectors(old, next)
			changes++
			if len(errors) == 0 {
				passed++
			}
			if witness == "" {
				continue
			}
			harmful++
			if len(errors) == 0 {
				missed++
				t.Errorf("seed %d: no error is reported\nold %s\nnew %s\n%s", seed, raw(old.spec).Raw, raw(spec).Raw, witness)
			}
			if len(errors) == 1 {
				soleGuard[errors[0]]++
			}
		}
	}
	t.Logf("%d changes: %d harmed an object, and %d passed as compatible. Sole guards: %v", changes, harmful, passed, soleGuard)
	if t.Failed() {
		return
	}

	// The test can fail: without any one of these validations, it would have.
	for _, name := range []string{
		"existingFieldRemoval", "fieldAddition", "type", "required", "enum", "default", "pattern", "format", "cel",
		"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf",
		"minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties",
		"listType", "listMapKeys", "preserveUnknownFields", "embeddedResource", "additionalProperties", "allOf", "anyOf", "oneOf", "not",
	} {
		assert.Positive(t, soleGuard[name], "no generated change depends on %s", name)
	}
	assert.Greater(t, passed, changes/10, "calling everything an error must not pass")
}

// loosen widens or drops bounds and adds optional fields throughout a schema.
func loosen(g generator, s *props, keepsUnknown bool) {
	for _, size := range []**int64{&s.MinLength, &s.MinItems, &s.MinProperties} {
		if *size != nil {
			*size = maybe(g, max(0, **size-1), **size)
		}
	}
	for _, size := range []**int64{&s.MaxLength, &s.MaxItems, &s.MaxProperties} {
		if *size != nil {
			*size = maybe(g, **size+1, **size)
		}
	}
	if s.Minimum != nil {
		s.Minimum, s.ExclusiveMinimum = maybe(g, *s.Minimum-1, *s.Minimum), s.ExclusiveMinimum && g.IntN(2) == 0
	}
	if s.Maximum != nil {
		s.Maximum, s.ExclusiveMaximum = maybe(g, *s.Maximum+1, *s.Maximum), s.ExclusiveMaximum && g.IntN(2) == 0
	}
	keepsUnknown = keepsUnknown || s.XPreserveUnknownFields != nil
	for _, name := range slices.Sorted(maps.Keys(s.Properties)) {
		if field := s.Properties[name]; name != "metadata" {
			loosen(g, &field, false)
			s.Properties[name] = field
		}
	}
	switch {
	case s.Items != nil:
		loosen(g, s.Items.Schema, keepsUnknown)
	case s.AdditionalProperties != nil && s.AdditionalProperties.Schema != nil:
		loosen(g, s.AdditionalProperties.Schema, false)
	case s.Type == "object" && s.AdditionalProperties == nil && !keepsUnknown:
		field := g.schema(1)
		field.Required = slices.Sorted(maps.Keys(field.Properties))
		setField(s, "added", field)
	}
}

func TestLooserBoundsAndOptionalFieldsAreCompatible(t *testing.T) {
	t.Parallel()
	changed := 0
	for seed := *firstSeed; seed < *firstSeed+*schemaCount; seed++ {
		g, old := generate(t, seed)
		spec := old.spec.DeepCopy()
		loosen(g, spec, false)
		if string(raw(spec).Raw) != string(raw(old.spec).Raw) {
			changed++
			require.Empty(t, objectors(old, newSubject(t, spec)), "seed %d\nold %s\nnew %s", seed, raw(old.spec).Raw, raw(spec).Raw)
		}
	}
	assert.Greater(t, changed, *schemaCount/10)
}
