package install

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"helm.sh/helm/v4/pkg/action"
	chartv2 "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	helmkube "helm.sh/helm/v4/pkg/kube"
	"helm.sh/helm/v4/pkg/release/common"
)

const (
	maxHistory = 5
	// hookTimeout bounds the wait for each hook. Nothing else is waited for: readiness is watched.
	hookTimeout = 5 * time.Minute
)

// install brings the ordered release to a new revision.
func (p *pass) install(ctx context.Context, found *releases) error {
	if err := chartutil.ValidateReleaseName(p.order.Release); err != nil {
		return untouched{failure{fmt.Errorf("releaseName %q: %w", p.order.Release, err)}}
	}
	chart, err := p.Charts.Get(ctx, p.key.Namespace, p.order.Source)
	if err != nil {
		return untouched{err}
	}
	h, err := newHelm(ctx, p.Config, p.key.Namespace)
	if err != nil {
		return err
	}
	past, err := p.recoverRelease(ctx, h)
	if err != nil {
		return err
	}
	replaced := slices.DeleteFunc(slices.Clone(found.names), func(name string) bool { return name == p.order.Release })
	check := &preflight{pass: p, helm: h, chart: chart, past: past, replaced: replaced}
	err = p.runHelm(ctx, h, chart, past.deployed() >= 0, postRenderer(func(rendered *bytes.Buffer) (*bytes.Buffer, error) {
		return check.run(ctx, rendered.String())
	}))
	switch {
	case check.err != nil:
		return check.err
	case err != nil && !check.passed && steady(err) == err: //nolint:errorlint // It asks whether steady left the error alone.
		return failure{fmt.Errorf("rendering chart %s %s: %w", chart.Name(), chart.Metadata.Version, err)}
	case err != nil:
		return fmt.Errorf("installing chart %s %s: %w", chart.Name(), chart.Metadata.Version, err)
	}
	return nil
}

type postRenderer func(*bytes.Buffer) (*bytes.Buffer, error)

func (run postRenderer) Run(rendered *bytes.Buffer) (*bytes.Buffer, error) { return run(rendered) }

func (p *pass) runHelm(ctx context.Context, h helm, chart *chartv2.Chart, exists bool, post postRenderer) error {
	values := map[string]any{}
	if err := json.Unmarshal([]byte(p.order.Values), &values); err != nil {
		return err
	}
	labels := map[string]string{ownerLabel: p.key.Name}
	waits := []helmkube.WaitOption{helmkube.WithWaitContext(ctx)}
	// The preflight has the server validate every object, so Helm need not download the OpenAPI document.
	if exists {
		upgrade := action.NewUpgrade(h.Configuration)
		upgrade.Namespace, upgrade.Labels, upgrade.Description, upgrade.PostRenderer = p.key.Namespace, labels, p.order.description(), post
		upgrade.WaitStrategy, upgrade.WaitOptions, upgrade.Timeout = helmkube.HookOnlyStrategy, waits, hookTimeout
		upgrade.ServerSideApply, upgrade.ForceConflicts, upgrade.DisableOpenAPIValidation = "true", true, true
		upgrade.ResetValues, upgrade.MaxHistory = true, maxHistory
		_, err := upgrade.Run(p.order.Release, chart, values)
		return err
	}
	first := action.NewInstall(h.Configuration)
	first.Namespace, first.Labels, first.Description, first.PostRenderer = p.key.Namespace, labels, p.order.description(), post
	first.WaitStrategy, first.WaitOptions, first.Timeout = helmkube.HookOnlyStrategy, waits, hookTimeout
	first.ForceConflicts, first.DisableOpenAPIValidation = true, true
	first.ReleaseName, first.Replace, first.SkipCRDs = p.order.Release, true, true
	_, err := first.Run(chart, values)
	return err
}

// recoverRelease returns the ordered release's history, in a state that Helm will build on.
// Only this worker runs Helm on the release, so an operation that is still open was cut short.
func (p *pass) recoverRelease(ctx context.Context, h helm) (history, error) {
	past, err := h.history(p.order.Release)
	if err != nil || len(past) == 0 {
		return nil, err
	}
	if err := past.owned(p.key.Name); err != nil {
		return nil, err
	}
	switch last := past.last(); last.Info.Status {
	case common.StatusUninstalling, common.StatusUninstalled:
		return nil, p.uninstallOne(ctx, h, past)
	case common.StatusDeployed, common.StatusFailed, common.StatusSuperseded:
		return past, nil
	default:
		last.SetStatus(common.StatusFailed, "Interrupted while "+last.Info.Status.String())
		return past, h.Releases.Update(last)
	}
}
