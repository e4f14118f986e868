package release

import (
	"context"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/remote"
	"github.com/pitcrew/pitcrew/internal/service/install"
)

// place is a cluster as it concerns one service.
type place struct {
	// name is as in clustersAnnotation.
	name string
	// target is zero for the host cluster.
	target remote.Target
	// site is nil while the cluster is away or being connected to.
	site *install.Site
	// away is set for a DPUCluster that is not Ready.
	away bool
	// selected says that the spec asks for a release here, and recorded that there may be one.
	selected, recorded bool

	report install.Report
}

func (p *place) title() string {
	if p.name == hostName {
		return "the host cluster"
	}
	return "DPUCluster " + p.name
}

// places returns the host cluster and every DPU cluster.
func (r *reconciler) places(ctx context.Context, service *svcv1.DPUService) ([]*place, error) {
	targets, err := r.clusters.Select(ctx, r.Cache, nil)
	if err != nil {
		return nil, err
	}
	record := recorded(service)
	places := []*place{{name: hostName, site: r.site(nil), selected: service.Spec.DeployInCluster, recorded: slices.Contains(record, hostName)}}
	for _, target := range targets {
		p := &place{name: target.Key().String(), target: target, away: target.DPUCluster.Status.Phase != provisioningv1.ClusterReady}
		if p.away && target.DPUCluster.DeletionTimestamp != nil {
			continue
		}
		if target.Cluster != nil {
			p.site = r.site(target.Cluster)
		}
		p.selected = !service.Spec.DeployInCluster && kube.Matches(service.Spec.DPUClusterSelector, target.DPUCluster)
		p.recorded = slices.Contains(record, p.name)
		places = append(places, p)
	}
	return places, nil
}

// give hands the order to each place that is to have a release, and has the others remove theirs.
func give(service *svcv1.DPUService, places []*place, order install.Order) {
	key := client.ObjectKeyFromObject(service)
	for _, p := range places {
		site := p.site
		if site == nil {
			continue
		}
		here := order
		here.Release = releaseName(service, hostName)
		if p.name == hostName {
			here.RefusePrivileged = false
		} else {
			here.Release = releaseName(service, p.target.DPUCluster.Name)
		}
		switch {
		case order.Mode == install.Observe && (p.selected || p.recorded), order.Mode != install.Remove && p.selected:
			p.report = site.Give(key, here)
		case order.Mode == install.Observe:
			site.Forget(key)
		// A DPU cluster is asked even without a record, which replacing the DPUService may have lost.
		case p.recorded || p.selected || p.name != hostName || site.Knows(key):
			p.report = site.Give(key, install.Order{Mode: install.Remove})
		}
	}
}

// record returns the value of clustersAnnotation.
func record(places []*place) []string {
	var names []string
	for _, p := range places {
		if p.recorded {
			names = append(names, p.name)
		}
	}
	return names
}
