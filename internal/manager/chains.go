package manager

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/remote"
)

// setupChains adds the manager's part in attaching pods to chains.
func setupChains(context.Context, manager.Manager, kube.Env, *remote.Clusters, Options) error {
	return nil
}
