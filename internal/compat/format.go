package compat

import (
	"math"
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/kube-openapi/pkg/validation/spec"

	"github.com/pitcrew/pitcrew/internal/compat/crd"
)

// widerFormats maps a format to one that accepts all of its values.
var widerFormats = map[string]string{"uuid3": "uuid", "uuid4": "uuid", "uuid5": "uuid", "isbn10": "isbn", "isbn13": "isbn"}

// celFormats are those under which CEL sees a string as bytes, a duration or a timestamp.
var celFormats = []string{"byte", "date", "date-time", "duration"}

func (d *differ) compareFormat(p *place) {
	before, after := p.old.Format, p.new.Format
	switch {
	case before == after:
	case !formatHolds(p.old, p.new):
		d.breaks(p, "format", "format %s : %q -> %q", verb(before, after), before, after)
	case (slices.Contains(celFormats, before) || slices.Contains(celFormats, after)) && p.underRule():
		d.breaks(p, "format", "format %s, and with it the type that CEL rules see : %q -> %q", verb(before, after), before, after)
	}
}

// formatHolds reports whether every value of one schema has the format of another.
func formatHolds(have, want *crd.Schema) bool {
	from, to := checkedFormat(have), checkedFormat(want)
	if to == "int32" && have.Minimum != nil && have.Maximum != nil && *have.Minimum >= math.MinInt32 && *have.Maximum <= math.MaxInt32 {
		return true
	}
	return to == "" || to == from || to == widerFormats[from]
}

// checkedFormat returns the format in one spelling, or "" if no API server refuses anything for it.
func checkedFormat(s *crd.Schema) string {
	// Without a type, even "password" refuses numbers and objects.
	if s.Format == "" || s.Format == "int64" || s.Format == "double" || s.Format == "password" && s.Type == "string" {
		return ""
	}
	converted := &spec.Schema{SchemaProps: spec.SchemaProps{Type: []string{s.Type}, Format: s.Format}}
	if s.IntOrString {
		converted.Type = nil
	}
	if len(validation.GetUnrecognizedFormats(converted, version.MajorMinor(1, math.MaxInt32))) > 0 {
		return ""
	}
	return strings.ReplaceAll(s.Format, "-", "")
}
