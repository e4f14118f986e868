package config_test

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pitcrew/pitcrew/config"
	"github.com/pitcrew/pitcrew/internal/lab/labtest"
)

func TestObjectsMoveToTheNamespace(t *testing.T) {
	// YAML would read this name as a number.
	objects, err := config.Objects("123")
	require.NoError(t, err)
	var names []string
	for _, object := range objects {
		names = append(names, object.GetKind()+" "+object.GetNamespace()+"/"+object.GetName())
		data, err := object.MarshalJSON()
		require.NoError(t, err)
		assert.NotContains(t, string(data), "dpf-operator-system")
	}
	assert.Equal(t, "Namespace /123", names[0])
	assert.Subset(t, names, []string{
		"ServiceAccount 123/pitcrew",
		"ServiceAccount 123/pitcrew-services",
		"ClusterRole /pitcrew",
		"ClusterRoleBinding /pitcrew",
		"Role 123/pitcrew",
		"RoleBinding 123/pitcrew",
		"ClusterRole /pitcrew-manager-dpu",
		"ClusterRoleBinding /pitcrew-manager-dpu",
		"ValidatingAdmissionPolicy /pitcrew-dpu-agent",
		"ValidatingAdmissionPolicyBinding /pitcrew-dpu-agent",
	})
}

func TestEveryKindButTheCoordinatorsIsInAFamily(t *testing.T) {
	crds, err := config.CRDs()
	require.NoError(t, err)
	for _, crd := range crds {
		assert.Equal(t, crd.Spec.Group != "maintenance.pitcrew.dev", config.AllFamilies().Covers(crd.Spec.Group), crd.Name)
	}
}

func TestEveryKindCanBePickedByName(t *testing.T) {
	crds, err := config.CRDs()
	require.NoError(t, err)
	for _, crd := range crds {
		picked, err := config.CRDsOf(crd.Spec.Names.Kind)
		require.NoError(t, err)
		require.Len(t, picked, 1, crd.Name)
		assert.Equal(t, crd.Name, picked[0].Name)
	}
}

func TestAnUnknownFamilyIsNamed(t *testing.T) {
	families, err := config.ParseFamilies([]string{"gpu", "dpu", "gpu"})
	require.NoError(t, err)
	assert.Equal(t, config.Families{config.DPU, config.GPU}, families)
	_, err = config.ParseFamilies([]string{"nic", "fpga"})
	assert.EqualError(t, err, `there is no API family "fpga"; there are dpu, nic, gpu, dataplane`)
}

func TestObjectsRefuseABadNamespace(t *testing.T) {
	for _, namespace := range []string{"", "A", "a\nkind: Secret"} {
		_, err := config.Objects(namespace)
		assert.ErrorContains(t, err, "RFC 1123")
	}
}

func TestCRDsConformToTheReference(t *testing.T) {
	tool := filepath.Join(labtest.ReferenceDir(t), "tools", "api-conformance")
	python := labtest.Tool(t, "python3")
	if exec.CommandContext(t.Context(), python, "-c", "import yaml").Run() != nil {
		python = labtest.Tool(t, "/usr/bin/python3") // The one that distributions install PyYAML for.
	}
	output, err := exec.CommandContext(t.Context(), python, tool, "crd", "--all").CombinedOutput()
	require.NoError(t, err, "%s", output)
	assert.Contains(t, string(output), "42/42 kinds")
}
