package chart

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// maxIndex is above the index of the largest public repositories.
const maxIndex = 64 << 20

// indexEntry is one version of a chart in an index.yaml.
type indexEntry struct {
	Version string   `yaml:"version"`
	URLs    []string `yaml:"urls"`
	Digest  string   `yaml:"digest"`
}

// pullFromIndex downloads a chart from a repository with an index.yaml.
func pullFromIndex(ctx context.Context, at location, access access) ([]byte, error) {
	indexURL := &url.URL{Scheme: "https", Host: at.host, Path: at.dir + "/index.yaml"}
	index, err := get(ctx, at, access, indexURL, "index.yaml", maxIndex)
	if err != nil {
		return nil, err
	}
	entry, err := findEntry(index, at)
	if err != nil {
		return nil, err
	}
	archiveURL, err := indexURL.Parse(entry.URLs[0])
	if err != nil {
		return nil, errors.New("index.yaml gives a malformed URL for it")
	}
	archive, err := get(ctx, at, access, archiveURL, "the archive", maxArchive)
	if err != nil {
		return nil, err
	}
	if sum := sha256.Sum256(archive); entry.Digest != "" && !strings.EqualFold(strings.TrimPrefix(entry.Digest, "sha256:"), hex.EncodeToString(sum[:])) {
		return nil, errors.New("the archive does not have the digest that index.yaml gives")
	}
	return archive, nil
}

// findEntry decodes only the one chart's entries, so that another's mistake does no harm.
func findEntry(text []byte, at location) (indexEntry, error) {
	var index struct {
		Entries map[string]yaml.Node `yaml:"entries"`
	}
	if yaml.Unmarshal(text, &index) != nil || index.Entries == nil {
		return indexEntry{}, errors.New("index.yaml is not the index of a Helm repository")
	}
	node, found := index.Entries[at.name]
	if !found {
		return indexEntry{}, errors.New("the repository has no such chart")
	}
	var entries []indexEntry
	if node.Decode(&entries) != nil {
		return indexEntry{}, errors.New("index.yaml has malformed entries for it")
	}
	entries = slices.DeleteFunc(entries, func(entry indexEntry) bool { return len(entry.URLs) == 0 })
	versions := make([]string, len(entries))
	for i, entry := range entries {
		versions[i] = entry.Version
	}
	version, err := at.choose(versions)
	if err != nil {
		return indexEntry{}, err
	}
	return entries[slices.Index(versions, version)], nil
}

func get(ctx context.Context, at location, access access, address *url.URL, what string, limit int64) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, err
	}
	own := canonicalHost(address.Host) == at.host
	if own && (access.Username != "" || access.Password != "") {
		request.SetBasicAuth(access.Username, access.Password)
	}
	response, err := newClient(at.host, access).Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	switch status := response.StatusCode; {
	case status == http.StatusOK && response.ContentLength > limit:
		return nil, tooLarge(what, limit)
	case status == http.StatusOK:
		return readUpTo(response.Body, what, limit)
	case own && (status == http.StatusUnauthorized || status == http.StatusForbidden):
		return nil, access.refusal(status)
	default:
		return nil, fmt.Errorf("%s answered %d %s for %s", response.Request.URL.Host, status, http.StatusText(status), what)
	}
}
