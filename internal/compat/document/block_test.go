package document

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// dump spells out all that can be observed of nodes.
func dump(out *strings.Builder, nodes []Node) string {
	for _, n := range nodes {
		fmt.Fprintf(out, "%d %q %s %q {\n", n.Line, n.Key, n.Kind, n.Text)
		dump(out, n.Children)
		out.WriteString("}\n")
	}
	return out.String()
}

// agrees requires that the fast path either declines or gives what the library gives.
func agrees(t *testing.T, text []byte) (taken bool) {
	fast, taken := parseBlocks(text)
	if taken {
		want, err := parseYAML(text)
		require.NoError(t, err, "%.300q", text)
		require.Equal(t, dump(&strings.Builder{}, want), dump(&strings.Builder{}, fast), "%.300q", text)
	}
	return taken
}

func TestGeneratedCRDsTakeTheFastPath(t *testing.T) {
	names, err := filepath.Glob("../../../config/crd/*.yaml")
	require.NoError(t, err)
	require.NotEmpty(t, names)
	for _, name := range names {
		text, err := os.ReadFile(name)
		require.NoError(t, err)
		assert.True(t, agrees(t, text), name)
	}
}

func TestTheFastPathAgreesWithTheLibraryOnOddText(t *testing.T) {
	starts := []string{"a:", "b:", "c:", "d:", "e:", "f:", "- g:", "-   h:", "-", "-", "", "", `"k":`, "'l'", "- -", "#", "---", "...", "? m", ":", "<<:", "1:", "null:", "\t"}
	values := []string{"", "", "", " x", " x", " x y ", " 1", " 010", " 1.0", " yes", " null", " ~", " |", " |-", " |-", " |+", " >", " |2", " # c", " x # c", " x: y", " x:",
		"x", " {}", " [1,", " 2]", " 'q", " q'", ` "q"`, ` "\t "`, " 'q''s '", " ''", " &z", " *z", " !!str", " \tx", " x\t", " - x", " é", "   "}
	r := rand.New(rand.NewPCG(1, 2))
	taken := 0
	for range 100_000 {
		text, indent := "root:\n", 0
		for range 1 + r.IntN(6) {
			indent = max(0, indent+[]int{0, 0, 0, 2, 2, -2, 1, 4}[r.IntN(8)])
			text += strings.Repeat(" ", indent) + starts[r.IntN(len(starts))] + values[r.IntN(len(values))] + []string{"\n", "\n", "\n", "\r\n", "\n\n", ""}[r.IntN(6)]
		}
		if agrees(t, []byte(text)) {
			taken++
		}
	}
	assert.Greater(t, taken, 5_000)
}

func FuzzTheFastPathAgreesWithTheLibrary(f *testing.F) {
	f.Add([]byte("---\na:\n  b: |-\n    one\n\n     two\n  c:\n  - d: 1\n    e: folded\n      text\n  - 'f'\n\"g\": {h: 1} # i\n---\nj: yes\n"))
	f.Fuzz(func(t *testing.T, text []byte) {
		if utf8.Valid(text) {
			agrees(t, text)
		}
	})
}
