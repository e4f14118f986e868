package bmc

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/log"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/hardware/redfish"
)

// This file logs in with the manager's certificate. That takes a connection of its own: on one
// that a certificate has opened, a BMC ignores the password, so it could not be checked.

// secure adds to a plan how to verify the device's BMC, and the certificate to show it.
func (a *Access) secure(ctx context.Context, p *plan, device *provisioningv1.DPUDevice, addr netip.AddrPort) {
	// Without the CA a BMC is still known by its certificate, and still takes its password.
	trust, _ := a.Trust(ctx)
	p.verify = trust.verifier(device, addr.Addr(), a.env.Clock.Now())
	if trust == nil {
		return
	}
	generation := redfish.BlueField3
	if device.Status.DPUType == provisioningv1.DPUTypeBlueField4 {
		generation = redfish.BlueField4
	}
	p.certificate = trust.logins[generation.User()]
	bundle := device.Status.CATrustBundle
	if bundle == nil {
		return
	}
	p.certified = slices.Contains(bundle.Certificates, redfish.Fingerprint(trust.Issuer)) &&
		meta.IsStatusConditionTrue(device.Status.Conditions, provisioningv1.DPUDeviceCondCATrustBundleReady)

	// A password that someone has changed on the BMC is reported. One that has changed in its Secret is set.
	status := device.Status
	if status.BMCCredentialSecretName == p.wanted.Secret.Name {
		p.overwrite = p.rotate && status.BMCCredentialVersion != "" && status.BMCCredentialVersion != p.wanted.Version
	} else {
		p.overwrite = p.rotate && p.previous == Credential{}
	}
}

// certifiedClient returns a client that shows the plan's certificate. The caller holds the endpoint's turn.
func (a *Access) certifiedClient(e *endpoint, p plan) *redfish.Client {
	if e.certificate != p.certificate {
		if e.certified != nil {
			e.certified.Close()
		}
		e.certificate, e.certified = p.certificate, redfish.New(e.client.Addr(), append(slices.Clone(a.options), redfish.WithCertificate(p.certificate))...)
	}
	return e.certified.Trusting(p.verify).As("", p.serial)
}

// certificateRefused reports whether a BMC has turned the manager's certificate down, by HTTP or by TLS.
func certificateRefused(err error) bool {
	alert, _ := errors.AsType[*net.OpError](err)
	return errors.Is(err, redfish.ErrUnauthorized) || (alert != nil && alert.Op == "remote error")
}

// overwritePassword gives the BMC the wanted password without the Secret of the one that it has. It
// returns no error for a BMC that lets it in by neither that password nor a certificate: the login names that.
func (l *login) overwritePassword(ctx context.Context) error {
	if l.proven == "" && l.mayTry(l.wanted) {
		// It may have been set before a crash, and a BMC may refuse the same password twice.
		if err := l.try(ctx, l.wanted); !errors.Is(err, redfish.ErrUnauthorized) {
			return nil
		}
	}
	if l.proven == l.wanted.password {
		return nil
	}
	err := l.changePassword(ctx, l.certifiedClient(l.endpoint, l.plan), l.wanted)
	switch {
	case !certificateRefused(err):
		return err
	case l.proven == "":
		log.FromContext(ctx).Info("The BMC does not take our certificate, so its password cannot be changed", "address", l.client.Addr().String())
		return nil
	}
	return l.setPassword(ctx, Credential{Version: "previous", password: l.proven}, l.wanted, l.serial)
}
