package chart

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/util/keyutil"

	"github.com/pitcrew/pitcrew/internal/lab/charts"
)

func serve(t *testing.T, options charts.Options, versions ...string) *charts.Server {
	t.Helper()
	server, err := charts.Start(options)
	require.NoError(t, err)
	t.Cleanup(func() { _ = server.Close() })
	for _, version := range versions {
		require.NoError(t, server.Publish(charts.Chart{Name: "hbn", Version: version}))
	}
	return server
}

func storeWith(dir string, a access) *Store {
	return &Store{dir: dir, capacity: maxStored, access: func(context.Context, string, location) (access, error) { return a, nil }}
}

func trusting(server *charts.Server) map[string]string {
	return map[string]string{"127.0.0.1": string(server.CA())}
}

func TestEverySpellingOfASourceFindsItsChart(t *testing.T) {
	server := serve(t, charts.Options{}, "1.0.0", "1.2.0+b7", "1.10.0", "v2.0.0", "3.0.0-rc.1")
	for _, repo := range []string{server.OCIURL(), server.HTTPSURL()} {
		root, dir := repo[:strings.LastIndex(repo, "/")], repo[strings.LastIndex(repo, "/")+1:]
		for source, wanted := range map[Source]string{
			{RepoURL: repo, Chart: "hbn", Version: "1.0.0"}:                  "1.0.0",
			{RepoURL: repo + "/", Chart: "hbn", Version: "1.2.0+b7"}:         "1.2.0+b7",
			{RepoURL: root, Path: dir, Chart: "hbn", Version: "v2.0.0"}:      "v2.0.0",
			{RepoURL: repo, Path: "hbn", Version: "1.x"}:                     "1.10.0",
			{RepoURL: repo, Path: ".", Chart: "hbn", Version: "*"}:           "v2.0.0",
			{RepoURL: repo, Chart: "hbn", Version: ">=1.1 <1.3"}:             "1.2.0+b7",
			{RepoURL: root, Chart: dir + "/hbn", Version: ">=3.0.0-0"}:       "3.0.0-rc.1",
			{RepoURL: server.OCIURL() + "/hbn", Path: ".", Version: "1.0.0"}: "1.0.0",
		} {
			chart, err := storeWith(t.TempDir(), access{CAs: trusting(server)}).Get(t.Context(), "", source)
			require.NoError(t, err, source)
			require.Equal(t, wanted, chart.Metadata.Version, source)
		}
	}
}

func TestAChartIsFetchedOnceUnlessItsFileIsDamaged(t *testing.T) {
	server, dir := serve(t, charts.Options{}, "1.0.0"), t.TempDir()
	source := Source{RepoURL: server.OCIURL(), Chart: "hbn", Version: "1.0.0"}
	store := storeWith(dir, access{Insecure: true})
	var callers sync.WaitGroup
	for range 20 {
		callers.Go(func() {
			_, err := store.Get(t.Context(), "", source)
			assert.NoError(t, err)
		})
	}
	callers.Wait()
	require.Equal(t, 1, server.Downloads())

	requests := server.Requests()
	_, err := storeWith(dir, access{}).Get(t.Context(), "", source)
	require.NoError(t, err)
	require.Equal(t, requests, server.Requests(), "a new process asks nothing")

	files, err := filepath.Glob(filepath.Join(dir, "*"))
	require.NoError(t, err)
	require.Len(t, files, 1)
	require.NoError(t, os.Truncate(files[0], 200))
	_, err = store.Get(t.Context(), "", source)
	require.NoError(t, err)
	require.Equal(t, 2, server.Downloads())
}

func TestAFullStoreDropsTheChartThatWasUsedLongestAgo(t *testing.T) {
	store := &Store{dir: t.TempDir(), capacity: 25}
	for i, name := range []string{"used", "unused", "new"} {
		file := filepath.Join(store.dir, name)
		require.NoError(t, store.keep(file, make([]byte, 10)))
		require.NoError(t, os.Chtimes(file, time.Time{}, time.Now().Add(-time.Duration(i)*time.Hour)))
	}
	require.FileExists(t, filepath.Join(store.dir, "used"))
	require.FileExists(t, filepath.Join(store.dir, "new"))
	require.NoFileExists(t, filepath.Join(store.dir, "unused"))
}

func TestAFailureNamesItsCauseAndNoSecret(t *testing.T) {
	server, closed := serve(t, charts.Options{Username: "crew", Password: "hush-hush"}, "1.0.0"), serve(t, charts.Options{})
	require.NoError(t, closed.Close())
	good := access{Origin: "ns/login", Username: "crew", Password: "hush-hush", Insecure: true}
	wrong := good
	wrong.Password = "hush-wrong"
	for _, repo := range []string{server.OCIURL(), server.HTTPSURL()} {
		for _, c := range []struct {
			source Source
			access access
			cause  string
		}{
			{Source{repo, "", "hbn", "1.0.0"}, access{}, "unknown authority"},
			{Source{repo, "", "hbn", "1.0.0"}, access{CAs: map[string]string{"127.0.0.1": "hush"}}, "holds no certificate"},
			{Source{repo, "", "hbn", "1.0.0"}, access{Insecure: true}, "401, and no repository Secret"},
			{Source{repo, "", "hbn", "1.0.0"}, wrong, "401 to the login of Secret ns/login"},
			{Source{repo, "", "hbn", "1.0.0"}, access{Origin: "ns/tls", Cert: []byte("hush")}, "of Secret ns/tls are not"},
			{Source{repo, "", "hbn", "9.0.0"}, good, "version"},
			{Source{repo, "", "hbn", "^9"}, good, "no such version"},
			{Source{repo, "", "other", "1.0.0"}, good, "no such chart"},
			{Source{strings.Replace(repo, server.Host(), closed.Host(), 1), "", "hbn", "1.0.0"}, good, "connection refused"},
			{Source{strings.Replace(repo, "://", "://crew:hush-hush@", 1), "", "hbn", "1.0.0"}, good, "put them in a repository Secret"},
			{Source{repo + "?token=hush", "", "hbn", "1.0.0"}, good, "cannot have a query"},
			{Source{server.HTTPSURL() + ".git", "deploy/hbn", "", "main"}, good, "Git repository"},
			{Source{server.HTTPSURL(), "", "", "1.0.0"}, good, "needs source.chart"},
			{Source{server.OCIURL(), "", "hbn", "not a version"}, good, "neither a tag"},
		} {
			_, err := storeWith(t.TempDir(), c.access).Get(t.Context(), "", c.source)
			require.ErrorContains(t, err, c.cause, c.source)
			require.NotContains(t, err.Error(), "hush")
		}
	}
}

func TestAClientCertificateOpensARepository(t *testing.T) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	self := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}}
	der, err := x509.CreateCertificate(rand.Reader, self, self, key.Public(), key)
	require.NoError(t, err)
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	keyPEM, err := keyutil.MarshalPrivateKeyToPEM(key)
	require.NoError(t, err)
	server := serve(t, charts.Options{ClientCA: certificate}, "1.0.0")
	for _, repo := range []string{server.OCIURL(), server.HTTPSURL()} {
		source := Source{RepoURL: repo, Chart: "hbn", Version: "1.0.0"}
		_, err := storeWith(t.TempDir(), access{Insecure: true}).Get(t.Context(), "", source)
		require.Error(t, err)
		_, err = storeWith(t.TempDir(), access{Insecure: true, Cert: certificate, Key: keyPEM}).Get(t.Context(), "", source)
		require.NoError(t, err)
	}
}

// tlsServer serves on loopback, and returns the authorities that trust every server made this way.
func tlsServer(t *testing.T, handler http.HandlerFunc) (*httptest.Server, map[string]string) {
	server := httptest.NewTLSServer(handler)
	t.Cleanup(server.Close)
	return server, map[string]string{"127.0.0.1": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))}
}

func index(url, digest string) string {
	return fmt.Sprintf("entries:\n  broken: 7\n  hbn:\n    - {version: 1.0.0, urls: [%q], digest: %q}\n", url, digest)
}

func TestALoginGoesOnlyToItsOwnHost(t *testing.T) {
	archive, err := charts.Chart{Name: "hbn", Version: "1.0.0"}.Archive()
	require.NoError(t, err)
	var visits atomic.Int32
	storage, authorities := tlsServer(t, func(w http.ResponseWriter, r *http.Request) {
		visits.Add(1)
		assert.Empty(t, r.Header.Get("Authorization"))
		_, _ = w.Write(archive)
	})
	repository, _ := tlsServer(t, func(w http.ResponseWriter, r *http.Request) {
		assert.NotEmpty(t, r.Header.Get("Authorization"))
		switch r.URL.Path {
		case "/linked/index.yaml":
			fmt.Fprint(w, index(storage.URL+"/hbn.tgz", ""))
		case "/redirected/index.yaml":
			fmt.Fprint(w, index("hbn.tgz", ""))
		default:
			http.Redirect(w, r, storage.URL+"/hbn.tgz?signature=hush", http.StatusFound)
		}
	})
	for _, dir := range []string{"/linked", "/redirected"} {
		source := Source{RepoURL: repository.URL + dir, Chart: "hbn", Version: "1.0.0"}
		_, err := storeWith(t.TempDir(), access{Username: "crew", Password: "p", CAs: authorities}).Get(t.Context(), "", source)
		require.NoError(t, err)
		_, err = storeWith(t.TempDir(), access{Username: "crew", Password: "p", Insecure: true}).Get(t.Context(), "", source)
		require.ErrorContains(t, err, "unknown authority", "insecure is for the repository's own host")
		require.NotContains(t, err.Error(), "hush")
	}
	require.EqualValues(t, 2, visits.Load())
}

func TestARegistryWithATokenServiceIsLoggedInTo(t *testing.T) {
	backend := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "https", Host: serve(t, charts.Options{}, "1.0.0").Host()})
	backend.Transport = &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, DisableKeepAlives: true}
	registry, authorities := tlsServer(t, func(w http.ResponseWriter, r *http.Request) {
		switch user, password, _ := r.BasicAuth(); {
		case r.URL.Path == "/token" && user == "$oauthtoken" && password == "key":
			fmt.Fprint(w, `{"token": "granted"}`)
		case r.Header.Get("Authorization") == "Bearer granted":
			backend.ServeHTTP(w, r)
		default:
			w.Header().Set("WWW-Authenticate", `Bearer realm="https://`+r.Host+`/token",service="registry"`)
			w.WriteHeader(http.StatusUnauthorized)
		}
	})
	source := Source{RepoURL: strings.Replace(registry.URL, "https", "oci", 1) + "/charts", Chart: "hbn", Version: "1.0.0"}
	_, err := storeWith(t.TempDir(), access{Username: "$oauthtoken", Password: "key", CAs: authorities}).Get(t.Context(), "", source)
	require.NoError(t, err)
	_, err = storeWith(t.TempDir(), access{Origin: "ns/ngc", Username: "$oauthtoken", Password: "old", CAs: authorities}).Get(t.Context(), "", source)
	require.ErrorContains(t, err, "401 to the login of Secret ns/ngc")
}

func TestWhatARepositoryShouldNotServeIsRefused(t *testing.T) {
	for cause, answers := range map[string]struct {
		index   string
		archive http.HandlerFunc
	}{
		"not the index of a Helm repository": {index: "<html>Sign in</html>"},
		"only https is followed":             {index: index("http://127.0.0.1:0/hbn.tgz", "")},
		"does not have the digest":           {index: index("hbn.tgz", "00"), archive: func(http.ResponseWriter, *http.Request) {}},
		"not a valid chart":                  {index: index("hbn.tgz", ""), archive: func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "text") }},
		"redirects": {index: index("hbn.tgz", ""), archive: func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, r.URL.Path, http.StatusFound)
		}},
		"larger than the limit of 20 MiB": {index: index("hbn.tgz", ""), archive: func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", strconv.Itoa(maxArchive+1))
		}},
		"the archive is larger": {index: index("hbn.tgz", ""), archive: func(w http.ResponseWriter, _ *http.Request) {
			_, _ = w.Write(make([]byte, maxArchive+1))
		}},
	} {
		server, authorities := tlsServer(t, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/index.yaml" {
				fmt.Fprint(w, answers.index)
			} else {
				answers.archive(w, r)
			}
		})
		dir := t.TempDir()
		_, err := storeWith(dir, access{CAs: authorities}).Get(t.Context(), "", Source{RepoURL: server.URL, Chart: "hbn", Version: "1.0.0"})
		require.ErrorContains(t, err, cause)
		kept, err := os.ReadDir(dir)
		require.NoError(t, err)
		require.Empty(t, kept)
	}
}

func FuzzFindEntry(f *testing.F) {
	f.Add(index("hbn.tgz", "00"), "1.x")
	f.Add("\ufeff"+strings.ReplaceAll(index("hbn.tgz", ""), "\n", "\r\n"), "v1.0.0")
	f.Fuzz(func(t *testing.T, text, version string) {
		if entry, err := findEntry([]byte(text), location{name: "hbn", version: version}); err == nil {
			require.NotEmpty(t, entry.URLs)
		}
	})
}
