package input

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	dataplanev1 "github.com/pitcrew/pitcrew/api/dataplane/v1beta1"
)

func TestAHashIsSpeltAsOpenStacksOperatorsSpellIt(t *testing.T) {
	assert.Equal(t,
		"n598h66bhcdh584h59ch5b7h557h5cbhf9h64h65fh575hd8hdbhb6h54bhcfh587h65h68bh7ch5ddh7h5bbh97h555h67h5b7hdbhcbh675hd5q",
		FromConfigMap(&corev1.ConfigMap{Data: map[string]string{"a": "b"}}).Hash)
}

func TestTheFirstReadingOfASourceStands(t *testing.T) {
	var applied dataplanev1.Applied
	first := Hashes{{Name: "a"}: "1", {Secret: true, Name: "a"}: "2", {Name: "absent"}: ""}
	first.Record(&applied)
	Hashes{{Name: "a"}: "3"}.Record(&applied)
	assert.Equal(t, dataplanev1.Applied{ConfigMapHashes: map[string]string{"a": "1"}, SecretHashes: map[string]string{"a": "2"}}, applied)
	assert.True(t, first.Match(&applied))
	assert.False(t, Hashes{{Name: "absent"}: "4"}.Match(&applied), "an optional source has appeared")
	assert.False(t, Hashes{{Name: "a"}: ""}.Match(&applied), "an optional source has gone")
}
