package compat

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pitcrew/pitcrew/internal/compat/crd"
	"github.com/pitcrew/pitcrew/internal/compat/document"
)

// change is a finding in a schema, before the config has weighed it.
type change struct {
	at                            *place
	validation, message, location string
	// advisory marks a change that rejects nothing but deserves a look.
	advisory bool
	// prunes marks a change by which the API server may drop a stored value.
	prunes bool
}

func (c change) finding() Finding {
	return Finding{Validation: c.validation, Message: c.message, Location: c.location}
}

// differ walks two schemas side by side.
type differ struct {
	config   Config
	from, to *crd.CRD
	version  string
	changes  []change
}

func diff(config Config, from *crd.CRD, old *crd.Version, to *crd.CRD, next *crd.Version) []change {
	d := differ{config: config, from: from, to: to, version: old.Name}
	d.walk(&place{old: old.Schema, new: next.Schema})
	return d.changes
}

// keywords maps a validation to the keyword that it judges, where their names differ.
var keywords = map[string]string{
	"listType":              "x-kubernetes-list-type",
	"listMapKeys":           "x-kubernetes-list-map-keys",
	"mapType":               "x-kubernetes-map-type",
	"preserveUnknownFields": "x-kubernetes-preserve-unknown-fields",
	"intOrString":           "x-kubernetes-int-or-string",
	"embeddedResource":      "x-kubernetes-embedded-resource",
}

// breaks records a change at the line of the validation's keyword.
func (d *differ) breaks(p *place, validation, format string, args ...any) *change {
	keyword, renamed := keywords[validation]
	if !renamed {
		keyword = validation
	}
	d.changes = append(d.changes, change{at: p, validation: validation, message: fmt.Sprintf(format, args...), location: d.to.Location(p.new.Line(keyword))})
	return &d.changes[len(d.changes)-1]
}

func (d *differ) walk(p *place) {
	switch {
	case p.old == nil && p.new == nil:
		return
	case p.new == nil:
		d.removed(p)
		return
	case p.old == nil:
		d.added(p)
		return
	}
	d.compareValues(p)
	d.compareBounds(p)
	d.compareFormat(p)
	d.compareTopology(p)
	d.comparePruning(p)
	d.compareRules(p)
	d.compareJunctors(p)
	d.compareUnhandled(p)

	for _, property := range p.old.Properties {
		d.walk(p.child(intoProperty, property.Name))
	}
	for _, property := range p.new.Properties {
		if p.old.Property(property.Name) == nil {
			d.added(p.child(intoProperty, property.Name))
		}
	}
	if p.old.Items != nil || p.new.Items != nil {
		d.walk(p.child(intoItems, ""))
	}
	if p.old.Values != nil || p.new.Values != nil {
		d.walk(p.child(intoValues, ""))
	}
}

// removed reports a whole subtree in one line.
func (d *differ) removed(p *place) {
	d.changes = append(d.changes, change{
		at:         p,
		validation: fieldRemoval,
		message:    fmt.Sprintf("removed field : %s.%s", d.version, p),
		location:   d.from.Location(p.old.Node.Line),
		advisory:   d.config.AllowRemovalDeprecations && strings.Contains(p.old.Description, "Deprecated:"),
		prunes:     true,
	})
}

// unhandledKeywords are those that a CRD can hold and no validation judges.
var unhandledKeywords = []string{
	"$ref", "$schema", "additionalItems", "definitions", "dependencies", "example", "externalDocs", "id", "patternProperties", "title",
}

func hasUnhandled(s *crd.Schema) bool {
	return slices.ContainsFunc(s.Node.Children, func(n document.Node) bool { return slices.Contains(unhandledKeywords, n.Key) })
}

func (d *differ) compareUnhandled(p *place) {
	if !hasUnhandled(p.old) && !hasUnhandled(p.new) {
		return
	}
	var lines []string
	for _, keyword := range unhandledKeywords {
		before, after := p.old.Node.Get(keyword).JSON(), p.new.Node.Get(keyword).JSON()
		if before != after && before != "" {
			lines = append(lines, "- "+keyword+": "+before)
		}
		if before != after && after != "" {
			lines = append(lines, "+ "+keyword+": "+after)
		}
	}
	if len(lines) > 0 {
		d.breaks(p, unhandled, "unhandled changes found :\n%s", strings.Join(lines, "\n"))
	}
}

// compareValues holds crdify's validations, but for the bounds.
func (d *differ) compareValues(p *place) {
	old, next, allowed := p.old, p.new, d.config.allowed
	if old.Type != next.Type {
		d.breaks(p, "type", "type changed : %q -> %q", old.Type, next.Type)
	}
	if old.Description != next.Description {
		d.breaks(p, "description", "description changed : %q -> %q", old.Description, next.Description)
	}
	if required := missing(next.Required, old.Required); len(required) > 0 {
		// The list is always whole, since allow lists quote it.
		d.breaks(p, "required", "new required fields: %v", required).advisory = !slices.ContainsFunc(required, func(name string) bool {
			field := next.Property(name)
			return field == nil || field.Default == ""
		})
	}

	switch removed, added := missing(old.Enum, next.Enum), missing(next.Enum, old.Enum); {
	case len(old.Enum) == 0 && len(added) > 0:
		d.breaks(p, "enum", "enum constraint added when there was none previously : %v", added)
	case len(removed) > 0:
		d.breaks(p, "enum", "allowed enum values removed : %v", removed)
	case len(added) > 0 && !allowed[enumAddition]:
		d.breaks(p, "enum", "allowed enum values added : %v", added)
	}

	switch {
	case old.Default == next.Default:
	case old.Default == "":
		d.breaks(p, "default", "default added when there was none previously : %q", next.Default)
	case next.Default == "":
		d.breaks(p, "default", "default value removed : %q", old.Default)
	default:
		d.breaks(p, "default", "default value changed : %q -> %q", old.Default, next.Default)
	}

	if old.Pattern != next.Pattern && (next.Pattern != "" || !allowed[patternRemoval]) {
		d.breaks(p, "pattern", "pattern %s : %q -> %q", verb(old.Pattern, next.Pattern), old.Pattern, next.Pattern)
	}

	switch {
	case !old.Nullable && next.Nullable && !allowed[nullableAddition]:
		d.breaks(p, "nullable", "nullable added : false -> true")
	case old.Nullable && !next.Nullable && !allowed[nullableRemoval]:
		d.breaks(p, "nullable", "nullable removed : true -> false").prunes = true
	}
}

// verb names the change between two different values.
func verb(before, after string) string {
	switch {
	case before == "":
		return "added"
	case after == "":
		return "removed"
	}
	return "changed"
}
