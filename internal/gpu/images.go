package gpu

import (
	"context"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	gpuv1 "github.com/pitcrew/pitcrew/api/gpu/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/registry"
)

// The registry is asked again after a tenth of the time that a build has taken, within these bounds.
const (
	minLookupInterval = 500 * time.Millisecond
	maxLookupInterval = 30 * time.Second
)

// images knows which driver images exist. KMM pushes one once it is built and signed, and
// unloads the old driver whether or not it has, so no host is stopped before then.
type images struct {
	lookups kube.Background[listing]

	mu     sync.Mutex
	latest map[client.ObjectKey]*listing
}

// listing is what a repository held when it was last asked.
type listing struct {
	// id says for which version and repository.
	id           string
	tags         sets.Set[string]
	err          error
	first, asked time.Time
}

func (i *images) forget(key client.ObjectKey) {
	i.lookups.Forget(key)
	i.mu.Lock()
	defer i.mu.Unlock()
	delete(i.latest, key)
}

// known returns a DeviceConfig's listing, which only its own reconciles touch.
func (i *images) known(key client.ObjectKey, id string, now time.Time) *listing {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.latest == nil {
		i.latest = map[client.ObjectKey]*listing{}
	}
	if i.latest[key] == nil || i.latest[key].id != id {
		i.latest[key] = &listing{id: id, first: now}
	}
	return i.latest[key]
}

// unavailable says why an image cannot be loaded yet, or returns "".
func (p *pass) unavailable(ctx context.Context, image string) string {
	if p.config.Annotations[gpuv1.SkipImageCheckAnnotation] == "true" {
		return ""
	}
	colon := strings.LastIndexByte(image, ':')
	if colon < 0 {
		return "the Module has no image for the Node's kernel"
	}
	repository, tag := image[:colon], image[colon+1:]
	// All of a Module's images are in one repository.
	id := kube.JSONHash([]string{repository, p.module.Version(), string(p.module.UID)})
	known := p.images.known(p.key, id, p.now)
	if !known.tags.Has(tag) {
		p.refresh(ctx, known, repository)
	}
	switch {
	case known.tags.Has(tag):
		return ""
	case known.err != nil:
		return "cannot tell whether KMM has built " + image + " (if it has, annotate the DeviceConfig with " +
			gpuv1.SkipImageCheckAnnotation + "=true): " + known.err.Error()
	}
	return "waiting for KMM to build " + image
}

// refresh takes in the result of a lookup, and starts the next when it is due.
func (p *pass) refresh(ctx context.Context, known *listing, repository string) {
	interval := min(max(p.now.Sub(known.first)/10, minLookupInterval), maxLookupInterval)
	if early := known.asked.Add(interval).Sub(p.now); early > 0 && !p.images.lookups.Pending(p.key) {
		p.comeBackIn(early)
		return
	}
	var secrets []*corev1.Secret
	if name := gpuv1.Name(p.module.Spec.ImageRepoSecret); name != "" {
		secret, err := p.Secrets.Get(ctx, client.ObjectKey{Namespace: p.key.Namespace, Name: name})
		if err != nil {
			p.images.lookups.Forget(p.key)
			known.err, known.asked = err, p.now
			p.comeBackIn(interval)
			return
		}
		secrets = append(secrets, secret)
	}
	tls := p.module.Spec.ModuleLoader.Container.KernelMappings[0].RegistryTLS
	result, done := p.images.lookups.Run(p.key, known.id, func(ctx context.Context) listing {
		tags, err := registry.Tags(ctx, registry.Repository{Name: repository, Secrets: secrets, PlainHTTP: tls.Insecure, SkipVerify: tls.InsecureSkipTLSVerify})
		return listing{tags: tags, err: err}
	})
	if done {
		known.tags, known.err, known.asked = result.tags, result.err, p.now
		p.comeBackIn(interval)
	}
}
