package manager

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/pitcrew/pitcrew/internal/dpu/bmc"
	"github.com/pitcrew/pitcrew/internal/dpu/cluster"
	"github.com/pitcrew/pitcrew/internal/dpu/device"
	"github.com/pitcrew/pitcrew/internal/dpu/discovery"
	"github.com/pitcrew/pitcrew/internal/dpu/image"
	"github.com/pitcrew/pitcrew/internal/dpu/install"
	"github.com/pitcrew/pitcrew/internal/dpu/lifecycle"
	"github.com/pitcrew/pitcrew/internal/dpu/node"
	"github.com/pitcrew/pitcrew/internal/dpu/preflight"
	"github.com/pitcrew/pitcrew/internal/dpu/set"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/remote"
)

// setupDPUs adds everything that provisions DPUs.
func setupDPUs(ctx context.Context, mgr manager.Manager, env kube.Env, remotes *remote.Clusters, options Options) error {
	images, err := image.NewStore(options.DataDir)
	if err != nil {
		return err
	}
	key, err := install.LoadKey(ctx, env.Direct, env.Namespace)
	if err != nil {
		return err
	}
	allocator, err := cluster.NewAllocator(ctx, mgr)
	if err != nil {
		return err
	}
	trust := rest.CopyConfig(mgr.GetConfig())
	if err := rest.LoadTLSFiles(trust); err != nil {
		return fmt.Errorf("reading the API server's CA: %w", err)
	}
	// Without these the rest of the manager is still of use, and each DPU says what is missing.
	agent, unprepared := install.OpenAgentBinary(options.AgentBinary)
	if len(trust.CAData) == 0 {
		unprepared = errors.New("the manager's kubeconfig has no certificate authority for DPUs to verify the API server by")
	}
	if unprepared != nil {
		mgr.GetLogger().Error(unprepared, "No DPU can be installed")
	}

	bmcs, clusters := bmc.NewAccess(env), cluster.NewConnections(remotes)
	bmcs.EnableMutualTLS()
	checker := preflight.NewChecker(env, images.Has, unprepared)
	server := &install.Server{Env: env, Key: key, Images: images, Agent: agent, Address: options.ImageAddress, CA: trust.CAData}
	server.Wrap = options.frontImages
	return errors.Join(
		mgr.Add(server),
		discovery.Setup(ctx, mgr, env, bmcs),
		device.Setup(ctx, mgr, env, bmcs, device.Options{BMCFirmware: options.BMCFirmware}),
		image.Setup(ctx, mgr, env, images),
		node.Setup(mgr, env),
		cluster.Setup(mgr, env, clusters, allocator),
		set.Setup(ctx, mgr, env, checker, allocator),
		lifecycle.Setup(ctx, mgr, env, lifecycle.Dependencies{
			BMCs: bmcs, Checker: checker, Clusters: clusters, Allocator: allocator, Server: server, JoinTokenTTL: options.JoinTokenTTL,
		}),
	)
}
