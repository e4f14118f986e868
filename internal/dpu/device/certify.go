package device

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"time"

	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/log"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/dpu/bmc"
	"github.com/pitcrew/pitcrew/internal/hardware/redfish"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// secured is how a visit has left a BMC's certificate and trust store.
type secured struct {
	certificate *provisioningv1.CertificateStatus
	bundle      *provisioningv1.TrustBundleStatus

	certificateErr, bundleErr error
}

// record copies the result, which may be nil, to the status.
func (s *secured) record(device *provisioningv1.DPUDevice) {
	if s != nil {
		device.Status.BMCServerCertificate, device.Status.CATrustBundle = s.certificate.DeepCopy(), s.bundle.DeepCopy()
	}
}

// apply gives a BMC what it lacks. It returns nil if it has nothing to go by, and an error only if nothing could be read.
//
// A first visit only notes the BMC's own certificate. The BMC gets ours once that is
// stored, so there is no moment at which it has ours and a new manager would not verify it.
func (s security) apply(ctx context.Context, session bmc.Session, stored *provisioningv1.DPUDevice, now time.Time) (*secured, error) {
	if s.trust == nil {
		return nil, nil
	}
	c, device := session.Client, stored.DeepCopy()
	presented, err := c.ServerCertificate(ctx)
	if err != nil {
		return nil, err
	}
	status, ip := &device.Status, c.Addr().Addr()
	if known := status.BMCServerCertificate; known == nil || known.Fingerprint != redfish.Fingerprint(presented) {
		// If it is ours, it is from a rotation that was not recorded.
		status.BMCServerCertificate = s.describe(device, presented, ip, now)
	}
	result := &secured{certificate: status.BMCServerCertificate, bundle: status.CATrustBundle}
	if !bmc.Verified(stored) {
		return result, nil
	}

	bundleDue, why := s.bundleDue(device), s.certificateDue(device, now)
	if !bundleDue {
		if err := session.TryCertificate(ctx); err != nil {
			bundleDue, result.bundleErr = true, fmt.Errorf("logging in with the manager's certificate: %w", err)
		}
	}
	if s.installing || (!bundleDue && why == "") {
		return result, nil
	}
	// The device's DPU may have begun since this visit was decided on.
	if tasks, err := c.Tasks(ctx); err != nil || slices.ContainsFunc(tasks, redfish.Task.Running) {
		return result, err
	}
	if bundleDue {
		if result.bundleErr = s.installBundle(ctx, session, status.CATrustBundle); result.bundleErr == nil {
			result.bundle = &provisioningv1.TrustBundleStatus{
				ObservedBundleHash: s.trust.Hash, LastUpdateTime: new(kube.Seconds(now)), Certificates: s.trust.Fingerprints(),
			}
		} else {
			// Any of them may have been installed, and is then ours to remove.
			result.bundle = new(ptr.Deref(status.CATrustBundle, provisioningv1.TrustBundleStatus{}))
			result.bundle.Certificates = slices.Compact(slices.Sorted(slices.Values(slices.Concat(result.bundle.Certificates, s.trust.Fingerprints()))))
		}
	}
	if why != "" {
		var issued *x509.Certificate
		if issued, result.certificateErr = s.installCertificate(ctx, c, now); result.certificateErr == nil {
			log.FromContext(ctx).Info("Issued a BMC a certificate", "because", why)
			result.certificate = s.describe(device, issued, ip, now)
		}
	}
	return result, nil
}

// describe returns the status of a certificate that the BMC has newly shown.
func (s security) describe(device *provisioningv1.DPUDevice, certificate *x509.Certificate, ip netip.Addr, now time.Time) *provisioningv1.CertificateStatus {
	status := &provisioningv1.CertificateStatus{Fingerprint: redfish.Fingerprint(certificate)}
	if s.trust.Issued(certificate, ip) {
		status.Issuer, status.Address = redfish.Fingerprint(s.trust.Issuer), ip.String()
		status.NotAfter, status.LastRotationTime = new(kube.Seconds(certificate.NotAfter)), new(kube.Seconds(now))
		status.ObservedManualTrigger = device.Annotations[provisioningv1.RotateBMCServerCertificateAnnotation]
	}
	return status
}

func (s security) installCertificate(ctx context.Context, c *redfish.Client, now time.Time) (*x509.Certificate, error) {
	request, err := c.RequestCertificate(ctx)
	if err != nil {
		return nil, err
	}
	issued, err := s.trust.Issue(request, c.Addr().Addr(), now)
	if err != nil {
		return nil, fmt.Errorf("signing the BMC's request: %w", err)
	}
	if err := c.SetServerCertificate(ctx, issued); err != nil {
		return nil, err
	}
	// Until the BMC is seen to show it, the status must go on naming the old one. A later visit finds the new.
	if shown, err := c.ServerCertificate(ctx); err != nil || !shown.Equal(issued) {
		return nil, errors.New("the BMC has taken a new certificate, and does not show it yet")
	}
	return issued, nil
}

// installBundle makes the trust store hold the bundle. Of other CAs, it removes only those that it installed.
func (s security) installBundle(ctx context.Context, session bmc.Session, installed *provisioningv1.TrustBundleStatus) error {
	c, wanted := session.Client, s.trust.Fingerprints()
	ours := ptr.Deref(installed, provisioningv1.TrustBundleStatus{}).Certificates
	entries, err := c.TrustedCAs(ctx)
	if err != nil {
		return err
	}
	var kept []redfish.TrustedCA
	for _, entry := range entries {
		if slices.Contains(wanted, entry.Fingerprint) || !slices.Contains(ours, entry.Fingerprint) {
			kept = append(kept, entry)
		} else if err := c.DistrustCA(ctx, entry.ID); err != nil {
			return err
		}
	}
	for _, ca := range s.trust.Bundle {
		if slices.ContainsFunc(kept, func(entry redfish.TrustedCA) bool { return entry.Fingerprint == redfish.Fingerprint(ca) }) {
			continue
		}
		err := c.TrustCA(ctx, ca)
		// Firmware with room for one CA answers so. The issuer is the only one that the manager's certificate needs.
		if answer, ok := errors.AsType[*redfish.StatusError](err); ok && answer.Code == http.StatusInternalServerError && len(kept) <= 1 {
			if ca != s.trust.Issuer {
				continue
			}
			if len(kept) == 1 && slices.Contains(wanted, kept[0].Fingerprint) {
				err = c.ReplaceCA(ctx, kept[0].ID, ca)
			}
		}
		if err != nil {
			return fmt.Errorf("installing the CA %q: %w", ca.Subject.CommonName, err)
		}
	}
	if err := c.EnableCertificateLogin(ctx); err != nil {
		return err
	}
	if err := session.TryCertificate(ctx); err != nil {
		return fmt.Errorf("logging in with the manager's certificate (is the BMC's clock right?): %w", err)
	}
	return nil
}
