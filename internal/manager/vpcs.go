package manager

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/remote"
	"github.com/pitcrew/pitcrew/internal/vpc/control"
)

// setupVPCs adds tenants' networks.
func setupVPCs(_ context.Context, mgr manager.Manager, env kube.Env, clusters *remote.Clusters, _ Options) error {
	return control.Setup(mgr, env, clusters)
}
