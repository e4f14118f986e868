package manager

import (
	"context"
	"errors"

	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/remote"
	"github.com/pitcrew/pitcrew/internal/service/deployment"
	"github.com/pitcrew/pitcrew/internal/service/readiness"
)

// setupDeployments adds DPUDeployments, and what follows their services on each host.
func setupDeployments(ctx context.Context, mgr manager.Manager, env kube.Env, clusters *remote.Clusters, _ Options) error {
	return errors.Join(deployment.Setup(mgr, env), readiness.Setup(ctx, mgr, env, clusters))
}
