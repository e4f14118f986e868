//go:build root && linux

package chain_test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/chain/settings"
	"github.com/pitcrew/pitcrew/internal/hardware/switchdev/sysfstest"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/remote"
	"github.com/pitcrew/pitcrew/internal/lab/labtest"
	"github.com/pitcrew/pitcrew/internal/service/sets"
)

// manage runs the manager's controllers for chains and interfaces, with the test's API server as both clusters.
func (n *node) manage(t *testing.T) {
	config, clusters := labtest.Cluster(t), remote.NewClusters()
	mgr, err := manager.New(config, kube.ManagerOptions())
	require.NoError(t, err)
	env, err := kube.NewEnv(mgr, n.namespace)
	require.NoError(t, err)
	require.NoError(t, sets.Setup(mgr, env, clusters))
	stopped := make(chan error)
	go func() { stopped <- mgr.Start(t.Context()) }()
	t.Cleanup(func() { assert.NoError(t, <-stopped) })

	admin, err := os.ReadFile(kubeconfig(t, config, config.Host, ""))
	require.NoError(t, err)
	cluster := &provisioningv1.DPUCluster{ObjectMeta: n.meta(n.name), Spec: provisioningv1.DPUClusterSpec{Type: provisioningv1.StaticCluster, Kubeconfig: n.name}}
	n.create(&corev1.Secret{ObjectMeta: n.meta(n.name), Data: map[string][]byte{provisioningv1.KubeconfigKey: admin}})
	n.create(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: n.name}})
	n.create(cluster)
	cluster.Status.Phase = provisioningv1.ClusterReady
	require.NoError(t, n.api.Status().Update(t.Context(), cluster))
	require.NoError(t, clusters.Connect(t.Context(), client.ObjectKeyFromObject(cluster), config))
}

func (n *node) applyExample(name string) (objects []client.Object) {
	file, err := os.Open(filepath.Join(labtest.ReferenceDir(n.t), "examples/dpf", name))
	require.NoError(n.t, err)
	defer file.Close()
	for decoder := yaml.NewYAMLToJSONDecoder(file); ; {
		var fields object
		if err := decoder.Decode(&fields); errors.Is(err, io.EOF) {
			return objects
		} else if require.NoError(n.t, err); fields != nil {
			objects = append(objects, &unstructured.Unstructured{Object: fields})
			n.create(objects[len(objects)-1])
		}
	}
}

// The manager would also act on the other tests' objects, so this one runs alone.
func TestThePassthroughExampleCarriesFramesFromTheManagementClusterDown(t *testing.T) {
	n := newNode(t)
	n.namespace = settings.Namespace
	n.pf0.Representor("pf0hpf", "c1pf0")
	n.pf0.PF("0000:03:00.1", sysfstest.BlueField3, "c0ffee", "p1").Representor("pf1hpf", "c1pf1")
	p0, p1, host0, host1 := n.station("p0"), n.station("p1"), n.station("pf0hpf"), n.station("pf1hpf")
	n.IP("link set dev p0 up\nlink set dev p1 up\nlink set dev pf0hpf up\nlink set dev pf1hpf up")
	asFound := n.remember()
	n.startAgent()
	n.manage(t)

	objects := append(n.applyExample("dpuservicechain-passthrough.yaml"), n.applyExample("dpuserviceinterface-physical-pf.yaml")...)
	eventually(t, func(t *assert.CollectT) {
		chain := &svcv1.DPUServiceChain{ObjectMeta: n.meta(objects[0].GetName())}
		require.NoError(t, n.refresh(chain))
		assert.Empty(t, kube.Unmet(chain.Status.Conditions, chain.Generation, svcv1.ConditionReady))
	})
	host0.reaches(p0, frame{})
	p1.reaches(host1, frame{})
	host0.misses(frame{}, p0, p1, host1)
	n.settle()
	report := n.report(objects[0].GetName())
	assert.Equal(t, n.namespace+"/"+n.name, report.Cluster)
	assert.Positive(t, report.Switches[0].Ports[0].Counters.TxPackets+report.Switches[0].Ports[1].Counters.TxPackets)

	n.remove(objects...)
	asFound()
}
