package manager

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/remote"
)

// setupReleases adds DPUServices, their templates and their credentials.
func setupReleases(context.Context, manager.Manager, kube.Env, *remote.Clusters, Options) error {
	return nil
}
