package manager

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/remote"
)

// setupControlPlanes adds the hosted control planes of DPU clusters.
func setupControlPlanes(_ context.Context, _ manager.Manager, _ kube.Env, _ *remote.Clusters, _ Options) error {
	return nil
}
