package manager

import (
	"context"
	"os"

	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/nic"
)

// setupNICs adds the NIC stack. The variables are those that the Network Operator reads.
func setupNICs(ctx context.Context, mgr manager.Manager, env kube.Env, _ Options) error {
	return nic.Setup(ctx, mgr, env, nic.Options{CNIBinDir: os.Getenv("CNI_BIN_DIR"), InitImage: os.Getenv("OFED_INIT_CONTAINER_IMAGE")})
}
