// Package registry asks image registries for their tags, with Kubernetes' pull secrets.
package registry

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
)

const (
	timeout = time.Minute
	// maxTags ends a listing that would never end.
	maxTags = 200_000
)

// Repository is where images are, and how to get there.
type Repository struct {
	// Name is an image's name without a tag.
	Name string
	// Secrets are pull secrets.
	Secrets []*corev1.Secret
	// PlainHTTP allows HTTP, which a loopback or private address always may use.
	PlainHTTP bool
	// SkipVerify accepts any certificate.
	SkipVerify bool
}

// Tags lists a repository. Like the kubelet, it tries each login that the
// secrets have for it in turn. A repository that does not exist has no tags.
// It waits on the network: call it in a kube.Background.
func Tags(ctx context.Context, repository Repository) (sets.Set[string], error) {
	var options []name.Option
	if repository.PlainHTTP {
		options = append(options, name.Insecure)
	}
	repo, err := name.NewRepository(repository.Name, options...)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	logins, unreadable := loginsFor(repo, repository.Secrets)
	link := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: &tls.Config{InsecureSkipVerify: repository.SkipVerify}}
	defer link.CloseIdleConnections()
	unknown := false
	var refused *transport.Error
	for _, login := range logins {
		var tags sets.Set[string]
		tags, err = list(ctx, repo, remote.WithAuth(login), remote.WithTransport(link), remote.WithUserAgent("pitcrew"))
		if err == nil {
			return tags, nil
		}
		if !errors.As(err, &refused) {
			break
		}
		// A proxy may answer 404 for a registry that is away, and a registry for a login that may not look.
		unknown = unknown || slices.ContainsFunc(refused.Errors, func(d transport.Diagnostic) bool { return d.Code == transport.NameUnknownErrorCode })
		// The body is the server's to fill, and might repeat the login.
		err = fmt.Errorf("the registry answers %d %s", refused.StatusCode, http.StatusText(refused.StatusCode))
	}
	if unknown {
		return sets.New[string](), nil
	}
	if unreadable != nil {
		err = fmt.Errorf("%w, and %w", err, unreadable)
	}
	return nil, fmt.Errorf("listing the tags of %s: %w", repository.Name, err)
}

func list(ctx context.Context, repo name.Repository, options ...remote.Option) (sets.Set[string], error) {
	puller, err := remote.NewPuller(options...)
	if err != nil {
		return nil, err
	}
	pages, err := puller.Lister(ctx, repo)
	if err != nil {
		return nil, err
	}
	tags := sets.New[string]()
	for seen := 0; pages.HasNext(); {
		page, err := pages.Next(ctx)
		if err != nil {
			return nil, err
		}
		tags.Insert(page.Tags...)
		if seen += len(page.Tags); seen > maxTags {
			return nil, fmt.Errorf("it has more than %d", maxTags)
		}
	}
	return tags, nil
}
