package compat

import (
	"slices"

	"github.com/pitcrew/pitcrew/internal/compat/crd"
)

// compareJunctors reports an allOf, anyOf, oneOf or not that some old value might fail.
// Branches are matched by what they mean, so their order is of no account.
func (d *differ) compareJunctors(p *place) {
	if next := p.new; len(next.AllOf)+len(next.AnyOf)+len(next.OneOf) == 0 && next.Not == nil {
		return
	}
	steps := budget(maxSteps)
	old := knowledge{shape: p.old, closed: !p.isResource() && !d.keptUnknown(p), steps: &steps}.and(p.old)
	for _, junctor := range []struct {
		keyword string
		holds   func(*crd.Schema) bool
	}{{"allOf", old.impliesAllOf}, {"anyOf", old.impliesAnyOf}, {"oneOf", old.impliesOneOf}, {"not", old.impliesNot}} {
		before, after := p.old.Node.Get(junctor.keyword).JSON(), p.new.Node.Get(junctor.keyword).JSON()
		switch {
		case before == after || junctor.holds(p.new):
		case before == "":
			d.breaks(p, junctor.keyword, "%s constraint added when there was none previously : %s", junctor.keyword, after)
		default:
			d.breaks(p, junctor.keyword, "%s constraint may reject values that it allowed : %s -> %s", junctor.keyword, before, after)
		}
	}
}

func (k knowledge) impliesAllOf(want *crd.Schema) bool { return every(want.AllOf, k.implies) }

func (k knowledge) impliesAnyOf(want *crd.Schema) bool {
	some := func(k knowledge) bool { return slices.ContainsFunc(want.AnyOf, k.implies) }
	return len(want.AnyOf) == 0 || some(k) || k.inEveryCase(some)
}

func (k knowledge) impliesOneOf(want *crd.Schema) bool {
	exactlyOne := func(k knowledge) bool {
		chosen := slices.IndexFunc(want.OneOf, k.implies)
		return chosen >= 0 && every(want.OneOf[:chosen], k.excludes) && every(want.OneOf[chosen+1:], k.excludes)
	}
	return len(want.OneOf) == 0 || exactlyOne(k) || k.inEveryCase(exactlyOne)
}

func (k knowledge) impliesNot(want *crd.Schema) bool { return want.Not == nil || k.excludes(want.Not) }

// inEveryCase splits on a choice that the value is known to have made, and reports
// whether a claim holds whichever way it went.
func (k knowledge) inEveryCase(claim func(knowledge) bool) bool {
	as := func(branch *crd.Schema) bool { return claim(k.and(branch)) }
	if k.shape.IntOrString && as(&crd.Schema{Type: "integer"}) && as(&crd.Schema{Type: "string"}) {
		return true
	}
	return slices.ContainsFunc(k.passes, func(fact *crd.Schema) bool {
		if len(fact.AnyOf) > 0 && every(fact.AnyOf, as) {
			return true
		}
		for i, branch := range fact.OneOf {
			chosen := k.and(branch)
			chosen.fails = slices.Concat(chosen.fails, fact.OneOf[:i], fact.OneOf[i+1:])
			if !claim(chosen) {
				return false
			}
		}
		return len(fact.OneOf) > 0
	})
}
