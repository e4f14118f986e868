package manager

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/pitcrew/pitcrew/internal/dpu/spiffe"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// setupIdentity adds the DPU agents' SPIFFE identities.
func setupIdentity(_ context.Context, mgr manager.Manager, env kube.Env, _ Options) error {
	return spiffe.Setup(mgr, env)
}
