package installer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"time"

	"helm.sh/helm/v4/pkg/action"
	chartv2 "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	helmkube "helm.sh/helm/v4/pkg/kube"
	"helm.sh/helm/v4/pkg/release/common"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
)

const (
	// DefaultNamespace is where DPF's manifests expect the manager.
	DefaultNamespace = operatorv1.DefaultNamespace
	// name is that of the chart, and of its release, Deployment and ClusterRole.
	name = "pitcrew"
	// abandonedAfter is far longer than Helm takes to apply the chart, or waits for its hooks by default.
	abandonedAfter = 10 * time.Minute
)

// Installer works on one cluster.
type Installer struct {
	config *rest.Config
	client client.Client
	out    io.Writer
}

// New returns an Installer that tells out what it does.
func New(config *rest.Config, out io.Writer) (*Installer, error) {
	config = rest.CopyConfig(config)
	config.WarningHandler = rest.NewWarningWriter(out, rest.WarningWriterOptions{Deduplicate: true})
	c, err := client.New(config, client.Options{Scheme: kube.NewScheme(), FieldOwner: kube.FieldManager})
	if err != nil {
		return nil, err
	}
	return &Installer{config: config, client: c, out: out}, nil
}

func (i *Installer) say(format string, args ...any) { _, _ = fmt.Fprintf(i.out, format+"\n", args...) }

// InstallOptions describe an install or an upgrade.
type InstallOptions struct {
	// Namespace defaults to the installation's, or else to DefaultNamespace.
	Namespace string
	// Values go on top of those of the last revision, unless ResetValues is set.
	Values      Values
	ResetValues bool
	// DryRun makes every check, and changes nothing.
	DryRun bool
	// Wait is how long to wait for the manager. Zero is not to.
	Wait time.Duration
}

// Install installs pitcrew, or upgrades it. Nothing is changed unless every check passes.
func (i *Installer) Install(ctx context.Context, options InstallOptions) error {
	chart, err := Chart()
	if err != nil {
		return err
	}
	r, err := i.findRelease(ctx, options.Namespace)
	if err != nil {
		return err
	}
	values := options.Values
	if r.last != nil && !options.ResetValues {
		values = loader.MergeMaps(carriedOver(r.last.Config, r.last.Chart.AppVersion() != chart.AppVersion()), values)
	}
	scope, err := scopeOf(chart, r.namespace, values)
	if err != nil {
		return err
	}
	if err := errors.Join(r.checkIdle(time.Now()), i.BeforeInstall(ctx, scope)); err != nil {
		return err
	}
	if options.DryRun {
		if err := r.apply(ctx, chart, values, action.DryRunServer); err != nil {
			return err
		}
		i.say("Every check passed. Nothing was changed.")
		return nil
	}

	if err := i.createNamespace(ctx, r.namespace); err != nil {
		return err
	}
	i.say("Installing pitcrew %s in namespace %s, with API families [%s]", chart.AppVersion(), r.namespace, scope.Families)
	if r.last != nil && r.last.Info.Status.IsPending() {
		r.last.SetStatus(common.StatusFailed, "Interrupted while "+r.last.Info.Status.String())
		if err := r.helm.Releases.Update(r.last); err != nil {
			return err
		}
	}
	if err := r.apply(ctx, chart, values, action.DryRunNone); err != nil {
		return err
	}
	if options.Wait > 0 {
		if err := i.await(ctx, options.Wait, func(ctx context.Context) (string, error) { return i.rollout(ctx, r.namespace) }); err != nil {
			return fmt.Errorf("the chart is applied, but %w", err)
		}
		i.say("The manager is ready.")
	}
	return i.AfterInstall(ctx, scope)
}

// carriedOver returns the values of the last revision. Another version does not
// keep the image's tag and digest, or an old manager would run on new CRDs.
func carriedOver(values Values, otherVersion bool) Values {
	image, ok := values["image"].(Values)
	if !ok || !otherVersion {
		return values
	}
	values, image = maps.Clone(values), maps.Clone(image)
	delete(image, "tag")
	delete(image, "digest")
	values["image"] = image
	return values
}

func (r *release) checkIdle(now time.Time) error {
	switch {
	case r.last == nil:
	case r.last.Info.Status == common.StatusUninstalling:
		return errors.New(`an uninstall was cut short; finish it with "pitcrew uninstall"`)
	case r.last.Info.Status.IsPending() && now.Sub(r.last.Info.LastDeployed) < abandonedAfter:
		return fmt.Errorf("another install began at %s; if it was killed, try again %s after that", r.last.Info.LastDeployed.Format(time.RFC3339), abandonedAfter)
	}
	return nil
}

// apply takes over what exists, since the CRDs may be a vendor's, or left from an earlier install.
// The API server validates each object as it is applied, so Helm need not download the OpenAPI document.
func (r *release) apply(ctx context.Context, chart *chartv2.Chart, values Values, dryRun action.DryRunStrategy) error {
	var err error
	if r.last == nil || r.last.Info.Status == common.StatusUninstalled {
		install := action.NewInstall(r.helm)
		install.ReleaseName, install.Namespace, install.Replace, install.DryRunStrategy = r.name, r.namespace, true, dryRun
		install.TakeOwnership, install.ForceConflicts, install.DisableOpenAPIValidation = true, true, true
		install.DisableHooks, install.WaitStrategy = true, helmkube.HookOnlyStrategy
		_, err = install.RunWithContext(ctx, chart, values)
	} else {
		upgrade := action.NewUpgrade(r.helm)
		upgrade.Namespace, upgrade.ResetValues, upgrade.MaxHistory, upgrade.DryRunStrategy = r.namespace, true, maxHistory, dryRun
		upgrade.TakeOwnership, upgrade.ForceConflicts, upgrade.DisableOpenAPIValidation = true, true, true
		upgrade.DisableHooks, upgrade.WaitStrategy, upgrade.ServerSideApply = true, helmkube.HookOnlyStrategy, "true"
		_, err = upgrade.RunWithContext(ctx, r.name, chart, values)
	}
	if err != nil {
		return fmt.Errorf("applying the chart: %w", err)
	}
	return nil
}

// createNamespace leaves one that exists as it is. A new one admits the privileged pods of drivers and agents.
func (i *Installer) createNamespace(ctx context.Context, namespace string) error {
	return client.IgnoreAlreadyExists(i.client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		Name: namespace, Labels: map[string]string{"pod-security.kubernetes.io/enforce": "privileged"},
	}}))
}
