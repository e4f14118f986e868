// Package validator passes an object through the API server's own pruning,
// defaulting and validation, in the server's order, without a server.
package validator

import (
	"context"
	"slices"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
)

// Validator holds one version's compiled schema.
type Validator struct {
	structural *schema.Structural
	openAPI    validation.SchemaValidator
	rules      *cel.Validator
}

// New compiles a schema, which must be structural.
func New(props *apiextensionsv1.JSONSchemaProps) (*Validator, error) {
	internal := &apiextensions.JSONSchemaProps{}
	if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(props, internal, nil); err != nil {
		return nil, err
	}
	structural, err := schema.NewStructural(internal)
	if err != nil {
		return nil, err
	}
	if errs := schema.ValidateStructural(nil, structural); len(errs) > 0 {
		return nil, errs.ToAggregate()
	}
	structural = structural.DeepCopy()
	if err := defaulting.PruneDefaults(structural); err != nil {
		return nil, err
	}
	openAPI, _, err := validation.NewSchemaValidator(internal)
	if err != nil {
		return nil, err
	}
	return &Validator{structural, openAPI, cel.NewValidator(structural, true, celconfig.PerCallLimit)}, nil
}

// Normalize prunes and defaults an object in place, as happens whenever one is
// read or written. It returns the sorted paths of the unknown fields that it dropped.
func (v *Validator) Normalize(object map[string]any) (pruned []string) {
	pruned = pruning.PruneWithOptions(object, v.structural, true, schema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true})
	defaulting.PruneNonNullableNullsWithoutDefaults(object, v.structural)
	// What is wrong with an embedded resource's metadata, Validate says too.
	_, embedded := objectmeta.CoerceWithOptions(nil, object, v.structural, false, objectmeta.CoerceOptions{ReturnUnknownFieldPaths: true})
	defaulting.Default(object, v.structural)
	pruned = append(pruned, embedded...)
	slices.Sort(pruned)
	return pruned
}

// Validate returns what is wrong with a normalized object. With a previous object
// it is an update, and transition rules run. Nothing is excused for being unchanged.
func (v *Validator) Validate(ctx context.Context, object, previous map[string]any) field.ErrorList {
	errs := validation.ValidateCustomResource(nil, object, v.openAPI)
	errs = append(errs, objectmeta.Validate(ctx, nil, object, v.structural, false)...)
	errs = append(errs, listtype.ValidateListSetsAndMaps(nil, v.structural, object)...)
	if v.rules == nil || slices.ContainsFunc(errs, blocksRules) {
		return errs
	}
	var oldSelf any
	if previous != nil {
		oldSelf = previous
	}
	ruleErrs, _ := v.rules.Validate(ctx, nil, v.structural, object, oldSelf, celconfig.RuntimeCELCostBudget)
	return append(errs, ruleErrs...)
}

// blocksRules reports whether an error breaks the types and sizes that CEL rules rely on.
func blocksRules(err *field.Error) bool {
	return slices.Contains([]field.ErrorType{
		field.ErrorTypeNotSupported, field.ErrorTypeRequired, field.ErrorTypeTooLong, field.ErrorTypeTooMany, field.ErrorTypeTypeInvalid,
	}, err.Type)
}
