package manager

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/pitcrew/pitcrew/internal/kube"
)

// setupMetrics adds the fleet's metrics.
func setupMetrics(_ context.Context, _ manager.Manager, _ kube.Env, _ Options) error {
	return nil
}
