package install

import (
	"context"
	"fmt"
	"slices"

	"helm.sh/helm/v4/pkg/action"
	helmkube "helm.sh/helm/v4/pkg/kube"
	"helm.sh/helm/v4/pkg/release/common"
	releasev1 "helm.sh/helm/v4/pkg/release/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// uninstall removes those of the named releases that are the service's.
func (p *pass) uninstall(ctx context.Context, names []string) error {
	for _, name := range names {
		h, err := newHelm(ctx, p.Config, p.key.Namespace)
		if err != nil {
			return err
		}
		past, err := h.history(name)
		if err != nil {
			return err
		}
		if len(past) == 0 || past.owned(p.key.Name) != nil {
			continue
		}
		if err := p.uninstallOne(ctx, h, past); err != nil {
			return fmt.Errorf("uninstalling release %s: %w", name, err)
		}
		log.FromContext(ctx).Info("Uninstalled a release", "release", name)
	}
	return nil
}

// uninstallOne keeps the history until the objects are seen to be gone. Helm by itself looks
// only at the last revision, and passes over an object that it could not read.
func (p *pass) uninstallOne(ctx context.Context, h helm, past history) error {
	last, running := past.last(), past.deployed()
	if last.Info.Status != common.StatusUninstalled {
		uninstall := action.NewUninstall(h.Configuration)
		uninstall.KeepHistory, uninstall.DeletionPropagation = true, "background"
		uninstall.WaitStrategy, uninstall.Timeout = helmkube.HookOnlyStrategy, hookTimeout
		uninstall.WaitOptions = []helmkube.WaitOption{helmkube.WithWaitContext(ctx)}
		// What never ran has nothing for a hook to tidy, and its hooks may be as broken as the rest.
		uninstall.DisableHooks = running < 0 && last.Info.Status != common.StatusUninstalling
		response, err := uninstall.Run(last.Name)
		if err != nil && response != nil {
			if left, ok := response.Release.(*releasev1.Release); ok && left.Info.Status == common.StatusUninstalling {
				return fmt.Errorf("its pre-delete hook failed: %w", err)
			}
		}
		if err != nil {
			// Helm stamps the revision once the pre-delete hooks have run.
			now, readErr := h.history(last.Name)
			if readErr != nil || len(now) > 0 && now.last().Info.Deleted.Equal(last.Info.Deleted) {
				return err
			}
			log.FromContext(ctx).Error(err, "Helm left an uninstall unfinished, so its objects are deleted one by one", "release", last.Name)
		}
	}

	seen := map[string]bool{}
	for _, revision := range slices.Backward(past[max(0, past[:len(past)-1].deployed()):]) {
		manifest := revision.Manifest
		// Other hooks may hold data, and outlive a release as they do under Helm.
		for _, hook := range revision.Hooks {
			if hook.Kind == "Job" || hook.Kind == "Pod" {
				manifest += "\n---\n" + hook.Manifest
			}
		}
		if err := p.sweep(ctx, last.Name, manifest, seen); err != nil {
			return err
		}
	}
	for _, revision := range past {
		if _, err := h.Releases.Delete(revision.Name, revision.Version); err != nil {
			return err
		}
	}
	return nil
}

// sweep deletes a manifest's objects, but for those in skip, to which it adds them, those
// that are not the release's, and those that Helm's resource policy keeps.
func (p *pass) sweep(ctx context.Context, release, manifest string, skip map[string]bool) error {
	objects, err := p.objectsOf(manifest)
	if err != nil {
		return err
	}
	for _, o := range slices.Backward(objects) {
		if skip[identity(o)] || o.GetName() == "" {
			continue
		}
		skip[identity(o)] = true
		live, err := p.fetch(ctx, o)
		if err != nil && !meta.IsNoMatchError(err) {
			return fmt.Errorf("%s: %w", title(o), err)
		}
		if live == nil || releaseOf(live) != p.key.Namespace+"/"+release || isKept(o) || isKept(live) {
			continue
		}
		err = p.api.Delete(ctx, live, client.Preconditions{UID: new(live.GetUID())}, client.PropagationPolicy(metav1.DeletePropagationBackground))
		if client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("deleting %s: %w", title(o), err)
		}
	}
	return nil
}

func isKept(o *object) bool {
	return o.GetAnnotations()[helmkube.ResourcePolicyAnno] == helmkube.KeepPolicy
}

// fetch returns the server's object of the same kind and name, or nil.
func (s *Site) fetch(ctx context.Context, like *object) (*object, error) {
	live := &object{}
	live.SetGroupVersionKind(like.GroupVersionKind())
	if err := s.api.Get(ctx, client.ObjectKeyFromObject(like), live); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return live, nil
}
