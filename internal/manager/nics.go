package manager

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/pitcrew/pitcrew/internal/kube"
)

// setupNICs adds the NIC stack.
func setupNICs(context.Context, manager.Manager, kube.Env, Options) error {
	return nil
}
