package device

import (
	"context"
	"errors"
	"net/netip"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/dpu/bmc"
	"github.com/pitcrew/pitcrew/internal/kube"
)

const (
	// refreshInterval is how often a Ready device is read again.
	refreshInterval = time.Hour
	// outageGrace is how long a Ready device's BMC may be away. A restart takes about three minutes.
	outageGrace = 10 * time.Minute
	// personInterval is how often a problem that a person must fix is looked at again.
	personInterval = 5 * time.Minute

	firstRetry = 250 * time.Millisecond
	lastRetry  = 30 * time.Second

	visitID = "visit"
)

// target is what a device's spec and Secret ask for.
type target struct {
	addr       netip.AddrPort
	credential bmc.Credential
	// vouched is the certificate that a person has said to accept, if any.
	vouched string
	// invalid is why there is no point in visiting the BMC.
	invalid error
}

func (t target) same(other target) bool {
	return t.addr == other.addr && t.vouched == other.vouched && t.credential.Secret == other.credential.Secret && t.credential.SamePassword(other.credential)
}

// tracker remembers a device's last visit and times the next. Losing it costs
// at most a visit: what must outlive the manager is on the DPUDevice.
type tracker struct {
	key     client.ObjectKey
	uid     types.UID
	doubted atomic.Bool

	started  bool
	target   target
	readyDPU string
	// held is the credential that the BMC was last found to have.
	held bmc.Credential
	// last is the latest visit for this target, or nil if there has been none.
	last *observation
	// again asks for a visit at once, whatever the last one found.
	again bool
	// next is when to visit again. It is zero until last has been judged.
	next    time.Time
	retries int
	// awaySince is when visits began to fail.
	awaySince time.Time
	// restartedAt is when the BMC was last told to restart.
	restartedAt time.Time
	// secured is what the last visit that got so far did about certificates.
	secured *secured
	// attempted is the work on certificates that the last visit was to do, and attempts how often in a row.
	attempted string
	attempts  int
}

// collect takes in the result of a visit, if one has ended.
func (t *tracker) collect(visits *kube.Background[observation], device *provisioningv1.DPUDevice, now time.Time) {
	if !visits.Pending(t.key) {
		return
	}
	seen, done := visits.Run(t.key, visitID, nil)
	if !done {
		return
	}
	// Even a visit that the spec has overtaken may have changed the password.
	if seen.held.Secret.Name != "" {
		t.held = seen.held
	}
	if seen.secured != nil {
		t.secured = seen.secured
	}
	if seen.did == restartBMC && seen.err == nil {
		t.restartedAt = now
	}
	if !seen.target.same(t.target) {
		return
	}
	// Progress brings the next visit forward.
	if seen.err == nil && (seen.did != noAction || meta.IsStatusConditionTrue(device.Status.Conditions, provisioningv1.DPUDeviceCondReady)) {
		t.retries = 0
	}
	t.last, t.next = &seen, time.Time{}
	if seen.err == nil {
		t.awaySince = time.Time{}
	} else if t.awaySince.IsZero() {
		t.awaySince = now
	}
}

// retarget notes what the device now asks for, and whether that calls for a visit.
func (t *tracker) retarget(visits *kube.Background[observation], device *provisioningv1.DPUDevice, want target, readyDPU string, now time.Time) {
	ready := meta.IsStatusConditionTrue(device.Status.Conditions, provisioningv1.DPUDeviceCondReady)
	edited := want.invalid == nil && device.Status.BMCCredentialVersion != "" && device.Status.BMCCredentialVersion != want.credential.Version
	switch {
	case !t.started && ready && device.Status.ObservedGeneration == device.Generation && !edited && want.vouched == "":
		// An earlier manager's finding stands. Its re-reads are spread out.
		t.last, t.next = &observation{target: want, inherited: true}, now.Add(wait.Jitter(refreshInterval/4, 3))
	case !want.same(t.target):
		if want.addr != t.target.addr {
			visits.Forget(t.key)
		}
		t.last, t.retries, t.awaySince = nil, 0, time.Time{}
	case !ready && want.credential.Version != t.target.credential.Version && t.last != nil && t.last.err != nil:
		t.again = true
	case readyDPU != "" && readyDPU != t.readyDPU:
		t.again = true // The install has brought new firmware.
	}
	if t.doubted.Swap(false) && ready {
		t.again = true
	}
	t.started, t.target, t.readyDPU = true, want, readyDPU
}

// judge returns the verdict on the device, or nil while there is nothing to go by.
func (t *tracker) judge(device *provisioningv1.DPUDevice, file *firmwareFile, installing bool, now time.Time) *verdict {
	seen := t.last
	if t.target.invalid != nil {
		seen = &observation{err: t.target.invalid}
	}
	if seen == nil {
		return nil
	}
	return new(decide(facts{
		device: device, seen: *seen, file: file, installing: installing, now: now,
		longAway:      !t.awaySince.IsZero() && now.Sub(t.awaySince) >= outageGrace,
		justRestarted: now.Sub(t.restartedAt) < restartPatience,
	}))
}

// schedule starts a visit if one is due, and otherwise returns the time until the next.
func (r *reconciler) schedule(ctx context.Context, t *tracker, device *provisioningv1.DPUDevice, v *verdict, sec security, now time.Time) time.Duration {
	if t.target.invalid != nil || r.visits.Pending(t.key) {
		return 0
	}
	act, work := noAction, sec.work(device, now)
	if work != t.attempted {
		t.attempts = 0
	}
	if v != nil {
		if t.next.IsZero() {
			t.next = now.Add(t.delay(v, now))
			if work != "" && v.reason == "" && t.last.err == nil {
				t.next = now.Add(wait.Jitter(min(time.Second<<min(t.attempts, 16), personInterval), 0.1))
			}
		}
		t.again = t.again || (v.reason == "" && work != "" && work != t.attempted)
		if act = v.action; act == noAction && !t.again && now.Before(t.next) {
			return kube.Sooner(t.next.Sub(now), sec.renewalIn(device, now))
		}
	}
	t.again, t.attempted = false, work
	t.attempts++
	want, logger := t.target, log.FromContext(ctx)
	r.visits.Run(t.key, visitID, func(ctx context.Context) observation {
		return r.visit(log.IntoContext(ctx, logger), device, want, act, sec)
	})
	return 0
}

func (t *tracker) delay(v *verdict, now time.Time) time.Duration {
	if login, ok := errors.AsType[*bmc.LoginError](t.last.err); ok {
		// The failures of one login expire a moment apart.
		return max(login.RetryAt.Sub(now), 0) + time.Second
	}
	switch {
	case v.reason == "" && t.last.err == nil:
		return wait.Jitter(refreshInterval, 0.1)
	case v.needsPerson || v.reason == ReasonPasswordPolicy:
		return wait.Jitter(personInterval, 0.1)
	}
	t.retries = min(t.retries+1, 16)
	return wait.Jitter(min(firstRetry<<(t.retries-1), lastRetry), 0.1)
}
