package controlplane

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

// The users that a cluster knows from the start. Each may do anything.
const (
	// Admin is the user of Cluster.Config.
	Admin = "admin"
	// Simulator is for stand-ins of kubelets and site automation. The audit log leaves it out.
	Simulator = "lab:simulator"

	controllerManager = "system:kube-controller-manager"
	scheduler         = "system:kube-scheduler"
)

// auditPolicy asks for one line for each request, except the lab's own.
const auditPolicy = `apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived, ResponseStarted]
rules:
  - level: None
    users: ["system:apiserver", "` + controllerManager + `", "` + scheduler + `", "` + Simulator + `"]
  - level: Metadata
`

// controllers leaves out the node lifecycle controller, so Nodes need no heartbeats.
var controllers = []string{
	"garbagecollector", "namespace", "serviceaccount", "root-ca-cert-publisher",
	"job", "replicaset", "deployment", "daemonset", "disruption",
}

// ClusterOptions describe one API server.
type ClusterOptions struct {
	// Name tells the cluster's data, files and logs from those of the others.
	Name string
	// AuditLog is the absolute path of a file that gets a line for each request, if set.
	AuditLog string
	// Users are further names for Cluster.ConfigFor. Each may do anything.
	Users []string
	// Controllers says that StartControllers will be called. Without it nothing
	// makes default ServiceAccounts, so pods are admitted without one.
	Controllers bool
	// Args are further flags of the API server.
	Args []string
}

// Cluster is a running API server with RBAC, service account tokens and bootstrap tokens.
type Cluster struct {
	plane  *ControlPlane
	name   string
	addr   netip.AddrPort
	pki    pki
	tokens map[string]string
	server *program
}

// StartCluster starts an API server and waits until it is ready. Several calls may run at once.
func (p *ControlPlane) StartCluster(ctx context.Context, options ClusterOptions) (*Cluster, error) {
	port, err := ReservePort()
	if err != nil {
		return nil, err
	}
	p.mu.Lock()
	p.ports = append(p.ports, port)
	p.mu.Unlock()

	c := &Cluster{plane: p, name: options.Name, addr: port.AddrPort, tokens: map[string]string{}}
	if c.pki, err = newPKI(c.name); err != nil {
		return nil, fmt.Errorf("making certificates: %w", err)
	}
	for _, user := range append([]string{Admin, Simulator, controllerManager, scheduler}, options.Users...) {
		c.tokens[user] = rand.Text()
	}
	if err := c.writeFiles(); err != nil {
		return nil, err
	}
	if c.server, err = p.run(c.name+"-apiserver", "kube-apiserver", c.apiServerArgs(options)...); err != nil {
		return nil, err
	}
	if err := c.awaitReady(ctx); err != nil {
		return nil, err
	}
	p.keepUp(c.server)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.clusters = append(p.clusters, c)
	return c, nil
}

// RestartAPIServer kills the API server, and waits until the next one is ready.
// That one also gets the flags, which override earlier ones.
func (c *Cluster) RestartAPIServer(ctx context.Context, args ...string) error {
	if err := c.plane.restart(c.server, args); err != nil {
		return err
	}
	return c.awaitReady(ctx)
}

func (c *Cluster) awaitReady(ctx context.Context) error {
	client, err := kubernetes.NewForConfig(c.ConfigFor(Simulator))
	if err != nil {
		return err
	}
	return c.plane.await(ctx, c.server.name, func(ctx context.Context) error {
		if err := client.RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error(); err != nil {
			return err
		}
		// The system's namespaces may follow readiness, and this one is made last.
		_, err := client.CoreV1().Namespaces().Get(ctx, metav1.NamespaceDefault, metav1.GetOptions{})
		return err
	})
}

// path names one of the cluster's files, from the directory that programs run in.
func (c *Cluster) path(file string) string { return c.name + "-" + file }

func (c *Cluster) writeFiles() error {
	var tokens strings.Builder
	for user, token := range c.tokens {
		fmt.Fprintf(&tokens, "%s,%s,%[2]s,system:masters\n", token, user)
	}
	var errs []error
	for file, data := range map[string][]byte{
		"ca.crt":      c.pki.ca,
		"serving.crt": c.pki.servingCert,
		"serving.key": c.pki.servingKey,
		"account.key": c.pki.accountKey,
		"tokens.csv":  []byte(tokens.String()),
		"audit.yaml":  []byte(auditPolicy),
	} {
		errs = append(errs, os.WriteFile(filepath.Join(c.plane.dir, c.path(file)), data, 0o600))
	}
	return errors.Join(errs...)
}

func (c *Cluster) apiServerArgs(options ClusterOptions) []string {
	// Only the node lifecycle controller would take the not-ready taint off a new Node.
	disabled := "TaintNodesByCondition"
	if !options.Controllers {
		disabled += ",ServiceAccount"
	}
	args := []string{
		"--etcd-servers=unix://" + etcdSocket,
		"--etcd-prefix=/" + c.name,
		"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1",
		"--secure-port=" + strconv.Itoa(int(c.addr.Port())),
		"--endpoint-reconciler-type=none",
		"--tls-cert-file=" + c.path("serving.crt"), "--tls-private-key-file=" + c.path("serving.key"),
		"--token-auth-file=" + c.path("tokens.csv"),
		"--enable-bootstrap-token-auth",
		"--authorization-mode=RBAC",
		"--service-cluster-ip-range=10.96.0.0/16",
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file=" + c.path("account.key"),
		"--service-account-signing-key-file=" + c.path("account.key"),
		"--allow-privileged",
		"--disable-admission-plugins=" + disabled,
		"--enable-priority-and-fairness=false", "--max-requests-inflight=0", "--max-mutating-requests-inflight=0",
		"--feature-gates=APIResponseCompression=false",
	}
	if options.AuditLog != "" {
		args = append(args, "--audit-policy-file="+c.path("audit.yaml"), "--audit-log-path="+options.AuditLog, "--audit-log-maxsize=10240")
	}
	return append(args, options.Args...)
}

// StartControllers starts the controller manager and the scheduler, and waits
// for the first sign of their work. Install CRDs first: the garbage collector
// takes up to 30 seconds to notice a later one.
func (c *Cluster) StartControllers(ctx context.Context) error {
	for _, program := range []struct {
		name, user string
		args       []string
	}{
		{"controller-manager", controllerManager, []string{"--controllers=" + strings.Join(controllers, ","), "--root-ca-file=" + c.path("ca.crt")}},
		{"scheduler", scheduler, nil},
	} {
		kubeconfig := c.path(program.name + ".kubeconfig")
		if err := WriteKubeconfig(filepath.Join(c.plane.dir, kubeconfig), c.ConfigFor(program.user), c.name, ""); err != nil {
			return err
		}
		args := append([]string{"--kubeconfig=" + kubeconfig, "--leader-elect=false", "--secure-port=0", "--kube-api-qps=1000", "--kube-api-burst=2000"}, program.args...)
		if _, err := c.plane.run(c.name+"-"+program.name, "kube-"+program.name, args...); err != nil {
			return err
		}
	}
	client, err := kubernetes.NewForConfig(c.ConfigFor(Simulator))
	if err != nil {
		return err
	}
	return c.plane.await(ctx, c.name+"-controller-manager", func(ctx context.Context) error {
		_, err := client.CoreV1().ServiceAccounts(metav1.NamespaceDefault).Get(ctx, "default", metav1.GetOptions{})
		return err
	})
}

// Addr returns the API server's address.
func (c *Cluster) Addr() netip.AddrPort { return c.addr }

// Config returns a new client configuration for the user Admin.
func (c *Cluster) Config() *rest.Config { return c.ConfigFor(Admin) }

// ConfigFor returns a new client configuration, with no rate limit. For a user
// whom the cluster does not know, it is anonymous.
func (c *Cluster) ConfigFor(user string) *rest.Config {
	return &rest.Config{
		Host:               "https://" + c.addr.String(),
		BearerToken:        c.tokens[user],
		TLSClientConfig:    rest.TLSClientConfig{CAData: c.pki.ca},
		QPS:                -1,
		DisableCompression: true,
	}
}

// ServingCertificate returns the API server's certificate, for a proxy in front of it.
func (c *Cluster) ServingCertificate() (tls.Certificate, error) {
	return tls.X509KeyPair(c.pki.servingCert, c.pki.servingKey)
}
