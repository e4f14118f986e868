package manager

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/remote"
	"github.com/pitcrew/pitcrew/internal/system"
)

// setupSystem adds the DPFOperatorConfig and the components that it deploys.
func setupSystem(_ context.Context, mgr manager.Manager, env kube.Env, _ *remote.Clusters, _ Options) error {
	return system.Setup(mgr, env)
}
