package origin_test

import (
	"io"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pitcrew/pitcrew/internal/lab/origin"
)

func start(t *testing.T) *origin.Server {
	server, err := origin.Start()
	require.NoError(t, err)
	t.Cleanup(server.Close)
	return server
}

func get(url string) (code int, body string, err error) {
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := client.Get(url)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	return response.StatusCode, string(data), err
}

func TestAServerThatWasAwayReturnsAtTheSameURL(t *testing.T) {
	server := start(t)
	url := server.Publish("a b.bfb", []byte("image"))
	require.NoError(t, server.SetAway(true))
	_, _, err := get(url)
	require.ErrorIs(t, err, syscall.ECONNREFUSED)

	require.NoError(t, server.SetAway(false))
	_, body, err := get(url)
	require.NoError(t, err)
	assert.Equal(t, "image", body)

	server.Remove("a b.bfb")
	code, _, err := get(url)
	require.NoError(t, err)
	assert.Equal(t, http.StatusNotFound, code)
	assert.Equal(t, origin.Stats{Requests: 2, Bytes: 5}, server.Stats("a b.bfb"))
}

func TestACutEndsOneTransferAtItsOffset(t *testing.T) {
	server := start(t)
	url := server.Publish("a", []byte(strings.Repeat("x", 100_000)))
	server.CutAt("a", 70_001)
	_, body, err := get(url)
	require.ErrorIs(t, err, io.ErrUnexpectedEOF)
	assert.Len(t, body, 70_001)

	_, body, err = get(url)
	require.NoError(t, err)
	assert.Len(t, body, 100_000)
}
