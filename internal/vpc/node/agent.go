// Package node runs on each DPU that has VPCs. It makes the DPU's Open vSwitch the chassis that its
// OVNChassis describes. What it changed is recorded in the switch, so a restart changes nothing there.
package node

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	vpcv1 "github.com/pitcrew/pitcrew/api/vpc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/chain/ports"
	"github.com/pitcrew/pitcrew/internal/hardware/ovs"
	"github.com/pitcrew/pitcrew/internal/hardware/switchdev"
	"github.com/pitcrew/pitcrew/internal/kube"
)

const (
	fieldManager = "pitcrew-vpc"
	// resync catches what no watch reports: a function's new address, a deleted route, or ovs-vswitchd's end.
	resync = 30 * time.Second
	// retry is the pause while anything is amiss.
	retry = 2 * time.Second
)

// Options configure the agent.
type Options struct {
	Node string
	// OVS must have its RunDir, as an absolute path.
	OVS   ovs.Client
	Sysfs switchdev.Sysfs
	// PortType is the type of representors' ports. If it is empty, they are dpdk where the switch supports that.
	PortType string
	// DHCPPlugin is the path of the CNI plugin dhcp, whose daemon is run on DHCPSocket. It may be empty.
	DHCPPlugin, DHCPSocket string
}

type agent struct {
	Options
	client  ports.API
	changed kube.Signal
}

// Run reconciles until ctx ends. It outlasts any absence of the API server or of Open vSwitch, and traffic goes on after it.
func Run(ctx context.Context, config *rest.Config, options Options) error {
	api, err := ports.NewAPI(config, options.Node, fieldManager, restMapper())
	if err != nil {
		return err
	}
	if err := ovs.CheckTools(); err != nil {
		return err
	}
	a := &agent{Options: options, client: api, changed: kube.NewSignal()}
	objects, err := api.Watch(ctx, map[client.Object]cache.ByObject{
		&vpcv1.OVNChassis{}: {Field: fields.OneTermEqualSelector("metadata.name", a.Node)},
	}, func(client.Object, any) { a.changed.Raise() })
	if err != nil {
		return err
	}

	var background sync.WaitGroup
	background.Go(func() { a.OVS.WatchDatabase(ctx, a.changed.Raise) })
	background.Go(func() { a.serveDHCP(ctx) })
	background.Go(func() {
		// Nothing is decided before the cache is full, since a chassis that had not arrived would look deleted.
		if objects.WaitForCacheSync(ctx) {
			a.serve(ctx, objects)
		}
	})
	if err := objects.Start(ctx); err != nil {
		return err
	}
	background.Wait()
	return nil
}

func restMapper() meta.RESTMapper {
	core, chassis := corev1.SchemeGroupVersion, vpcv1.GroupVersion.WithResource("ovnchassis")
	mapper := meta.NewDefaultRESTMapper(nil)
	mapper.Add(core.WithKind("Pod"), meta.RESTScopeNamespace)
	mapper.Add(core.WithKind("Secret"), meta.RESTScopeNamespace)
	mapper.AddSpecific(vpcv1.GroupVersion.WithKind("OVNChassis"), chassis, chassis, meta.RESTScopeRoot)
	return mapper
}

func (a *agent) serve(ctx context.Context, objects client.Reader) {
	for lastErr := ""; ctx.Err() == nil; {
		pause, err := a.pass(ctx, objects)
		if err != nil && err.Error() != lastErr && ctx.Err() == nil {
			log.FromContext(ctx).Error(err, "The switch is not as its OVNChassis says")
		}
		lastErr = fmt.Sprint(err)
		kube.Sleep(ctx, pause, a.changed)
	}
}

// pass makes the switch match the chassis, reports, and says when to look again.
func (a *agent) pass(ctx context.Context, objects client.Reader) (time.Duration, error) {
	var pods corev1.PodList
	chassis, err := kube.Find[vpcv1.OVNChassis](ctx, objects, "", a.Node)
	if err = errors.Join(err, objects.List(ctx, &pods, client.UnsafeDisableDeepCopy)); err != nil {
		return retry, err
	}
	var o outcome
	if chassis == nil || chassis.DeletionTimestamp != nil {
		// The agent is stopped once the cluster's last chassis has gone, which may have been by force.
		o = a.clean(context.WithoutCancel(ctx))
	} else {
		o = a.configure(ctx, chassis, pods.Items)
	}
	if err = o.err; chassis != nil && ctx.Err() == nil {
		// After a conflict the watch brings the newer chassis.
		if saveErr := kube.UpdateStatus(ctx, a.client, chassis, o.report(chassis, time.Now())); !apierrors.IsConflict(saveErr) {
			err = errors.Join(err, client.IgnoreNotFound(saveErr))
		}
	}
	if err != nil || slices.ContainsFunc(o.ports, func(p vpcv1.ChassisPortStatus) bool { return p.Problem != "" }) {
		return retry, err
	}
	return resync, nil
}

// outcome is what a pass made of a chassis.
type outcome struct {
	// known is set if ports has all that is on the switch.
	known bool
	ports []vpcv1.ChassisPortStatus
	err   error
}

// report returns the chassis with its new status. While the switch cannot be read the ports
// stay as they were, since the manager takes one without an address out of its network.
func (o outcome) report(chassis *vpcv1.OVNChassis, now time.Time) *vpcv1.OVNChassis {
	chassis = chassis.DeepCopy()
	status := &chassis.Status
	if o.known || status.ObservedGeneration == 0 {
		status.Ports, status.ObservedGeneration = o.ports, chassis.Generation
	}
	conditions := kube.Conditions{List: &status.Conditions, Generation: chassis.Generation, Now: now}
	if o.err != nil {
		conditions.False(vpcv1.ConditionReady, svcv1.ReasonError, o.err.Error())
	} else {
		conditions.Set(vpcv1.ConditionReady, true, svcv1.ReasonSuccess, "")
	}
	return chassis
}
