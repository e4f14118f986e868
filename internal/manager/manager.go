// Package manager wires the controllers, the webhooks and the image server into one process.
package manager

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	coordinationv1 "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/pitcrew/pitcrew/config"
	"github.com/pitcrew/pitcrew/internal/admission"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/remote"
	"github.com/pitcrew/pitcrew/internal/maintenance"
)

// +kubebuilder:rbac:groups=coordination.k8s.io,namespace=dpf-operator-system,resources=leases,verbs=get;create;update

const (
	leaseName = "pitcrew"
	// leaseTimeout leaves room for a second try within the time that a leader has to renew.
	leaseTimeout = 5 * time.Second
	// concurrentWrites keeps an API server busy, and its own queue short.
	concurrentWrites = 4
)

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

	DataDir      string
	AgentBinary  string
	BMCFirmware  string
	JoinTokenTTL time.Duration

	ImageAddress   string
	HealthAddress  string
	MetricsAddress string
	ProfileAddress string
	Webhook        admission.Options

	// frontImages stands in front of the image server. It is nil for a manager without peers.
	frontImages func(http.Handler) http.Handler
}

// Run runs the manager until ctx ends or it loses its lease.
func Run(ctx context.Context, config *rest.Config, options Options) error {
	lock, err := leaseLock(config, options)
	if err != nil {
		return err
	}
	config = rest.CopyConfig(config)
	// The API server is near, and unpacking each watch event costs more than the bytes that it saves.
	config.DisableCompression = true
	config.Wrap(kube.NewWriteGate(concurrentWrites).Wrap)
	settings := kube.ManagerOptions()
	settings.PprofBindAddress = options.ProfileAddress
	settings.HealthProbeBindAddress, settings.Metrics.BindAddress = options.HealthAddress, options.MetricsAddress
	settings.LeaderElection, settings.LeaderElectionID, settings.LeaderElectionResourceLockInterface = true, leaseName, lock
	settings.LeaderElectionReleaseOnCancel = true
	mgr, err := manager.New(config, settings)
	if err != nil {
		return err
	}
	env, err := kube.NewEnv(mgr, options.Namespace)
	if err != nil {
		return err
	}
	env.Images = options.Images
	clusters := remote.NewClusters()
	err = errors.Join(
		mgr.AddHealthzCheck("ping", healthz.Ping),
		admission.Setup(ctx, mgr, env, options.Webhook),
		setupSystem(ctx, mgr, env, clusters, options),
		maintenance.Setup(ctx, mgr, env, maintenance.Options{OwnNode: options.NodeName}),
		setupDPUs(ctx, mgr, env, clusters, options),
		setupHosts(ctx, mgr, env, options),
		setupIdentity(ctx, mgr, env, options),
		setupControlPlanes(ctx, mgr, env, clusters, options),
		setupFanout(ctx, mgr, env, clusters, options),
		setupReleases(ctx, mgr, env, clusters, options),
		setupChains(ctx, mgr, env, clusters, options),
		setupDeployments(ctx, mgr, env, clusters, options),
		setupNICs(ctx, mgr, env, options),
		setupGPUs(ctx, mgr, env, options),
		setupDataPlane(ctx, mgr, env, options),
		setupMetrics(ctx, mgr, env, options),
	)
	if err != nil {
		return fmt.Errorf("setting up the manager: %w", err)
	}
	return mgr.Start(ctx)
}

// leaseLock lets the identity be chosen, so that a process which is known to
// replace a dead one takes the lease over without waiting for it to run out.
func leaseLock(config *rest.Config, options Options) (resourcelock.Interface, error) {
	identity := options.LeaderIdentity
	if identity == "" {
		hostname, err := os.Hostname()
		if err != nil {
			return nil, err
		}
		identity = hostname + "_" + string(uuid.NewUUID())
	}
	config = rest.CopyConfig(config)
	config.Timeout = leaseTimeout
	leases, err := coordinationv1.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	return &resourcelock.LeaseLock{
		LeaseMeta:  metav1.ObjectMeta{Namespace: options.Namespace, Name: leaseName},
		Client:     leases,
		LockConfig: resourcelock.ResourceLockConfig{Identity: identity},
	}, nil
}
