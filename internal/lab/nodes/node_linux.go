package nodes

import (
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pitcrew/pitcrew/internal/lab/controlplane"
)

// CNIDir is where Debian keeps the CNI plugins.
const CNIDir = "/usr/lib/cni"

//go:embed node.sh
var nodeScript string

// Without CAP_SYS_RESOURCE a sandbox starts only if its OOM score is restricted.
const containerdConfig = `version = 2
disabled_plugins = ["io.containerd.internal.v1.opt", "io.containerd.snapshotter.v1.aufs", "io.containerd.snapshotter.v1.btrfs", "io.containerd.snapshotter.v1.zfs", "io.containerd.snapshotter.v1.devmapper"]
[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = %q
  restrict_oom_score_adj = true
  disable_apparmor = true
  [plugins."io.containerd.grpc.v1.cri".cni]
    bin_dir = %q
    conf_dir = "/var/lib/node/cni"
`

const cniConfig = `{"cniVersion": "0.4.0", "name": "pods", "plugins": [
  {"type": "bridge", "bridge": "pods", "isDefaultGateway": true, "ipam": {"type": "host-local", "subnet": %q}}
]}`

const kubeletConfig = `apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
enableServer: false
healthzPort: 0
cgroupDriver: cgroupfs
failCgroupV1: false
failSwapOn: false
cgroupsPerQOS: false
enforceNodeAllocatable: []
protectKernelDefaults: true
makeIPTablesUtilChains: false
oomScoreAdj: 0
resolvConf: ""
volumePluginDir: /var/lib/kubelet/volumeplugins
imageGCHighThresholdPercent: 100
evictionHard: {memory.available: 1Ki}
nodeStatusUpdateFrequency: 2s
`

// startNode joins node number n to this network namespace by a veth pair, and boots it.
func (c *Cluster) startNode(n int, options Options) error {
	name, dir := c.Nodes[n], filepath.Join(c.dir, c.Nodes[n])
	gateway, address, pods := fmt.Sprintf("10.250.%d.1", n), fmt.Sprintf("10.250.%d.2", n), fmt.Sprintf("10.244.%d.0/24", n)
	err := ip(
		"netns add "+name,
		"link add "+name+" type veth peer name eth0 netns "+name,
		"address add "+gateway+"/30 dev "+name,
		"link set "+name+" up",
		"-netns "+name+" link set lo up",
		"-netns "+name+" link set eth0 up",
		"-netns "+name+" address add "+address+"/30 dev eth0",
		"-netns "+name+" route add 10.0.0.0/8 via "+gateway,
		"route add "+pods+" via "+address,
	)
	if err != nil {
		return err
	}

	files := filepath.Join(dir, "lib", "node")
	if err := errors.Join(os.MkdirAll(filepath.Join(files, "cni"), 0o755), os.MkdirAll(filepath.Join(dir, "log"), 0o755)); err != nil {
		return err
	}
	err = errors.Join(
		os.Link(options.Images, filepath.Join(files, "images.tar")),
		os.WriteFile(filepath.Join(files, "containerd.toml"), fmt.Appendf(nil, containerdConfig, options.Pause, CNIDir), 0o600),
		os.WriteFile(filepath.Join(files, "cni", "pods.conflist"), fmt.Appendf(nil, cniConfig, pods), 0o600),
		os.WriteFile(filepath.Join(files, "kubelet.yaml"), []byte(kubeletConfig), 0o600),
		controlplane.WriteKubeconfig(filepath.Join(files, "kubeconfig"), c.configFor("system:node:"+name), name, ""),
	)
	if err != nil {
		return err
	}

	hierarchies, err := ownCgroups()
	if err != nil {
		return err
	}
	joined, err := hierarchies.create(filepath.Join(filepath.Base(c.dir), name))
	if err != nil {
		return err
	}
	// A cgroup namespace has its root where its first process is.
	const join = `while [[ $1 != -- ]]; do echo $$ >"$1/cgroup.procs"; shift; done; shift; exec "$@"`
	return c.run(name, exec.Command("bash", slices.Concat(
		[]string{"-euc", join, "join"}, joined, []string{"--", "nsenter", "--net=/run/netns/" + name},
		strings.Fields("unshare --mount --uts --ipc --cgroup --pid --fork --kill-child --mount-proc"),
		[]string{"bash", "-c", nodeScript, "node", name, dir, address, options.Kubelet},
		slices.DeleteFunc(slices.Sorted(maps.Keys(hierarchies)), func(controllers string) bool { return controllers == "" }),
	)...))
}

func ip(commands ...string) error {
	for _, command := range commands {
		if output, err := exec.Command("ip", strings.Fields(command)...).CombinedOutput(); err != nil {
			return fmt.Errorf("ip %s: %w: %s", command, err, output)
		}
	}
	return nil
}
