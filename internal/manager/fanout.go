package manager

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/remote"
)

// setupFanout adds chains, interfaces, pools and network attachments.
func setupFanout(context.Context, manager.Manager, kube.Env, *remote.Clusters, Options) error {
	return nil
}
