package filestore

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/container-storage-interface/spec/lib/go/csi"
	"github.com/go-logr/logr"
	"google.golang.org/grpc"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	kubestoragev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	storagev1 "github.com/pitcrew/pitcrew/api/storage/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/hardware/snap"
	"github.com/pitcrew/pitcrew/internal/hardware/socket"
	api "github.com/pitcrew/pitcrew/internal/hardware/storageplugin"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/lab/snapsim"
	"github.com/pitcrew/pitcrew/internal/storage/attacher"
	"github.com/pitcrew/pitcrew/internal/storage/node"
)

const nodeUser = "lab:storage-node"

// VirtualFunctions are the addresses of each DPU's virtual NVMe functions.
var VirtualFunctions = []string{"3b:01.0", "3b:01.1", "3b:01.2", "3b:01.3"}

// Site is the vendor in one DPU cluster, with the real attacher and, on each DPU, the real node
// driver. Those start only when a volume first needs them, so a lab without volumes pays nothing.
type Site struct {
	// Config is an administrator's, in the DPU cluster.
	Config *rest.Config
	// Dir gets the volumes.
	Dir string
	// Namespace is the manager's.
	Namespace string
	// Changed is told what the host of a DPU can see.
	Changed func(dpu string, devices []snapsim.Device)
	// Step is told each call to SNAP that changes something. If it returns true, the node
	// driver is killed before it has the answer, and started again. It may be nil.
	Step func(dpu, method string) bool
	Log  logr.Logger

	store   store
	sockets string
	ctx     context.Context //nolint:containedctx // What a reconcile starts lasts as long as the site.
	tasks   sync.WaitGroup
	dpus    sync.Map
}

// Run installs the vendor, and serves until ctx ends.
func (s *Site) Run(ctx context.Context) (err error) {
	// The lab's own directory may be too deep for a socket.
	if s.sockets, err = os.MkdirTemp("", "snap"); err != nil {
		return err
	}
	defer os.RemoveAll(s.sockets)
	defer s.tasks.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s.ctx = ctx

	options := kube.ManagerOptions()
	options.Logger = s.Log
	mgr, err := manager.New(s.Config, options)
	if err != nil {
		return err
	}
	s.store.dir = s.Dir
	if s.store.api, err = client.New(s.Config, client.Options{Scheme: mgr.GetScheme()}); err != nil {
		return err
	}
	role := metav1.ObjectMeta{Name: nodeUser}
	for _, object := range []client.Object{
		&kubestoragev1.CSIDriver{ObjectMeta: metav1.ObjectMeta{Name: Driver}},
		&kubestoragev1.StorageClass{ObjectMeta: metav1.ObjectMeta{Name: Name}, Provisioner: Driver},
		&rbacv1.ClusterRole{ObjectMeta: role, Rules: node.Rules},
		&rbacv1.ClusterRoleBinding{ObjectMeta: role, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: role.Name}, Subjects: []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: nodeUser}}},
	} {
		err = errors.Join(err, client.IgnoreAlreadyExists(s.store.api.Create(ctx, object)))
	}
	// The manager has installed its kinds by the time that it makes a claim.
	wake := sync.OnceValue(func() error { return s.wake(mgr) })
	claims := reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
		if err := wake(); err != nil {
			return reconcile.Result{}, err
		}
		return s.store.Reconcile(ctx, request)
	})
	if err := errors.Join(err, builder.ControllerManagedBy(mgr).Named("files").For(&corev1.PersistentVolumeClaim{}).Complete(kube.Quietly(claims))); err != nil {
		return err
	}
	return mgr.Start(ctx)
}

// keep runs a part, and again whenever it ends, as a kubelet would.
func (s *Site) keep(part string, run func() error) {
	s.tasks.Go(func() {
		for s.ctx.Err() == nil {
			if err := run(); err != nil && s.ctx.Err() == nil {
				s.Log.Error(err, "Starting again", "part", part)
				time.Sleep(100 * time.Millisecond)
			}
		}
	})
}

func (s *Site) wake(mgr manager.Manager) error {
	path, server := filepath.Join(s.sockets, "csi.sock"), grpc.NewServer()
	csi.RegisterIdentityServer(server, &s.store)
	csi.RegisterControllerServer(server, &s.store)
	s.keep("controller", func() error { return socket.Serve(s.ctx, server, path) })
	s.keep("attacher", func() error { return attacher.Run(s.ctx, s.Config, attacher.Options{Socket: path}) })
	return builder.ControllerManagedBy(mgr).Named("dpus").For(&storagev1.VolumeAttachment{}).
		Complete(reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
			attachment, err := kube.Find[storagev1.VolumeAttachment](ctx, mgr.GetCache(), request.Namespace, request.Name)
			if attachment != nil && s.SNAP(attachment.Spec.NodeName) == nil {
				s.startDPU(attachment.Spec.NodeName)
			}
			return reconcile.Result{}, err
		}))
}

// SNAP returns a DPU's, or nil if no volume has been attached there.
func (s *Site) SNAP(dpu string) *snapsim.Server {
	found, _ := s.dpus.Load(dpu)
	server, _ := found.(*snapsim.Server)
	return server
}

// Grants names each volume that is published, with its DPU.
func (s *Site) Grants() []string {
	var grants []string
	for key := range s.store.grants.Range {
		name, _ := key.(string)
		grants = append(grants, name)
	}
	return grants
}

func (s *Site) startDPU(name string) {
	dir, emulator := filepath.Join(s.sockets, kube.ShortHash([]byte(name))), snapsim.New(VirtualFunctions)
	kills := make(chan chan struct{})
	emulator.Changed = func(devices []snapsim.Device) { s.Changed(name, devices) }
	emulator.Done = func(method string) {
		if s.Step == nil || !s.Step(name, method) {
			return
		}
		dead := make(chan struct{})
		select {
		case kills <- dead:
			<-dead
		case <-s.ctx.Done():
		}
	}
	s.dpus.Store(name, emulator)
	s.keep("SNAP", func() error { return emulator.Serve(s.ctx, snap.Socket(dir, provider)) })

	vendor, server := &plugin{store: &s.store, node: name, snap: snap.Client{Socket: snap.Socket(dir, provider)}, devices: map[string]*api.CreateDeviceRequest{}}, grpc.NewServer()
	api.RegisterIdentityServiceServer(server, vendor)
	api.RegisterStoragePluginServiceServer(server, vendor)
	s.keep("plugin", func() error { return socket.Serve(s.ctx, server, api.Socket(dir, Name)) })

	config := rest.CopyConfig(s.Config)
	config.Impersonate.UserName = nodeUser
	s.keep("node driver", func() error {
		ctx, kill := context.WithCancel(s.ctx)
		defer kill()
		ended := make(chan error, 1)
		go func() {
			ended <- node.Run(ctx, config, node.Options{NodeName: name, Namespace: s.Namespace, Dir: dir, CheckInterval: time.Second})
		}()
		select {
		case dead := <-kills:
			defer close(dead)
			kill()
			return <-ended
		case err := <-ended:
			return err
		}
	})
}
