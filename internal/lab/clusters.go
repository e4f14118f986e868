package lab

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	bootstrapapi "k8s.io/cluster-bootstrap/token/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pitcrew/pitcrew/config"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/thirdparty"
	"github.com/pitcrew/pitcrew/internal/kube/thirdparty/multus"
	"github.com/pitcrew/pitcrew/internal/kube/thirdparty/nvipam"
	"github.com/pitcrew/pitcrew/internal/lab/controlplane"
)

// joinGroup is the group of the tokens with which DPUs join.
const joinGroup = "system:bootstrappers:kubeadm:default-node-token"

func (l *Lab) startClusters(ctx context.Context) error {
	var err error
	l.plane, err = controlplane.Start(ctx, controlplane.Options{Dir: l.Path(StateDir), LogDir: l.Path(LogDir), Progress: l.options.Progress, Roomy: l.options.Roomy})
	if err != nil {
		return err
	}
	l.onStop(l.plane.Stop)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return l.startManagementCluster(ctx) })
	for i := range l.options.DPUClusters {
		cluster := &dpuCluster{}
		l.dpuClusters = append(l.dpuClusters, cluster)
		group.Go(func() error { return cluster.start(ctx, l, i) })
	}
	return group.Wait()
}

// startManagementCluster starts the cluster of the hosts, and installs pitcrew in it.
func (l *Lab) startManagementCluster(ctx context.Context) error {
	crds, err := config.CRDs()
	if err != nil {
		return err
	}
	objects, err := config.Objects(Namespace)
	if err != nil {
		return err
	}
	l.management, err = l.plane.StartCluster(ctx, controlplane.ClusterOptions{Name: "management", AuditLog: l.Path(AuditLogFile), Controllers: true, Args: l.options.APIServerArgs})
	if err != nil {
		return err
	}
	if err := l.management.InstallCRDs(ctx, crds); err != nil {
		return err
	}
	if l.core, err = coreClient(l.management); err != nil {
		return err
	}
	if l.client, err = newClient(l.management.ConfigFor(controlplane.Simulator)); err != nil {
		return err
	}
	for _, object := range objects {
		if err := l.client.Create(ctx, object); err != nil {
			return fmt.Errorf("installing %s %s: %w", object.GetKind(), object.GetName(), err)
		}
	}
	return nil
}

// dpuCluster is a cluster that DPUs join, with the simulators' clients and caches.
type dpuCluster struct {
	*controlplane.Cluster
	core   kubernetes.Interface
	client client.Client
	nodes  cache.Store
	pods   cache.Indexer
}

// start sets the cluster up as kubeadm would leave it, with the kinds of Multus and nv-ipam.
func (c *dpuCluster) start(ctx context.Context, l *Lab, index int) error {
	options := controlplane.ClusterOptions{Name: "dpu-cluster", Users: []string{DPUClusterManagerUser}, Controllers: true}
	if index == 0 {
		options.AuditLog = l.Path(DPUClusterAuditLogFile)
	} else {
		options.Name += "-" + strconv.Itoa(index+1)
	}
	crds, err := thirdparty.CRDs(multus.GroupVersion.Group, nvipam.GroupVersion.Group)
	if err != nil {
		return err
	}
	if c.Cluster, err = l.plane.StartCluster(ctx, options); err != nil {
		return err
	}
	if err := errors.Join(c.InstallCRDs(ctx, crds), c.StartControllers(ctx)); err != nil {
		return err
	}
	if c.core, err = coreClient(c.Cluster); err != nil {
		return err
	}
	admin := c.ConfigFor(controlplane.Simulator)
	if c.client, err = newClient(admin); err != nil {
		return err
	}
	info, err := clientcmd.Write(clientcmdapi.Config{
		Clusters: map[string]*clientcmdapi.Cluster{"": {Server: admin.Host, CertificateAuthorityData: admin.CAData}},
	})
	if err != nil {
		return err
	}

	public := metav1.ObjectMeta{Namespace: metav1.NamespacePublic, Name: bootstrapapi.ConfigMapClusterInfo}
	join := metav1.ObjectMeta{Name: "lab:join"}
	for _, object := range []client.Object{
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: public.Namespace}},
		&corev1.ConfigMap{ObjectMeta: public, Data: map[string]string{bootstrapapi.KubeConfigKey: string(info)}},
		&rbacv1.Role{ObjectMeta: public, Rules: []rbacv1.PolicyRule{
			{APIGroups: []string{""}, Resources: []string{"configmaps"}, ResourceNames: []string{public.Name}, Verbs: []string{"get"}},
		}},
		&rbacv1.RoleBinding{
			ObjectMeta: public,
			RoleRef:    rbacv1.RoleRef{Kind: "Role", Name: public.Name},
			Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: "system:anonymous"}},
		},
		&rbacv1.ClusterRole{ObjectMeta: join, Rules: []rbacv1.PolicyRule{
			{APIGroups: []string{""}, Resources: []string{"nodes", "nodes/status"}, Verbs: []string{"create", "get", "update", "patch"}},
		}},
		&rbacv1.ClusterRoleBinding{
			ObjectMeta: join,
			RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: join.Name},
			Subjects:   []rbacv1.Subject{{Kind: rbacv1.GroupKind, Name: joinGroup}},
		},
	} {
		if err := c.client.Create(ctx, object); err != nil && !apierrors.IsAlreadyExists(err) {
			return fmt.Errorf("setting up the DPU cluster: %w", err)
		}
	}
	return nil
}

func coreClient(cluster *controlplane.Cluster) (kubernetes.Interface, error) {
	config := cluster.ConfigFor(controlplane.Simulator)
	config.ContentType = runtime.ContentTypeProtobuf
	return kubernetes.NewForConfig(config)
}

func newClient(config *rest.Config) (client.Client, error) {
	return client.New(config, client.Options{Scheme: kube.NewScheme()})
}
