package compat

import (
	"math"
	"math/big"
	"strconv"

	"k8s.io/kube-openapi/pkg/validation/validate"

	"github.com/pitcrew/pitcrew/internal/compat/crd"
)

func (d *differ) compareBounds(p *place) {
	old, next := p.old, p.new
	compareMinimum(d, p, "minimum", old.Minimum, next.Minimum)
	compareMinimum(d, p, "minLength", old.MinLength, next.MinLength)
	compareMinimum(d, p, "minItems", old.MinItems, next.MinItems)
	compareMinimum(d, p, "minProperties", old.MinProperties, next.MinProperties)
	compareMaximum(d, p, "maximum", old.Maximum, next.Maximum)
	compareMaximum(d, p, "maxLength", old.MaxLength, next.MaxLength)
	compareMaximum(d, p, "maxItems", old.MaxItems, next.MaxItems)
	compareMaximum(d, p, "maxProperties", old.MaxProperties, next.MaxProperties)

	if !old.ExclusiveMinimum && next.ExclusiveMinimum && next.Minimum != nil && !lowerLimit(old).implies(lowerLimit(next)) {
		d.breaks(p, "exclusiveMinimum", "minimum became exclusive : %v", *next.Minimum)
	}
	if !old.ExclusiveMaximum && next.ExclusiveMaximum && next.Maximum != nil && !upperLimit(old).implies(upperLimit(next)) {
		d.breaks(p, "exclusiveMaximum", "maximum became exclusive : %v", *next.Maximum)
	}

	switch {
	case next.MultipleOf == nil, next.Type == "integer" && *next.MultipleOf == 1:
	case old.MultipleOf == nil:
		d.breaks(p, "multipleOf", "multipleOf constraint added when there was none previously : %v", *next.MultipleOf)
	case !divides(*next.MultipleOf, *old.MultipleOf):
		d.breaks(p, "multipleOf", "multipleOf changed : %v -> %v", *old.MultipleOf, *next.MultipleOf)
	}

	d.compareFit(p, "minimum", old.Minimum, next.Minimum)
	d.compareFit(p, "maximum", old.Maximum, next.Maximum)
	d.compareFit(p, "multipleOf", old.MultipleOf, next.MultipleOf)
}

func compareMinimum[T int64 | float64](d *differ, p *place, validation string, old, next *T) {
	switch {
	case next == nil:
	case old == nil:
		d.breaks(p, validation, "minimum constraint added when there was none previously : %v", *next)
	case *next > *old:
		d.breaks(p, validation, "minimum increased : %v -> %v", *old, *next)
	}
}

func compareMaximum[T int64 | float64](d *differ, p *place, validation string, old, next *T) {
	switch {
	case next == nil:
	case old == nil:
		d.breaks(p, validation, "maximum constraint added when there was none previously : %v", *next)
	case *next < *old:
		d.breaks(p, validation, "maximum decreased : %v -> %v", *old, *next)
	}
}

// compareFit reports a bound that the field's type cannot hold. However loose it
// looks, the API server then refuses values that are well within it.
func (d *differ) compareFit(p *place, validation string, old, next *float64) {
	if !fits(p.new, next) && fits(p.old, old) {
		d.breaks(p, validation, "%s does not fit the type, so the API server refuses values within it : %v", validation, *next)
	}
}

func fits(s *crd.Schema, bound *float64) bool {
	if bound == nil {
		return true
	}
	// A whole value is compared as an int64 even where the type is number.
	return math.Abs(*bound) < 1<<63 && validate.IsValueValidAgainstRange(*bound, s.Type, checkedFormat(s), "", "") == nil
}

// limit is a lower bound on numbers. An upper bound is one on their negatives.
type limit struct {
	set, exclusive bool
	value          float64
}

func lowerLimit(s *crd.Schema) limit {
	if s.Minimum == nil {
		return limit{}
	}
	return limit{true, s.ExclusiveMinimum, *s.Minimum}
}

func upperLimit(s *crd.Schema) limit {
	if s.Maximum == nil {
		return limit{}
	}
	return limit{true, s.ExclusiveMaximum, -*s.Maximum}
}

// implies reports whether every number within l is within other. The API server
// holds a whole number against the bound without its fraction, so both must agree.
func (l limit) implies(other limit) bool {
	switch {
	case !other.set || !l.set:
		return !other.set
	case other.exclusive && !l.exclusive:
		return math.Trunc(l.value) > math.Trunc(other.value)
	}
	return l.value >= other.value
}

// excludes reports whether no number is within both l and an opposite limit.
func (l limit) excludes(opposite limit) bool {
	return opposite.set && l.implies(limit{true, !opposite.exclusive, -opposite.value})
}

// divides reports whether every multiple of a number passes as a multiple of factor.
// The API server drops the factor's fraction for a whole value, and below 1 then refuses it.
func divides(factor, number float64) bool {
	if factor == number {
		return true
	}
	whole := factor == math.Trunc(factor) && number == math.Trunc(number)
	if factor <= 0 || !whole && number >= 1 {
		return false
	}
	return new(big.Rat).Quo(decimal(number), decimal(factor)).IsInt()
}

// decimal returns a number as it was written, so that 0.3 is three times 0.1.
func decimal(number float64) *big.Rat {
	exact, _ := new(big.Rat).SetString(strconv.FormatFloat(number, 'g', -1, 64))
	return exact
}
