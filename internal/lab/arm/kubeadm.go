package arm

import (
	"bytes"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	certutil "k8s.io/client-go/util/cert"
	bootstraputil "k8s.io/cluster-bootstrap/token/util"
)

const (
	clusterCA     = "/etc/kubernetes/pki/ca.crt"
	kubeletConfig = "/etc/kubernetes/kubelet.conf"
	// joinTimeout is far below kubeadm's own, which keeps trying for minutes.
	joinTimeout = 30 * time.Second
)

func (s *system) kubeadm(ctx context.Context, p process) error {
	switch {
	case slices.Equal(p.args, []string{"reset", "--force"}):
		return s.locked(func() error {
			s.setKubelet(false)
			s.disk.nodeName = ""
			delete(s.files.nodes, clusterCA)
			delete(s.files.nodes, kubeletConfig)
			return nil
		})
	case len(p.args) < 2 || p.args[0] != "join" || len(p.args)%2 != 0:
		return errUsage
	}
	hostname, err := s.read("/etc/hostname")
	if err != nil {
		return err
	}
	j := join{endpoint: p.args[1], nodeName: strings.TrimSpace(string(hostname.data))}
	for flag := range slices.Chunk(p.args[2:], 2) {
		switch flag[0] {
		case "--token":
			j.token = flag[1]
		case "--discovery-token-ca-cert-hash":
			j.caHashes = append(j.caHashes, strings.ToLower(flag[1]))
		case "--node-name":
			j.nodeName = flag[1]
		default:
			return fmt.Errorf("unknown flag: %s", flag[0])
		}
	}
	if !bootstraputil.IsValidBootstrapToken(j.token) {
		return errors.New("the bootstrap token is missing or malformed")
	}
	for _, name := range []string{kubeletConfig, clusterCA} {
		if _, err := s.read(name); err == nil {
			return fmt.Errorf("error execution phase preflight: %s already exists", name)
		}
	}
	ctx, cancel := context.WithTimeout(ctx, joinTimeout)
	defer cancel()
	return s.join(ctx, j)
}

type join struct {
	endpoint, token, nodeName string
	caHashes                  []string
}

// join registers the Node with the bootstrap token itself, where a real kubelet would first get a certificate.
func (s *system) join(ctx context.Context, j join) error {
	ca, roots, err := s.discover(ctx, j)
	if err != nil {
		return fmt.Errorf("couldn't validate the identity of the API server: %w", err)
	}
	if err := s.locked(func() error { return s.files.put(clusterCA, ca, 0o644, false) }); err != nil {
		return err
	}
	cluster := s.connect(j.endpoint, j.token, &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12})
	defer cluster.transport.CloseIdleConnections()
	if err := s.register(ctx, cluster, j.nodeName); err != nil {
		return fmt.Errorf("registering Node %s: %w", j.nodeName, err)
	}
	return s.locked(func() error {
		s.disk.nodeName, s.kubeletUp = j.nodeName, true
		return s.files.put(kubeletConfig, []byte("# The kubelet of "+j.nodeName+" at "+j.endpoint+"\n"), 0o600, false)
	})
}

// discover reads the cluster's CA from a server that is not yet trusted, and trusts the certificates whose hashes it was given.
func (s *system) discover(ctx context.Context, j join) ([]byte, *x509.CertPool, error) {
	anyone := s.connect(j.endpoint, "", &tls.Config{InsecureSkipVerify: true, MinVersion: tls.VersionTLS12})
	defer anyone.transport.CloseIdleConnections()
	var info corev1.ConfigMap
	if _, err := anyone.call(ctx, http.MethodGet, "/namespaces/kube-public/configmaps/cluster-info", nil, &info); err != nil {
		return nil, nil, fmt.Errorf("reading the cluster-info ConfigMap: %w", err)
	}
	kubeconfig, err := clientcmd.Load([]byte(info.Data["kubeconfig"]))
	if err != nil {
		return nil, nil, fmt.Errorf("the cluster-info ConfigMap: %w", err)
	}
	for _, cluster := range kubeconfig.Clusters {
		certificates, err := certutil.ParseCertsPEM(cluster.CertificateAuthorityData)
		if err != nil {
			return nil, nil, fmt.Errorf("the cluster-info ConfigMap: %w", err)
		}
		roots, pinned := x509.NewCertPool(), false
		for _, c := range certificates {
			roots.AddCert(c)
			pinned = pinned || slices.Contains(j.caHashes, fmt.Sprintf("sha256:%x", sha256.Sum256(c.RawSubjectPublicKeyInfo)))
		}
		if pinned {
			return cluster.CertificateAuthorityData, roots, nil
		}
	}
	return nil, nil, errors.New("the CA in the cluster-info ConfigMap does not have the hash that was given")
}

// cluster is a connection to the DPU cluster's core API.
type cluster struct {
	url, token string
	transport  *http.Transport
}

func (s *system) connect(endpoint, token string, config *tls.Config) cluster {
	// The cheapest key exchange, since hundreds of cards share one processor.
	config.CurvePreferences = []tls.CurveID{tls.X25519}
	return cluster{url: "https://" + endpoint + "/api/v1", token: token, transport: &http.Transport{DialContext: s.dial, TLSClientConfig: config}}
}

// call returns the HTTP status, also with an error.
func (c cluster) call(ctx context.Context, method, path string, in, out any) (int, error) {
	var body []byte
	if in != nil {
		var err error
		if body, err = json.Marshal(in); err != nil {
			return 0, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, c.url+path, bytes.NewReader(body))
	if err != nil {
		return 0, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "kubeadm/"+KubeletVersion)
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		return 0, err
	}
	defer func() { _ = response.Body.Close() }()
	if body, err = io.ReadAll(response.Body); err != nil {
		return 0, err
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		var status metav1.Status
		_ = json.Unmarshal(body, &status) // The code is enough if there is no message.
		return response.StatusCode, fmt.Errorf("%s: %s", response.Status, status.Message)
	}
	if out != nil {
		err = json.Unmarshal(body, out)
	}
	return response.StatusCode, err
}
