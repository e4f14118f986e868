package kamaji

import (
	"encoding/base64"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
)

func TestEveryAPIServerCanAlwaysReadWhatAnyHasWritten(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		reads := func(r keyring, secret string) bool {
			return slices.ContainsFunc(r.Keys, func(k key) bool { return k.Secret == secret })
		}
		ring, stored := keyring{Keys: []key{{Secret: "a"}}}, []string{"a"}
		wishes := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "c", "d"}), 1, 30).Draw(t, "wanted")
		last := wishes[len(wishes)-1]
		for _, wanted := range append(wishes, last, last, last, last) {
			if ring.Stage == rewriting {
				stored = []string{ring.Keys[0].Secret}
			}
			next := ring.next(key{Secret: wanted})
			// During a rollout, servers with both rings write and read.
			stored = append(stored, ring.Keys[0].Secret, next.Keys[0].Secret)
			for _, secret := range stored {
				require.True(t, reads(ring, secret) && reads(next, secret), "%s, from %v to %v", secret, ring, next)
			}
			require.LessOrEqual(t, len(next.Keys), 3)
			ring = next
		}
		require.Equal(t, settled, ring.Stage)
		require.Equal(t, last, ring.Keys[0].Secret)
	})
}

func TestTheNamesThatStoredDataRefersToStay(t *testing.T) {
	_, content := keyring{Provider: "staticKey", Keys: []key{{Secret: "abc"}}}.file()
	assert.Contains(t, content, "name: key-ba7816bf8f01cfea,")
	_, content = keyring{Provider: "vaultKMS"}.file()
	assert.Contains(t, content, "name: pitcrew-vault,")
}

func TestAKeyIsReadAsPeopleSaveIt(t *testing.T) {
	text := base64.StdEncoding.EncodeToString([]byte(strings.Repeat("k", 32)))
	for _, saved := range []string{text, text + "\n", "\ufeff" + text + "\r\n"} {
		parsed, err := parseKey([]byte(saved))
		require.NoError(t, err)
		assert.Equal(t, text, parsed)
	}
	_, err := parseKey([]byte("raw\x00bytes"))
	require.ErrorContains(t, err, "is not base64 text")
	_, err = parseKey([]byte("c2hvcnQ="))
	require.EqualError(t, err, "is a key of 5 bytes, and not of 16, 24 or 32")
}

func TestNoTextReachesKeepalivedsConfiguration(t *testing.T) {
	assert.Empty(t, ValidateKeepalived(&provisioningv1.KeepalivedSpec{VIP: "2001:db8::1", Interface: "bond0.100"}))
	for _, spec := range []provisioningv1.KeepalivedSpec{
		{VIP: "192.0.2.1/24", Interface: "eth0"},
		{VIP: "2001:db8::1%a\nnotify x", Interface: "eth0"},
		{VIP: "0.0.0.0", Interface: "eth0"},
		{VIP: "192.0.2.1", Interface: "a\nnotify x"},
		{VIP: "192.0.2.1", Interface: "$X"},
		{VIP: "192.0.2.1", Interface: "eth0", NodeSelector: map[string]string{"a b": ""}},
	} {
		assert.Len(t, ValidateKeepalived(&spec), 1, spec)
	}
}
