package manager

import (
	"context"
	"os"

	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/pitcrew/pitcrew/internal/dpu/kamaji"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/remote"
)

// setupControlPlanes adds the hosted control planes of DPU clusters.
func setupControlPlanes(_ context.Context, mgr manager.Manager, env kube.Env, clusters *remote.Clusters, _ Options) error {
	return kamaji.Setup(mgr, env, clusters, kamaji.Options{KeepalivedImage: os.Getenv("KEEPALIVED_IMAGE")})
}
