package compat

import (
	"cmp"
	"slices"
)

// compareTopology judges what makes a list's items distinct, and how server-side
// apply merges. A change that rejects nothing still alters who owns what, so it is
// advisory; but for lists, CEL's == and + follow the type as well.
func (d *differ) compareTopology(p *place) {
	old, next := p.old, p.new
	if !old.UniqueItems && next.UniqueItems {
		d.breaks(p, "uniqueItems", "uniqueItems added : false -> true")
	}

	switch from, to := cmp.Or(old.ListType, "atomic"), cmp.Or(next.ListType, "atomic"); {
	case from != to:
		looser := to == "atomic" || from == "map" && to == "set"
		d.breaks(p, "listType", "list type changed : %q -> %q", from, to).advisory = looser && !p.touchesRule()
	case !slices.Equal(old.ListMapKeys, next.ListMapKeys):
		looser := len(missing(old.ListMapKeys, next.ListMapKeys)) == 0
		d.breaks(p, "listMapKeys", "list map keys changed : %v -> %v", old.ListMapKeys, next.ListMapKeys).advisory = looser && !p.touchesRule()
	}

	if from, to := cmp.Or(old.MapType, "granular"), cmp.Or(next.MapType, "granular"); from != to {
		// In an atomic map, one applier's fields replace every other's.
		d.breaks(p, "mapType", "map type changed : %q -> %q", from, to).advisory = to == "granular"
	}
}

// touchesRule reports whether a list's topology matters to a CEL rule: one that reads
// the list, or one inside it that finds an item's oldSelf by its keys.
func (p *place) touchesRule() bool {
	return p.underRule() || hasTransitionRule(p.new.Items)
}

// comparePruning judges the keywords that decide which fields are kept.
func (d *differ) comparePruning(p *place) {
	old, next := p.old, p.new
	if old.PreserveUnknownFields && !p.preserves(newSide) {
		d.breaks(p, "preserveUnknownFields", "unknown fields are no longer preserved : true -> false").prunes = true
	}

	switch {
	case old.IntOrString && !next.IntOrString:
		d.breaks(p, "intOrString", "int-or-string removed : true -> false")
	case !old.IntOrString && next.IntOrString && old.Type != "integer" && old.Type != "string":
		d.breaks(p, "intOrString", "int-or-string added : false -> true")
	}

	switch {
	case !old.EmbeddedResource && next.EmbeddedResource && p.parent != nil:
		d.breaks(p, "embeddedResource", "embedded resource added : false -> true")
	case old.EmbeddedResource && !next.EmbeddedResource && p.parent != nil &&
		(!next.PreserveUnknownFields || next.Property("metadata") != nil || p.underRule()):
		d.breaks(p, "embeddedResource", "embedded resource removed : true -> false").prunes = true
	}

	switch {
	case !old.Closed && next.Closed:
		d.breaks(p, "additionalProperties", "additional properties are now refused")
	case old.Open && !next.Open && next.Values == nil && !p.preserves(newSide):
		d.breaks(p, "additionalProperties", "additional properties are now pruned").prunes = true
	case !old.Open && next.Open && p.preserves(oldSide):
		d.breaks(p, "additionalProperties", "the fields inside additional properties are now pruned").prunes = true
	}
}
