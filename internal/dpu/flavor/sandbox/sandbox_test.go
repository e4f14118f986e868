package sandbox

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var values = map[string]any{"name": "it's {{ .x }}", "count": int64(3), "ports": []any{"p0", "p1"}, "null": nil, "map": map[string]any{"b": 1, "a": 2}}

func TestEverydayTemplatesWork(t *testing.T) {
	for source, want := range map[string]string{
		`{{ .name }}`:                                                      "it's {{ .x }}",
		`{{ add .count 1 }} {{ eq .count 3 }}`:                             "4 true",
		`{{ range $i, $p := .ports }}{{ $i }}{{ end }}`:                    "01",
		`{{ range until 3 }}{{ if eq . 1 }}{{ break }}{{ end }}x{{ end }}`: "x",
		`{{ join "," .ports | upper | quote }}`:                            `"P0,P1"`,
		`{{ get . "absent" | default "d" }}`:                               "d",
		`{{ printf "%02x" .count }} {{ keys .map }}`:                       "03 [a b]",
		`a:{{ .map | toYaml | nindent 2 }}`:                                "a:\n  a: 2\n  b: 1",
		"\ufeffa\r\nb":                                                     "a\nb",
		``:                                                                 "",
	} {
		got, err := Render("t", source, values)
		require.NoError(t, err, source)
		assert.Equal(t, want, got)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for source, want := range map[string]string{
		`{{ .absent }}`:                         `no entry for key "absent"`,
		`{{ .null }}`:                           "null or missing",
		`{{ index . "absent" }}`:                "null or missing",
		"\n{{ if }}":                            "t:2",
		`{{ div 1 0 }}`:                         "divide by zero",
		`{{ fail "say which" }}`:                "say which",
		`{{ define "a" }}x{{ end }}`:            "not allowed",
		`{{ block "a" . }}x{{ end }}`:           "not allowed",
		`{{ if 1 }}{{ template "t" }}{{ end }}`: "not allowed",
		`{{ _turn -1 }}`:                        "not defined",
	} {
		_, err := Render("t", source, values)
		assert.ErrorContains(t, err, want, source)
	}
}

func TestATemplateSeesOnlyItsInput(t *testing.T) {
	for _, name := range []string{"env", "expandenv", "getHostByName", "now", "randAlpha", "uuidv4", "genPrivateKey", "bcrypt", "set", "merge"} {
		assert.ErrorContains(t, Check("t", "{{ "+name+" }}"), "not defined")
	}
}

func TestSizeAndWorkAreBounded(t *testing.T) {
	for source, want := range map[string]string{
		`{{ range 1000000000000 }}{{ end }}`:                                   "too much work",
		`{{ range 100000 }}{{ range 100000 }}{{ continue }}{{ end }}{{ end }}`: "too much work",
		`{{ range 100000 }}` + strings.Repeat("x", 100) + `{{ end }}`:          "larger than 2 MiB",
		`{{ repeat 1000000000000 "x" }}`:                                       "larger than 2 MiB",
		`{{ until 1000000000000 }}`:                                            "larger than 2 MiB",
		`{{ untilStep 9223372036854775800 9223372036854775807 10 }}`:           "larger than 2 MiB",
		`{{ indent 1000000000000 "x" }}`:                                       "larger than 2 MiB",
		`{{ $x := repeat 100000 "x" }}{{ replace "x" $x $x }}`:                 "larger than 2 MiB",
		`{{ $x := repeat 100000 "x" }}{{ regexReplaceAll "x" $x $x }}`:         "larger than 2 MiB",
		`{{ join (repeat 100000 "x") (until 100000) }}`:                        "larger than 2 MiB",
		`{{ printf "%999999d" (until 10000) }}`:                                "larger than 2 MiB",
		`{{ $x := "x" }}{{ range 60 }}{{ $x = print $x $x }}{{ end }}`:         "larger than 2 MiB",
		`{{ $x := list }}{{ range 60 }}{{ $x = list $x $x }}{{ end }}`:         "larger than 2 MiB",
		`{{ $x := list }}{{ range 1000 }}{{ $x = list $x }}{{ end }}`:          "nested more than 100",
		strings.Repeat("{{if 1}}", 200) + strings.Repeat("{{end}}", 200):       "nested more than 100",
		strings.Repeat("{{1}}", maxBlocks+1):                                   "more than 20000 actions",
		strings.Repeat("x", maxSource+1):                                       "larger than 1 MiB",
	} {
		_, err := Render("t", source, nil)
		assert.ErrorContains(t, err, want, "%.80s", source)
	}
}

func FuzzRender(f *testing.F) {
	for _, seed := range []string{`{{ range .ports }}{{ . | upper }}{{ else }}x{{ end }}`, `{{ with .map }}{{ toJson . }}{{ end }}`, `{{ define "t" }}{{ end }}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, source string) {
		text, _ := Render("t", source, values)
		assert.LessOrEqual(t, len(text), maxValue)
	})
}
