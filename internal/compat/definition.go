package compat

import (
	"fmt"
	"maps"
	"slices"

	"github.com/pitcrew/pitcrew/internal/compat/crd"
)

func (c *comparison) breaks(validation, location, format string, args ...any) {
	c.add(Finding{Validation: validation, Location: location, Message: fmt.Sprintf(format, args...)}, false)
}

func (c *comparison) advises(validation, location, format string, args ...any) {
	c.add(Finding{Validation: validation, Location: location, Message: fmt.Sprintf(format, args...)}, true)
}

// compareDefinitions judges everything outside the schemas.
func (c *comparison) compareDefinitions() {
	old, next := c.old, c.new
	inSpec := func(keys ...string) string { return next.Location(next.Line(append([]string{"spec"}, keys...)...)) }

	if old.Scope != next.Scope {
		c.breaks("scope", inSpec("scope"), "scope changed : %q -> %q", old.Scope, next.Scope)
	}
	if old.Group != next.Group {
		c.breaks("names", inSpec("group"), "group changed : %q -> %q", old.Group, next.Group)
	}
	for _, name := range []struct{ key, old, new string }{
		{"kind", old.Kind, next.Kind},
		{"listKind", old.ListKind, next.ListKind},
		{"plural", old.Plural, next.Plural},
		{"singular", old.Singular, next.Singular},
	} {
		if name.old != name.new {
			c.breaks("names", inSpec("names", name.key), "%s changed : %q -> %q", name.key, name.old, name.new)
		}
	}
	if gone := missing(old.ShortNames, next.ShortNames); len(gone) > 0 {
		c.breaks("shortNameRemoval", old.Location(old.Line("spec", "names", "shortNames")), "short names removed : %v", gone)
	}
	if gone := missing(old.Categories, next.Categories); len(gone) > 0 {
		c.breaks("categoryRemoval", old.Location(old.Line("spec", "names", "categories")), "categories removed : %v", gone)
	}
	if old.PreserveUnknownFields && !next.PreserveUnknownFields {
		c.breaks("preserveUnknownFields", inSpec("preserveUnknownFields"), "unknown fields are no longer preserved : true -> false")
	}
	if old.Conversion != next.Conversion {
		c.advises("conversionStrategy", inSpec("conversion"), "conversion strategy changed : %q -> %q", old.Conversion, next.Conversion)
	}
	if gone := slices.DeleteFunc(slices.Clone(old.StoredVersions), func(name string) bool { return next.Version(name) != nil }); len(gone) > 0 {
		c.breaks("storedVersionRemoval", inSpec("versions"), "stored versions removed : %v", gone)
	}
	if from, to := storageVersion(old), storageVersion(next); from != to {
		c.advises("storageVersion", inSpec("versions"), "storage version changed : %q -> %q", from, to)
	}
	for _, version := range old.Versions {
		c.compareVersion(version, next.Version(version.Name))
	}
}

func storageVersion(c *crd.CRD) string {
	if i := slices.IndexFunc(c.Versions, func(v *crd.Version) bool { return v.Storage }); i >= 0 {
		return c.Versions[i].Name
	}
	return ""
}

func (c *comparison) compareVersion(old, next *crd.Version) {
	before := c.old.Location(old.Line)
	if next == nil {
		// A version that is neither served nor written has been retired in the proper way.
		if old.Served || old.Storage {
			c.breaks("versionRemoval", before, "version removed : %s", old.Name)
		}
		return
	}
	after := c.new.Location(next.Line)
	if old.Served && !next.Served {
		c.breaks("versionRemoval", after, "version no longer served : %s", old.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(old.Subresources)) {
		switch settings, kept := next.Subresources[name]; {
		case !kept:
			c.breaks("subresourceRemoval", before, "subresource removed : %s/%s", old.Name, name)
		case settings != old.Subresources[name]:
			c.breaks("subresourceRemoval", after, "subresource changed : %s/%s %s -> %s", old.Name, name, old.Subresources[name], settings)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(next.Subresources)) {
		if _, existed := old.Subresources[name]; !existed {
			c.advises("subresourceAddition", after, "subresource added : %s/%s", old.Name, name)
		}
	}
	if gone := missing(old.SelectableFields, next.SelectableFields); len(gone) > 0 {
		c.breaks("selectableFieldRemoval", before, "selectable fields removed : %s %v", old.Name, gone)
	}
	if gone := missing(old.PrinterColumns, next.PrinterColumns); len(gone) > 0 {
		c.advises("printerColumnRemoval", before, "printer columns removed : %s %q", old.Name, gone)
	}
}
