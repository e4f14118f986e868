// Package kmm stands in for Kernel Module Management. It keeps to what the real
// one does where an operator could go wrong:
//
//   - A Node gets a version only once its label has it, and loses the old one first, built or not.
//   - Any other edit reloads the module at once.
//   - A module that is in use does not unload, and a reboot loses it.
//   - Nothing is done on a Node that is down, or has a taint that the Module does not tolerate.
//   - A Module that the real webhook refuses is ignored.
//
// It runs no pods and no Dockerfiles, and reaches no registry but the lab's.
package kmm

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/pitcrew/pitcrew/internal/kube"
	kmmapi "github.com/pitcrew/pitcrew/internal/kube/thirdparty/kmm"
	"github.com/pitcrew/pitcrew/internal/lab/registry"
)

// retryInterval is for what no watch ends: a build, a module in use, a missing Secret.
const retryInterval = 200 * time.Millisecond

// Options describe the machines and the registry.
type Options struct {
	Registry *registry.Server
	// BuildTime is how long an image takes.
	BuildTime time.Duration
	// Boot returns a machine's real boot ID, and whether it is up.
	Boot func(node string) (id string, up bool)
	// OnLoad, if set, is told of each module that a kernel takes.
	OnLoad func(node string, host Host)
	Log    logr.Logger
}

// Host is what has really happened in one machine's kernel.
type Host struct {
	// Module and Image are what is loaded in the current boot, if anything is.
	Module, Image string
	Parameters    []string
	// Unloads counts those that succeeded.
	Unloads int
	// Refused is true if an unload was ever tried while the module was in use.
	Refused bool

	boot string
}

// Version returns the end of the loaded image's tag, which is the driver's version.
func (h Host) Version() string { return h.Image[strings.LastIndex(h.Image, "-")+1:] }

// Operator is the running stand-in.
type Operator struct {
	options Options
	manager manager.Manager
	client  client.Client
	direct  client.Reader

	mu    sync.Mutex
	hosts map[string]Host
	// builds has, by image, when its build began, and built those that are done.
	builds map[string]time.Time
	built  map[string]bool
	// held has the Modules whose builds do not end.
	held map[client.ObjectKey]bool
}

// New returns an Operator for a cluster that has KMM's CRDs.
func New(config *rest.Config, options Options) (*Operator, error) {
	settings := kube.ManagerOptions()
	settings.Logger, settings.Client.FieldOwner = options.Log, "kmm"
	mgr, err := manager.New(config, settings)
	if err != nil {
		return nil, err
	}
	o := &Operator{
		options: options, manager: mgr, client: mgr.GetClient(), direct: mgr.GetAPIReader(),
		hosts: map[string]Host{}, builds: map[string]time.Time{}, built: map[string]bool{}, held: map[client.ObjectKey]bool{},
	}
	everyNode := kube.All(mgr.GetCache(), &corev1.NodeList{})
	// A Module's counts take a pass over every Node.
	everyModule := kube.Gathered(time.Second/2, func(ctx context.Context, _ client.Object) []reconcile.Request {
		return kube.Requests(ctx, mgr.GetCache(), &kmmapi.ModuleList{})
	})
	return o, errors.Join(
		builder.ControllerManagedBy(mgr).Named("kmm-node").WithOptions(controller.Options{MaxConcurrentReconciles: 4}).
			For(&corev1.Node{}).
			Watches(&kmmapi.NodeModulesConfig{}, &handler.EnqueueRequestForObject{}).
			Watches(&kmmapi.Module{}, everyNode, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
			Complete(kube.Quietly(reconcile.Func(o.reconcileNode))),
		builder.ControllerManagedBy(mgr).Named("kmm-module").
			For(&kmmapi.Module{}).
			Watches(&corev1.Node{}, everyModule).
			Watches(&kmmapi.NodeModulesConfig{}, everyModule).
			Complete(kube.Quietly(reconcile.Func(o.reconcileModule))),
	)
}

// Run returns when ctx ends.
func (o *Operator) Run(ctx context.Context) {
	if err := o.manager.Start(ctx); err != nil && ctx.Err() == nil {
		o.options.Log.Error(err, "KMM has stopped")
	}
}

// Host returns the state of a machine.
func (o *Operator) Host(node string) Host {
	boot, _ := o.options.Boot(node)
	o.mu.Lock()
	defer o.mu.Unlock()
	host := o.hosts[node]
	if host.boot != boot {
		host.Module, host.Image, host.Parameters = "", "", nil
	}
	return host
}

// HoldBuilds keeps a Module's builds from ending, or lets them.
func (o *Operator) HoldBuilds(module client.ObjectKey, hold bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.held[module] = hold
}

func (o *Operator) record(node string, change func(*Host)) {
	o.mu.Lock()
	defer o.mu.Unlock()
	host := o.hosts[node]
	change(&host)
	o.hosts[node] = host
}
