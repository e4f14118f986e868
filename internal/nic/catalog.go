package nic

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	nicv1 "github.com/pitcrew/pitcrew/api/nic/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/registry"
	"github.com/pitcrew/pitcrew/internal/nic/stack"
)

// A repository is listed again after refreshInterval. While something waits for
// the answer, the time starts at firstRetry and doubles up to lastRetry.
const (
	refreshInterval = 30 * time.Minute
	firstRetry      = 2 * time.Second
	lastRetry       = 2 * time.Minute

	unknownTags = "precompiled images are not known: "
)

var (
	errLooking = errors.New("the registry has not answered yet")
	policyKey  = client.ObjectKey{Name: nicv1.PolicyName}
)

// catalog is what is known of the tags in the driver's repository.
type catalog struct {
	lookups kube.Background[listing]
	knowledge
}

type knowledge struct {
	// repository, version and logins are what the rest is for.
	repository, version, logins string
	// tags are the latest that were listed, perhaps for an earlier version.
	tags sets.Set[string]
	// sure is true once they have been listed for this version.
	sure bool
	// err is the first of the failures since the last success.
	err error

	asked, answered time.Time
	// retry is the time to the next lookup if this one was of no use.
	retry time.Duration
}

type listing struct {
	tags sets.Set[string]
	err  error
}

func (c *catalog) forget() {
	c.lookups.Forget(policyKey)
	c.knowledge = knowledge{}
}

// refreshCatalog starts a lookup if one is due, and takes in one that has ended.
func (p *pass) refreshCatalog(ctx context.Context, pools []stack.Pool) error {
	driver, c := p.policy.Spec.OFEDDriver, &p.catalog
	repository := registry.Repository{Name: p.Images.Mirrored(driver.Name())}
	var logins, missing []string
	for _, name := range driver.ImagePullSecrets {
		secret, err := p.Secrets.Get(ctx, client.ObjectKey{Namespace: p.Namespace, Name: name})
		switch {
		case apierrors.IsNotFound(err):
			missing, secret = append(missing, name), &corev1.Secret{} // The kubelet passes over it too.
		case err != nil:
			return err
		default:
			repository.Secrets = append(repository.Secrets, secret)
		}
		logins = append(logins, name+"@"+secret.ResourceVersion)
	}
	c.focus(repository.Name, driver.Version, strings.Join(logins, ","), p.now)

	interval := func() time.Duration {
		lacks := func(pool stack.Pool) bool { return !c.tags.Has(pool.PrecompiledTag(driver.Version)) }
		if c.err != nil || (driver.ForcePrecompiled && slices.ContainsFunc(pools, lacks)) {
			return c.retry
		}
		return refreshInterval
	}
	if p.now.Sub(c.answered) >= interval() || c.lookups.Pending(policyKey) {
		result, done := c.lookups.Run(policyKey, "tags", func(ctx context.Context) listing {
			tags, err := registry.Tags(ctx, repository)
			if err != nil && len(missing) > 0 {
				err = fmt.Errorf("%w, and pull secret %s does not exist", err, missing[0])
			}
			return listing{tags, err}
		})
		if !done {
			return nil
		}
		c.take(result, p.now)
	}
	p.comeBackIn(c.answered.Add(interval()).Sub(p.now))
	return nil
}

// focus drops what is not known for this question, and has it asked at once.
func (c *catalog) focus(repository, version, logins string, now time.Time) {
	if repository == c.repository && version == c.version && logins == c.logins {
		return
	}
	old := c.knowledge
	c.forget()
	c.knowledge = knowledge{repository: repository, version: version, logins: logins, asked: now}
	if repository == old.repository {
		c.tags, c.sure = old.tags, old.sure && version == old.version
	}
}

func (c *catalog) take(result listing, now time.Time) {
	c.answered, c.retry = now, min(max(firstRetry, 2*c.retry), lastRetry)
	switch {
	case result.err == nil:
		c.tags, c.sure, c.err = result.tags, true, nil
	case c.err == nil:
		c.err = result.err
	}
}

// choose returns a platform's image, given the one that its DaemonSet has now.
// A registry that is away must not change that, since a change drains every host.
func (c *catalog) choose(driver *nicv1.OFEDDriverSpec, platform stack.Platform, running string) (string, error) {
	tag := platform.PrecompiledTag(driver.Version)
	precompiled, source := driver.Name()+":"+tag, driver.Name()+":"+platform.SourceTag(driver.Version)
	switch {
	case c.tags.Has(tag) || running == precompiled:
		return precompiled, nil
	case c.sure && driver.ForcePrecompiled:
		return "", fmt.Errorf("forcePrecompiled is set, and there is no image %s", precompiled)
	case c.sure || (running == source && !driver.ForcePrecompiled):
		return source, nil
	case c.err == nil:
		return "", errLooking
	case driver.ForcePrecompiled || strings.HasSuffix(running, platform.PrecompiledTag("")):
		// These hosts may have no means to compile, and would be drained again once the registry is back.
		return "", c.err
	default:
		return source, nil
	}
}

// note says why source images may be in use where precompiled ones exist.
// Until the first answer after a restart, it repeats what the status says.
func (c *catalog) note(reported string) string {
	_, earlier, had := strings.Cut(reported, unknownTags)
	switch {
	case c.sure:
		return ""
	case c.err != nil:
		return unknownTags + c.err.Error()
	case had:
		return unknownTags + earlier
	}
	return ""
}
