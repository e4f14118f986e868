package plan

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func read(text string) ([]Manifest, error) {
	return Files{Paths: []string{"-"}, Stdin: strings.NewReader(text)}.Read()
}

func names(manifests []Manifest) (all []string) {
	for _, m := range manifests {
		all = append(all, m.GetName())
	}
	return all
}

func TestFilesAsPeopleSaveThemGiveTheSameObjects(t *testing.T) {
	const a, b = `{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"a"}}`, `{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"b"}}`
	for _, text := range []string{
		"\ufeff# two\r\n---\r\napiVersion: v1\r\nkind: ConfigMap\r\nmetadata:\r\n  name: a\r\n---\r\n# nothing\r\n---\r\n" + b + "\r\n",
		a + "\n" + b, "[" + a + "," + b + "]", `{"apiVersion":"v1","kind":"List","items":[` + a + `,{"kind":"List","items":[` + b + `]}]}`,
	} {
		manifests, err := read(text)
		require.NoError(t, err, text)
		assert.Equal(t, []string{"a", "b"}, names(manifests), text)
	}
}

func TestBadFilesAreRefusedWithTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"":                   "no object found",
		"# only\n---\nhello": "stdin:3: this is a string, not an object",
		"kind: ConfigMap":    "stdin:1: an object needs apiVersion",
		"a: 1\na: 2":         `line 2: key "a" is already set`,
		"{apiVersion: a/b/c, kind: Secret, metadata: {name: s}, data: {key: hunter2}}": "Secret s has an apiVersion",
	} {
		_, err := read(text)
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestAFolderIsReadAsKubectlReadsIt(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"b.yaml", "a.json", "notes.txt", ".hidden.yaml", "sub/c.yml", ".git/d.yaml"} {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(`{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"`+name+`"}}`), 0o600))
	}
	flat, err := Files{Paths: []string{dir}}.Read()
	require.NoError(t, err)
	assert.Equal(t, []string{"a.json", "b.yaml"}, names(flat))
	deep, err := Files{Paths: []string{dir}, Recursive: true}.Read()
	require.NoError(t, err)
	assert.Equal(t, []string{"a.json", "b.yaml", "sub/c.yml"}, names(deep))
}

func FuzzRead(f *testing.F) {
	f.Add("kind: List\nitems:\n- {apiVersion: v1, kind: Pod, metadata: {name: a}}\n- [1]\n")
	f.Fuzz(func(t *testing.T, text string) {
		manifests, _ := read(text)
		for _, m := range manifests {
			assert.NotEmpty(t, m.GetName())
		}
	})
}
