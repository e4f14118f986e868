package manager

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/pitcrew/pitcrew/internal/kube"
)

// setupGPUs adds the GPU stack.
func setupGPUs(context.Context, manager.Manager, kube.Env, Options) error {
	return nil
}
