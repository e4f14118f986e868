// Package show reads a chain as its nodes have wired it, from a management cluster or from a DPU cluster.
package show

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/remote"
)

// Options say what to read.
type Options struct {
	// Name is that of a DPUServiceChain, a DPUDeployment, a ServiceChainSet or one ServiceChain.
	Namespace, Name string
	// Node narrows the report to one DPU node.
	Node string
	// Counters is how long to wait for the nodes to read their counters. With zero they are not asked.
	Counters time.Duration
}

// source is one node's chain, and the way to its cluster.
type source struct {
	cluster string
	client  client.Client
	chain   *svcv1.ServiceChain
	// uncounted says why the chain's status has no fresh counters.
	uncounted string
}

// Read returns the report. DPU clusters that cannot be read are listed in it.
func Read(ctx context.Context, config *rest.Config, options Options) (Report, error) {
	c, err := connect(config)
	if err != nil {
		return Report{}, err
	}
	report := Report{Namespace: options.Namespace, Name: options.Name, Nodes: []Node{}}
	parents, err := options.parents(ctx, c)
	if err != nil {
		return Report{}, err
	}
	var sources []*source
	if len(parents) > 0 {
		sources, report.Unreadable, err = options.inClusters(ctx, c, parents)
	} else {
		sources, err = options.inDPUCluster(ctx, c)
	}
	if err != nil {
		return Report{}, err
	}
	slices.SortFunc(sources, func(a, b *source) int {
		return cmp.Or(cmp.Compare(a.cluster, b.cluster), cmp.Compare(a.chain.Spec.Node, b.chain.Spec.Node), cmp.Compare(a.chain.Name, b.chain.Name))
	})
	count(ctx, sources, options.Counters)
	for _, s := range sources {
		report.Nodes = append(report.Nodes, s.describe())
	}
	return report, ctx.Err()
}

func connect(config *rest.Config) (client.Client, error) {
	config = rest.CopyConfig(config)
	config.Timeout = remote.RequestTimeout
	return client.New(config, client.Options{Scheme: kube.NewScheme()})
}

// absent reports whether an object, or its whole kind, is not in a cluster.
func absent(err error) bool { return apierrors.IsNotFound(err) || meta.IsNoMatchError(err) }

// parents returns the DPUServiceChains that the name means, of which a DPU cluster has none.
func (o Options) parents(ctx context.Context, c client.Client) ([]svcv1.DPUServiceChain, error) {
	var all svcv1.DPUServiceChainList
	if err := c.List(ctx, &all, client.InNamespace(o.Namespace)); absent(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if n := slices.IndexFunc(all.Items, func(p svcv1.DPUServiceChain) bool { return p.Name == o.Name }); n >= 0 {
		return all.Items[n : n+1], nil
	}
	return slices.DeleteFunc(all.Items, func(p svcv1.DPUServiceChain) bool {
		return p.Labels[svcv1.OwnedByDPUDeploymentLabel] != o.Namespace+"_"+o.Name
	}), nil
}

func (o Options) inClusters(ctx context.Context, c client.Client, parents []svcv1.DPUServiceChain) (sources []*source, unreadable []Unreadable, err error) {
	var clusters provisioningv1.DPUClusterList
	if err := c.List(ctx, &clusters); err != nil {
		return nil, nil, err
	}
	for n := range clusters.Items {
		cluster := &clusters.Items[n]
		var sets []string
		for p := range parents {
			if spec := &parents[p].Spec; kube.Matches(cmp.Or(spec.DPUClusterSelector, spec.ClusterSelector), cluster) {
				sets = append(sets, parents[p].Name)
			}
		}
		if len(sets) == 0 {
			continue
		}
		name := client.ObjectKeyFromObject(cluster).String()
		dpus, err := enter(ctx, c, cluster)
		var found []*source
		if err == nil {
			found, err = o.ofSets(ctx, dpus, name, sets)
		}
		if sources = append(sources, found...); err != nil {
			unreadable = append(unreadable, Unreadable{Cluster: name, Message: err.Error()})
		}
	}
	return sources, unreadable, nil
}

// enter connects to a DPU cluster with the kubeconfig that the manager uses.
func enter(ctx context.Context, c client.Client, cluster *provisioningv1.DPUCluster) (client.Client, error) {
	if cluster.Spec.Kubeconfig == "" {
		return nil, errors.New("it has no spec.kubeconfig")
	}
	secret := &corev1.Secret{}
	if err := c.Get(ctx, client.ObjectKey{Namespace: cluster.Namespace, Name: cluster.Spec.Kubeconfig}, secret); err != nil {
		return nil, fmt.Errorf("reading its kubeconfig: %w", err)
	}
	data := secret.Data[provisioningv1.KubeconfigKey]
	if len(data) == 0 {
		data = secret.Data[provisioningv1.LegacyKubeconfigKey]
	}
	config, err := remote.ParseKubeconfig(data)
	if err != nil {
		return nil, fmt.Errorf("the kubeconfig in Secret %s: %w", secret.Name, err)
	}
	return connect(config)
}

func (o Options) ofSets(ctx context.Context, c client.Client, cluster string, sets []string) (sources []*source, err error) {
	for _, set := range sets {
		options := []client.ListOption{client.InNamespace(o.Namespace), client.MatchingLabels{svcv1.ServiceChainSetNameLabel: set}}
		if o.Node != "" {
			options = append(options, client.MatchingFields{"spec.node": o.Node})
		}
		var chains svcv1.ServiceChainList
		if err := c.List(ctx, &chains, options...); err != nil {
			return nil, err
		}
		for n := range chains.Items {
			sources = append(sources, &source{cluster: cluster, client: c, chain: &chains.Items[n]})
		}
	}
	return sources, nil
}

func (o Options) inDPUCluster(ctx context.Context, c client.Client) ([]*source, error) {
	key, chain := client.ObjectKey{Namespace: o.Namespace, Name: o.Name}, &svcv1.ServiceChain{}
	switch err := c.Get(ctx, key, chain); {
	case err == nil && o.Node != "" && chain.Spec.Node != o.Node:
		return nil, fmt.Errorf("ServiceChain %s is on node %s, not %s", o.Name, chain.Spec.Node, o.Node)
	case err == nil:
		return []*source{{client: c, chain: chain}}, nil
	case !absent(err):
		return nil, err
	}
	if err := c.Get(ctx, key, &svcv1.ServiceChainSet{}); absent(err) {
		return nil, fmt.Errorf("namespace %s has no DPUServiceChain, ServiceChainSet or ServiceChain named %s, and no chain of such a DPUDeployment", o.Namespace, o.Name)
	} else if err != nil {
		return nil, err
	}
	return o.ofSets(ctx, c, "", []string{o.Name})
}
