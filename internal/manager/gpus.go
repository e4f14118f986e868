package manager

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/pitcrew/pitcrew/internal/gpu"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// setupGPUs adds the GPU stack.
func setupGPUs(_ context.Context, mgr manager.Manager, env kube.Env, _ Options) error {
	return gpu.Setup(mgr, env)
}
