package manager

import (
	"context"
	"errors"
	"path/filepath"

	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/remote"
	"github.com/pitcrew/pitcrew/internal/service/chart"
	"github.com/pitcrew/pitcrew/internal/service/credentials"
	"github.com/pitcrew/pitcrew/internal/service/release"
	"github.com/pitcrew/pitcrew/internal/service/template"
)

// setupReleases adds DPUServices, their templates and their credentials.
func setupReleases(ctx context.Context, mgr manager.Manager, env kube.Env, clusters *remote.Clusters, options Options) error {
	charts := chart.NewStore(env, filepath.Join(options.DataDir, "charts"))
	return errors.Join(
		template.Setup(mgr, env, charts),
		release.Setup(ctx, mgr, env, clusters, charts),
		credentials.Setup(ctx, mgr, env, clusters),
	)
}
