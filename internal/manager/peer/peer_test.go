package peer

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const patience, tick = 2 * time.Minute, 5 * time.Millisecond

// replica is a Peer in front of a server that answers with the replica's name.
type replica struct {
	*Peer
	server  *httptest.Server
	leading chan struct{}
	leader  atomic.Pointer[string]
	asked   atomic.Int32
}

func start(t *testing.T, name string) *replica {
	t.Helper()
	r := &replica{leading: make(chan struct{})}
	r.leader.Store(new(""))
	agent := filepath.Join(t.TempDir(), "agent")
	require.NoError(t, os.WriteFile(agent, []byte("agent of "+name), 0o600))
	r.Peer = New(Options{Dir: t.TempDir(), Agent: agent, Token: "token", Leading: r.leading, Leader: func() string {
		r.asked.Add(1)
		return *r.leader.Load()
	}})
	r.interval = time.Millisecond
	r.server = httptest.NewServer(r.Front(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, name) })))
	t.Cleanup(r.server.Close)
	return r
}

func (r *replica) follow(leader *replica) {
	r.leader.Store(new(leader.server.Listener.Addr().String()))
}

func (r *replica) fetch(path string) string {
	response, err := r.server.Client().Get(r.server.URL + path)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		return response.Status
	}
	return string(body)
}

func digest(content string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(content))) }

func (r *replica) put(t *testing.T, name, content string) {
	t.Helper()
	path := filepath.Join(r.options.Dir, name)
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
}

func pair(t *testing.T) (leader, standby *replica) {
	t.Helper()
	leader, standby = start(t, "old"), start(t, "new")
	close(leader.leading)
	standby.follow(leader)
	return leader, standby
}

func TestARequestIsAnsweredByWhoeverLeads(t *testing.T) {
	leader, standby := pair(t)
	assert.Equal(t, "old", standby.fetch("/install/x"))

	leader.server.Close()
	standby.asked.Store(0)
	answer := make(chan string)
	go func() { answer <- standby.fetch("/install/x") }()
	require.Eventually(t, func() bool { return standby.asked.Load() > 1 }, patience, tick, "the request is held")
	close(standby.leading)
	assert.Equal(t, "new", <-answer)
}

func TestStandbysThatNameEachOtherDoNotPassARequestRound(t *testing.T) {
	a, b := start(t, "a"), start(t, "b")
	a.follow(b)
	b.follow(a)
	answer := make(chan string)
	go func() { answer <- a.fetch("/install/x") }()
	require.Eventually(t, func() bool { return a.asked.Load() > 1 }, patience, tick)
	close(b.leading)
	assert.Equal(t, "b", <-answer)
	assert.Zero(t, b.asked.Load())
}

func TestAStandbyOutlivesTheLeaderWithItsImagesAndItsAgent(t *testing.T) {
	leader, standby := pair(t)
	image := "sha256/" + digest("image") + ".bfb"
	leader.put(t, image, "image")
	standby.put(t, image, "cut")
	assert.False(t, standby.Warm())
	_, err := standby.sync(t.Context())
	require.NoError(t, err)
	leader.server.Close()
	close(standby.leading)

	third := start(t, "newer")
	third.follow(standby)
	_, err = third.sync(t.Context())
	require.NoError(t, err)
	standby.server.Close()
	copied, err := os.ReadFile(filepath.Join(third.options.Dir, image))
	require.NoError(t, err)
	assert.Equal(t, "image", string(copied))
	for _, agent := range []string{"agent of old", "agent of new", "agent of newer"} {
		assert.Equal(t, agent, third.fetch("/agent/"+digest(agent)+"/pitcrew"))
	}
}

func TestADamagedFileIsNotCopiedAndHoldsNobodyUp(t *testing.T) {
	leader, standby := pair(t)
	damaged, whole := "sha256/"+digest("image")+".bfb", "sha256/"+digest("whole")+".bfb"
	leader.put(t, damaged, "imagf")
	leader.put(t, whole, "whole")
	_, err := standby.sync(t.Context())
	require.ErrorContains(t, err, "does not have that digest")
	assert.NoFileExists(t, filepath.Join(standby.options.Dir, damaged))
	assert.FileExists(t, filepath.Join(standby.options.Dir, whole))

	done := make(chan error)
	go func() { done <- standby.Start(t.Context()) }()
	require.Eventually(t, func() bool { return standby.Warm() && standby.Ready() }, patience, tick)
	close(standby.leading)
	require.NoError(t, <-done)
}

func TestOnlyReplicasGetFiles(t *testing.T) {
	leader, standby := pair(t)
	image := "sha256/" + digest("image") + ".bfb"
	leader.put(t, image, "image")
	leader.put(t, "charts/private", "chart")
	assert.Equal(t, "404 Not Found", leader.fetch("/peer/files"))
	assert.Equal(t, "404 Not Found", leader.fetch("/peer/files/"+image))
	assert.ErrorContains(t, standby.get(t.Context(), standby.options.Leader(), "/charts/private", patience, nil), "404")
}

func TestWhatTheLeaderNoLongerHasGoesAfterAWhile(t *testing.T) {
	_, standby := pair(t)
	image, agent := "sha256/"+digest("image")+".bfb", "agents/"+digest("agent")
	standby.put(t, image, "image")
	standby.put(t, agent, "agent")
	pass := func() {
		_, err := standby.sync(t.Context())
		require.NoError(t, err)
	}
	pass()
	pass()
	image, agent = filepath.Join(standby.options.Dir, image), filepath.Join(standby.options.Dir, agent)
	assert.FileExists(t, image)
	assert.FileExists(t, agent)

	for name := range standby.unwanted {
		standby.unwanted[name] = time.Now().Add(-keepImages)
	}
	require.NoError(t, os.Chtimes(agent, time.Time{}, time.Now().Add(-keepAgents-time.Minute)))
	pass()
	assert.NoFileExists(t, image)
	assert.NoFileExists(t, agent)
}
