package e2e_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/pitcrew/pitcrew/config"
	"github.com/pitcrew/pitcrew/internal/compat/live"
	"github.com/pitcrew/pitcrew/internal/lab/labtest"
)

func resourceOf(cluster *rest.Config, apiVersion, kind string) dynamic.NamespaceableResourceInterface {
	cluster = rest.CopyConfig(cluster)
	cluster.QPS = -1
	return dynamic.NewForConfigOrDie(cluster).Resource(schema.FromAPIVersionAndKind(apiVersion, kind).GroupVersion().WithResource(strings.ToLower(kind) + "s"))
}

// create makes the objects of a manifest, and waits for their CRD to be served.
func create(ctx context.Context, cluster *rest.Config, manifest string) error {
	for text := range strings.SplitSeq(manifest, "---\n") {
		object := &unstructured.Unstructured{}
		if err := yaml.Unmarshal([]byte(text), object); err != nil {
			return err
		}
		resource := resourceOf(cluster, object.GetAPIVersion(), object.GetKind()).Namespace(object.GetNamespace())
		var last error
		err := wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
			_, last = resource.Create(ctx, object, metav1.CreateOptions{})
			return !apierrors.IsNotFound(last), nil
		})
		if err != nil || last != nil {
			return errors.Join(err, last)
		}
	}
	return nil
}

func things(group, spec string) string {
	return fmt.Sprintf(`apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: things.%s}
spec:
  group: %[1]s
  scope: Cluster
  names: {kind: Thing, plural: things}
  versions:
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, %s}}}}}
`, group, spec)
}

func thing(group, name, spec string) string {
	return fmt.Sprintf("---\n{apiVersion: %s/v1, kind: Thing, metadata: {name: %s}, spec: {%s}}\n", group, name, spec)
}

func typed(t *testing.T, manifest string) []*apiextensionsv1.CustomResourceDefinition {
	crd := &apiextensionsv1.CustomResourceDefinition{}
	require.NoError(t, yaml.UnmarshalStrict([]byte(manifest), crd))
	return []*apiextensionsv1.CustomResourceDefinition{crd}
}

func TestTheAPIServerDoesWhatTheLiveCheckForetold(t *testing.T) {
	t.Parallel()
	const group = "foretold.example.com"
	cluster := labtest.Cluster(t)
	manifest := things(group, `properties: {size: {type: integer}, low: {type: integer}, address: {type: string}, gone: {type: string},
      replicas: {type: integer}, tags: {type: array, items: {type: string}}, note: {type: string, nullable: true}}`)
	specs := map[string]string{
		"fine": `size: 1, tags: [a, b], note: null`, "large": `size: 11`, "missing": ``, "format": `size: 1, address: s3cret`,
		"pruned": `size: 1, gone: s3cret`, "twice": `size: 1, tags: [s3cret, s3cret]`, "rule": `size: 1, low: 2`, "scale": `size: 1, replicas: -1`,
	}
	for name, spec := range specs {
		manifest += thing(group, name, spec)
	}
	require.NoError(t, create(t.Context(), cluster, manifest))

	next := typed(t, things(group, `required: [size, mode], x-kubernetes-validations: [{rule: "!has(self.low) || self.low < self.size", message: low is too high}],
      properties: {size: {type: integer, maximum: 10}, low: {type: integer}, address: {type: string, format: ipv4}, mode: {type: string, default: a},
      replicas: {type: integer}, tags: {type: array, x-kubernetes-list-type: set, items: {type: string}}, note: {type: string}}`))
	next[0].Spec.Versions[0].Subresources = &apiextensionsv1.CustomResourceSubresources{
		Scale: &apiextensionsv1.CustomResourceSubresourceScale{SpecReplicasPath: ".spec.replicas", StatusReplicasPath: ".status.replicas"},
	}
	result, err := live.Check(t.Context(), cluster, next)
	require.NoError(t, err)
	assert.Equal(t, len(specs), result.Objects)
	foretold := map[string]string{}
	for _, problem := range result.Problems {
		foretold[problem.Object] += problem.Message
	}
	assert.Equal(t, map[string]string{
		"large":   "would be rejected : spec.size: Invalid value: spec.size in body should be less than or equal to 10",
		"missing": "would be rejected : spec.size: Required value",
		"format":  "would be rejected : spec.address: Invalid value: spec.address in body must be of type ipv4",
		"pruned":  "would be pruned : spec.gone",
		"twice":   "would be rejected : spec.tags[1]: Duplicate value",
		"rule":    "would be rejected : spec: Invalid value: low is too high",
		"scale":   "would be rejected : .spec.replicas: Invalid value: the scale subresource needs a non-negative 32-bit integer",
	}, foretold)
	require.ErrorContains(t, live.Guard(t.Context(), cluster, next), "things."+group+" v1 pruned: would be pruned : spec.gone")

	replace(t, cluster, next[0])
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		var refused []string
		for name, spec := range specs {
			object := &unstructured.Unstructured{}
			require.NoError(c, yaml.Unmarshal([]byte(thing(group, name+"-again", spec)), object))
			options := metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}, FieldValidation: metav1.FieldValidationStrict}
			if _, err := resourceOf(cluster, group+"/v1", "Thing").Create(t.Context(), object, options); apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) {
				refused = append(refused, name)
			} else {
				require.NoError(c, err)
			}
		}
		assert.ElementsMatch(c, slices.Collect(maps.Keys(foretold)), refused)
	}, time.Minute, 100*time.Millisecond)

	// What the installed CRD rejects as well must not block every later upgrade.
	require.EventuallyWithT(t, func(c *assert.CollectT) { assert.NoError(c, live.Guard(t.Context(), cluster, next)) }, time.Minute, 100*time.Millisecond)
	result, err = live.Check(t.Context(), cluster, next)
	require.NoError(t, err)
	assert.Contains(t, result.Problems, live.Problem{
		CRD: "things." + group, Version: "v1", Object: "missing", Message: "already invalid : spec.size: Required value", Advisory: true,
	})
}

func replace(t *testing.T, cluster *rest.Config, crd *apiextensionsv1.CustomResourceDefinition) {
	versions, err := yaml.Marshal(map[string]any{"spec": map[string]any{"versions": crd.Spec.Versions}})
	require.NoError(t, err)
	patch, err := yaml.YAMLToJSON(versions)
	require.NoError(t, err)
	_, err = resourceOf(cluster, crd.APIVersion, crd.Kind).Patch(t.Context(), crd.Name, types.MergePatchType, patch, metav1.PatchOptions{})
	require.NoError(t, err)
}

func TestTheLiveCheckReadsEveryPageAndNewVersions(t *testing.T) {
	t.Parallel()
	const group, count = "paged.example.com", 260
	cluster := labtest.Cluster(t)
	installed := things(group, `properties: {size: {type: integer}}`)
	manifest := installed
	for i := range count {
		manifest += thing(group, fmt.Sprintf("t%03d", i), "size: 1")
	}
	require.NoError(t, create(t.Context(), cluster, manifest))
	require.NoError(t, live.Guard(t.Context(), cluster, typed(t, installed)))

	next := typed(t, installed+"  - {name: v2, served: true, storage: false, schema: {openAPIV3Schema: {type: object}}}\n")
	err := live.Guard(t.Context(), cluster, next)
	require.ErrorContains(t, err, "v2 t000: would be pruned : spec\n")
	require.ErrorContains(t, err, fmt.Sprintf("and %d more", count-20))

	next[0].Spec.Conversion = &apiextensionsv1.CustomResourceConversion{Strategy: apiextensionsv1.WebhookConverter}
	result, err := live.Check(t.Context(), cluster, next)
	require.NoError(t, err)
	assert.Equal(t, live.Result{Objects: count, Problems: []live.Problem{{
		CRD: "things." + group, Version: "v2", Object: "*", Advisory: true, Message: "not checked : the cluster cannot yet convert objects to this version",
	}}}, result)

	next[0].Spec.Versions = next[0].Spec.Versions[1:]
	require.ErrorContains(t, live.Guard(t.Context(), cluster, next), "the cluster serves no version")
	require.ErrorContains(t, live.Guard(t.Context(), cluster, typed(t, things(group, `properties: {size: {}}`))), "the API server would refuse the schema")
}

func TestOurOwnCRDsPassTheGuard(t *testing.T) {
	t.Parallel()
	crds, err := config.CRDs()
	require.NoError(t, err)
	require.NoError(t, live.Guard(t.Context(), labtest.Cluster(t), append(crds, typed(t, things("absent.example.com", ""))...)))
}
