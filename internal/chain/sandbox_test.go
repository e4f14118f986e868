//go:build root && linux

package chain_test

import (
	"crypto/rand"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"

	"github.com/containernetworking/cni/libcni"
	current "github.com/containernetworking/cni/pkg/types/100"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/chain/cni"
	"github.com/pitcrew/pitcrew/internal/chain/ports"
	"github.com/pitcrew/pitcrew/internal/lab/labtest"
)

type object = map[string]any

// pod returns a service's pod, for the caller to create.
func (n *node) pod(serviceID string) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: n.meta(serviceID + "-1"), Spec: corev1.PodSpec{
		NodeName: n.name, Containers: []corev1.Container{{Name: "main", Image: "none"}},
	}}
	pod.Labels[svcv1.ServiceLabel] = serviceID
	return pod
}

// network returns the configuration that a DPUServiceNAD comes to, with further keys.
func (d *dpu) network(keys object) *libcni.NetworkConfigList {
	d.t.Helper()
	plugin := object{
		"type": cni.Name, "bridge": ports.Bridge, "mtu": 1500, "interface_type": "dpdk",
		"socket_file": "unix:" + d.dir + "/db.sock", "sysfs": d.pf0.Sysfs,
	}
	list := object{"cniVersion": "1.0.0", "name": "net", "plugins": []object{plugin}}
	maps.Copy(plugin, keys)
	for _, key := range []string{"cniVersion", "name"} {
		if value, ok := keys[key]; ok {
			list[key] = value
		}
	}
	data, err := json.Marshal(list)
	require.NoError(d.t, err)
	network, err := libcni.NetworkConfFromBytes(data)
	require.NoError(d.t, err)
	return network
}

// hostLocal returns an ipam block for the CNI project's own plugin, whose leases are files in the DPU's directory.
func (d *dpu) hostLocal(subnet string, routes ...object) object {
	return object{"type": "host-local", "subnet": subnet, "routes": routes, "dataDir": d.dir + "/leases"}
}

func (d *dpu) leases() []string {
	leases, err := filepath.Glob(d.dir + "/leases/*/10.*")
	require.NoError(d.t, err)
	return leases
}

// sandbox is a pod's network namespace, and a runtime that attaches it.
type sandbox struct {
	*netns
	dpu     *dpu
	runtime *libcni.CNIConfig
	config  libcni.RuntimeConf
}

func (d *dpu) sandbox(namespace, pod string) *sandbox {
	d.t.Helper()
	self, err := os.Executable()
	require.NoError(d.t, err)
	bin := d.t.TempDir()
	require.NoError(d.t, os.Symlink(self, filepath.Join(bin, cni.Name)))
	// Debian's containernetworking-plugins.
	plugins := filepath.Dir(labtest.Tool(d.t, "/usr/lib/cni/host-local"))
	s := &sandbox{netns: newNetns(d.t), dpu: d, runtime: libcni.NewCNIConfigWithCacheDir([]string{bin, plugins}, d.t.TempDir(), nil)}
	s.config = libcni.RuntimeConf{ContainerID: rand.Text(), NetNS: s.Path, Args: [][2]string{
		{"IgnoreUnknown", "true"}, {"K8S_POD_NAMESPACE", namespace}, {"K8S_POD_NAME", pod},
	}}
	return s
}

func (s *sandbox) request(ifName string) *libcni.RuntimeConf {
	config := s.config
	config.IfName = ifName
	return &config
}

func (s *sandbox) add(ifName string, network *libcni.NetworkConfigList) (result *current.Result, err error) {
	err = s.dpu.Do(func() error {
		reply, err := s.runtime.AddNetworkList(s.t.Context(), network, s.request(ifName))
		if err == nil {
			result, err = current.GetResult(reply)
		}
		return err
	})
	return result, err
}

func (s *sandbox) mustAdd(ifName string, network *libcni.NetworkConfigList) *current.Result {
	s.t.Helper()
	result, err := s.add(ifName, network)
	require.NoError(s.t, err)
	return result
}

func (s *sandbox) check(ifName string, network *libcni.NetworkConfigList) error {
	return s.dpu.Do(func() error { return s.runtime.CheckNetworkList(s.t.Context(), network, s.request(ifName)) })
}

func (s *sandbox) del(ifName string, network *libcni.NetworkConfigList) error {
	return s.dpu.Do(func() error { return s.runtime.DelNetworkList(s.t.Context(), network, s.request(ifName)) })
}
