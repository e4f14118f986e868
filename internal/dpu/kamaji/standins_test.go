package kamaji_test

import (
	"bytes"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pitcrew/pitcrew/internal/kube"
	kamajiv1 "github.com/pitcrew/pitcrew/internal/kube/thirdparty/kamaji"
	"github.com/pitcrew/pitcrew/internal/kube/workload"
	"github.com/pitcrew/pitcrew/internal/lab/controlplane"
)

// node stands in for a kubelet's volumes: every absolute path of a pod is below its root.
type node struct {
	*rig
	root string
}

func (r *rig) newNode() node {
	// The name of a test's own directory is too long for a socket.
	root, err := os.MkdirTemp("", "node")
	require.NoError(r, err)
	r.Cleanup(func() { require.NoError(r, os.RemoveAll(root)) })
	return node{r, root}
}

func (n node) relocate(text string) string {
	return strings.NewReplacer("/etc/", n.root+"/etc/", "/var/run/", n.root+"/var/run/").Replace(text)
}

func (n node) mount(volumes []corev1.Volume, mounts []corev1.VolumeMount, account string) {
	for _, mount := range mounts {
		write := func(name, content string) {
			require.NoError(n, os.MkdirAll(n.root+mount.MountPath, 0o700))
			require.NoError(n, os.WriteFile(filepath.Join(n.root, mount.MountPath, name), []byte(content), 0o600))
		}
		switch volume := volumes[slices.IndexFunc(volumes, func(v corev1.Volume) bool { return v.Name == mount.Name })]; {
		case volume.Secret != nil:
			for name, content := range find[corev1.Secret](n.rig, volume.Secret.SecretName).Data {
				write(name, strings.ReplaceAll(string(content), "unix://", "unix://"+n.root))
			}
		case volume.ConfigMap != nil:
			for _, item := range volume.ConfigMap.Items {
				write(item.Path, find[corev1.ConfigMap](n.rig, volume.ConfigMap.Name).Data[item.Key])
			}
		case volume.Projected != nil && volume.Projected.Sources[0].Secret != nil:
			source := volume.Projected.Sources[0].Secret
			for _, item := range source.Items {
				write(item.Path, string(find[corev1.Secret](n.rig, source.Name).Data[item.Key]))
			}
		case volume.Projected != nil:
			source := volume.Projected.Sources[0].ServiceAccountToken
			request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{Audiences: []string{source.Audience}}}
			require.NoError(n, n.api.SubResource("token").Create(n.Context(), &corev1.ServiceAccount{ObjectMeta: named(account)}, request))
			write(source.Path, request.Status.Token)
		default:
			require.Equal(n, mount.MountPath, volume.HostPath.Path)
		}
	}
}

func (n node) pitcrew(args []string) *exec.Cmd {
	self, err := os.Executable()
	require.NoError(n, err)
	cmd := &exec.Cmd{Path: self, Args: []string{"pitcrew"}}
	for _, arg := range args {
		cmd.Args = append(cmd.Args, n.relocate(arg))
	}
	return cmd
}

// tenant stands in for Kamaji: it runs a real API server, on an etcd of its own, with a TenantControlPlane's flags and volumes.
type tenant struct {
	node
	name, dir string
	plane     *controlplane.ControlPlane
	server    *controlplane.Cluster
	client    client.Client
	running   []string
	rollouts  int
}

func (n node) newTenant(name string) *tenant {
	t := &tenant{node: n, name: name, dir: n.TempDir()}
	var err error
	t.plane, err = controlplane.Start(n.Context(), controlplane.Options{Dir: t.dir})
	require.NoError(n, err)
	n.Cleanup(t.plane.Stop)
	return t
}

// sync replaces the API server if its flags have changed, and reports as Kamaji would.
func (t *tenant) sync() {
	spec := find[kamajiv1.TenantControlPlane](t.rig, t.name).Spec
	pods := spec.ControlPlane.Deployment
	if t.server != nil && slices.Equal(t.running, pods.ExtraArgs.APIServer) {
		return
	}
	t.running, t.rollouts = pods.ExtraArgs.APIServer, t.rollouts+1
	t.mount(pods.AdditionalVolumes, pods.AdditionalVolumeMounts.APIServer, "")
	var args []string
	for _, arg := range t.running {
		args = append(args, t.relocate(arg))
	}
	deployment := workload.New(namespace, t.name).Container(corev1.Container{Name: "kube-apiserver", Image: "kube-apiserver", Args: t.running}).Deployment(1)
	if t.server == nil {
		t.create(deployment)
		t.start(args)
	} else {
		require.NoError(t, t.api.Update(t.Context(), deployment))
		require.NoError(t, t.server.RestartAPIServer(t.Context(), args...))
	}
	deployment.Status = appsv1.DeploymentStatus{ObservedGeneration: deployment.Generation, Replicas: 1, UpdatedReplicas: 1, ReadyReplicas: 1, AvailableReplicas: 1}
	require.NoError(t, t.api.Status().Update(t.Context(), deployment))
	t.reportReady(t.name, spec.Kubernetes.Version)
}

func (t *tenant) start(args []string) {
	var err error
	t.server, err = t.plane.StartCluster(t.Context(), controlplane.ClusterOptions{Name: t.name, Args: args})
	require.NoError(t, err)
	t.client, err = client.New(t.server.Config(), client.Options{Scheme: kube.NewScheme()})
	require.NoError(t, err)
	kubeconfig, err := controlplane.Kubeconfig(t.server.Config(), t.name, "")
	require.NoError(t, err)
	t.putSecret(t.name+"-admin-kubeconfig", map[string]string{"super-admin.conf": string(kubeconfig)})
}

func (r *rig) reportReady(name, version string) {
	status := `{"status": {"kubeconfig": {"admin": {"secretName": "` + name + `-admin-kubeconfig"}},
		"kubernetesResources": {"version": {"status": "Ready", "version": "` + version + `"}}}}`
	require.NoError(r, r.api.Status().Patch(r.Context(), &kamajiv1.TenantControlPlane{ObjectMeta: named(name)}, client.RawPatch("application/merge-patch+json", []byte(status))))
}

// awaitStored allows for etcd, which does not sync here, to write its files.
func (t *tenant) awaitStored(text string) {
	t.Helper()
	require.Eventually(t, func() bool { return t.stores(text) }, patience, 200*time.Millisecond, "etcd lacks %s", text)
}

// stores reports whether any of etcd's files has the text.
func (t *tenant) stores(text string) bool {
	found := false
	require.NoError(t, filepath.WalkDir(filepath.Join(t.dir, "etcd", "member"), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(path)
		found = found || bytes.Contains(data, []byte(text))
		return err
	}))
	return found
}
