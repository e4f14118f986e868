package install

import (
	"encoding/hex"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// A manager that derived other bytes than its predecessor would break the installs under way.
func TestDerivedSecretsAreStableAndBelongToOneKeyDPUAndPurpose(t *testing.T) {
	key := Key{[]byte(strings.Repeat("k", keySize))}
	derived := key.Derive("uid", "join")
	assert.Equal(t, "cbd68dc4a7307bb66b676e7a46ba5c5963a2da4a9b481511a87f2ce7b1c05a91", hex.EncodeToString(derived), "HMAC-SHA256 of uid/join")
	assert.NotEqual(t, derived, key.Derive("other", "join"))
	assert.NotEqual(t, derived, key.Derive("uid", "install"))
	assert.NotEqual(t, derived, Key{[]byte(strings.Repeat("x", keySize))}.Derive("uid", "join"))
}
