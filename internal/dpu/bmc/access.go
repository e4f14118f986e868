// Package bmc is the only way by which controllers reach a BMC with
// credentials. It verifies the BMC's certificate and logs in with the manager's
// where it can. It finds the password that works, replaces the factory's, and
// keeps failed logins too rare to lock the account.
package bmc

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"sync"
	"time"

	netutils "k8s.io/utils/net"
	"sigs.k8s.io/controller-runtime/pkg/client"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/hardware/redfish"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// handoverTime is how long an inventory that discovery read stands in for a new one.
const handoverTime = 30 * time.Second

// Access reaches BMCs. A manager has one, shared by all its controllers.
type Access struct {
	env     kube.Env
	options []redfish.Option
	record  *record
	// authority is nil without EnableMutualTLS.
	authority *authority

	mu        sync.Mutex
	endpoints map[netip.AddrPort]*endpoint
	onDoubt   func(client.ObjectKey)
}

// endpoint is what is known of one address.
type endpoint struct {
	client *redfish.Client

	// turn is a lock that a context can give up on. It guards the rest, and is
	// held for a whole visit, so that no two logins race for one attempt.
	turn chan struct{}
	// guard is nil until the recorded failures have been read.
	guard *guard
	// proven is the password that worked last, if any.
	proven string
	// certified is the connection that shows certificate, once there has been one.
	certified   *redfish.Client
	certificate *tls.Certificate

	handover   *redfish.Inventory
	handoverAt time.Time
}

// NewAccess returns an Access. The options, such as timeouts, apply to every BMC.
func NewAccess(env kube.Env, options ...redfish.Option) *Access {
	return &Access{env: env, options: options, record: &record{env: env}, endpoints: map[netip.AddrPort]*endpoint{}}
}

// OnDoubt registers a function that is told when Do finds a device's password or identity to be wrong.
func (a *Access) OnDoubt(tell func(device client.ObjectKey)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.onDoubt = tell
}

// ParseIP reads an IPv4 address as the API admits it: a leading zero is not octal.
func ParseIP(text string) (netip.Addr, error) {
	ip, ok := netip.AddrFromSlice(netutils.ParseIPSloppy(text).To4())
	if !ok {
		return netip.Addr{}, fmt.Errorf("%q is not an IPv4 address", text)
	}
	return ip, nil
}

// Address returns where a device's BMC is. It fails with ErrNoAddress.
func Address(device *provisioningv1.DPUDevice) (netip.AddrPort, error) {
	if device.Spec.BMCIP == "" {
		return netip.AddrPort{}, fmt.Errorf("%w: set spec.bmcIp of DPUDevice %s", ErrNoAddress, device.Name)
	}
	ip, err := ParseIP(device.Spec.BMCIP)
	if err == nil && ip.IsUnspecified() {
		err = fmt.Errorf("%s is not the address of a BMC", ip)
	}
	if err != nil {
		return netip.AddrPort{}, fmt.Errorf("%w: spec.bmcIp: %w", ErrNoAddress, err)
	}
	return netip.AddrPortFrom(ip, Port(device.Spec.BMCPort)), nil
}

// Port returns the port that an API field stands for: 443 unless it holds a valid one.
func Port(field int32) uint16 {
	if field < 1 || field > math.MaxUint16 {
		return 443
	}
	return uint16(field)
}

// Do runs fn with a client that is logged in with the manager's certificate, or else the
// device's working password. The endpoint is checked to be a BlueField, and the card to have the device's
// certificate and serial number, on every new connection. Do blocks, so call it from
// kube.Background; fn must not call Do. Its errors are fit for a status.
func (a *Access) Do(ctx context.Context, device *provisioningv1.DPUDevice, fn func(context.Context, *redfish.Client) error) error {
	// The caller's copy may be from before a change of password.
	if latest, err := kube.Find[provisioningv1.DPUDevice](ctx, a.env.Cache, device.Namespace, device.Name); err == nil && latest != nil && latest.UID == device.UID {
		device = latest
	}
	addr, err := Address(device)
	if err != nil {
		return err
	}
	p, err := a.planToUse(ctx, device)
	if err != nil {
		return err
	}
	a.secure(ctx, &p, device, addr)
	held, err := a.visit(ctx, a.endpoint(addr, nil), p, fn)
	// A password is used in spite of a certificate only if the BMC has lost our CA.
	if castsDoubt(err) || (p.certified && held != Credential{}) {
		a.mu.Lock()
		tell := a.onDoubt
		a.mu.Unlock()
		if tell != nil {
			tell(client.ObjectKeyFromObject(device))
		}
	}
	return err
}

func castsDoubt(err error) bool {
	return errors.Is(err, ErrWrongPassword) || errors.Is(err, redfish.ErrNotBlueField) || errors.As(err, new(*redfish.WrongCardError)) ||
		errors.As(err, new(*redfish.UntrustedError))
}

// Session is a visit by the device's own controller.
type Session struct {
	// Client is logged in with the password.
	Client *redfish.Client
	// Inventory reads the card, or returns what Identify has just read from it.
	Inventory func(context.Context) (redfish.Inventory, error)
	// TryCertificate logs in with the manager's certificate, on a new connection.
	TryCertificate func(context.Context) error
}

// Manage is Do for the device's own controller: it first moves the BMC to the
// password that the spec names. It returns the credential that the BMC holds,
// if that is known, whether or not there was an error.
func (a *Access) Manage(ctx context.Context, device *provisioningv1.DPUDevice, fn func(context.Context, Session) error) (Credential, error) {
	addr, err := Address(device)
	if err != nil {
		return Credential{}, err
	}
	p, err := a.planToManage(ctx, device)
	if err != nil {
		return Credential{}, err
	}
	a.secure(ctx, &p, device, addr)
	p.certified = false // The password is to be checked.
	e := a.endpoint(addr, nil)
	return a.visit(ctx, e, p, func(ctx context.Context, c *redfish.Client) error {
		inventory := func(ctx context.Context) (redfish.Inventory, error) {
			handover := e.handover
			e.handover = nil
			if card, err := c.Card(ctx); err != nil {
				return redfish.Inventory{}, err
			} else if handover != nil && handover.Card == card && a.env.Clock.Since(e.handoverAt) < handoverTime {
				return *handover, nil
			}
			return c.Inventory(ctx)
		}
		return fn(ctx, Session{Client: c, Inventory: inventory, TryCertificate: func(ctx context.Context) error {
			if p.certificate == nil {
				return ErrAuthority
			}
			certified := a.certifiedClient(e, p)
			certified.Close()
			_, err := certified.Login(ctx)
			return err
		}})
	})
}

// Probe asks, without credentials, whether a BlueField that we can drive is at
// addr. Nothing is kept about an address where there is none.
func (a *Access) Probe(ctx context.Context, addr netip.AddrPort) (redfish.Product, error) {
	c := redfish.New(addr, a.options...)
	product, err := c.Probe(ctx)
	if err == nil && a.endpoint(addr, c).client != c {
		c.Close()
	}
	return product, err
}

// Identify logs in to whichever card is at addr with a namespace's shared
// password, which replaces the factory's, and reads it. If the address is that of a
// device which is Verified, name it as claimant: then only a BMC that we have certified will do.
func (a *Access) Identify(ctx context.Context, namespace string, addr netip.AddrPort, claimant string) (redfish.Inventory, error) {
	shared, err := a.Credential(ctx, namespace, provisioningv1.BMCSharedPasswordSecretName)
	if err != nil {
		return redfish.Inventory{}, err
	}
	e := a.endpoint(addr, nil)
	p := plan{wanted: shared, firstContact: true}
	if claimant != "" {
		trust, _ := a.Trust(ctx) // Without it nothing is vouched for.
		p.firstContact, p.verify = false, func(chain []*x509.Certificate) error {
			if trust.vouchesFor(chain, a.env.Clock.Now()) {
				return nil
			}
			return fmt.Errorf("%w; see DPUDevice %s, which has that address, and delete it if its card was replaced", errNotOurs, claimant)
		}
	}
	var inventory redfish.Inventory
	_, err = a.visit(ctx, e, p, func(ctx context.Context, c *redfish.Client) (err error) {
		if inventory, err = c.Inventory(ctx); err == nil {
			e.handover, e.handoverAt = &inventory, a.env.Clock.Now()
		}
		return err
	})
	return inventory, err
}

// endpoint returns an address's endpoint. A new one takes over connected, unless that is nil.
func (a *Access) endpoint(addr netip.AddrPort, connected *redfish.Client) *endpoint {
	a.mu.Lock()
	defer a.mu.Unlock()
	e := a.endpoints[addr]
	if e == nil {
		if connected == nil {
			connected = redfish.New(addr, a.options...)
		}
		e = &endpoint{client: connected, turn: make(chan struct{}, 1)}
		a.endpoints[addr] = e
	}
	return e
}
