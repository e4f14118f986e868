package manager

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/pitcrew/pitcrew/internal/dpu/hostagent"
	"github.com/pitcrew/pitcrew/internal/dpu/install"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// setupHosts adds the agents of trusted hosts.
func setupHosts(ctx context.Context, mgr manager.Manager, env kube.Env, _ Options) error {
	key, err := install.LoadKey(ctx, env.Direct, env.Namespace)
	if err != nil {
		return err
	}
	// An attempt's URL follows from the key alone, so this server need not be the one that listens.
	return hostagent.Setup(ctx, mgr, env, &install.Server{Key: key})
}
