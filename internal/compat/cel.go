package compat

import (
	"cmp"
	"slices"
	"strings"

	"github.com/google/cel-go/common"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"github.com/google/cel-go/parser"

	"github.com/pitcrew/pitcrew/internal/compat/crd"
)

// compareRules reports each CEL rule that does not follow from the old rules at its place.
func (d *differ) compareRules(p *place) {
	if len(p.new.Rules) == 0 {
		return
	}
	existed := make(map[crd.Rule]bool, len(p.old.Rules))
	for _, old := range p.old.Rules {
		old.Line = 0
		existed[old] = true
	}
	var known []rule
	for _, next := range p.new.Rules {
		if existed[crd.Rule{Text: next.Text, OptionalOldSelf: next.OptionalOldSelf}] {
			continue
		}
		if known == nil {
			for _, old := range p.old.Rules {
				known = append(known, parseRule(old))
			}
		}
		if wanted := parseRule(next); !wanted.followsFrom(known) {
			noun := "rule"
			if wanted.transition {
				noun = "transition rule"
			}
			d.breaks(p, "cel", "%s added or tightened : %q", noun, next.Text).location = d.to.Location(next.Line)
		}
	}
}

// rule is a parsed CEL rule. Its term is nil if it does not parse.
type rule struct {
	term *term
	// transition is set if the rule reads oldSelf. It then runs only on updates, unless optional.
	transition, optional bool
}

// term is an expression, as far as its direction can be judged.
type term struct {
	// text is the same for expressions that differ only in spacing, quotes, comments and brackets.
	text string
	// operator and operands are set for &&, || and a comparison. A comparison has its literal in bound.
	operator string
	operands []*term
	bound    ref.Val
}

func parseRule(r crd.Rule) rule {
	parsed := rule{optional: r.OptionalOldSelf, transition: strings.Contains(r.Text, "oldSelf")}
	// Without macros, has() and all() stay calls, which can be printed again.
	celParser, err := parser.NewParser(parser.EnableOptionalSyntax(true))
	if err != nil {
		return parsed
	}
	tree, errs := celParser.Parse(common.NewTextSource(r.Text))
	if len(errs.GetErrors()) > 0 {
		return parsed
	}
	parsed.transition = false
	ast.PreOrderVisit(tree.Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		parsed.transition = parsed.transition || e.Kind() == ast.IdentKind && e.AsIdent() == "oldSelf"
	}))
	parsed.term = newTerm(tree.Expr(), tree.SourceInfo())
	return parsed
}

func hasTransitionRule(s *crd.Schema) bool {
	return anySchema(s, func(s *crd.Schema) bool {
		return slices.ContainsFunc(s.Rules, func(r crd.Rule) bool { return parseRule(r).transition })
	})
}

// mirrored maps a comparison to the one that holds with its operands swapped.
var mirrored = map[string]string{
	operators.Less: operators.Greater, operators.LessEquals: operators.GreaterEquals,
	operators.Greater: operators.Less, operators.GreaterEquals: operators.LessEquals,
	operators.Equals: operators.Equals,
}

func newTerm(e ast.Expr, source *ast.SourceInfo) *term {
	t := &term{}
	call := e.AsCall()
	operator, args := call.FunctionName(), call.Args()
	if operator == operators.LogicalAnd || operator == operators.LogicalOr {
		t.operator, t.operands = operator, []*term{newTerm(args[0], source), newTerm(args[1], source)}
		return t
	}
	t.text, _ = parser.Unparse(e, source) // Without a text, a term equals nothing.
	if mirrored[operator] != "" {
		if args[0].Kind() == ast.LiteralKind {
			operator, args = mirrored[operator], []ast.Expr{args[1], args[0]}
		}
		if args[1].Kind() == ast.LiteralKind {
			t.operator, t.operands, t.bound = operator, []*term{newTerm(args[0], source)}, args[1].AsLiteral()
		}
	}
	return t
}

// followsFrom reports whether the rule passes whenever all the known ones do.
func (r rule) followsFrom(known []rule) bool {
	premise := &term{operator: operators.LogicalAnd}
	for _, k := range known {
		// A rule that reads oldSelf says nothing of the requests on which it does not run.
		if k.term != nil && (!k.transition || r.transition && k.optional == r.optional) {
			premise.operands = append(premise.operands, k.term)
		}
	}
	steps := budget(maxSteps)
	return r.term != nil && premise.implies(r.term, &steps)
}

// implies is sound because CEL's && and || absorb an error on either side.
func (t *term) implies(other *term, steps *budget) bool {
	impliedByT := func(o *term) bool { return t.implies(o, steps) }
	impliesOther := func(o *term) bool { return o.implies(other, steps) }
	switch {
	case !steps.spend():
		return false
	case t.sameAs(other):
		return true
	case other.operator == operators.LogicalAnd:
		return every(other.operands, impliedByT)
	case t.operator == operators.LogicalOr:
		return every(t.operands, impliesOther)
	}
	return other.operator == operators.LogicalOr && slices.ContainsFunc(other.operands, impliedByT) ||
		t.operator == operators.LogicalAnd && slices.ContainsFunc(t.operands, impliesOther) ||
		t.bound != nil && other.bound != nil && t.operands[0].sameAs(other.operands[0]) && t.isTighterThan(other)
}

func (t *term) sameAs(other *term) bool { return t.text != "" && t.text == other.text }

// isTighterThan compares two comparisons of one operand with literals.
func (t *term) isTighterThan(other *term) bool {
	comparer, ordered := t.bound.(traits.Comparer)
	if !ordered || t.bound.Type() != other.bound.Type() {
		return false
	}
	order, ordered := comparer.Compare(other.bound).(types.Int)
	if !ordered {
		return false
	}
	have, want := t.operator, other.operator
	if want == operators.Greater || want == operators.GreaterEquals {
		have, want, order = mirrored[have], mirrored[want], -order
	}
	switch sign := cmp.Compare(order, 0); {
	case want == operators.Equals:
		return have == want && sign == 0
	case have == operators.Less:
		return sign <= 0
	case have == operators.LessEquals || have == operators.Equals:
		return sign < 0 || sign == 0 && want == operators.LessEquals
	}
	return false
}
