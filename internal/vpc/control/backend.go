package control

import (
	"context"
	"crypto/tls"
	"fmt"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	vpcv1 "github.com/pitcrew/pitcrew/api/vpc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/hardware/ovn"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/vpc/plan"
)

const caKey = "ca.crt"

// access is all that decides how a class's databases are reached. A change to it ends their connections.
type access struct {
	owner        string
	north, south plan.Database
	serverName   string
	credentials  *ovn.Credentials
}

// backend is a class whose parameters and Secrets can be used.
type backend struct {
	access access
	// chassis are the nodes' credentials, if they need any.
	chassis *ovn.Credentials

	// The rest is nil until the class is served.
	north, south *keeper
	topology     *plan.Topology
	stop         context.CancelFunc
}

func (b *backend) close() {
	if b != nil && b.stop != nil {
		b.stop()
	}
}

// readBackends adds how each class's Secrets and databases stand.
func (r *reconciler) readBackends(ctx context.Context, s *plan.Snapshot) error {
	current := map[string]*backend{}
	for i := range s.Classes {
		class := &s.Classes[i]
		parameters, problems := plan.ReadParameters(class)
		if class.Spec.Provisioner != vpcv1.OVNProvisioner || len(problems) > 0 {
			continue
		}
		own, problem, err := r.credentials(ctx, parameters.Secret)
		var chassis *ovn.Credentials
		if problem == "" && err == nil {
			chassis, problem, err = r.credentials(ctx, parameters.ChassisSecret)
		}
		if err != nil {
			return err
		}
		if problem != "" {
			s.Backends[class.Name] = plan.Backend{Problem: problem}
			continue
		}
		wanted := access{class.Annotations[vpcv1.OwnerAnnotation], parameters.North, parameters.South, parameters.ServerName, own}
		b := r.backends[class.Name]
		if b == nil || !reflect.DeepEqual(b.access, wanted) {
			b = &backend{access: wanted}
		}
		b.chassis, current[class.Name] = chassis, b
		s.Backends[class.Name] = b.state()
	}
	for name, b := range r.backends {
		if current[name] != b {
			b.close()
		}
	}
	r.backends = current
	return nil
}

func (b *backend) state() (state plan.Backend) {
	if b.chassis != nil {
		// A node works this out too, to tell whether the Secret has caught up.
		state.ChassisDigest = kube.JSONHash(*b.chassis)
	}
	if b.north != nil {
		state.North, state.South = b.north.report.Load(), b.south.report.Load()
	}
	return state
}

// credentials reads a Secret, unless the name is empty. A problem is one that only an edit mends.
func (r *reconciler) credentials(ctx context.Context, name string) (found *ovn.Credentials, problem string, err error) {
	if name == "" {
		return nil, "", nil
	}
	key := client.ObjectKey{Namespace: r.Namespace, Name: name}
	secret, err := r.Secrets.Get(ctx, key)
	if apierrors.IsNotFound(err) {
		return nil, fmt.Sprintf("Secret %s does not exist", key), nil
	}
	if err != nil {
		return nil, "", err
	}
	found = &ovn.Credentials{CA: secret.Data[caKey], Certificate: secret.Data[corev1.TLSCertKey], Key: secret.Data[corev1.TLSPrivateKeyKey]}
	if _, err := found.Config(""); err != nil {
		return nil, fmt.Sprintf("Secret %s needs %s, %s and %s: %v", key, caKey, corev1.TLSCertKey, corev1.TLSPrivateKeyKey, err), nil
	}
	return found, "", nil
}

// instructBackends hands the topologies to their keepers, and returns the nodes' credentials by owner.
func (r *reconciler) instructBackends(topologies map[string]plan.Topology) map[string]*ovn.Credentials {
	certificates := map[string]*ovn.Credentials{}
	for name, b := range r.backends {
		topology, served := topologies[name]
		if !served {
			b.close()
			delete(r.backends, name)
			continue
		}
		certificates[b.access.owner] = b.chassis
		if b.north == nil {
			r.startKeepers(name, b, &topology)
			continue
		}
		// Each order costs a reading of all rows.
		if old := b.topology; old.Withheld != topology.Withheld || !reflect.DeepEqual(old.Stamps, topology.Stamps) {
			b.north.orders.put(&topology)
			b.south.orders.put(&topology)
		} else {
			if !reflect.DeepEqual(old.Rows, topology.Rows) || !reflect.DeepEqual(old.Kept, topology.Kept) {
				b.north.orders.put(&topology)
			}
			if !reflect.DeepEqual(old.Chassis, topology.Chassis) {
				b.south.orders.put(&topology)
			}
		}
		b.topology = &topology
	}
	return certificates
}

func (r *reconciler) startKeepers(class string, b *backend, first *plan.Topology) {
	var config *tls.Config
	if b.access.credentials != nil {
		config, _ = b.access.credentials.Config(b.access.serverName) // They were checked when they were read.
	}
	var ctx context.Context
	ctx, b.stop = r.lifetime("isolationClass", class)
	start := func(d duty, database plan.Database) *keeper {
		k := &keeper{duty: d, Database: database, owner: b.access.owner, tls: config, wake: r.wake, orders: newMailbox[plan.Topology]()}
		k.orders.latest.Store(first)
		go k.run(ctx)
		return k
	}
	b.north, b.south, b.topology = start(northbound, b.access.north), start(southbound, b.access.south), first
}
