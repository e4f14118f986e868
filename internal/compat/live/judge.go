package live

import (
	"context"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/pitcrew/pitcrew/internal/compat/validator"
)

// judge tries objects against one version of a CRD.
type judge struct {
	validator  *validator.Validator
	apiVersion string
	scale      *apiextensionsv1.CustomResourceSubresourceScale
	prunes     bool
}

func newJudge(crd *apiextensionsv1.CustomResourceDefinition, version *apiextensionsv1.CustomResourceDefinitionVersion) (*judge, error) {
	if version.Schema == nil || version.Schema.OpenAPIV3Schema == nil {
		return nil, errors.New("there is none")
	}
	compiled, err := validator.New(version.Schema.OpenAPIV3Schema)
	if err != nil {
		return nil, err
	}
	j := &judge{validator: compiled, apiVersion: crd.Spec.Group + "/" + version.Name, prunes: !crd.Spec.PreserveUnknownFields}
	if version.Subresources != nil {
		j.scale = version.Subresources.Scale
	}
	return j, nil
}

// try changes the object as reading it would, and validates it as creating it would.
func (j *judge) try(ctx context.Context, object map[string]any) (pruned, rejected []string) {
	object["apiVersion"] = j.apiVersion
	if j.prunes {
		pruned = j.validator.Normalize(object)
	}
	for _, err := range append(j.validator.Validate(ctx, object, nil), j.validateScale(object)...) {
		rejected = append(rejected, withoutValue(err))
	}
	slices.Sort(rejected)
	return pruned, slices.Compact(rejected)
}

// validateScale repeats a check that the API server has only in a package that links etcd's client.
func (j *judge) validateScale(object map[string]any) (errs field.ErrorList) {
	if j.scale == nil {
		return nil
	}
	keys := func(path string) []string { return strings.Split(strings.TrimPrefix(path, "."), ".") }
	for _, path := range []string{j.scale.SpecReplicasPath, j.scale.StatusReplicasPath} {
		if replicas, _, err := unstructured.NestedInt64(object, keys(path)...); err != nil || replicas < 0 || replicas > math.MaxInt32 {
			errs = append(errs, field.Invalid(field.NewPath(path), nil, "the scale subresource needs a non-negative 32-bit integer"))
		}
	}
	if path := j.scale.LabelSelectorPath; path != nil {
		if _, _, err := unstructured.NestedString(object, keys(*path)...); err != nil {
			errs = append(errs, field.Invalid(field.NewPath(*path), nil, "the scale subresource needs a string"))
		}
	}
	return errs
}

// withoutValue words an error as the API server does, but for the value that it quotes.
func withoutValue(err *field.Error) string {
	detail := err.Detail
	if value, isText := err.BadValue.(string); isText {
		detail = strings.TrimSuffix(detail, ": "+strconv.Quote(value))
	}
	parts := []string{err.Field, err.Type.String(), detail}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" || part == "<nil>" }), ": ")
}
