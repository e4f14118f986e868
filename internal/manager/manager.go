// Package manager wires the controllers, the webhooks and the image server into one process.
package manager

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"time"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/pitcrew/pitcrew/config"
	"github.com/pitcrew/pitcrew/internal/admission"
	"github.com/pitcrew/pitcrew/internal/dpu/install"
	"github.com/pitcrew/pitcrew/internal/installer/rival"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/remote"
	"github.com/pitcrew/pitcrew/internal/maintenance"
	"github.com/pitcrew/pitcrew/internal/manager/peer"
)

// concurrentWrites keeps an API server busy, and its own queue short.
const concurrentWrites = 4

// Options configure the manager. The command's help describes each.
type Options struct {
	Namespace      string
	NodeName       string
	LeaderIdentity string
	Images         kube.Images
	// NICNamespace has the NIC stack. The default is Namespace.
	NICNamespace string
	// Families are those that are switched on.
	Families config.Families
	// IgnoredOperators are Deployments, as "namespace/name", that only look like a vendor's operator.
	IgnoredOperators []string

	DataDir      string
	AgentBinary  string
	BMCFirmware  string
	JoinTokenTTL time.Duration

	ImageAddress   string
	PeerAddress    string
	HealthAddress  string
	MetricsAddress string
	ProfileAddress string
	Webhook        admission.Options

	// frontImages stands in front of the image server. It is nil for a manager without peers.
	frontImages func(http.Handler) http.Handler
}

// Run runs the manager until ctx ends, it loses or gives up its lease, or a vendor's operator starts or stops.
func Run(ctx context.Context, cluster *rest.Config, options Options) error {
	lock, err := newLease(cluster, options)
	if err != nil {
		return err
	}
	rivals, err := findRivals(ctx, cluster, options)
	if err != nil {
		return err
	}
	asked := options
	options.Families = options.Families.Without(rival.Contested(rivals))
	options.Webhook.Off = config.AllFamilies().Without(options.Families)
	if err := awaitKinds(ctx, cluster, options.Families); err != nil {
		return err
	}

	cluster = rest.CopyConfig(cluster)
	// The API server is near, and unpacking each watch event costs more than the bytes that it saves.
	cluster.DisableCompression = true
	cluster.Wrap(kube.NewWriteGate(concurrentWrites).Wrap)
	settings := kube.ManagerOptions()
	settings.PprofBindAddress = options.ProfileAddress
	settings.HealthProbeBindAddress, settings.Metrics.BindAddress = options.HealthAddress, options.MetricsAddress
	settings.LeaderElection, settings.LeaderElectionID, settings.LeaderElectionResourceLockInterface = true, leaseName, lock
	settings.LeaderElectionReleaseOnCancel = true
	hide(&settings, options.Webhook.Off)
	mgr, err := manager.New(cluster, settings)
	if err != nil {
		return err
	}
	env, err := kube.NewEnv(mgr, options.Namespace)
	if err != nil {
		return err
	}
	env.Images = options.Images

	running, end := context.WithCancelCause(ctx)
	defer end(nil)
	peersErr := setupPeers(ctx, mgr, env, lock, &options)
	err = errors.Join(
		peersErr,
		mgr.AddHealthzCheck("ping", healthz.Ping),
		mgr.AddReadyzCheck("replica", lock.ready),
		watchRivals(mgr, env, asked, rivals, end),
		admission.Setup(ctx, mgr, env, options.Webhook),
		maintenance.Setup(ctx, mgr, env, maintenance.Options{OwnNode: options.NodeName, StepDown: func() { lock.stepDown(end) }}),
		setupFamilies(ctx, mgr, env, options),
		setupMetrics(ctx, mgr, env, options),
	)
	if err != nil {
		return fmt.Errorf("setting up the manager: %w", err)
	}

	err = mgr.Start(running)
	switch cause := context.Cause(running); {
	case errors.Is(cause, errSteppedDown):
		mgr.GetLogger().Info("Stepped down, because this host is the next to stop", "succeeded", lock.awaitSuccessor(ctx))
		return nil
	case errors.Is(cause, errRivalsChanged):
		return cause
	}
	return err
}

// setupFamilies adds the controllers of the families that are on.
func setupFamilies(ctx context.Context, mgr manager.Manager, env kube.Env, options Options) error {
	clusters := remote.NewClusters()
	errs := []error{setupSystem(ctx, mgr, env, clusters, options)}
	if options.Families.Has(config.DPU) {
		errs = append(errs,
			setupDPUs(ctx, mgr, env, clusters, options),
			setupHosts(ctx, mgr, env, options),
			setupIdentity(ctx, mgr, env, options),
			setupControlPlanes(ctx, mgr, env, clusters, options),
			setupFanout(ctx, mgr, env, clusters, options),
			setupReleases(ctx, mgr, env, clusters, options),
			setupChains(ctx, mgr, env, clusters, options),
			setupDeployments(ctx, mgr, env, clusters, options),
			setupStorage(ctx, mgr, env, clusters, options),
			setupVPCs(ctx, mgr, env, clusters, options),
		)
	}
	if options.Families.Has(config.NIC) {
		stack := env
		stack.Namespace = cmp.Or(options.NICNamespace, env.Namespace)
		errs = append(errs, setupNICs(ctx, mgr, stack, options))
	}
	if options.Families.Has(config.GPU) {
		errs = append(errs, setupGPUs(ctx, mgr, env, options))
	}
	if options.Families.Has(config.DataPlane) {
		errs = append(errs, setupDataPlane(ctx, mgr, env, options))
	}
	return errors.Join(errs...)
}

// setupPeers makes the replicas one image server, if they can reach each other.
func setupPeers(ctx context.Context, mgr manager.Manager, env kube.Env, lock *lease, options *Options) error {
	if options.PeerAddress == "" || !options.Families.Has(config.DPU) {
		return nil
	}
	key, err := install.LoadKey(ctx, env.Direct, env.Namespace)
	if err != nil {
		return err
	}
	replica := peer.New(peer.Options{
		Dir: options.DataDir, Agent: options.AgentBinary, Token: hex.EncodeToString(key.Derive("", "peer")),
		Leading: mgr.Elected(), Leader: lock.leaderAddress, Log: mgr.GetLogger().WithName("peer"),
	})
	options.frontImages, lock.replica = replica.Front, replica
	return mgr.Add(replica)
}
