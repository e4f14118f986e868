package nodes

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"

	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/lab/child"
	"github.com/pitcrew/pitcrew/internal/lab/controlplane"
)

// Address is this process's, as pods see it. It is that of Service "kubernetes"
// too, so pods reach the API server without kube-proxy. No other Service has a route.
const Address = "10.96.0.1"

const startTimeout = 5 * time.Minute

// auditPolicy records the requests of pods.
const auditPolicy = `apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived, ResponseStarted]
rules: [{level: Metadata, userGroups: ["system:serviceaccounts"]}]
`

// Options describe a cluster.
type Options struct {
	// Kubelet is the program's path.
	Kubelet string
	// Images is an OCI archive under the temporary directory, which each node imports. Nothing can be pulled.
	Images string
	// Pause names the sandbox image in it.
	Pause string
}

// Cluster is a control plane and two nodes. It runs until the process ends.
type Cluster struct {
	// Nodes are the names of the Nodes.
	Nodes []string
	// Kubeconfig is the path of an administrator's, and AuditLog that of the pods' requests.
	Kubeconfig, AuditLog string

	dir       string
	ca        []byte
	tokens    map[string]string
	processes []*child.Process
}

// Start returns once both Nodes are Ready. It may be called once, under Isolated.
func Start(ctx context.Context, options Options) (*Cluster, error) {
	if !isolated() {
		return nil, errors.New("nodes.Start needs a TestMain that calls nodes.Isolated")
	}
	dir := os.Getenv(dirVariable)
	c := &Cluster{Nodes: []string{"node-a", "node-b"}, Kubeconfig: filepath.Join(dir, "kubeconfig"), AuditLog: filepath.Join(dir, "audit.json"), dir: dir}
	err := errors.Join(syscall.Mount("proc", "/proc", "proc", 0, ""), syscall.Mount("tmpfs", "/run", "tmpfs", 0, ""))
	if err != nil {
		return nil, fmt.Errorf("mounting /proc and /run: %w", err)
	}
	err = errors.Join(ip("link set lo up", "address add "+Address+"/32 dev lo"), os.WriteFile("/proc/sys/net/ipv4/ip_forward", []byte("1"), 0), c.writeFiles())
	if err != nil {
		return nil, err
	}
	for n := range c.Nodes {
		if err := c.startNode(n, options); err != nil {
			return nil, err
		}
	}
	return c, c.startControlPlane(ctx)
}

func (c *Cluster) writeFiles() error {
	chain, key, err := cert.GenerateSelfSignedCertKey(Address, nil, nil)
	if err != nil {
		return err
	}
	accountKey, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err != nil {
		return err
	}
	c.ca, c.tokens = chain, map[string]string{controlplane.Admin: rand.Text()}
	tokens := c.tokens[controlplane.Admin] + ",admin,admin,system:masters\n"
	for _, node := range c.Nodes {
		user := "system:node:" + node
		c.tokens[user] = rand.Text()
		tokens += fmt.Sprintf("%s,%s,%[2]s,system:nodes\n", c.tokens[user], user)
	}
	errs := []error{controlplane.WriteKubeconfig(c.Kubeconfig, c.Config(), "nodes", "")}
	for name, content := range map[string][]byte{
		"serving.crt": chain, "serving.key": key, "account.key": accountKey, "tokens.csv": []byte(tokens), "audit.yaml": []byte(auditPolicy),
	} {
		errs = append(errs, os.WriteFile(filepath.Join(c.dir, name), content, 0o600))
	}
	return errors.Join(errs...)
}

func (c *Cluster) startControlPlane(ctx context.Context) error {
	assets, err := controlplane.Assets(ctx, os.Stderr)
	if err != nil {
		return err
	}
	start := func(program, args string) error {
		command := exec.Command(filepath.Join(assets, program), strings.Fields(args)...)
		command.Env = []string{"GOGC=400"}
		return c.run(program, command)
	}
	core, err := kubernetes.NewForConfig(c.Config())
	if err != nil {
		return err
	}
	// Ports are this network namespace's own.
	err = errors.Join(
		start("etcd", "--data-dir=etcd --unsafe-no-fsync --listen-client-urls=http://127.0.0.1:2379 --advertise-client-urls=http://127.0.0.1:2379"),
		start("kube-apiserver", `--etcd-servers=http://127.0.0.1:2379 --secure-port=443 --bind-address=`+Address+` --advertise-address=`+Address+`
			--endpoint-reconciler-type=none --service-cluster-ip-range=10.96.0.0/16 --enable-aggregator-routing
			--tls-cert-file=serving.crt --tls-private-key-file=serving.key --token-auth-file=tokens.csv --authorization-mode=Node,RBAC
			--service-account-issuer=https://kubernetes.default.svc --service-account-key-file=account.key --service-account-signing-key-file=account.key
			--allow-privileged=false --enable-admission-plugins=NodeRestriction --enable-priority-and-fairness=false
			--audit-policy-file=audit.yaml --audit-log-path=audit.json`),
	)
	if err == nil {
		err = c.await(ctx, "the API server", func(ctx context.Context) bool {
			return core.RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error() == nil
		})
	}
	if err != nil {
		return err
	}
	const common = "--kubeconfig=kubeconfig --leader-elect=false --secure-port=0 --kube-api-qps=1000 --kube-api-burst=2000 "
	err = errors.Join(
		start("kube-scheduler", common),
		start("kube-controller-manager", common+"--root-ca-file=serving.crt --flex-volume-plugin-dir=flex --node-monitor-period=1s --node-monitor-grace-period=10m"),
	)
	if err != nil {
		return err
	}
	return c.await(ctx, "the Nodes", func(ctx context.Context) bool {
		nodes, err := core.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
		return err == nil && len(nodes.Items) == len(c.Nodes) &&
			!slices.ContainsFunc(nodes.Items, func(node corev1.Node) bool { return !kube.NodeReady(&node) || len(node.Spec.Taints) > 0 })
	})
}

func (c *Cluster) run(name string, command *exec.Cmd) error {
	command.Dir = c.dir
	process, err := child.Start(name, filepath.Join(c.dir, name+".log"), command)
	if err == nil {
		c.processes = append(c.processes, process)
	}
	return err
}

func (c *Cluster) await(ctx context.Context, what string, done func(context.Context) bool) error {
	err := wait.PollUntilContextTimeout(ctx, 250*time.Millisecond, startTimeout, true, func(ctx context.Context) (bool, error) {
		return done(ctx), c.Err()
	})
	if err != nil {
		return fmt.Errorf("waiting for %s: %w\n%s", what, err, c.Logs())
	}
	return nil
}

// Err describes a node or a part of the control plane that has ended, if one has.
func (c *Cluster) Err() error {
	for _, process := range c.processes {
		select {
		case <-process.Done():
			return process.Failure()
		default:
		}
	}
	return nil
}

// Config returns an administrator's configuration.
func (c *Cluster) Config() *rest.Config { return c.configFor(controlplane.Admin) }

func (c *Cluster) configFor(user string) *rest.Config {
	return &rest.Config{Host: "https://" + net.JoinHostPort(Address, "443"), BearerToken: c.tokens[user], TLSClientConfig: rest.TLSClientConfig{CAData: c.ca}, QPS: -1}
}

// Logs returns the end of the log of each kubelet, containerd and container.
func (c *Cluster) Logs() string {
	var text strings.Builder
	for _, pattern := range []string{"node-*/log/*.log", "node-*/log/pods/*/*/*.log"} {
		logs, _ := filepath.Glob(filepath.Join(c.dir, pattern)) // The patterns are well-formed.
		for _, log := range logs {
			fmt.Fprintf(&text, "--- %s\n%s\n", strings.TrimPrefix(log, c.dir), child.Tail(log))
		}
	}
	return text.String()
}

// EmptyDir returns the directory of a pod's emptyDir volume.
func (c *Cluster) EmptyDir(pod *corev1.Pod, volume string) string {
	return filepath.Join(c.dir, pod.Spec.NodeName, "lib/kubelet/pods", string(pod.UID), "volumes/kubernetes.io~empty-dir", volume)
}

// Kill sends SIGKILL to the pod's first container. No process outside the cluster is in sight.
func (c *Cluster) Kill(pod *corev1.Pod) error {
	if len(pod.Status.ContainerStatuses) == 0 || pod.Status.ContainerStatuses[0].State.Running == nil {
		return fmt.Errorf("pod %s does not run", pod.Name)
	}
	id := strings.TrimPrefix(pod.Status.ContainerStatuses[0].ContainerID, "containerd://")
	memberships, _ := filepath.Glob("/proc/[0-9]*/cgroup") // The pattern is well-formed.
	for _, path := range memberships {
		groups, _ := os.ReadFile(path) // A process may have ended.
		if pid, err := strconv.Atoi(filepath.Base(filepath.Dir(path))); err == nil && bytes.Contains(groups, []byte(id)) {
			return syscall.Kill(pid, syscall.SIGKILL)
		}
	}
	return fmt.Errorf("pod %s has no process", pod.Name)
}
