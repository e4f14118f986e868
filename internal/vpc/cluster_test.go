//go:build root && linux

package vpc_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/yaml"

	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/chain/cni"
	"github.com/pitcrew/pitcrew/internal/cli"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/remote"
	"github.com/pitcrew/pitcrew/internal/kube/thirdparty"
	"github.com/pitcrew/pitcrew/internal/kube/thirdparty/nvipam"
	"github.com/pitcrew/pitcrew/internal/lab/labtest"
	"github.com/pitcrew/pitcrew/internal/service/sets"
	"github.com/pitcrew/pitcrew/internal/system/component"
	"github.com/pitcrew/pitcrew/internal/vpc/control"
)

const (
	home = operatorv1.DefaultNamespace
	// patience bounds every wait. Only a failing test uses it up.
	patience = 2 * time.Minute
)

// The test binary is also the program under test, when it is run under one of that program's names.
func TestMain(m *testing.M) {
	if name := filepath.Base(os.Args[0]); name == "pitcrew" || name == cni.Name {
		os.Exit(cli.Run())
	}
	log.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	os.Exit(labtest.Main(m))
}

func eventually(t testing.TB, check func(*assert.CollectT)) {
	t.Helper()
	require.EventuallyWithT(t, check, patience, 100*time.Millisecond)
}

// cluster is an API server, as its administrator sees it.
type cluster struct {
	client.Client
	t      testing.TB
	config *rest.Config
}

func newCluster(t testing.TB, config *rest.Config) cluster {
	config.QPS = -1
	c, err := client.New(config, client.Options{Scheme: kube.NewScheme()})
	require.NoError(t, err)
	for _, name := range []string{home, "red", "blue"} {
		require.NoError(t, c.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}))
	}
	return cluster{c, t, config}
}

type object = *unstructured.Unstructured

func (c cluster) fromYAML(format string, args []any) []byte {
	c.t.Helper()
	data, err := yaml.YAMLToJSONStrict(fmt.Appendf(nil, format, args...))
	require.NoError(c.t, err)
	return data
}

// create makes an object of a kind of group/v1alpha1, under namespace/name.
func (c cluster) create(group, kind, key, spec string, args ...any) object {
	c.t.Helper()
	namespace, name, _ := strings.Cut(key, "/")
	o := &unstructured.Unstructured{}
	require.NoError(c.t, o.UnmarshalJSON(c.fromYAML("{apiVersion: %s/v1alpha1, kind: %s, metadata: {namespace: %q, name: %q}, spec: "+spec+"}",
		append([]any{group, kind, namespace, name}, args...))))
	eventually(c.t, func(t *assert.CollectT) {
		assert.NoError(t, c.Create(c.t.Context(), o, client.FieldValidation(metav1.FieldValidationStrict))) // Its CRD may be new.
	})
	return o
}

// edit merges YAML into an object.
func (c cluster) edit(o client.Object, format string, args ...any) {
	c.t.Helper()
	require.NoError(c.t, c.Patch(c.t.Context(), o, client.RawPatch(types.MergePatchType, c.fromYAML(format, args))))
}

// expect waits until the cause of an object's not being Ready is as given, or for an empty one until it is Ready.
func (c cluster) expect(o object, cause string) {
	c.t.Helper()
	eventually(c.t, func(t *assert.CollectT) {
		require.NoError(t, c.Get(c.t.Context(), client.ObjectKeyFromObject(o), o))
		var view struct {
			Status struct {
				Conditions []metav1.Condition `json:"conditions"`
			} `json:"status"`
		}
		require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, &view))
		if unmet := kube.Unmet(view.Status.Conditions, o.GetGeneration(), svcv1.ConditionReady); cause == "" {
			assert.Empty(t, unmet, "%s %s", o.GetKind(), o.GetName())
		} else {
			assert.Contains(t, unmet, cause)
		}
	})
}

func (c cluster) ready(objects ...object) {
	c.t.Helper()
	for _, o := range objects {
		c.expect(o, "")
	}
}

// remove deletes objects, and waits until they have gone.
func (c cluster) remove(objects ...object) {
	c.t.Helper()
	for _, o := range objects {
		require.NoError(c.t, c.Delete(c.t.Context(), o))
	}
	for _, o := range objects {
		eventually(c.t, func(t *assert.CollectT) {
			assert.True(t, apierrors.IsNotFound(c.Get(c.t.Context(), client.ObjectKeyFromObject(o), o)), "%s %s: %v", o.GetKind(), o.GetName(), o.Object["status"])
		})
	}
}

// kubeconfig writes one with the rights of a user, or else of an administrator.
func (c cluster) kubeconfig(user string) string {
	c.t.Helper()
	path := filepath.Join(c.t.TempDir(), "kubeconfig")
	require.NoError(c.t, clientcmd.WriteToFile(clientcmdapi.Config{
		CurrentContext: "test",
		Contexts:       map[string]*clientcmdapi.Context{"test": {Cluster: "test", AuthInfo: "test"}},
		Clusters:       map[string]*clientcmdapi.Cluster{"test": {Server: c.config.Host, CertificateAuthorityData: c.config.CAData}},
		AuthInfos: map[string]*clientcmdapi.AuthInfo{"test": {
			ClientCertificateData: c.config.CertData, ClientKeyData: c.config.KeyData, Token: c.config.BearerToken, Impersonate: user,
		}},
	}, path))
	return path
}

// clusters are the management cluster and its one DPU cluster, which has the agent's account and nv-ipam's CRDs.
type clusters struct {
	host, dpus  cluster
	stopManager func()
}

const agentUser = "system:serviceaccount:" + home + ":pitcrew-vpc"

func newClusters(t *testing.T) *clusters {
	c := &clusters{host: newCluster(t, labtest.Cluster(t)), dpus: newCluster(t, labtest.DPUCluster(t, "dpus"))}
	objects, err := component.VPC.Objects(&operatorv1.DPFOperatorConfigSpec{}, component.Site{Namespace: home, Images: kube.Images{Own: "pitcrew"}})
	require.NoError(t, err)
	crds, err := thirdparty.CRDs(nvipam.GroupVersion.Group)
	require.NoError(t, err)
	for _, crd := range crds {
		objects = append(objects, crd)
	}
	for _, o := range objects {
		require.NoError(t, c.dpus.Create(t.Context(), o))
	}
	link := &provisioningv1.DPUCluster{ObjectMeta: metav1.ObjectMeta{Namespace: home, Name: "dpus"}, Spec: provisioningv1.DPUClusterSpec{Type: "static"}}
	require.NoError(t, c.host.Create(t.Context(), link))
	link.Status.Phase = provisioningv1.ClusterReady
	require.NoError(t, c.host.Status().Update(t.Context(), link))
	c.startManager(t)
	t.Cleanup(func() { c.stopManager() })
	return c
}

// startManager runs the controllers of VPCs, interfaces and chains.
func (c *clusters) startManager(t testing.TB) {
	mgr, err := manager.New(c.host.config, kube.ManagerOptions())
	require.NoError(t, err)
	env, err := kube.NewEnv(mgr, home)
	require.NoError(t, err)
	links := remote.NewClusters()
	require.NoError(t, control.Setup(mgr, env, links))
	require.NoError(t, sets.Setup(mgr, env, links))
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := mgr.Start(ctx); ctx.Err() == nil {
			t.Errorf("the manager has ended: %v", err)
		}
	}()
	c.stopManager = func() { cancel(); <-done }
	require.NoError(t, links.Connect(ctx, client.ObjectKey{Namespace: home, Name: "dpus"}, c.dpus.config))
}
