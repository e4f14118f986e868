package document_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"

	"github.com/pitcrew/pitcrew/internal/compat/document"
)

func parse(t *testing.T, text string) []string {
	t.Helper()
	documents, err := document.Parse([]byte(text))
	require.NoError(t, err, text)
	var values []string
	for _, d := range documents {
		values = append(values, d.JSON())
	}
	return values
}

func TestValuesAreThoseThatKubectlWouldSend(t *testing.T) {
	for _, text := range []string{
		`a: [yes, "yes", Off, n, ~, null, "", 2024-01-02, 12:30, !!str 1, !!str true]`,
		`a: [1, 1.0, 1e3, 0x10, 010, 1_000, -0.5, 9223372036854775807, 1e21, "<&>"]`,
		"a: |\n  one\n  two\nb: >-\n  three\n  four\n",
		"base: &b {x: 1, z: 2}\nmore: &m {z: 3, w: 4}\nuse: {<<: [*b, *m], x: 5}\ncopy: *b\n'<<': text",
		`{a: 1, "b": [2,],}`,
	} {
		want, err := yaml.YAMLToJSON([]byte(text))
		require.NoError(t, err)
		assert.Equal(t, []string{string(want)}, parse(t, text))
	}
}

func TestJSONThatIsNotYAMLIsRead(t *testing.T) {
	assert.Equal(t, []string{`{"a":"😀/","b":[1,null,true]}`, `{}`}, parse(t, "{\n\t\"b\": [1.0, null, true],\n\t\"a\": \"\\ud83d\\ude00\\/\"\n}\n{}"))
}

func TestTheWayAFileIsSavedChangesNeitherValuesNorLines(t *testing.T) {
	encode := func(order unicode.Endianness, text string) string {
		encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
		require.NoError(t, err)
		return encoded
	}
	for _, clean := range []string{"a: |\n  é\n  😀\nb:\n  c: 1\n", "{\n\"a\": \"é\\n😀\\n\",\n\n\"b\": {\n\"c\":\n1}}"} {
		windows := strings.ReplaceAll(clean, "\n", "\r\n")
		for name, text := range map[string]string{
			"clean": clean, "CRLF": windows, "BOM": "\uFEFF" + clean,
			"UTF-16LE": encode(unicode.LittleEndian, windows), "UTF-16BE": encode(unicode.BigEndian, clean),
			"comments and empty documents": clean + "\n# note\n---\n\uFEFF---\n# note\n...\n",
		} {
			documents, err := document.Parse([]byte(text))
			require.NoError(t, err, name)
			require.Len(t, documents, 1, name)
			assert.JSONEq(t, `{"a": "é\n😀\n", "b": {"c": 1}}`, documents[0].JSON(), name)
			assert.EqualValues(t, 5, documents[0].Get("b", "c").Line, name)
		}
	}
}

func TestBadInputNamesItsFault(t *testing.T) {
	bomb, mergeBomb, tower := "a0: &a0 [x]\n", "a0: &a0 {x: 1}\n", "a0: &a0 x\n"
	for i := 1; i < 40; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d, *a%[2]d]\n", i, i-1)
		mergeBomb += fmt.Sprintf("a%d: &a%[1]d {<<: [*a%d, *a%[2]d, *a%[2]d]}\n", i, i-1)
		tower += fmt.Sprintf("a%d: &a%[1]d %s*a%d%s\n", i, strings.Repeat("[", 50), i-1, strings.Repeat("]", 50))
	}
	const deep = "nesting is deeper than the limit of 512 levels"
	for _, c := range []struct{ text, want string }{
		{"a: 1\n b: 2", "invalid YAML: line 2"},
		{`{"a": [1,`, "invalid JSON: line 1: the file ends too soon"},
		{`{"a": "b`, "invalid JSON: line 1: the file ends too soon"},
		{"a: 1\nb: 2\na: 3", `line 3: key "a" is already set on line 1`},
		{"{\"a\": 1,\n\"a\": 2}", `line 2: key "a" is already set on line 1`},
		{"name: {{ .Values.name }}", "if this is a template, render it first"},
		{"a: .inf", "not a number that JSON can hold"},
		{`{"a": 1e999}`, "not a number that JSON can hold"},
		{"a: {<<: 1}", "<< merges maps"},
		{"a\x00:\x00", "not text in UTF-8"},
		{"a: caf\xe9", "not text in UTF-8"},
		{"a: &a [*a]", "alias *a is inside its own anchor"},
		{bomb, "aliases expand to more than the limit"},
		{mergeBomb, "aliases expand to more than the limit"},
		{"a: &a " + strings.Repeat("x", 1<<20) + "\nb: [" + strings.Repeat("*a, ", 40) + "]", "aliases expand to more than the limit"},
		{tower, deep},
		{strings.Repeat("[", 600) + strings.Repeat("]", 600), deep},
		{strings.Repeat("[", 100_000), deep},
		{strings.Repeat("- ", 100_000), deep},
		{strings.Repeat(`{"a":`, 100_000), deep},
		{"[" + strings.Repeat("1,", 4_000_000), "lines and values"},
		{strings.Repeat("x", document.MaxBytes+1), "larger than the limit of 32 MiB"},
	} {
		_, err := document.Read(strings.NewReader(c.text))
		assert.ErrorContains(t, err, c.want, "%.40q", c.text)
	}
}

func FuzzWhatParsesSurvivesAsJSON(f *testing.F) {
	for _, seed := range []string{"a: &a [1, {b: yes}]\nc: {<<: {d: *a}}\n---\n- 1.5", `{"a": [1e3, null, "\u00e9"]} {}`, "\xff\xfea\x00"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		documents, _ := document.Parse(data)
		for _, d := range documents {
			require.True(t, json.Valid([]byte(d.JSON())), d.JSON())
		}
	})
}
