package manager

import (
	"context"
	"errors"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/apimachinery/pkg/util/wait"
	coordinationv1 "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"github.com/pitcrew/pitcrew/internal/manager/peer"
)

// +kubebuilder:rbac:groups=coordination.k8s.io,namespace=dpf-operator-system,resources=leases,verbs=create
// +kubebuilder:rbac:groups=coordination.k8s.io,namespace=dpf-operator-system,resources=leases,resourceNames=pitcrew,verbs=get;update

const (
	leaseName = "pitcrew"
	// leaseTimeout leaves room for a second try within the time that a leader has to renew.
	leaseTimeout = 5 * time.Second
	// unreadyFor lets the chart's readiness probe take a replica out of its Services before it stops answering.
	unreadyFor = 6 * time.Second
	// successionTimeout is several of a standby's tries for the lease.
	successionTimeout = 20 * time.Second
)

// errSteppedDown ends a leader whose host is about to be stopped.
var errSteppedDown = errors.New("stepped down")

// lease is the lock of the leader election. A holder's identity ends in "@" and
// the address of its image server, so standbys learn that at no further request.
type lease struct {
	resourcelock.Interface
	holder atomic.Pointer[string]
	// replica, if set, keeps this replica from taking over while another may be better prepared.
	replica  *peer.Peer
	stepping atomic.Bool
}

// newLease lets the identity be chosen, so that a process which is known to
// replace a dead one takes the lease over without waiting for it to run out.
func newLease(config *rest.Config, options Options) (*lease, error) {
	identity := options.LeaderIdentity
	if identity == "" {
		hostname, err := os.Hostname()
		if err != nil {
			return nil, err
		}
		identity = hostname + "_" + string(uuid.NewUUID())
	}
	if options.PeerAddress != "" {
		identity += "@" + options.PeerAddress
	}
	config = rest.CopyConfig(config)
	config.Timeout = leaseTimeout
	leases, err := coordinationv1.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	l := &lease{Interface: &resourcelock.LeaseLock{
		LeaseMeta:  metav1.ObjectMeta{Namespace: options.Namespace, Name: leaseName},
		Client:     leases,
		LockConfig: resourcelock.ResourceLockConfig{Identity: identity},
	}}
	l.holder.Store(new(""))
	return l, nil
}

func (l *lease) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	record, raw, err := l.Interface.Get(ctx)
	if err == nil {
		l.holder.Store(new(record.HolderIdentity))
	}
	return record, raw, err
}

func (l *lease) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.wrote(record, l.Interface.Create(ctx, record))
}

func (l *lease) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	if *l.holder.Load() != l.Identity() && l.replica != nil && !l.replica.Warm() {
		return errors.New("leaving the lease to a replica that has the images")
	}
	return l.wrote(record, l.Interface.Update(ctx, record))
}

func (l *lease) wrote(record resourcelock.LeaderElectionRecord, err error) error {
	if err == nil {
		l.holder.Store(&record.HolderIdentity)
	}
	return err
}

// other returns the holder that was last seen, unless that is this process.
func (l *lease) other() string {
	if holder := *l.holder.Load(); holder != l.Identity() {
		return holder
	}
	return ""
}

// leaderAddress returns where another replica leads, or "".
func (l *lease) leaderAddress() string {
	holder := l.other()
	if at := strings.LastIndex(holder, "@"); at >= 0 {
		return holder[at+1:]
	}
	return ""
}

// stepDown ends the manager, which releases the lease, once its Services have dropped it.
func (l *lease) stepDown(end context.CancelCauseFunc) {
	if l.stepping.CompareAndSwap(false, true) {
		time.AfterFunc(unreadyFor, func() { end(errSteppedDown) })
	}
}

// ready is a readiness check.
func (l *lease) ready(*http.Request) error {
	switch {
	case l.stepping.Load():
		return errors.New("stepping down")
	case l.replica != nil && !l.replica.Ready():
		return errors.New("copying the leader's images")
	}
	return nil
}

// awaitSuccessor keeps this process's replacement, which is on the same host, from winning the lease back.
func (l *lease) awaitSuccessor(ctx context.Context) bool {
	return wait.PollUntilContextTimeout(ctx, time.Second, successionTimeout, true, func(ctx context.Context) (bool, error) {
		_, _, err := l.Get(ctx)
		return err == nil && l.other() != "", nil
	}) == nil
}
