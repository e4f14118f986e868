package chart

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"helm.sh/helm/v4/pkg/registry"
	"oras.land/oras-go/v2/content"
	"oras.land/oras-go/v2/errdef"
	"oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/errcode"
)

const (
	maxManifest = 4 << 20
	maxTags     = 100_000
)

// pullFromRegistry downloads a chart from an OCI registry.
func pullFromRegistry(ctx context.Context, at location, access access) ([]byte, error) {
	host := dockerHost(at.host)
	repository, err := remote.NewRepository(host + at.dir + "/" + at.name)
	if err != nil {
		return nil, InvalidError{err}
	}
	repository.Client = &auth.Client{
		Client: newClient(host, access), Cache: auth.NewCache(),
		Credential: auth.StaticCredential(host, auth.Credential{Username: access.Username, Password: access.Password}),
	}
	archive, err := pullLayer(ctx, repository, at)
	// A registry's own words are left out: they may repeat the request.
	switch answer, answered := errors.AsType[*errcode.ErrorResponse](err); {
	case errors.Is(err, auth.ErrBasicCredentialNotFound):
		return nil, access.refusal(http.StatusUnauthorized)
	case errors.Is(err, errdef.ErrNotFound), answered && answer.StatusCode == http.StatusNotFound:
		return nil, errors.New("the registry has no such chart or version (404)")
	case errors.Is(err, errdef.ErrInvalidReference):
		return nil, InvalidError{errors.New("the version is neither a tag, a digest nor a semver range")}
	case answered && (answer.StatusCode == http.StatusUnauthorized || answer.StatusCode == http.StatusForbidden):
		return nil, access.refusal(answer.StatusCode)
	case answered:
		return nil, fmt.Errorf("the registry answered %d %s", answer.StatusCode, http.StatusText(answer.StatusCode))
	}
	return archive, err
}

func pullLayer(ctx context.Context, repository *remote.Repository, at location) ([]byte, error) {
	version, err := resolve(ctx, repository, at)
	if err != nil {
		return nil, err
	}
	// A tag cannot hold a plus sign, so Helm writes an underscore.
	descriptor, body, err := repository.FetchReference(ctx, strings.ReplaceAll(version, "+", "_"))
	if err != nil {
		return nil, err
	}
	defer body.Close()
	if descriptor.Size > maxManifest {
		return nil, tooLarge("the manifest", maxManifest)
	}
	text, err := content.ReadAll(body, descriptor)
	if err != nil {
		return nil, err
	}
	var manifest ocispec.Manifest
	if json.Unmarshal(text, &manifest) != nil {
		return nil, errors.New("the registry's answer is not an OCI manifest")
	}
	for _, layer := range manifest.Layers {
		if layer.MediaType != registry.ChartLayerMediaType && layer.MediaType != registry.LegacyChartLayerMediaType {
			continue
		}
		if layer.Size > maxArchive {
			return nil, tooLarge("the archive", maxArchive)
		}
		return content.FetchAll(ctx, repository, layer)
	}
	return nil, errors.New("the artifact is not a Helm chart")
}

// resolve lists the tags only for a range.
func resolve(ctx context.Context, repository *remote.Repository, at location) (string, error) {
	if at.constraint() == nil {
		return at.version, nil
	}
	var versions []string
	err := repository.Tags(ctx, "", func(tags []string) error {
		for _, tag := range tags {
			versions = append(versions, strings.ReplaceAll(tag, "_", "+"))
		}
		if len(versions) > maxTags {
			return fmt.Errorf("the repository has more than %d tags: name one version", maxTags)
		}
		return nil
	})
	if err != nil {
		return "", err
	}
	return at.choose(versions)
}
