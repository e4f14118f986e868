package compat

import (
	"slices"

	"github.com/pitcrew/pitcrew/internal/compat/crd"
)

// maxSteps bounds the search for a proof that one change is harmless.
const maxSteps = 20_000

// budget counts down the steps of a proof. A proof that runs out has failed.
type budget int

func (b *budget) spend() bool {
	*b--
	return *b >= 0
}

func every[T any](items []T, test func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !test(item) })
}

// knowledge is what is certain of a value that is not null and that the old schema
// accepted. Its answers err on one side: true is a proof, and false is no more than doubt.
type knowledge struct {
	// shape is the value's own schema, as opposed to the branches that speak of it.
	shape *crd.Schema
	// closed is set if the value can have no field that shape does not name.
	closed bool
	// passes and fails hold schemas whose verdict on the value is known.
	passes, fails []*crd.Schema
	steps         *budget
}

// and adds a schema that the value passes.
func (k knowledge) and(s *crd.Schema) knowledge {
	k.steps.spend()
	k.passes = append(slices.Clip(k.passes), s)
	if s.Not != nil {
		k.fails = append(slices.Clip(k.fails), s.Not)
	}
	for _, part := range s.AllOf {
		k = k.and(part)
	}
	return k
}

func (k knowledge) some(test func(*crd.Schema) bool) bool { return slices.ContainsFunc(k.passes, test) }

// inner returns what is known of a field or item. Of one that may be null, nothing
// is: a null passes most keywords unseen.
func (k knowledge) inner(at *place) (knowledge, bool) {
	inner := knowledge{shape: at.within(k.shape), steps: k.steps}
	if inner.shape == nil || inner.shape.Nullable {
		return inner, false
	}
	for _, fact := range k.passes {
		if s := at.within(fact); s != nil {
			inner = inner.and(s)
		}
	}
	return inner, true
}

// lacks reports whether the value cannot have a field.
func (k knowledge) lacks(name string) bool { return k.closed && k.shape.Property(name) == nil }

func same(a, b *crd.Schema) bool {
	return a != nil && a.Node != nil && a.Node.Equal(b.Node)
}

// implies reports whether the value passes a branch.
func (k knowledge) implies(want *crd.Schema) bool {
	if !k.steps.spend() {
		return false
	}
	if k.some(func(fact *crd.Schema) bool { return same(fact, want) }) {
		return true
	}
	return k.impliesKeywords(want) &&
		every(want.Properties, func(p crd.Property) bool {
			return k.lacks(p.Name) || k.impliesInner(&place{name: p.Name}, p.Schema)
		}) &&
		(want.Items == nil || k.impliesInner(&place{step: intoItems}, want.Items)) &&
		k.impliesAllOf(want) && k.impliesAnyOf(want) && k.impliesOneOf(want) && k.impliesNot(want)
}

func (k knowledge) impliesInner(at *place, want *crd.Schema) bool {
	if inner, known := k.inner(at); known {
		return inner.implies(want)
	}
	return k.some(func(fact *crd.Schema) bool { return same(at.within(fact), want) })
}

func (k knowledge) impliesKeywords(want *crd.Schema) bool {
	// A structural schema has none of these in a branch.
	if want.Values != nil || want.Closed || want.UniqueItems || want.IntOrString || len(want.Rules) > 0 {
		return false
	}
	for _, size := range sizes {
		least, most := size(want)
		if least != nil && *least > 0 && !k.some(func(s *crd.Schema) bool { known, _ := size(s); return known != nil && *known >= *least }) ||
			most != nil && !k.some(func(s *crd.Schema) bool { _, known := size(s); return known != nil && *known <= *most }) {
			return false
		}
	}
	return every(want.Required, k.has) && every([]func(*crd.Schema) bool{
		func(s *crd.Schema) bool { return want.Type == "" || want.Type == s.Type },
		func(s *crd.Schema) bool { return want.Pattern == "" || want.Pattern == s.Pattern },
		// In a branch, which has no type, a format also refuses most values that are not strings.
		func(s *crd.Schema) bool {
			return want.Format == "" || k.shape.Type == "string" && formatHolds(s, want)
		},
		func(s *crd.Schema) bool {
			return len(want.Enum) == 0 || len(s.Enum) > 0 && len(missing(s.Enum, want.Enum)) == 0
		},
		func(s *crd.Schema) bool { return lowerLimit(s).implies(lowerLimit(want)) && fits(want, want.Minimum) },
		func(s *crd.Schema) bool { return upperLimit(s).implies(upperLimit(want)) && fits(want, want.Maximum) },
		func(s *crd.Schema) bool {
			return want.MultipleOf == nil || s.MultipleOf != nil && divides(*want.MultipleOf, *s.MultipleOf)
		},
	}, k.some)
}

func (k knowledge) has(name string) bool {
	return k.some(func(s *crd.Schema) bool { return s.Requires(name) })
}

// sizes gives, for each type with a size, a schema's bounds on it.
var sizes = map[string]func(*crd.Schema) (least, most *int64){
	"string": func(s *crd.Schema) (_, _ *int64) { return s.MinLength, s.MaxLength },
	"array":  func(s *crd.Schema) (_, _ *int64) { return s.MinItems, s.MaxItems },
	"object": func(s *crd.Schema) (_, _ *int64) { return s.MinProperties, s.MaxProperties },
}

// excludes reports whether the value fails a branch.
func (k knowledge) excludes(branch *crd.Schema) bool {
	if !k.steps.spend() {
		return false
	}
	if slices.ContainsFunc(k.fails, func(failed *crd.Schema) bool { return same(failed, branch) }) ||
		k.some(func(fact *crd.Schema) bool { return contradict(k.shape.Type, fact, branch) }) ||
		k.shape.Type == "object" && k.excludesFields(branch) {
		return true
	}
	// Were the value to pass the branch, it would pass one that it is known to fail.
	assumed := k.and(branch)
	assumed.fails = nil
	return slices.ContainsFunc(k.fails, assumed.implies) ||
		slices.ContainsFunc(branch.AllOf, k.excludes) ||
		len(branch.AnyOf) > 0 && every(branch.AnyOf, k.excludes) ||
		len(branch.OneOf) > 0 && every(branch.OneOf, k.excludes) ||
		branch.Not != nil && k.implies(branch.Not)
}

func (k knowledge) excludesFields(branch *crd.Schema) bool {
	return slices.ContainsFunc(branch.Required, k.lacks) || slices.ContainsFunc(branch.Properties, func(p crd.Property) bool {
		inner, known := k.inner(&place{name: p.Name})
		return known && (k.has(p.Name) || branch.Requires(p.Name)) && inner.excludes(p.Schema)
	})
}

// contradict reports whether no value of a type passes the keywords of both schemas.
func contradict(valueType string, a, b *crd.Schema) bool {
	if size, sized := sizes[valueType]; sized {
		aLeast, aMost := size(a)
		bLeast, bMost := size(b)
		if aLeast != nil && bMost != nil && *aLeast > *bMost || bLeast != nil && aMost != nil && *bLeast > *aMost {
			return true
		}
	}
	if (valueType == "integer" || valueType == "number") && (lowerLimit(a).excludes(upperLimit(b)) || lowerLimit(b).excludes(upperLimit(a))) {
		return true
	}
	// The API server converts a number to the type of each enum value, so only these compare plainly.
	return (valueType == "string" || valueType == "boolean") && len(a.Enum) > 0 && len(b.Enum) > 0 && len(missing(a.Enum, b.Enum)) == len(a.Enum)
}
