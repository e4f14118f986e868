package control

import (
	"context"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	vpcv1 "github.com/pitcrew/pitcrew/api/vpc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/hardware/ovn"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/remote"
	"github.com/pitcrew/pitcrew/internal/vpc/plan"
)

// clusterWrites is how many writes are under way to one cluster.
const clusterWrites = 8

// order is what a DPU cluster needs. It is not modified.
type order struct {
	edits []plan.Edit
	// certificates are by owner. Where one is nil, what the cluster has stays.
	certificates map[string]*ovn.Credentials
}

// instruct replaces the site's order. The work is nil for a cluster that was not read.
func (s *site) instruct(work *plan.Work, certificates map[string]*ovn.Credentials) {
	if work == nil {
		s.orders.put(nil)
		return
	}
	o := &order{edits: work.Edits, certificates: map[string]*ovn.Credentials{}}
	for owner := range work.Owners {
		o.certificates[owner] = certificates[owner]
	}
	s.orders.put(o)
}

// work carries out orders. It repeats none: after a failure it asks for a new one.
func (s *site) work(ctx context.Context) {
	secret, err := watchSecret(ctx, s.link, s.namespace, s.wake)
	if err != nil {
		log.FromContext(ctx).Error(err, "Cannot watch the nodes' certificates")
		return
	}
	for delay := firstRetry; ; {
		select {
		case <-ctx.Done():
			return
		case <-s.orders.rung:
		}
		o := s.orders.latest.Load()
		if o == nil {
			continue
		}
		errs := append([]error{secret.keep(ctx, o.certificates)}, s.write(ctx, o)...)
		errs = slices.DeleteFunc(errs, func(err error) bool { return err == nil })
		if len(errs) > 0 || s.orders.latest.Load() == o {
			s.noteRefusal(errs)
		}
		if len(errs) == 0 || ctx.Err() != nil {
			delay = firstRetry
			continue
		}
		log.FromContext(ctx).Error(errs[0], "Cannot write to the DPU cluster", "failures", len(errs))
		kube.Sleep(ctx, delay, nil)
		delay = min(2*delay, lastRetry)
		s.wake()
	}
}

// write makes an order's edits until a newer order arrives.
func (s *site) write(ctx context.Context, o *order) (errs []error) {
	var (
		group errgroup.Group
		mu    sync.Mutex
	)
	group.SetLimit(clusterWrites)
	// In a fixed order, edits that keep failing could use up the time of every order.
	for _, i := range rand.Perm(len(o.edits)) {
		if s.orders.latest.Load() != o || ctx.Err() != nil {
			break
		}
		group.Go(func() error {
			err := s.writeOne(ctx, o, o.edits[i])
			mu.Lock()
			defer mu.Unlock()
			if err != nil {
				errs = append(errs, err)
			}
			return nil
		})
	}
	_ = group.Wait() // Failures are in errs.
	return errs
}

func (s *site) writeOne(ctx context.Context, o *order, edit plan.Edit) error {
	ctx, cancel := context.WithTimeout(ctx, 2*remote.RequestTimeout)
	defer cancel()
	if edit.Before == nil {
		s.creating.Add(1)
		defer func() {
			if s.creating.Add(-1) == 0 {
				s.wake()
			}
		}()
	}
	if s.orders.latest.Load() != o {
		return nil
	}
	err := apply(ctx, s.link.Client, edit)
	if err != nil || edit.Before != nil {
		return err
	}
	// This waits until the cache has it.
	return client.IgnoreNotFound(s.link.Client.Get(ctx, client.ObjectKeyFromObject(edit.After), &vpcv1.OVNChassis{}, client.UnsafeDisableDeepCopy))
}

// noteRefusal keeps one of the failures that will not pass, for the status of the cluster's VPCs.
func (s *site) noteRefusal(errs []error) {
	var refusal string
	if refused := slices.DeleteFunc(slices.Clone(errs), func(err error) bool { return !kube.Refused(err) }); len(refused) > 0 {
		refusal = slices.MinFunc(refused, func(a, b error) int { return strings.Compare(a.Error(), b.Error()) }).Error()
	}
	if last := s.refusal.Swap(&refusal); last != nil && *last != refusal || last == nil && refusal != "" {
		s.wake()
	}
}
