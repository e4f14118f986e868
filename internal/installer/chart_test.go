package installer_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/pitcrew/pitcrew/config"
	"github.com/pitcrew/pitcrew/internal/installer"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/replica"
	"github.com/pitcrew/pitcrew/internal/lab/labtest"
)

const (
	chartDir = "../../deploy/chart"
	// everything takes each branch of the templates that the defaults do not.
	everything = "monitoring.serviceMonitor=true,monitoring.prometheusRule=true,monitoring.dashboard=true,monitoring.labels.release=prometheus," +
		"csi.enabled=true,families.dataplane=false,nic.namespace=network,imageMirror=mirror.invalid:5000/cache,imagePullSecrets={pull},ignoreOperators={a/b}," +
		"storage.className=fast,imageService.type=LoadBalancer,imageService.nodePort=30080,imageService.externalIPs={192.0.2.1},extraArgs={--join-token-ttl=1h}," +
		"extraEnv[0].name=A,extraEnv[0].value=b,extraVolumes[0].name=v,extraVolumes[0].secret.secretName=s,extraVolumeMounts[0].name=v,extraVolumeMounts[0].mountPath=/v"
)

func render(t *testing.T, namespace string, values installer.Values) map[string]*unstructured.Unstructured {
	t.Helper()
	manifests, err := installer.Render(t.Context(), namespace, values)
	require.NoError(t, err)
	return parse(t, manifests)
}

func as[T any](t *testing.T, object *unstructured.Unstructured) *T {
	t.Helper()
	require.NotNil(t, object)
	typed := new(T)
	require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(object.Object, typed, true))
	return typed
}

func TestHelmLintsTheChartAndRendersWhatIsEmbedded(t *testing.T) {
	helm := func(args ...string) string {
		c := exec.CommandContext(t.Context(), labtest.Tool(t, "helm"), args...)
		var complaints strings.Builder
		c.Env, c.Stderr = []string{"HOME=" + t.TempDir()}, &complaints
		output, err := c.Output()
		require.NoError(t, err, "%s%s", output, &complaints)
		return string(output)
	}
	helm("lint", "--strict", chartDir)
	helm("lint", "--strict", chartDir, "--set", everything)

	// YAML would read this namespace as a number.
	embedded, err := command(t, "install", "--render", "--namespace", "123", "--set", everything).CombinedOutput()
	require.NoError(t, err, string(embedded))
	objects := parse(t, string(embedded))
	assert.Equal(t, parse(t, helm("template", "pitcrew", chartDir, "--namespace", "123", "--no-hooks", "--set", everything)), objects)
	assert.Contains(t, objects, "ServiceMonitor 123/pitcrew")
	assert.Contains(t, objects, "Role network/pitcrew-manager-nic")
	groups, _, _ := unstructured.NestedSlice(objects["PrometheusRule 123/pitcrew"].Object, "spec", "groups")
	assert.NotEmpty(t, groups)
	dashboard, _, _ := unstructured.NestedString(objects["ConfigMap 123/pitcrew-dashboard"].Object, "data", "pitcrew.json")
	assert.True(t, json.Valid([]byte(dashboard)))
	assert.Len(t, as[appsv1.Deployment](t, objects["Deployment 123/pitcrew"]).Spec.Template.Spec.Volumes, 3)
}

func TestTheChartShipsTheCRDsAndRightsThatTheLabRunsUnder(t *testing.T) {
	chart := render(t, "other", nil)
	lab, err := config.Objects("other")
	require.NoError(t, err)
	for _, object := range lab[1:] {
		shipped := chart[title(object)]
		require.NotNil(t, shipped, title(object))
		shipped.Object["metadata"] = object.Object["metadata"]
		assert.Equal(t, object, shipped)
	}
	crds, err := config.CRDs()
	require.NoError(t, err)
	for _, crd := range crds {
		shipped := as[apiextensionsv1.CustomResourceDefinition](t, chart["CustomResourceDefinition /"+crd.Name])
		assert.Equal(t, crd.Spec, shipped.Spec)
		assert.Equal(t, "keep", shipped.Annotations["helm.sh/resource-policy"])
	}
	assert.True(t, replica.Selector().Matches(labels.Set(as[appsv1.Deployment](t, chart["Deployment other/pitcrew"]).Spec.Template.Labels)))
}

func TestAFamilyThatIsOffHasNoCRDsAndNoRights(t *testing.T) {
	for _, family := range config.AllFamilies() {
		on := config.AllFamilies().Without(config.Families{family})
		for name, object := range render(t, home, installer.FamilyValues(on)) {
			assert.NotContains(t, name, "pitcrew-manager-"+family)
			group, _, _ := unstructured.NestedString(object.Object, "spec", "group")
			assert.NotEqual(t, family, config.FamilyOf(group), name)
			if strings.HasSuffix(object.GetKind(), "Role") {
				for _, rule := range as[rbacv1.ClusterRole](t, object).Rules {
					for _, group := range rule.APIGroups {
						assert.NotEqual(t, family, config.FamilyOf(group), name)
					}
				}
			}
		}
	}
}

func TestNoRoleHasAWildcardOrMayEscalate(t *testing.T) {
	for name, object := range render(t, home, nil) {
		if !strings.HasSuffix(object.GetKind(), "Role") {
			continue
		}
		for _, rule := range as[rbacv1.ClusterRole](t, object).Rules {
			assert.NotContains(t, rule.APIGroups, "*", name)
			assert.NotContains(t, rule.Resources, "*", name)
			assert.NotContains(t, rule.Verbs, "*", name)
			for _, verb := range []string{"escalate", "bind", "impersonate"} {
				if len(rule.ResourceNames) == 0 {
					assert.NotContains(t, rule.Verbs, verb, name)
				}
			}
		}
	}
}

func TestTheChartMirrorsItsImageAsTheManagerDoesOthers(t *testing.T) {
	images := kube.Images{Mirror: "mirror.invalid:5000/cache/"}
	for _, reference := range []string{
		"a.invalid/team/pitcrew:1", "pitcrew:1", "team/pitcrew:1", "docker.io/pitcrew:1", "localhost/pitcrew:1",
		"registry:5000/pitcrew:1@sha256:" + strings.Repeat("0", 64), "mirror.invalid:5000/cache/pitcrew:1",
	} {
		values := installer.ImageValues(reference)
		values["imageMirror"], values["families"] = images.Mirror, installer.FamilyValues(nil)["families"]
		container := as[appsv1.Deployment](t, render(t, home, values)["Deployment "+home+"/pitcrew"]).Spec.Template.Spec.Containers[0]
		assert.Equal(t, images.Mirrored(reference), container.Image)
		assert.Subset(t, container.Args, []string{"--image=" + container.Image, "--image-mirror=" + images.Mirror})
	}
}

func TestValuesAreReadAsPeopleSaveThemAndMistakesAreNamed(t *testing.T) {
	try := func(content string) (string, error) {
		path := filepath.Join(t.TempDir(), "values.yaml")
		require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
		output, err := command(t, "install", "--render", "--families", "gpu", "-f", path).CombinedOutput()
		return string(output), err
	}
	for _, content := range []string{"\ufeff# Ours\r\n---\r\nreplicas: 3\r\n---\r\n", `{"replicas": 3}`} {
		output, err := try(content)
		require.NoError(t, err, output)
		assert.Contains(t, output, "\n  replicas: 3\n")
	}
	for content, message := range map[string]string{"families: {gpus: false}": "gpus", "imageMirror: https://mirror.invalid": "imageMirror", "replicas: [": "values.yaml"} {
		output, err := try(content)
		require.Error(t, err)
		assert.Contains(t, output, message)
	}
}
