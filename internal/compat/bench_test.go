package compat_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pitcrew/pitcrew/internal/compat"
)

// BenchmarkCompare is for profiles. hack/compatbench measures the whole process.
func BenchmarkCompare(b *testing.B) {
	var fields []string
	for i := range 6000 {
		fields = append(fields, fmt.Sprintf(`"field%d":{"items":{"properties":{"name":{"maxLength":63,"type":"string"},`+
			`"number":{"format":"int32","type":"integer"}},"required":["name"],"type":"object"},"type":"array"}`, i))
	}
	text := `{"kind":"CustomResourceDefinition","metadata":{"name":"a"},"spec":{"versions":[{"name":"v1","schema":{"openAPIV3Schema":{"properties":{` +
		strings.Join(fields, ",") + `}}}}]}}`
	b.SetBytes(2 * int64(len(text)))
	for b.Loop() {
		compat.Compare(parse(b, "old", text), parse(b, "new", text), compat.Config{})
	}
}
