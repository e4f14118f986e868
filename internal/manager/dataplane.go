package manager

import (
	"context"
	"os"

	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/pitcrew/pitcrew/config"
	"github.com/pitcrew/pitcrew/internal/dataplane"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// setupDataPlane adds the Ansible runs of the OpenStack data plane.
func setupDataPlane(ctx context.Context, mgr manager.Manager, env kube.Env, options Options) error {
	if !options.Families.Has(config.DataPlane) {
		return nil
	}
	return dataplane.Setup(ctx, mgr, env, dataplane.Options{RunnerImage: os.Getenv("RELATED_IMAGE_ANSIBLEEE_IMAGE_URL_DEFAULT")})
}
