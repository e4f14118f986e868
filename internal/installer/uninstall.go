package installer

import (
	"context"
	"errors"
	"fmt"
	"time"

	"helm.sh/helm/v4/pkg/action"
	helmkube "helm.sh/helm/v4/pkg/kube"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pitcrew/pitcrew/config"
	"github.com/pitcrew/pitcrew/internal/admission"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// UninstallOptions describe an uninstall.
type UninstallOptions struct {
	// Namespace defaults to the installation's, or else to DefaultNamespace.
	Namespace string
	// Force goes ahead with hosts in a stop, and with deletions that are not finished.
	Force bool
	// Wait bounds each wait.
	Wait time.Duration
}

// Uninstall removes the manager and its finalizers, and leaves the fleet as it
// is. Run again, it finishes an uninstall that was cut short.
func (i *Installer) Uninstall(ctx context.Context, options UninstallOptions) error {
	r, err := i.findRelease(ctx, options.Namespace)
	if err != nil {
		return err
	}
	scope := Scope{Namespace: r.namespace}
	if r.last == nil {
		account, err := kube.Find[corev1.ServiceAccount](ctx, i.client, r.namespace, config.ServiceAccount)
		if err != nil {
			return err
		}
		if account != nil {
			return fmt.Errorf("pitcrew in namespace %s is not a Helm release: remove it in the way that it was installed, and then run this again", r.namespace)
		}
		i.say("There is no release in namespace %s. Removing what one may have left.", r.namespace)
		return i.AfterUninstall(ctx, scope, options.Wait)
	}

	if scope, err = scopeOf(r.last.Chart, r.namespace, r.last.Config); err != nil {
		return err
	}
	if !options.Force {
		if err := i.BeforeUninstall(ctx, scope, options.Wait); err != nil {
			return fmt.Errorf("%w; --force uninstalls all the same", err)
		}
	}
	i.say("Uninstalling pitcrew from namespace %s", r.namespace)
	uninstall := action.NewUninstall(r.helm)
	uninstall.DisableHooks, uninstall.WaitStrategy, uninstall.DeletionPropagation = true, helmkube.HookOnlyStrategy, "background"
	if _, err := uninstall.Run(r.name); err != nil {
		return err
	}
	return i.AfterUninstall(ctx, scope, options.Wait)
}

// BeforeUninstall lets the manager finish the deletions under way, and refuses
// while a host is in a stop, which nobody would end. It only reads.
func (i *Installer) BeforeUninstall(ctx context.Context, scope Scope, timeout time.Duration) error {
	crds, err := i.served(ctx, scope, nil)
	if err != nil {
		return err
	}
	noStop := func() error {
		hosts, err := i.stopped(ctx)
		if len(hosts) > 0 {
			return fmt.Errorf(`hosts in a stop would stay out of service: %s; "pitcrew rollout pause" keeps further stops from opening`, kube.Some(hosts))
		}
		return err
	}
	if err := errors.Join(noStop(), i.checkAttachments(ctx, scope)); err != nil {
		return err
	}
	err = i.await(ctx, timeout, func(ctx context.Context) (string, error) {
		var deleting []string
		err := i.eachHeld(ctx, crds, func(object *metav1.PartialObjectMetadata) error {
			if object.DeletionTimestamp != nil {
				deleting = append(deleting, describe(object))
			}
			return nil
		})
		if len(deleting) == 0 {
			return "", err
		}
		return "the deletion of " + kube.Some(deleting), err
	})
	if err != nil {
		return err
	}
	return noStop()
}

// AfterUninstall removes what the manager made for itself, and lets go of every object.
func (i *Installer) AfterUninstall(ctx context.Context, scope Scope, timeout time.Duration) error {
	// Without a manager some webhooks refuse every write, so they go first, and once more in case it was starting.
	first := i.deleteOwn(ctx, scope.Namespace)
	// A pod on a dead Node never goes, but has lost its rights.
	pods := i.await(ctx, timeout, func(ctx context.Context) (string, error) { return i.leaving(ctx, scope.Namespace) })
	if err := errors.Join(first, i.deleteOwn(ctx, scope.Namespace), i.letGo(ctx, scope, nil), pods); err != nil {
		return fmt.Errorf(`%w; run "pitcrew uninstall -n %s" to finish`, err, scope.Namespace)
	}
	hosts, err := i.stopped(ctx)
	if len(hosts) > 0 {
		i.say("These hosts are in a stop, and stay as they are until pitcrew is installed again: %s", kube.Some(hosts))
	}
	i.say("pitcrew is uninstalled. The CRDs, their objects and the workloads that these describe remain.")
	return err
}

// AfterInstall lets go of the objects of the families that have been switched off.
func (i *Installer) AfterInstall(ctx context.Context, scope Scope) error {
	return i.letGo(ctx, scope, append(config.Families{""}, scope.Families...))
}

func (i *Installer) deleteOwn(ctx context.Context, namespace string) error {
	var errs []error
	for _, object := range []client.Object{
		&admissionv1.ValidatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: admission.ConfigurationName}},
		&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: admission.SecretName}},
		&coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}},
	} {
		errs = append(errs, client.IgnoreNotFound(i.client.Delete(ctx, object)))
	}
	return errors.Join(errs...)
}
