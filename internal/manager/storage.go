package manager

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/remote"
	"github.com/pitcrew/pitcrew/internal/storage/control"
)

// setupStorage adds volumes and their attachments.
func setupStorage(ctx context.Context, mgr manager.Manager, env kube.Env, clusters *remote.Clusters, _ Options) error {
	return control.Setup(ctx, mgr, env, clusters)
}
