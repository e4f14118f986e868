package bmc

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAPasswordIsTheSameHoweverItsFileWasSaved(t *testing.T) {
	for _, file := range []string{" pass word ", " pass word \n", " pass word \r\n", "\ufeff pass word \n\n"} {
		password, err := parsePassword([]byte(file))
		require.NoError(t, err)
		assert.Equal(t, " pass word ", password)
	}
}

func TestWhatIsNoPasswordIsRefusedWithoutBeingShown(t *testing.T) {
	for file, cause := range map[string]string{"\n": "empty", "hush\nhush": "one line", "hush\xff": "UTF-8", strings.Repeat("hush", 65): "longer"} {
		_, err := parsePassword([]byte(file))
		require.ErrorContains(t, err, cause)
		assert.NotContains(t, err.Error(), "hush")
	}
}

func TestPrintingACredentialHidesItsPassword(t *testing.T) {
	c := version("shared", 7)
	assert.NotContains(t, fmt.Sprintf("%v %+v %s", c, c, &c), c.password)
}

func TestEachPasswordIsACandidateOnce(t *testing.T) {
	wanted, other := version("own", 1), version("shared", 1)
	twin, published := other, wanted
	twin.password, published.password = wanted.password, factory.password

	assert.Equal(t, []Credential{other, wanted, factory}, plan{wanted: wanted, previous: other}.candidates())
	assert.Equal(t, []Credential{factory, wanted, other}, plan{wanted: wanted, inherited: other, firstContact: true}.candidates())
	assert.Equal(t, []Credential{wanted, factory}, plan{wanted: wanted, previous: twin}.candidates())
	assert.Equal(t, []Credential{published}, plan{wanted: published, firstContact: true}.candidates())
}

func FuzzParsePassword(f *testing.F) {
	f.Add([]byte("\ufeffword\r\n"))
	f.Fuzz(func(t *testing.T, file []byte) {
		if password, err := parsePassword(file); err == nil {
			assert.NotEmpty(t, password)
			assert.Contains(t, string(file), password)
			assert.False(t, strings.ContainsAny(password, "\r\n\x00"))
		}
	})
}
