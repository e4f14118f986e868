package compat

import (
	"slices"
	"strings"

	"github.com/pitcrew/pitcrew/internal/compat/crd"
)

// step is the way from a schema to one inside it.
type step uint8

const (
	intoProperty step = iota
	intoItems
	intoValues
)

// place is one path, with its schema on each side. A side that lacks it is nil.
type place struct {
	parent   *place
	step     step
	name     string
	old, new *crd.Schema
}

// child returns the place one step further in.
func (p *place) child(step step, name string) *place {
	c := &place{parent: p, step: step, name: name}
	c.old, c.new = c.within(p.old), c.within(p.new)
	return c
}

// within takes the place's last step in any schema.
func (p *place) within(s *crd.Schema) *crd.Schema {
	switch {
	case s == nil:
		return nil
	case p.step == intoItems:
		return s.Items
	case p.step == intoValues:
		return s.Values
	}
	return s.Property(p.name)
}

// String spells the path like "^.spec.ports[*].name".
func (p *place) String() string {
	var steps []string
	for ; p.parent != nil; p = p.parent {
		steps = append(steps, p.spellings()[0])
	}
	slices.Reverse(steps)
	return "^" + strings.Join(steps, "")
}

// spellings are ours for the last step, and then that of crdify's main branch.
func (p *place) spellings() []string {
	switch p.step {
	case intoItems:
		return []string{"[*]", ".items"}
	case intoValues:
		return []string{"[*]", ".additionalProperties"}
	default:
		return []string{"." + p.name}
	}
}

// isSpelled reports whether a path without its "^" names this place.
func (p *place) isSpelled(path string) bool {
	if p.parent == nil {
		return path == ""
	}
	for _, spelling := range p.spellings() {
		if rest, found := strings.CutSuffix(path, spelling); found {
			return p.parent.isSpelled(rest)
		}
	}
	return false
}

// underRule reports whether a CEL rule of the new schema can read the value.
func (p *place) underRule() bool {
	return p != nil && (len(p.new.Rules) > 0 || p.parent.underRule())
}

// preserves reports whether a side keeps unknown fields here. Items inherit that from their list.
func (p *place) preserves(side func(*place) *crd.Schema) bool {
	s := side(p)
	return s != nil && (s.PreserveUnknownFields || p.step == intoItems && p.parent.preserves(side))
}

func oldSide(p *place) *crd.Schema { return p.old }
func newSide(p *place) *crd.Schema { return p.new }

// isResource reports whether the old schema had a whole object here, whose
// apiVersion, kind and metadata the API server keeps without being told.
func (p *place) isResource() bool {
	return p.parent == nil || p.old != nil && p.old.EmbeddedResource
}
