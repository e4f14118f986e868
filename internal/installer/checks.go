package installer

import (
	"context"
	"errors"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	storagev1 "github.com/pitcrew/pitcrew/api/storage/v1alpha1"
	"github.com/pitcrew/pitcrew/config"
	"github.com/pitcrew/pitcrew/internal/compat/live"
	"github.com/pitcrew/pitcrew/internal/installer/rival"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// csiController is the Deployment that the chart has with csi.enabled.
const csiController = "pitcrew-csi-controller"

type crd = apiextensionsv1.CustomResourceDefinition

// BeforeInstall returns every reason not to install or upgrade. It only reads.
func (i *Installer) BeforeInstall(ctx context.Context, scope Scope) error {
	all, err := config.CRDs()
	if err != nil {
		return err
	}
	var on, off []*crd
	for _, definition := range all {
		if family := config.FamilyOf(definition.Spec.Group); family == "" || scope.Families.Has(family) {
			on = append(on, definition)
		} else {
			off = append(off, definition)
		}
	}
	return errors.Join(live.Guard(ctx, i.config, on), i.checkRivals(ctx, scope), i.checkOrphans(ctx, off), i.checkCSIStays(ctx, scope))
}

func (i *Installer) checkRivals(ctx context.Context, scope Scope) error {
	rivals, err := rival.Find(ctx, i.client, scope.Families, scope.IgnoredOperators)
	errs := []error{err}
	for _, r := range rivals {
		errs = append(errs, fmt.Errorf("%s: scale it to zero, or leave that family off (if it is no such operator, list it in the value ignoreOperators)", r))
	}
	return errors.Join(errs...)
}

// checkOrphans refuses to switch off a family that has a change pending: its host would be drained for nobody.
func (i *Installer) checkOrphans(ctx context.Context, off []*crd) error {
	if len(off) == 0 {
		return nil
	}
	hosts, err := i.hosts(ctx)
	if err != nil {
		return err
	}
	var orphans []string
	for _, host := range hosts {
		for _, change := range host.Spec.Changes {
			pending := change.State != maintenancev1.ChangeConfirmed || host.InStop(change.Name)
			if pending && slices.ContainsFunc(off, func(definition *crd) bool { return definition.Spec.Names.Kind == change.Requestor.Kind }) {
				orphans = append(orphans, fmt.Sprintf("%s (%s %s)", host.Name, change.Requestor.Kind, change.Requestor.Name))
			}
		}
	}
	if len(orphans) > 0 {
		return fmt.Errorf("a family that would be off has changes pending on hosts %s: let them finish, or revert them", kube.Some(orphans))
	}
	return nil
}

// checkCSIStays makes checkAttachments' check if an upgrade would remove the CSI driver.
func (i *Installer) checkCSIStays(ctx context.Context, scope Scope) error {
	if scope.CSI {
		return nil
	}
	// The chart's hook may list Deployments, but not get them.
	var drivers appsv1.DeploymentList
	if err := i.client.List(ctx, &drivers, client.InNamespace(scope.Namespace), client.MatchingFields{metav1.ObjectNameField: csiController}); err != nil {
		return fmt.Errorf("looking for the CSI driver: %w", err)
	}
	return i.checkAttachments(ctx, Scope{CSI: len(drivers.Items) > 0})
}

// checkAttachments refuses to take the CSI driver from under volumes that are in use.
func (i *Installer) checkAttachments(ctx context.Context, scope Scope) error {
	if !scope.CSI {
		return nil
	}
	var attachments storagev1.DPUVolumeAttachmentList
	if err := i.client.List(ctx, &attachments); err != nil {
		return fmt.Errorf("reading the DPUVolumeAttachments: %w", err)
	}
	var names []string
	for _, attachment := range attachments.Items {
		names = append(names, attachment.Namespace+"/"+attachment.Name)
	}
	if len(names) > 0 {
		return fmt.Errorf("the CSI driver would be removed, and these DPUVolumeAttachments could then not be unmounted: %s", kube.Some(names))
	}
	return nil
}

// hosts returns none if the kind is not installed.
func (i *Installer) hosts(ctx context.Context) ([]maintenancev1.HostMaintenance, error) {
	var hosts maintenancev1.HostMaintenanceList
	if err := i.client.List(ctx, &hosts); err != nil && !meta.IsNoMatchError(err) && !apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("reading the hosts' maintenance: %w", err)
	}
	return hosts.Items, nil
}

// stopped names the hosts that are in a stop.
func (i *Installer) stopped(ctx context.Context) ([]string, error) {
	hosts, err := i.hosts(ctx)
	var names []string
	for _, host := range hosts {
		if host.Status.Stop != nil {
			names = append(names, host.Name)
		}
	}
	return names, err
}
