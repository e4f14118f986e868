// Package lab runs the whole product on one machine, on loopback and without
// root. Kubernetes and the manager are real. Only hardware is simulated, along
// with the kubelets and site automation that would act on it.
package lab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	"github.com/pitcrew/pitcrew/config"
	"github.com/pitcrew/pitcrew/internal/lab/arm"
	"github.com/pitcrew/pitcrew/internal/lab/bmc"
	"github.com/pitcrew/pitcrew/internal/lab/charts"
	"github.com/pitcrew/pitcrew/internal/lab/controlplane"
	"github.com/pitcrew/pitcrew/internal/lab/origin"
)

const (
	// Namespace holds the manager's identity and the objects of the manifests.
	Namespace = operatorv1.DefaultNamespace
	// ManagerUser is the manager's name in the management cluster.
	ManagerUser = "system:serviceaccount:" + Namespace + ":" + config.ServiceAccount
	// DPUClusterManagerUser is the manager's name in the DPU cluster.
	DPUClusterManagerUser = "pitcrew"
)

// Defaults and limits for Options.
const (
	DefaultHosts        = 6
	DefaultRacks        = 2
	DefaultHardwareTime = 5 * time.Second

	MaxHosts       = 3000
	MaxDPUsPerHost = 8
	MaxDPUs        = 3000
)

// Options describe a lab. Only Dir is required.
type Options struct {
	// Dir gets the lab's files. Those of an earlier lab there are replaced.
	Dir string
	// Hosts are dealt out to the racks in turn. DPUsPerHost defaults to one.
	Hosts, Racks, DPUsPerHost int
	// DPUClusters defaults to one. The manifests and the lab's files know only the first.
	DPUClusters int
	// HostTrusted has the cards installed by agents on their hosts, and not through their BMCs.
	HostTrusted bool
	// BlueField4Hosts is how many of the hosts, from the first, have BlueField-4 cards.
	BlueField4Hosts int
	// HardwareTime is how long a flash and the reboot after it take together.
	HardwareTime time.Duration
	// MaxUnavailable is maxUnavailableDPUNodes in the manifests. Zero leaves the shipped default.
	MaxUnavailable int

	// Roomy gives the API servers the memory for tens of thousands of objects. More than 100 hosts imply it.
	Roomy bool
	// APIServerArgs are further flags for the management cluster's API server.
	APIServerArgs []string
	// ManagerBinary is the path of pitcrew. Without it no manager runs.
	ManagerBinary string
	// ManagerArgs follow the lab's own flags for "pitcrew manager".
	ManagerArgs []string
	// InterceptManager wraps a proxy through which the manager then reaches the management cluster.
	InterceptManager func(next http.Handler) http.Handler
	// InterceptHostAgent wraps the requests of a trusted host's agent.
	InterceptHostAgent func(host *Host, next http.RoundTripper) http.RoundTripper
	// Card may change each BMC before it starts. Both numbers count from zero.
	Card func(host, index int, c *bmc.Config)
	// Arm may change each card's Arm side before it starts.
	Arm func(host, index int, c *arm.Config)
	// OneAddress gives each BMC a port on 127.0.0.1, as on a system that has no other loopback address.
	OneAddress bool

	// Progress is told about the build of Kubernetes, if one is needed.
	Progress io.Writer
}

func (o *Options) complete() error {
	o.Hosts, o.Racks, o.DPUsPerHost = cmp.Or(o.Hosts, DefaultHosts), cmp.Or(o.Racks, DefaultRacks), cmp.Or(o.DPUsPerHost, 1)
	o.HardwareTime, o.DPUClusters = cmp.Or(o.HardwareTime, DefaultHardwareTime), max(o.DPUClusters, 1)
	o.Roomy = o.Roomy || o.Hosts > 100
	if err := o.Validate(); err != nil {
		return err
	}
	var err error
	o.Dir, err = filepath.Abs(o.Dir)
	return err
}

// Validate checks options in which every default is filled in.
func (o *Options) Validate() error {
	switch {
	case o.Dir == "":
		return errors.New("a lab needs a directory")
	case o.Hosts < 1 || o.Hosts > MaxHosts:
		return fmt.Errorf("a lab has 1 to %d hosts, not %d", MaxHosts, o.Hosts)
	case o.Racks < 1:
		return fmt.Errorf("a lab has at least one rack, not %d", o.Racks)
	case o.DPUsPerHost < 1 || o.DPUsPerHost > MaxDPUsPerHost:
		return fmt.Errorf("a host has 1 to %d DPUs, not %d", MaxDPUsPerHost, o.DPUsPerHost)
	case o.Hosts*o.DPUsPerHost > MaxDPUs:
		return fmt.Errorf("a lab's DPU cluster holds %d DPUs, not %d", MaxDPUs, o.Hosts*o.DPUsPerHost)
	case o.BlueField4Hosts < 0 || o.BlueField4Hosts > o.Hosts:
		return fmt.Errorf("0 to %d hosts can have a BlueField-4, not %d", o.Hosts, o.BlueField4Hosts)
	case o.BlueField4Hosts > 0 && o.HostTrusted:
		return errors.New("a BlueField-4 needs zero-trust mode")
	case o.HardwareTime <= 0:
		return fmt.Errorf("the hardware time must be positive, not %s", o.HardwareTime)
	}
	return nil
}

// Lab is a running lab. Its methods are safe for concurrent use.
type Lab struct {
	options Options
	log     logr.Logger
	tasks   *tasks
	// undo is run backwards by Stop.
	undo []func()
	stop sync.Once
	// restarting keeps an API server from starting while etcd is away, which would end it.
	restarting sync.Mutex

	plane       *controlplane.ControlPlane
	management  *controlplane.Cluster
	dpuClusters []*dpuCluster
	// These are the simulators' clients, whose requests the audit logs leave out.
	core   kubernetes.Interface
	client client.Client

	hosts     []*Host
	scans     []scanRange
	recorder  *recorder
	kubelet   *kubelet
	origin    *origin.Server
	images    []Image
	charts    *charts.Server
	manager   *manager
	manifests *Manifests
	nics      nicRig
	gpus      gpuRig
}

// Start returns once the lab is ready for its manifests. The context bounds only the start.
func Start(ctx context.Context, options Options) (*Lab, error) {
	if err := options.complete(); err != nil {
		return nil, err
	}
	release, err := claimDir(options.Dir)
	if err != nil {
		return nil, err
	}
	l := &Lab{options: options, tasks: newTasks(), undo: []func(){release}}
	if err := l.start(ctx); err != nil {
		l.Stop()
		return nil, err
	}
	return l, nil
}

func (l *Lab) start(ctx context.Context) error {
	logFile, err := os.Create(l.Path(LogDir, "lab.log"))
	if err != nil {
		return err
	}
	l.onStop(func() { _ = logFile.Close() })
	l.log = logr.FromSlogHandler(slog.NewTextHandler(logFile, nil))

	for _, step := range []func(context.Context) error{
		l.startClusters, l.startHardware, l.publishImages, l.startServices, l.prepareManager, l.writeFiles, l.startNICs, l.startGPUs, l.startStorage, l.startObservers, l.startSite,
	} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return l.populate(ctx) })
	group.Go(func() error { return l.startManager(ctx) })
	return group.Wait()
}

func (l *Lab) onStop(undo func()) { l.undo = append(l.undo, undo) }

// Stop ends all that the lab started, and returns once it has ended. The files stay.
func (l *Lab) Stop() {
	l.stop.Do(func() {
		l.tasks.stop()
		for _, undo := range slices.Backward(l.undo) {
			undo()
		}
	})
}

// Done is closed when the lab is stopped, or one of its Kubernetes programs ends.
func (l *Lab) Done() <-chan struct{} { return l.plane.Done() }

// Err says why Done was closed.
func (l *Lab) Err() error { return l.plane.Err() }

// Path returns the absolute path of a file in the lab's directory.
func (l *Lab) Path(elem ...string) string {
	return filepath.Join(l.options.Dir, filepath.Join(elem...))
}

// Config returns an administrator's configuration for the management cluster.
func (l *Lab) Config() *rest.Config { return l.management.Config() }

// DPUClusterConfig returns an administrator's configuration for the DPU cluster.
func (l *Lab) DPUClusterConfig() *rest.Config { return l.dpuClusters[0].Config() }

// DPUClusterConfigs returns an administrator's configuration for each DPU cluster.
func (l *Lab) DPUClusterConfigs() []*rest.Config {
	var configs []*rest.Config
	for _, cluster := range l.dpuClusters {
		configs = append(configs, cluster.Config())
	}
	return configs
}

// Hosts returns the hosts, in the order of their names.
func (l *Lab) Hosts() []*Host { return slices.Clone(l.hosts) }

// Host returns the host of that name, or nil.
func (l *Lab) Host(name string) *Host {
	i, found := slices.BinarySearchFunc(l.hosts, name, func(h *Host, name string) int { return cmp.Compare(h.Name, name) })
	if !found {
		return nil
	}
	return l.hosts[i]
}

// Ledger returns what has happened to the hosts so far.
func (l *Lab) Ledger() Ledger { return l.recorder.ledger() }
