package agent

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"

	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/chain/bridge"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// report is what a pass made of the objects that it saw.
type report struct {
	observation
	*bridge.Outcome
}

// publisher writes finalizers and status. Each write is conditional on the version that the pass saw.
type publisher struct {
	client client.Client
	// superseded holds the versions that are known to be old, for which the cache will bring a successor.
	superseded map[types.UID][]string
}

func (p *publisher) supersede(uid types.UID, version string) {
	p.superseded[uid] = append(p.superseded[uid], version)
}

func (a *agent) publishAll(ctx context.Context, reports <-chan report) {
	p := publisher{client: a.client, superseded: map[types.UID][]string{}}
	for {
		select {
		case <-ctx.Done():
			return
		case r := <-reports:
			if err := p.publish(ctx, r); err != nil && ctx.Err() == nil {
				log.FromContext(ctx).Error(err, "Cannot write status")
				kube.Sleep(ctx, wait.Jitter(retry, 1), nil)
				a.changed.Raise()
			}
		}
	}
}

// edit is one object as a pass saw it, and the same with its new status. A newcomer gets no status yet.
type edit struct {
	before, after client.Object
	finalizer     string
}

func (r report) edits(now time.Time) []edit {
	edits := slices.Clone(r.newcomers)
	for i := range r.single {
		if object := &r.single[i]; object.Spec.VirtualNetworkName() == "" {
			edits = append(edits, edit{object, r.interfaceStatus(object, now), svcv1.ServiceInterfaceFinalizer})
		}
	}
	for i := range r.grouped {
		edits = append(edits, edit{&r.grouped[i], r.groupStatus(&r.grouped[i], now), svcv1.NodeServiceInterfacesFinalizer})
	}
	for i := range r.Chains {
		edits = append(edits, edit{&r.Chains[i], r.chainStatus(&r.Chains[i], now), svcv1.ServiceChainFinalizer})
	}
	return edits
}

func (p *publisher) publish(ctx context.Context, r report) error {
	edits, present := r.edits(time.Now()), map[types.UID]bool{}
	for _, e := range edits {
		present[e.before.GetUID()] = true
	}
	maps.DeleteFunc(p.superseded, func(uid types.UID, _ []string) bool { return !present[uid] })
	var errs []error
	for _, e := range edits {
		if slices.Contains(p.superseded[e.before.GetUID()], e.before.GetResourceVersion()) {
			continue
		}
		delete(p.superseded, e.before.GetUID())
		switch err := p.write(ctx, e, r.Err == nil); {
		case err == nil:
		case apierrors.IsConflict(err) || apierrors.IsNotFound(err):
			p.supersede(e.before.GetUID(), e.before.GetResourceVersion())
		case kube.Refused(err) || apierrors.IsRequestEntityTooLargeError(err):
			errs = append(errs, err)
		default:
			return err // The others would fare no better.
		}
	}
	return errors.Join(errs...)
}

// write gives an object its finalizer before its first status, and takes it off once the switch is clean.
func (p *publisher) write(ctx context.Context, e edit, clean bool) error {
	held, _ := e.before.DeepCopyObject().(client.Object)
	deleted := held.GetDeletionTimestamp() != nil
	if deleted && !controllerutil.ContainsFinalizer(held, e.finalizer) {
		return nil
	}
	if deleted && clean && controllerutil.RemoveFinalizer(held, e.finalizer) || !deleted && controllerutil.AddFinalizer(held, e.finalizer) {
		if err := kube.Patch(ctx, p.client, e.before, held); err != nil {
			return err
		}
		if p.supersede(e.before.GetUID(), e.before.GetResourceVersion()); deleted || e.after == nil {
			return nil
		}
		e.after.SetResourceVersion(held.GetResourceVersion())
		e.after.SetFinalizers(held.GetFinalizers())
	}
	sent := e.after.GetResourceVersion()
	err := kube.UpdateStatus(ctx, p.client, e.before, e.after)
	if err == nil && e.after.GetResourceVersion() != sent {
		p.supersede(e.before.GetUID(), sent)
	}
	return err
}
