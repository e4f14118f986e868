package deployment

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
)

func render(delimiters string, v values) (values, error) {
	configuration := &svcv1.DPUServiceConfiguration{}
	if delimiters != "" {
		configuration.Annotations = map[string]string{svcv1.TemplateDelimiterAnnotation: delimiters}
	}
	r, err := newRenderer(configuration, map[string]*dependency{"db": {Name: "db-abcde", Namespace: "ns"}})
	if err != nil {
		return nil, err
	}
	return r.values("values", v)
}

func TestTemplatesFillInStringsAndNothingElse(t *testing.T) {
	got, err := render("", values{
		"list":                    []any{"{{ .Services.db.Name }}", int64(1), nil},
		"{{ .Services.db.Name }}": values{"all": "{{ range .Services }}{{ .Namespace }}{{ end }}"},
		"text":                    `{{ printf "%s\n%s" "a\", \"b" "c: d" }}`,
	})
	require.NoError(t, err)
	assert.Equal(t, values{"list": []any{"db-abcde", int64(1), nil}, "db-abcde": values{"all": "ns"}, "text": "a\", \"b\nc: d"}, got)

	got, err = render("[[, ]]", values{"a": "{{ jinja }} [[ .Services.db.Name ]]"})
	require.NoError(t, err)
	assert.Equal(t, values{"a": "{{ jinja }} db-abcde"}, got)
}

func TestABadTemplateIsRefusedWithItsPlace(t *testing.T) {
	for text, want := range map[string]string{
		"{{ .Services.other.Name }}":                                   `no entry for key "other"`,
		`{{ (index .Services "other").Name }}`:                         "nil pointer",
		"{{ jinja }}":                                                  `function "jinja" not defined`,
		"{{ range 1000000000000 }}{{ end }}":                           "a range must be over .Services",
		"{{ range .Services }}{{ range .Services }}{{ end }}{{ end }}": "not inside another",
		`{{ define "a" }}{{ template "a" }}{{ end }}{{ if 1 }}{{ template "a" }}{{ end }}`: "cannot call another",
		`{{ $a := "x" }}` + strings.Repeat(`{{ $a = print $a $a }}`, 60):                   "more than 1 MiB",
		`{{ printf "` + strings.Repeat("%999999[1]d", 1000) + `" 1 }}`:                     "at most 16 verbs",
	} {
		_, err := render("", values{"a": []any{values{"b": text}}})
		require.ErrorContains(t, err, want)
		assert.ErrorContains(t, err, "values.a[0].b")
	}
	for _, delimiters := range []string{"[[", ",", "[[,", "a,b,c"} {
		_, err := render(delimiters, values{})
		assert.ErrorContains(t, err, "two delimiters")
	}
	_, err := render("", values{"db-abcde": 1, "{{ .Services.db.Name }}": 2})
	assert.ErrorContains(t, err, `two keys become "db-abcde"`)
}

func FuzzTemplates(f *testing.F) {
	f.Add("", "{{ range .Services }}{{ printf \"%9s\" .Name }}{{ end }}")
	f.Add("[[,]]", "[[ with .Services.db ]][[ .Name | html ]][[ end ]]")
	f.Fuzz(func(t *testing.T, delimiters, text string) {
		if got, err := render(delimiters, values{"a": text}); err == nil && len(got) == 1 {
			for _, value := range got {
				require.IsType(t, "", value)
				assert.LessOrEqual(t, len(value.(string)), max(len(text), maxRendered))
			}
		}
	})
}
