package manager

import (
	"context"
	"errors"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/pitcrew/pitcrew/config"
	"github.com/pitcrew/pitcrew/internal/installer/rival"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// errRivalsChanged ends the manager, since its controllers are chosen at its start.
var errRivalsChanged = errors.New("the manager has to start again")

func findRivals(ctx context.Context, cluster *rest.Config, options Options) ([]rival.Rival, error) {
	reader, err := client.New(cluster, client.Options{})
	if err != nil {
		return nil, err
	}
	return rival.Find(ctx, reader, options.Families, options.IgnoredOperators)
}

// rivalWatch ends the manager when a family gains its first rival or loses its last.
type rivalWatch struct {
	deployments cache.Cache
	options     Options
	contested   config.Families
	end         context.CancelCauseFunc
}

// watchRivals says which operators keep their families, and follows their Deployments.
func watchRivals(mgr manager.Manager, env kube.Env, options Options, rivals []rival.Rival, end context.CancelCauseFunc) error {
	deployments, err := cache.New(mgr.GetConfig(), cache.Options{
		HTTPClient: mgr.GetHTTPClient(), Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper(), DefaultTransform: rival.Trim,
	})
	if err != nil {
		return err
	}
	announce := manager.RunnableFunc(func(context.Context) error {
		for _, r := range rivals {
			mgr.GetLogger().Error(errors.New(r.String()), "Leaving an API family alone until its other operator has stopped")
			env.Events.Eventf(r.Deployment, nil, corev1.EventTypeWarning, "FamilyContested", "Yield",
				"pitcrew leaves API family %s alone while this operator runs; scale it to zero to hand over", r.Family)
		}
		return nil
	})
	return errors.Join(mgr.Add(announce), mgr.Add(&rivalWatch{deployments, options, rival.Contested(rivals), end}))
}

// NeedLeaderElection is false, because a standby serves webhooks and may lead next.
func (w *rivalWatch) NeedLeaderElection() bool { return false }

// Start watches until ctx ends.
func (w *rivalWatch) Start(ctx context.Context) error {
	informer, err := w.deployments.GetInformer(ctx, &appsv1.Deployment{})
	if err != nil {
		return fmt.Errorf("watching for the vendors' operators: %w", err)
	}
	changed := make(chan struct{}, 1)
	notify := func(any) {
		select {
		case changed <- struct{}{}:
		default:
		}
	}
	_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{AddFunc: notify, UpdateFunc: func(_, o any) { notify(o) }, DeleteFunc: notify})
	if err != nil {
		return err
	}
	go func() {
		for w.deployments.WaitForCacheSync(ctx) {
			w.compare(ctx)
			select {
			case <-ctx.Done():
				return
			case <-changed:
			}
		}
	}()
	return w.deployments.Start(ctx)
}

func (w *rivalWatch) compare(ctx context.Context) {
	var list appsv1.DeploymentList
	if w.deployments.List(ctx, &list, client.UnsafeDisableDeepCopy) != nil {
		return // The manager is ending.
	}
	if now := rival.Contested(rival.Among(list.Items, w.options.Families, w.options.IgnoredOperators)); !slices.Equal(now, w.contested) {
		w.end(fmt.Errorf("%w: other operators served families [%s], and now serve [%s]", errRivalsChanged, w.contested, now))
	}
}
