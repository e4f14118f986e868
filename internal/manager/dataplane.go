package manager

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/pitcrew/pitcrew/internal/kube"
)

// setupDataPlane adds the Ansible runs of the OpenStack data plane.
func setupDataPlane(_ context.Context, _ manager.Manager, _ kube.Env, _ Options) error {
	return nil
}
