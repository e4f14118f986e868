package lab

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/netip"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/lab/controlplane"
)

const (
	provisionManifest = "dpu.yaml"
	upgradeManifest   = "dpu-upgrade.yaml"
)

// Manifests are the objects of dpu.yaml. In host-trusted mode it has no BMCPassword, Discoveries or DPUNodes.
type Manifests struct {
	Config *operatorv1.DPFOperatorConfig
	// BMCPassword and ClusterKubeconfig have their content in Data.
	BMCPassword, ClusterKubeconfig *corev1.Secret
	Cluster                        *provisioningv1.DPUCluster
	BFB                            *provisioningv1.BFB
	Flavor                         *provisioningv1.DPUFlavor
	Discoveries                    []*provisioningv1.DPUDiscovery
	DPUSet                         *provisioningv1.DPUSet
	// DPUNodes are in the order of Lab.Hosts.
	DPUNodes []*provisioningv1.DPUNode

	// UpgradeBFB is the BFB of upgrade.yaml. Apply leaves it out.
	UpgradeBFB *provisioningv1.BFB
}

// Manifests returns a copy to change and then give to Apply.
func (l *Lab) Manifests() *Manifests {
	m := l.manifests
	c := &Manifests{
		Config: m.Config.DeepCopy(), BMCPassword: m.BMCPassword.DeepCopy(), ClusterKubeconfig: m.ClusterKubeconfig.DeepCopy(),
		Cluster: m.Cluster.DeepCopy(), BFB: m.BFB.DeepCopy(), Flavor: m.Flavor.DeepCopy(), DPUSet: m.DPUSet.DeepCopy(),
		UpgradeBFB: m.UpgradeBFB.DeepCopy(),
	}
	for _, discovery := range m.Discoveries {
		c.Discoveries = append(c.Discoveries, discovery.DeepCopy())
	}
	for _, node := range m.DPUNodes {
		c.DPUNodes = append(c.DPUNodes, node.DeepCopy())
	}
	return c
}

// Apply creates the objects that are not nil, in the order of dpu.yaml, and updates m with what the server stored.
func (l *Lab) Apply(ctx context.Context, m *Manifests) error {
	c, err := newClient(l.Config())
	if err != nil {
		return err
	}
	create := func(ctx context.Context, object client.Object) error {
		kind := object.GetObjectKind().GroupVersionKind().Kind
		if err := c.Create(ctx, object); err != nil {
			return fmt.Errorf("creating %s %s: %w", kind, object.GetName(), err)
		}
		return nil
	}
	for _, stage := range [][]client.Object{
		present(m.Config), present(m.BMCPassword, m.ClusterKubeconfig), present(m.Cluster), present(m.BFB), present(m.Flavor),
		present(m.Discoveries...), present(m.DPUSet), present(m.DPUNodes...),
	} {
		group, ctx := errgroup.WithContext(ctx)
		group.SetLimit(4)
		for _, object := range stage {
			group.Go(func() error { return create(ctx, object) })
		}
		if err := group.Wait(); err != nil {
			return err
		}
	}
	return nil
}

func present[T any, P interface {
	*T
	client.Object
}](objects ...P) []client.Object {
	var list []client.Object
	for _, object := range objects {
		if object != nil {
			list = append(list, object)
		}
	}
	return list
}

// manifestValues fill in the templates.
type manifestValues struct {
	Namespace                         string
	APIServer, ImageAddress           netip.AddrPort
	MaxUnavailable                    int
	HostTrusted                       bool
	BMCPassword, DPUClusterKubeconfig []byte
	Image                             Image
	Charts                            chartValues
	Scans                             []scanRange
	Hosts                             []*Host
}

// writeManifests writes the files, and reads the typed objects back from them so that the two cannot differ.
func (l *Lab) writeManifests() error {
	kubeconfig, err := controlplane.Kubeconfig(l.dpuClusters[0].ConfigFor(DPUClusterManagerUser), "dpu-cluster", "")
	if err != nil {
		return err
	}
	values := manifestValues{
		Namespace: Namespace, APIServer: l.management.Addr(), ImageAddress: l.manager.images, MaxUnavailable: l.options.MaxUnavailable,
		// A BMC wants 13 to 20 characters of several classes.
		BMCPassword: []byte("Lab-1-" + rand.Text()[:12]), DPUClusterKubeconfig: kubeconfig,
		Scans: l.scans, Hosts: l.hosts, Image: l.images[0], Charts: l.chartValues(), HostTrusted: l.options.HostTrusted,
	}
	if values.HostTrusted {
		// The hosts' agents find the cards, and make the DPUNodes.
		values.Scans, values.Hosts = nil, nil
	}
	if err := errors.Join(l.WriteManifest(ServicesManifest, values), l.WriteManifest(DeploymentManifest, values)); err != nil {
		return err
	}
	if l.options.BlueField4Hosts > 0 {
		if err := l.writeMixedManifest(values); err != nil {
			return err
		}
	}
	var decoded []*Manifests
	for i, name := range []string{provisionManifest, upgradeManifest} {
		values.Image = l.images[i]
		if err := l.WriteManifest(name, values); err != nil {
			return err
		}
		objects, err := l.ReadManifest(name)
		if err != nil {
			return err
		}
		m, err := sortManifests(objects)
		if err != nil {
			return fmt.Errorf("reading %s: %w", name, err)
		}
		decoded = append(decoded, m)
	}
	l.manifests = decoded[0]
	l.manifests.UpgradeBFB = decoded[1].BFB
	return nil
}

func sortManifests(objects []client.Object) (*Manifests, error) {
	m := &Manifests{}
	for _, object := range objects {
		switch object := object.(type) {
		case *operatorv1.DPFOperatorConfig:
			m.Config = object
		case *corev1.Secret:
			if object.Name == provisioningv1.BMCSharedPasswordSecretName {
				m.BMCPassword = object
			} else {
				m.ClusterKubeconfig = object
			}
		case *provisioningv1.DPUCluster:
			m.Cluster = object
		case *provisioningv1.BFB:
			m.BFB = object
		case *provisioningv1.DPUFlavor:
			m.Flavor = object
		case *provisioningv1.DPUDiscovery:
			m.Discoveries = append(m.Discoveries, object)
		case *provisioningv1.DPUSet:
			m.DPUSet = object
		case *provisioningv1.DPUNode:
			m.DPUNodes = append(m.DPUNodes, object)
		default:
			return nil, fmt.Errorf("unexpected %T", object)
		}
	}
	return m, nil
}
