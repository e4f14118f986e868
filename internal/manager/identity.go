package manager

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/pitcrew/pitcrew/internal/kube"
)

// setupIdentity adds the DPU agents' SPIFFE identities.
func setupIdentity(_ context.Context, _ manager.Manager, _ kube.Env, _ Options) error {
	return nil
}
