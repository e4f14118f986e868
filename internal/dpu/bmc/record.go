package bmc

import (
	"context"
	"encoding/json"
	"fmt"
	"net/netip"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/pitcrew/pitcrew/internal/kube"
)

// RecordName is the ConfigMap, in the manager's namespace, that holds recent failed logins.
const RecordName = "bmc-login-failures"

const recordTimeout = 15 * time.Second

// +kubebuilder:rbac:groups="",resources=configmaps,resourceNames=bmc-login-failures,verbs=get;create;patch

// record keeps failed logins in the API server, so that a restarted manager
// keeps to the budget. It holds times and Secret versions, by address.
type record struct {
	env kube.Env

	// talking is held during a request. Changes that pile up behind it share the next write.
	talking sync.Mutex

	mu sync.Mutex
	// entries is nil until the ConfigMap has been read.
	entries map[string][]failure
	// changes counts edits to entries, of which saved have been written.
	changes, saved int
}

func recordKey(addr netip.AddrPort) string { return fmt.Sprintf("%s_%d", addr.Addr(), addr.Port()) }

// load returns an address's recorded failures. Only the first call makes a request.
func (r *record) load(ctx context.Context, addr netip.AddrPort) ([]failure, error) {
	r.talking.Lock()
	defer r.talking.Unlock()
	if r.entries == nil {
		ctx, cancel := context.WithTimeout(ctx, recordTimeout)
		defer cancel()
		stored, err := kube.Find[corev1.ConfigMap](ctx, r.env.Direct, r.env.Namespace, RecordName)
		if err != nil {
			return nil, fmt.Errorf("reading the record of failed BMC logins: %w", err)
		}
		entries := map[string][]failure{}
		if stored != nil {
			for key, text := range stored.Data {
				var failures []failure
				if err := json.Unmarshal([]byte(text), &failures); err != nil {
					log.FromContext(ctx).Error(err, "Taking an unreadable record of failed logins as a spent budget", "key", key)
					failures = slices.Repeat([]failure{{At: r.env.Clock.Now()}}, MaxFailures)
				}
				entries[key] = failures
			}
		}
		r.mu.Lock()
		r.entries = entries
		r.mu.Unlock()
	}
	return r.recent(addr), nil
}

func (r *record) recent(addr netip.AddrPort) []failure {
	r.mu.Lock()
	defer r.mu.Unlock()
	return unexpired(r.entries[recordKey(addr)], r.env.Clock.Now())
}

// save makes failures the address's record, and returns once that is stored.
func (r *record) save(ctx context.Context, addr netip.AddrPort, failures []failure) error {
	now, key := r.env.Clock.Now(), recordKey(addr)
	failures = unexpired(failures, now)
	r.mu.Lock()
	if !slices.Equal(failures, unexpired(r.entries[key], now)) {
		r.entries[key] = failures
		r.changes++
	}
	needed := r.changes
	r.mu.Unlock()

	r.talking.Lock()
	defer r.talking.Unlock()
	if r.saved >= needed {
		return nil
	}
	data, changes, err := r.snapshot(now)
	if err == nil {
		// A failure must be stored even if the caller has lost interest.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), recordTimeout)
		defer cancel()
		err = r.env.Direct.Apply(ctx, corev1ac.ConfigMap(RecordName, r.env.Namespace).WithData(data), client.FieldOwner(kube.FieldManager), client.ForceOwnership)
	}
	if err != nil {
		return fmt.Errorf("recording failed BMC logins in ConfigMap %s/%s: %w", r.env.Namespace, RecordName, err)
	}
	r.saved = changes
	return nil
}

// snapshot drops what has expired, and encodes the rest.
func (r *record) snapshot(now time.Time) (data map[string]string, changes int, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	data = map[string]string{}
	for key, failures := range r.entries {
		if failures = unexpired(failures, now); len(failures) == 0 {
			delete(r.entries, key)
			continue
		}
		text, err := json.Marshal(failures)
		if err != nil {
			return nil, 0, err
		}
		data[key] = string(text)
	}
	return data, r.changes, nil
}
