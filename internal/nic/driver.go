package nic

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	nicv1 "github.com/pitcrew/pitcrew/api/nic/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/workload"
	"github.com/pitcrew/pitcrew/internal/nic/stack"
	"github.com/pitcrew/pitcrew/internal/nic/upgrade"
)

// preparingDelay is how long a registry may take before the hosts are told, so
// that their other changes wait for the driver. Most answer sooner, which saves those requests.
const preparingDelay = time.Second

// applyDriver applies every pool's DaemonSet, or none.
func (p *pass) applyDriver(ctx context.Context, c *stack.Component) (standing, error) {
	driver := p.policy.Spec.OFEDDriver
	var existing appsv1.DaemonSetList
	if err := p.applier.List(ctx, &existing, client.MatchingLabels{workload.SetLabel: c.Name}); err != nil {
		return standing{}, err
	}
	p.targets = map[string]upgrade.Target{}
	hold := func(why upgrade.Target) {
		for i := range existing.Items {
			p.aimAt(&existing.Items[i], why)
		}
	}

	site := p.site()
	members, pools := p.findPools()
	var err error
	site.Pools, err = p.completePools(ctx, c, pools, existing.Items)
	if errors.Is(err, errLooking) {
		looking := standing{nicv1.StateNotReady, "looking for precompiled images in " + driver.Name()}
		if early := p.catalog.asked.Add(preparingDelay).Sub(p.now); early > 0 {
			p.comeBackIn(early)
		} else {
			hold(upgrade.Target{Preparing: looking.message})
		}
		// After a restart, an error that was reported stands until the registry has answered.
		if before, ok := p.reported(c.Name); ok && before.state == nicv1.StateError {
			return before, nil
		}
		return looking, nil
	}
	var outcome workload.Outcome
	if err == nil {
		outcome, err = p.sync(ctx, c, c.Objects(&p.policy.Spec, site))
	}
	if err != nil {
		// After a failed request nothing is known, and the hosts stay as they are until the next try.
		if _, needsEdit := errors.AsType[userError](err); needsEdit || kube.Refused(err) {
			hold(upgrade.Target{Blocked: true})
		}
		return standing{}, err
	}
	for _, object := range outcome.Live {
		if set, ok := object.(*appsv1.DaemonSet); ok {
			p.aimAt(set, upgrade.Target{})
		}
	}
	return p.describeDriver(ctx, members)
}

// aimAt has a pool's nodes move to the pods that its DaemonSet makes.
func (p *pass) aimAt(set *appsv1.DaemonSet, target upgrade.Target) {
	if set.DeletionTimestamp == nil && metav1.IsControlledBy(set, p.policy) {
		target.Revision, target.Observed = set.Spec.Template.Annotations[nicv1.RevisionAnnotation], set.Status.ObservedGeneration >= set.Generation
		target.Template = set.Spec.Template.Annotations[nicv1.TemplateAnnotation]
		p.targets[set.Spec.Template.Labels[workload.AppLabel]] = target
	}
}

func (p *pass) describeDriver(ctx context.Context, members []member) (standing, error) {
	pods, err := driverPods(ctx, p.applier.Cache)
	if err != nil {
		return standing{}, err
	}
	s, note := driverStanding(p.policy.Spec.OFEDDriver, members, pods, p.targets), labelNote(p.cluster)
	switch {
	case len(members) > 0:
	case !slices.ContainsFunc(p.cluster, hasNIC):
		s = standing{nicv1.StateNotReady, noNICs}
	default:
		s = standing{nicv1.StateNotReady, "no node with a NIC has the labels, and meets the nodeAffinity and tolerations"}
	}
	before, _ := p.reported(stack.DriverComponent)
	notes := []string{s.message, note, p.catalog.note(before.message)}
	s.message = strings.Join(slices.DeleteFunc(notes, func(text string) bool { return text == "" }), ". ")
	return s, nil
}

// findPools returns the nodes that get a driver, and their pools in the order of their names.
func (p *pass) findPools() ([]member, []stack.Pool) {
	placement := stack.NewPlacement(&p.policy.Spec)
	var members []member
	pools := map[stack.Platform]stack.Pool{}
	for i := range p.cluster {
		node := &p.cluster[i]
		if platform, placed := placement.Of(node); placed {
			members = append(members, member{node, platform.Pool()})
			pool, seen := pools[platform]
			crio := strings.HasPrefix(node.Status.NodeInfo.ContainerRuntimeVersion, "cri-o") && (!seen || pool.CRIO)
			pools[platform] = stack.Pool{Platform: platform, CRIO: crio}
		}
	}
	return members, slices.SortedFunc(maps.Values(pools), func(a, b stack.Pool) int { return cmp.Compare(a.Pool(), b.Pool()) })
}

// completePools gives each pool its image and its files.
func (p *pass) completePools(ctx context.Context, c *stack.Component, pools []stack.Pool, existing []appsv1.DaemonSet) ([]stack.Pool, error) {
	if err := p.validate(c); err != nil || len(pools) == 0 {
		return nil, err
	}
	driver := p.policy.Spec.OFEDDriver
	certificates, err := p.keysOf(ctx, "certConfig", stack.ConfigMapName(driver.CertConfig))
	if err != nil {
		return nil, err
	}
	repositories, err := p.keysOf(ctx, "repoConfig", stack.ConfigMapName(driver.RepoConfig))
	if err != nil {
		return nil, err
	}
	if err := p.refreshCatalog(ctx, pools); err != nil {
		return nil, err
	}
	for i := range pools {
		pool := &pools[i]
		running, err := p.running(ctx, pool.Platform, existing)
		if err != nil {
			return nil, err
		}
		pool.Certificates, pool.Repositories = certificates, repositories
		if err := pool.Check(); err != nil {
			return nil, userError{err}
		}
		if pool.Image, err = p.catalog.choose(driver, pool.Platform, running); err != nil {
			return nil, userError{err}
		}
	}
	return pools, nil
}

// running returns the image that a pool has now, as the policy would name it. Pods that were adopted have no DaemonSet at first.
func (p *pass) running(ctx context.Context, platform stack.Platform, existing []appsv1.DaemonSet) (string, error) {
	if i := slices.IndexFunc(existing, func(set appsv1.DaemonSet) bool { return set.Name == platform.DaemonSetName() }); i >= 0 {
		return unmirrored(p.Images, p.policy.Spec.OFEDDriver, existing[i].Spec.Template.Spec.Containers[0].Image), nil
	}
	pods, err := driverPods(ctx, p.applier, client.MatchingLabels{workload.AppLabel: platform.Pool()})
	if len(pods) == 0 {
		return "", err
	}
	return unmirrored(p.Images, p.policy.Spec.OFEDDriver, pods[0].Spec.Containers[0].Image), nil
}

// unmirrored returns a driver's image under the policy's name for its repository, if it is the mirror's copy of that.
func unmirrored(images kube.Images, driver *nicv1.OFEDDriverSpec, image string) string {
	if tag, mirrored := strings.CutPrefix(image, images.Mirrored(driver.Name())+":"); mirrored {
		return driver.Name() + ":" + tag
	}
	return image
}

// configMapKeys are the keys of one version of a ConfigMap.
type configMapKeys struct {
	resourceVersion string
	keys            []string
}

// keysOf returns the keys of the ConfigMap that a field names, if it names one. It reads each version once.
func (p *pass) keysOf(ctx context.Context, field, name string) ([]string, error) {
	if name == "" {
		return nil, nil
	}
	key, current := client.ObjectKey{Namespace: p.Namespace, Name: name}, kube.PartialCore("ConfigMap")
	err := p.Cache.Get(ctx, key, current)
	if err == nil && p.keys[field].resourceVersion != current.ResourceVersion {
		var full corev1.ConfigMap
		if err = p.Direct.Get(ctx, key, &full); err == nil {
			keys := slices.AppendSeq(slices.Collect(maps.Keys(full.Data)), maps.Keys(full.BinaryData))
			p.keys[field] = configMapKeys{current.ResourceVersion, slices.Sorted(slices.Values(keys))}
		}
	}
	if apierrors.IsNotFound(err) {
		return nil, userError{fmt.Errorf("%s names ConfigMap %s, which does not exist", field, key)}
	}
	return p.keys[field].keys, err
}
