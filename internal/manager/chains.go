package manager

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/pitcrew/pitcrew/internal/chain/inject"
	"github.com/pitcrew/pitcrew/internal/chain/settings"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/remote"
)

// setupChains adds the manager's part in attaching pods to chains.
func setupChains(_ context.Context, mgr manager.Manager, env kube.Env, clusters *remote.Clusters, _ Options) error {
	inject.Setup(clusters)
	return settings.Setup(mgr, env, clusters)
}
