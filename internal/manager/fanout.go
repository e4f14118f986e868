package manager

import (
	"context"
	"errors"

	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/remote"
	"github.com/pitcrew/pitcrew/internal/service/ipam"
	"github.com/pitcrew/pitcrew/internal/service/nad"
	"github.com/pitcrew/pitcrew/internal/service/sets"
)

// setupFanout adds chains, interfaces, pools and network attachments.
func setupFanout(_ context.Context, mgr manager.Manager, env kube.Env, clusters *remote.Clusters, _ Options) error {
	return errors.Join(sets.Setup(mgr, env, clusters), ipam.Setup(mgr, env, clusters), nad.Setup(mgr, env, clusters))
}
