package kube

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTruncateFitsAnEventAndKeepsCharactersWhole(t *testing.T) {
	short := strings.Repeat("a", maxMessage)
	assert.Equal(t, short, Truncate(short))
	for _, long := range []string{short + "a", strings.Repeat("€", 500), "a" + strings.Repeat("😀", 500)} {
		got := Truncate(long)
		assert.LessOrEqual(t, len(got), 1024)
		assert.True(t, utf8.ValidString(got))
		assert.True(t, strings.HasPrefix(long, strings.TrimSuffix(got, "…")))
		assert.Equal(t, got, Truncate(got))
	}
}

func TestTruncateTakesBinaryText(t *testing.T) {
	var got string
	require.NotPanics(t, func() { got = Truncate(strings.Repeat("\x80", 2000)) })
	assert.LessOrEqual(t, len(got), 1024)
}

func TestSomeIsShortAndIndependentOfOrder(t *testing.T) {
	assert.Empty(t, Some(nil))
	assert.Equal(t, "a; b; c", Some([]string{"c", "a", "b", "a"}))
	items := []string{"e", "d", "c", "b", "a"}
	assert.Equal(t, "a; b; c; and 2 more", Some(items))
	assert.Equal(t, "e", items[0], "the caller's list stays as it is")
}
