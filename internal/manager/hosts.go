package manager

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/pitcrew/pitcrew/internal/kube"
)

// setupHosts adds the agents of trusted hosts.
func setupHosts(_ context.Context, _ manager.Manager, _ kube.Env, _ Options) error {
	return nil
}
