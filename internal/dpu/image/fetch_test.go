package image

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"

	"github.com/pitcrew/pitcrew/internal/hardware/bfb"
	"github.com/pitcrew/pitcrew/internal/lab/origin"
)

const fileName = "image.bfb"

var (
	oldImage = bfb.Build(bfb.Versions{ATF: "atf", UEFI: "uefi", BSP: "bsp", DOCA: "2.9.3008-1"}, 200_000)
	newImage = bfb.Build(bfb.Versions{ATF: "atf", UEFI: "uefi", BSP: "bsp", DOCA: "3.0.0"}, 200_000)
)

func digestOf(data []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(data)) }

func damaged(data []byte) []byte {
	data = slices.Clone(data)
	data[len(data)-100] ^= 1
	return data
}

func startOrigin(t *testing.T) *origin.Server {
	server, err := origin.Start()
	require.NoError(t, err)
	t.Cleanup(server.Close)
	return server
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// attempt fetches with a new store and fetcher, as a restarted manager would.
func attempt(t *testing.T, dir string, l limits, url string) outcome {
	store, err := NewStore(dir)
	require.NoError(t, err)
	return newFetcher(store, l).fetch(t.Context(), order{owner: "uid", url: url})
}

func requireStored(t *testing.T, dir string, result outcome, want []byte) {
	t.Helper()
	require.Nil(t, result.failure)
	require.Equal(t, digestOf(want), result.digest)
	// This is the stored format, which later releases must go on reading.
	name := "sha256/" + strings.TrimPrefix(result.digest, "sha256:") + ".bfb"
	require.Equal(t, []string{name}, filesIn(t, dir))
	got, err := os.ReadFile(filepath.Join(dir, name))
	require.NoError(t, err)
	require.True(t, bytes.Equal(want, got))
}

func filesIn(t *testing.T, dir string) []string {
	names, err := fs.Glob(os.DirFS(dir), "*/*")
	require.NoError(t, err)
	return names
}

func TestACutDownloadCarriesOnOnlyIfThatIsSafe(t *testing.T) {
	for name, c := range map[string]struct {
		meanwhile func(t *testing.T, server *origin.Server, dir string)
		want      []byte
		resumed   int
		bytes     int
	}{
		"the same file":       {func(*testing.T, *origin.Server, string) {}, oldImage, 1, len(oldImage) + 1},
		"ranges are ignored":  {func(_ *testing.T, s *origin.Server, _ string) { s.IgnoreRanges(true) }, oldImage, 0, 150_000 + len(oldImage)},
		"the file is another": {func(_ *testing.T, s *origin.Server, _ string) { s.Publish(fileName, newImage) }, newImage, 0, 150_000 + len(newImage)},
		"the kept bytes rot": {func(t *testing.T, _ *origin.Server, dir string) {
			require.NoError(t, os.WriteFile(filepath.Join(dir, "partial/uid.part"), damaged(oldImage[:150_000]), 0o600))
		}, oldImage, 1, 2*len(oldImage) + 1},
		"all but the rename was done": {func(t *testing.T, _ *origin.Server, dir string) {
			require.NoError(t, os.WriteFile(filepath.Join(dir, "partial/uid.part"), oldImage, 0o600))
		}, oldImage, 1, 150_001},
		"more is kept than there is": {func(t *testing.T, _ *origin.Server, dir string) {
			require.NoError(t, os.WriteFile(filepath.Join(dir, "partial/uid.part"), slices.Concat(oldImage, oldImage), 0o600))
		}, oldImage, 0, 150_000 + len(oldImage)},
	} {
		t.Run(name, func(t *testing.T) {
			server, dir := startOrigin(t), t.TempDir()
			url := server.Publish(fileName, oldImage)
			server.CutAt(fileName, 150_000)
			cut := attempt(t, dir, defaultLimits, url)
			require.Equal(t, &failure{reasonConnectionFailed, "the connection was closed early"}, cut.failure)
			assert.True(t, cut.advanced)
			assert.Equal(t, []string{"partial/uid.part", "partial/uid.validator"}, filesIn(t, dir))

			c.meanwhile(t, server, dir)
			requireStored(t, dir, attempt(t, dir, defaultLimits, url), c.want)
			assert.Equal(t, c.resumed, server.Stats(fileName).Resumed)
			assert.EqualValues(t, c.bytes, server.Stats(fileName).Bytes)
		})
	}
}

func TestAServerThatIgnoresIfRangeCannotSpliceTwoFiles(t *testing.T) {
	// Both files are valid wherever they are joined at this boundary, so no CRC would tell.
	first, second := slices.Concat(oldImage, oldImage), slices.Concat(newImage, newImage)
	var requests atomic.Int32
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1) == 1 {
			w.Header().Set("ETag", `"1"`)
			w.Header().Set("Content-Length", fmt.Sprint(len(first)))
			_, _ = w.Write(first[:len(oldImage)+1])
			return
		}
		r.Header.Del("If-Range")
		w.Header().Set("ETag", `"2"`)
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(second))
	})
	dir := t.TempDir()
	require.NotNil(t, attempt(t, dir, defaultLimits, url).failure)
	requireStored(t, dir, attempt(t, dir, defaultLimits, url), second)
}

func TestASilentServerIsGivenUpOn(t *testing.T) {
	l := defaultLimits
	l.stall = 300 * time.Millisecond
	server := startOrigin(t)
	server.StallAt(fileName, 100_000)
	for _, url := range []string{
		server.Publish(fileName, oldImage),
		serve(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }),
	} {
		assert.Equal(t, &failure{reasonConnectionFailed, "the server sent nothing for 300ms"}, attempt(t, t.TempDir(), l, url).failure)
	}
}

func TestFailuresAreNamedAndLeaveNothingBehind(t *testing.T) {
	server := startOrigin(t)
	l := defaultLimits
	l.maxSize = 300_000
	away := startOrigin(t)
	require.NoError(t, away.SetAway(true))
	withSecrets := func(url string) string { return strings.Replace(url, "://", "://user:hunter2@", 1) + "?token=hunter2" }
	redirect := func(to string) string {
		return serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", to)
			w.WriteHeader(http.StatusFound)
		})
	}
	for name, c := range map[string]struct {
		url    string
		reason reason
		text   string
	}{
		"missing":            {server.URL("missing"), reasonRefused, "HTTP 404 Not Found"},
		"overloaded":         {serve(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) }), reasonServerError, "HTTP 503"},
		"away":               {away.URL(fileName), reasonConnectionFailed, "connection refused"},
		"damaged":            {server.Publish("damaged", damaged(oldImage)), reasonBadChecksum, "image 63"},
		"truncated":          {server.Publish("short", oldImage[:1000]), reasonInvalidImage, "truncated"},
		"a web page":         {server.Publish("page", []byte("<html>sign in</html>")), reasonInvalidImage, "not a BFB"},
		"too large":          {server.Publish("large", slices.Concat(oldImage, oldImage)), reasonTooLarge, "300000 bytes"},
		"too large, chunked": {serve(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(slices.Concat(oldImage, oldImage)) }), reasonTooLarge, "300000 bytes"},
		"a bad URL":          {"http://127.0.0.1:port/", reasonInvalidURL, "not a valid URL"},
		"a redirect loop":    {redirect("/"), reasonRefused, "redirects"},
		"a bad redirect":     {redirect("http://127.0.0.1:port/?signature=hunter2"), reasonConnectionFailed, "Location"},
		"cut without a length": {serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Transfer-Encoding", "identity")
			_, _ = w.Write(oldImage[:100_000])
		}), reasonConnectionFailed, "closed early"},
	} {
		t.Run(name, func(t *testing.T) {
			dir, url := t.TempDir(), withSecrets(c.url)
			got := attempt(t, dir, l, url).failure
			require.NotNil(t, got)
			assert.Equal(t, c.reason, got.reason)
			assert.Contains(t, got.text, c.text)
			assert.NotContains(t, got.text+publicURL(url, "url"), "hunter2")
			assert.Equal(t, got, attempt(t, dir, l, url).failure, "the text must not change between attempts")
			assert.Empty(t, filesIn(t, dir))
		})
	}
}

func TestCredentialsReachTheirServerAndNoOther(t *testing.T) {
	mirror := serve(t, func(w http.ResponseWriter, r *http.Request) {
		assert.NotContains(t, fmt.Sprint(r.URL, r.Header), "token")
		assert.Empty(t, r.Header.Get("Authorization"))
		_, _ = w.Write(oldImage)
	})
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		assert.Equal(t, "hunter2", password)
		assert.Equal(t, "token=t", r.URL.RawQuery)
		http.Redirect(w, r, mirror, http.StatusFound)
	})
	dir := t.TempDir()
	requireStored(t, dir, attempt(t, dir, defaultLimits, strings.Replace(url, "://", "://user:hunter2@", 1)+"/?token=t"), oldImage)
}

func TestOnlySoManyDownloadsRunAtOnce(t *testing.T) {
	var running atomic.Int64
	release := make(chan struct{})
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		running.Add(1)
		select {
		case <-release:
		case <-r.Context().Done():
		}
		_, _ = w.Write(oldImage)
	})
	store, err := NewStore(t.TempDir())
	require.NoError(t, err)
	f := newFetcher(store, defaultLimits)
	results := make(chan outcome, 8)
	for i := range cap(results) {
		go func() { results <- f.fetch(t.Context(), order{owner: types.UID(fmt.Sprint(i)), url: url}) }()
	}
	require.Eventually(t, func() bool { return running.Load() >= defaultLimits.atOnce }, time.Minute, time.Millisecond)
	assert.Never(t, func() bool { return running.Load() > defaultLimits.atOnce }, 200*time.Millisecond, 10*time.Millisecond)
	close(release)
	for range cap(results) {
		assert.Nil(t, (<-results).failure)
	}
}

func TestRetriesBackOffToACapAndNeverEnd(t *testing.T) {
	var r record
	now := time.Now()
	wait := func(o outcome) time.Duration {
		r.note(o, now, defaultLimits)
		require.False(t, r.over())
		return r.next.Sub(now) / time.Second
	}
	away := outcome{failure: failf(reasonConnectionFailed, "away")}
	for _, want := range []time.Duration{1, 2, 4, 8, 15, 15, 15} {
		assert.Equal(t, want, wait(away))
	}
	away.advanced = true
	assert.EqualValues(t, 1, wait(away))
	assert.EqualValues(t, 30, wait(outcome{failure: statusFailure(http.StatusNotFound)}))
	assert.EqualValues(t, 30, wait(outcome{failure: contentChanged(""), validator: `"1"`}))
	assert.EqualValues(t, 1800, wait(outcome{failure: contentChanged("")}))
}

func TestASweepSparesAnImageThatNoStatusNamesYet(t *testing.T) {
	dir := t.TempDir()
	store, err := NewStore(dir)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "sha256/notes.txt"), nil, 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "partial/gone.part"), nil, 0o600))
	result := newFetcher(store, defaultLimits).fetch(t.Context(), order{owner: "uid", url: startOrigin(t).Publish(fileName, oldImage)})

	require.NoError(t, store.sweep(func() (map[types.UID]string, error) { return map[types.UID]string{"uid": ""}, nil }))
	require.ErrorIs(t, store.sweep(func() (map[types.UID]string, error) { return nil, io.EOF }), io.EOF)
	assert.True(t, store.Has(result.digest))

	require.NoError(t, store.sweep(func() (map[types.UID]string, error) { return nil, nil }))
	assert.Equal(t, []string{"sha256/notes.txt"}, filesIn(t, dir))
	for _, digest := range []string{result.digest, "", "sha256:../partial"} {
		_, err := store.Open(digest)
		assert.ErrorIs(t, err, fs.ErrNotExist)
	}
}
