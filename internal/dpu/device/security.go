package device

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/dpu/bmc"
	"github.com/pitcrew/pitcrew/internal/hardware/redfish"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// This file decides what a BMC's certificate and trust store need. certify.go does it.

const (
	defaultRenewBefore = 720 * time.Hour
	// minimumAge keeps a renewal time beyond a certificate's whole life from renewing it without end.
	minimumAge = time.Hour

	reasonPending   = "Pending"
	reasonFailed    = "InstallFailed"
	reasonAuthority = "ProvisioningCAInvalid"
)

// security is what every BMC should have. With neither a trust nor a problem, mutual TLS is off.
type security struct {
	trust       *bmc.Trust
	problem     error
	renewBefore time.Duration
	// installing is true while the BMC must not be disturbed: a new certificate may restart its web server.
	installing bool
}

func (r *reconciler) security(ctx context.Context, config *operatorv1.DPFOperatorConfig, around surroundings) (security, error) {
	s := security{renewBefore: defaultRenewBefore, installing: around.installing}
	if config != nil && config.Spec.ProvisioningController.BMCServerCertRenewBefore != nil {
		s.renewBefore = config.Spec.ProvisioningController.BMCServerCertRenewBefore.Duration
	}
	if s.trust, s.problem = r.access.Trust(ctx); s.problem != nil && !errors.Is(s.problem, bmc.ErrAuthority) && !kube.Refused(s.problem) {
		return security{}, s.problem
	}
	return s, nil
}

// isAuthority passes the events of the CA's Secret and of its bundle.
func (r *reconciler) isAuthority(ctx context.Context) predicate.Predicate {
	return predicate.NewPredicateFuncs(func(object client.Object) bool {
		if object.GetNamespace() != r.Namespace {
			return false
		}
		issuer, err := bmc.IssuerSecret(ctx, r.Env)
		return err != nil || object.GetName() == issuer || object.GetName() == provisioningv1.CATrustBundleName
	})
}

// renewalIn returns how long the BMC's certificate has until it is renewed, or zero if it is not going to be.
func (s security) renewalIn(device *provisioningv1.DPUDevice, now time.Time) time.Duration {
	has := device.Status.BMCServerCertificate
	// No certificate outlasts its CA.
	if s.trust == nil || has == nil || has.NotAfter == nil || !has.NotAfter.Time.Before(s.trust.Issuer.NotAfter) {
		return 0
	}
	left := has.NotAfter.Sub(now) - s.renewBefore
	if has.LastRotationTime != nil {
		left = max(left, has.LastRotationTime.Sub(now)+minimumAge)
	}
	if left == 0 {
		return -1
	}
	return left
}

// certificateDue says why the BMC needs a new certificate, or returns "".
func (s security) certificateDue(device *provisioningv1.DPUDevice, now time.Time) string {
	has, trigger := device.Status.BMCServerCertificate, device.Annotations[provisioningv1.RotateBMCServerCertificateAnnotation]
	addr, _ := bmc.Address(device)
	switch {
	case has == nil || has.NotAfter == nil:
		return "the BMC has yet to be issued a certificate"
	case has.Issuer != redfish.Fingerprint(s.trust.Issuer):
		return "the BMC's certificate is not from the current CA"
	case has.Address != addr.Addr().String():
		return "the BMC's certificate is for another address"
	case trigger != "" && trigger != has.ObservedManualTrigger:
		return "a new certificate has been asked for"
	case s.renewalIn(device, now) < 0:
		return "the BMC's certificate is due for renewal"
	}
	return ""
}

func (s security) bundleDue(device *provisioningv1.DPUDevice) bool {
	has := device.Status.CATrustBundle
	return has == nil || has.ObservedBundleHash != s.trust.Hash
}

// work identifies what a visit could do now, and is empty if there is nothing.
func (s security) work(device *provisioningv1.DPUDevice, now time.Time) string {
	if s.trust == nil || s.installing {
		return ""
	}
	due := s.certificateDue(device, now)
	if due == "" && !s.bundleDue(device) && meta.IsStatusConditionTrue(device.Status.Conditions, provisioningv1.DPUDeviceCondCATrustBundleReady) {
		return ""
	}
	known := ""
	if has := device.Status.BMCServerCertificate; has != nil {
		known = has.Fingerprint
	}
	return fmt.Sprintln(due, known, s.trust.Hash, redfish.Fingerprint(s.trust.Issuer), device.Annotations[provisioningv1.RotateBMCServerCertificateAnnotation])
}

// setConditions says how the certificate and the trust store stand. Ready does not depend on them: the password works meanwhile.
func (s security) setConditions(device *provisioningv1.DPUDevice, last *secured, v *verdict, now time.Time) {
	const certificate, bundle = provisioningv1.DPUDeviceCondBMCServerCertificateReady, provisioningv1.DPUDeviceCondCATrustBundleReady
	c := kube.Conditions{List: &device.Status.Conditions, Generation: device.Generation, Now: now}
	switch {
	case s.problem != nil:
		c.False(certificate, reasonAuthority, s.problem.Error())
		c.False(bundle, reasonAuthority, s.problem.Error())
		return
	case s.trust == nil:
		return
	}
	set := func(condition, due string, failure error) {
		was := meta.FindStatusCondition(device.Status.Conditions, condition)
		switch {
		case failure != nil:
			c.False(condition, reasonFailed, failure.Error())
		case last == nil && was != nil && was.Reason == reasonFailed:
			// An earlier manager's finding stands until the next visit.
		case due != "" && s.installing:
			c.False(condition, reasonPending, due+"; waiting for the DPU's install to end")
		case due != "":
			c.False(condition, reasonPending, due)
		default:
			c.True(condition)
		}
	}
	var result secured
	if last != nil {
		result = *last
	}
	if v.reason == ReasonUntrusted {
		c.False(certificate, v.reason, v.message)
	} else {
		set(certificate, s.certificateDue(device, now), result.certificateErr)
	}
	if s.bundleDue(device) {
		set(bundle, "the BMC has yet to be given the CAs of ConfigMap "+provisioningv1.CATrustBundleName, result.bundleErr)
	} else {
		set(bundle, "", result.bundleErr)
	}
}
