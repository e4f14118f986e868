package manager

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/manager"
	runtimemetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/metrics"
)

// setupMetrics adds the fleet's metrics, if any are served.
func setupMetrics(_ context.Context, mgr manager.Manager, env kube.Env, options Options) error {
	if options.MetricsAddress == "0" {
		return nil
	}
	return metrics.Setup(mgr, env, runtimemetrics.Registry)
}
