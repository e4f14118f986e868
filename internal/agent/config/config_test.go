package config

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheFileReadsBackAsItWasWritten(t *testing.T) {
	want := Agent{Server: "https://[::1]:6443", CA: []byte("a\r\nb"), Token: "t", Namespace: "ns", Name: "n", UID: "u"}
	data, err := want.Marshal()
	require.NoError(t, err)
	got, err := Parse(data)
	require.NoError(t, err)
	assert.Equal(t, want, got)
}

func TestABadFileIsRefusedWithoutShowingTheToken(t *testing.T) {
	for text, want := range map[string]string{
		`{"token": "hunter2`: "not valid JSON",
		`{"server": "https://a", "ca": "YQ==", "token": "hunter2", "namespace": "ns", "name": "n"}`:            "has no uid",
		`{"server": "http://a", "ca": "YQ==", "token": "hunter2", "namespace": "ns", "name": "n", "uid": "u"}`: "not an https URL",
	} {
		_, err := Parse([]byte(text))
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}
