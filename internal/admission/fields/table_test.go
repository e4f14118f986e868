package fields

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/pitcrew/pitcrew/config"
)

// leaves returns the path of every field that has no fields of its own.
func leaves(path string, schema *apiextensionsv1.JSONSchemaProps) []string {
	if schema.Items != nil {
		return leaves(path+eachItem, schema.Items.Schema)
	}
	if len(schema.Properties) == 0 {
		return []string{path}
	}
	var paths []string
	for name, child := range schema.Properties {
		paths = append(paths, leaves(path+"."+name, &child)...)
	}
	return paths
}

func TestEverySpecFieldEitherActsOrWarns(t *testing.T) {
	crds, err := config.CRDs()
	require.NoError(t, err)
	schemas := schemasByKind(crds)
	require.Len(t, table, len(schemas), "the table needs one entry for each CRD")
	for _, k := range table {
		require.Contains(t, schemas, k.name)
		listed := slices.Clone(k.acts)
		for _, entry := range k.inert {
			listed = append(listed, entry.path)
		}
		for _, path := range listed {
			assert.NotNil(t, lookUp(schemas[k.name], path), "%s has no field %s", k.name, path)
		}
		for _, leaf := range leaves("spec", lookUp(schemas[k.name], "spec")) {
			covering := slices.DeleteFunc(slices.Clone(listed), func(path string) bool {
				return leaf != path && !strings.HasPrefix(leaf, path+".") && !strings.HasPrefix(leaf, path+eachItem)
			})
			assert.Len(t, covering, 1, "%s %s must be in the table exactly once", k.name, leaf)
		}
	}
}

func TestTheCompatibilityPageListsTheTable(t *testing.T) {
	page, err := os.ReadFile("../../../docs/compatibility.md")
	require.NoError(t, err)
	updated, err := UpdatePage(string(page))
	require.NoError(t, err)
	assert.Equal(t, updated, string(page), "run make generate")
	assert.Contains(t, updated, "| `spec.bmcIP` | the address comes from the DPUDevice |")
}

func TestAPageWithoutMarksIsRefused(t *testing.T) {
	for _, page := range []string{"", beginMark, endMark, endMark + beginMark} {
		_, err := UpdatePage(page)
		assert.ErrorContains(t, err, "the page needs the line")
	}
}
