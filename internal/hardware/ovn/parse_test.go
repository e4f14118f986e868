package ovn

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEndpointsAreReadAsOVNSpellsThem(t *testing.T) {
	for text, want := range map[string]string{
		"tcp:192.0.2.1:6641": "tcp:192.0.2.1:6641", "ssl:[2001:db8::1]:01, ssl:ovn.test:2": "ssl:[2001:db8::1]:1,ssl:ovn.test:2",
	} {
		list, err := ParseEndpoints(text)
		require.NoError(t, err)
		assert.Equal(t, want, list.String())
	}
	for text, want := range map[string]string{
		"": "must be", "unix:/run/db": "must be", "tcp:a": "must be", "tcp:a:0": "must be", "tcp:a:65536": "must be", "tcp:-a:1": "must be", "tcp:a:1,": "must be",
		"tcp:a:1,ssl:a:2": "cannot mix", strings.Repeat("tcp:a:1,", 16) + "tcp:a:1": "may list 16",
	} {
		_, err := ParseEndpoints(text)
		assert.ErrorContains(t, err, want, text)
	}
}

func FuzzEndpoints(f *testing.F) {
	f.Add("tcp:192.0.2.1:6641")
	f.Add("ssl:[::1]:1, ssl:a.b:2")
	f.Fuzz(func(t *testing.T, text string) {
		list, err := ParseEndpoints(text)
		if err != nil {
			return
		}
		// The nodes pass it to their switch.
		assert.Regexp(t, `^[a-zA-Z0-9.:,\[\]-]+$`, list.String())
		again, err := ParseEndpoints(list.String())
		require.NoError(t, err)
		assert.Equal(t, list, again)
	})
}

func FuzzDatum(f *testing.F) {
	for _, seed := range []string{`"a"`, `7`, `["uuid","x"]`, `["set",[true,""]]`, `["map",[["b","c=d"],["a",1]]]`, `["map",[1]]`, `["set",{}]`, `[[],[]]`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var first, second datum
		if json.Unmarshal(data, &first) != nil {
			return
		}
		require.True(t, slices.IsSorted(first))
		sent, err := json.Marshal(texts.encode(first))
		require.NoError(t, err)
		require.NoError(t, json.Unmarshal(sent, &second))
		assert.Equal(t, first, second)
	})
}
