package dataplane

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	dataplanev1 "github.com/pitcrew/pitcrew/api/dataplane/v1beta1"
	"github.com/pitcrew/pitcrew/internal/dataplane/catalog"
	"github.com/pitcrew/pitcrew/internal/dataplane/input"
	"github.com/pitcrew/pitcrew/internal/dataplane/job"
	"github.com/pitcrew/pitcrew/internal/dataplane/rollout"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// maxCommonName is X.509's bound.
const maxCommonName = 64

// certificateSpec is the spec of cert-manager's Certificate.
type certificateSpec struct {
	SecretName  string                 `json:"secretName"`
	CommonName  string                 `json:"commonName,omitempty"`
	DNSNames    []string               `json:"dnsNames,omitempty"`
	IPAddresses []string               `json:"ipAddresses,omitempty"`
	Usages      []dataplanev1.KeyUsage `json:"usages,omitempty"`
	IssuerRef   issuerRef              `json:"issuerRef"`
}

type issuerRef struct {
	Name  string `json:"name"`
	Kind  string `json:"kind"`
	Group string `json:"group"`
}

// certGroup is one entry of a service's tlsCerts, for the hosts of one NodeSet.
type certGroup struct {
	set          *nodeSet
	service, key string
	dataplanev1.ServiceCert
}

func (g certGroup) certificateName(host dataplanev1.NamedNode) string {
	return strings.ToLower(g.service + "-" + g.key + "-" + host.HostName)
}

func (g certGroup) secretName(host dataplanev1.NamedNode) string {
	return "cert-" + g.certificateName(host)
}

// certGroups returns what the services of these steps need on a NodeSet's hosts.
func certGroups(set *nodeSet, steps []dataplanev1.Step, services catalog.Catalog) ([]certGroup, error) {
	if !set.TLS() || len(set.Spec.Nodes) == 0 {
		return nil, nil
	}
	var groups []certGroup
	for _, step := range steps {
		owner, err := services.CertOwner(step.Service)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(groups, func(g certGroup) bool { return g.service == owner.Name }) {
			for _, key := range slices.Sorted(maps.Keys(owner.Spec.TLSCerts)) {
				groups = append(groups, certGroup{set, owner.Name, key, owner.Spec.TLSCerts[key]})
			}
		}
	}
	return groups, nil
}

// spec fails where the certificate would lack a network that the service asks for.
func (g certGroup) spec(host dataplanev1.NamedNode, issuer string) (certificateSpec, error) {
	spec := certificateSpec{SecretName: g.secretName(host), Usages: g.KeyUsages, IssuerRef: issuerRef{issuer, issuers.kind, issuers.group}}
	if len(host.Name) <= maxCommonName {
		spec.CommonName = host.Name
	}
	names, addresses := g.set.Status.AllHostnames[host.HostName], g.set.Status.AllIPs[host.HostName]
	networks := slices.Sorted(maps.Keys(kube.Merged(names, addresses)))
	if len(g.Networks) > 0 {
		networks = nil
		for _, network := range g.Networks {
			networks = append(networks, strings.ToLower(string(network)))
		}
	}
	for _, network := range networks {
		name, address := names[network], addresses[network]
		hasName := name != "" && slices.Contains(g.Contents, dataplanev1.CertDNSNames)
		hasAddress := address != "" && slices.Contains(g.Contents, dataplanev1.CertIPs)
		if hasName {
			spec.DNSNames = append(spec.DNSNames, name)
		}
		if hasAddress {
			spec.IPAddresses = append(spec.IPAddresses, address)
		}
		if len(g.Networks) > 0 && !hasName && !hasAddress {
			return spec, fmt.Errorf("host %s has no %s on network %s; give it a fixedIP there, or add a NetConfig", host.HostName, strings.Join(g.Contents, " or "), network)
		}
	}
	if len(spec.DNSNames)+len(spec.IPAddresses) == 0 {
		return spec, fmt.Errorf("host %s has no address; give it an ansibleHost", host.HostName)
	}
	return spec, nil
}

// issueCertificates has every certificate of the runs issued, and packs them into the Secrets that Jobs mount.
func (p *pass) issueCertificates(ctx context.Context, runs []dataplanev1.Run) (input.Hashes, error) {
	var groups []certGroup
	for i := range runs {
		more, err := certGroups(p.source.NodeSets[runs[i].NodeSet], rollout.Reaching(&runs[i], runs), p.source.Services)
		if err != nil {
			return nil, err
		}
		groups = append(groups, more...)
	}
	if len(groups) == 0 {
		return nil, nil
	}
	purpose := fmt.Sprintf("NodeSet %s has tlsEnabled, so service %s needs cert-manager", groups[0].set.Name, groups[0].service)
	if err := p.peers.need(ctx, certificates, purpose); err != nil {
		return nil, err
	}
	existing, err := list[struct{}, readiness](ctx, p.peers, certificates, p.d.Namespace, client.HasLabels{dataplanev1.NodeSetLabel})
	if err != nil {
		return nil, err
	}
	var wait error
	for _, g := range groups {
		if err := p.request(ctx, g, existing); isWait(err) {
			wait = cmp.Or(wait, err)
		} else if err != nil {
			return nil, fmt.Errorf("certificate %s of service %s: %w", g.key, g.service, err)
		}
	}
	if wait != nil {
		p.comeBackIn(pollInterval)
		return nil, wait
	}
	hashes := input.Hashes{}
	for _, g := range groups {
		if err := p.pack(ctx, g, hashes); err != nil {
			return nil, fmt.Errorf("certificate %s of service %s: %w", g.key, g.service, err)
		}
	}
	return hashes, nil
}

// issuer finds the one Issuer with a label. Without a control plane that makes them, OVN and libvirt share the default.
func (p *pass) issuer(ctx context.Context, label string) (string, error) {
	issuer, err := single[struct{}, struct{}](ctx, p.peers, issuers, p.d.Namespace, client.HasLabels{label})
	switch {
	case err != nil:
		return "", fmt.Errorf("with the label %s, %w", label, err)
	case issuer != nil:
		return issuer.Name, nil
	case label == catalog.OVNIssuer || label == catalog.LibvirtIssuer:
		return p.issuer(ctx, catalog.DefaultIssuer)
	}
	return "", fmt.Errorf("no %s has the label %s", issuers.kind, label)
}

func (p *pass) request(ctx context.Context, g certGroup, existing map[string]*foreign[struct{}, readiness]) error {
	issuer, err := p.issuer(ctx, cmp.Or(g.Issuer, catalog.DefaultIssuer))
	if err != nil {
		return err
	}
	var wait error
	for _, host := range g.set.Hosts() {
		spec, err := g.spec(host, issuer)
		if name := g.certificateName(host); err == nil {
			err = ensure(ctx, p.peers, certificates, g.set, name, spec, existing[name])
		}
		if err != nil && !isWait(err) {
			return err
		}
		wait = cmp.Or(wait, err)
	}
	return wait
}

// pack copies the hosts' certificates into as few Secrets as secretMaxSize allows. A host's files stay together.
func (p *pass) pack(ctx context.Context, g certGroup, hashes input.Hashes) error {
	room := min(cmp.Or(g.set.Spec.SecretMaxSize, corev1.MaxSecretSize), corev1.MaxSecretSize)
	var packs []map[string][]byte
	free := 0
	for _, host := range g.set.Hosts() {
		ref := input.Ref{Secret: true, Name: g.secretName(host)}
		data, err := p.source.Read.Need(ref, false)
		if err != nil {
			return err
		}
		hashes[ref] = data.Hash
		files, size := map[string][]byte{}, 0
		for _, key := range []string{corev1.TLSPrivateKeyKey, corev1.TLSCertKey, "ca.crt"} {
			if len(data.Values[key]) == 0 {
				return fmt.Errorf("%s has no key %s", ref, key)
			}
			file := g.set.Status.AllHostnames[host.HostName][dataplanev1.ControlPlaneNetwork] + "-" + key
			files[file], size = data.Values[key], size+len(file)+len(data.Values[key])
		}
		if size > room {
			return fmt.Errorf("host %s alone needs %d bytes, and spec.secretMaxSize of NodeSet %s is %d", host.HostName, size, g.set.Name, room)
		}
		if size > free {
			packs, free = append(packs, map[string][]byte{}), room
		}
		maps.Copy(packs[len(packs)-1], files)
		free -= size
	}
	for i, files := range packs {
		labels := map[string]string{job.SecretCountLabel: strconv.Itoa(len(packs)), job.SecretNumberLabel: strconv.Itoa(i), dataplanev1.NodeSetLabel: g.set.Name}
		if err := p.writeSecret(ctx, g.set, job.CertsSecretName(g.set.Name, g.service, g.key, i), labels, files); err != nil {
			return err
		}
	}
	// Private keys must not linger in a Secret that is no longer needed.
	for i := len(packs); ; i++ {
		spare, err := kube.Find[corev1.Secret](ctx, p.Direct, g.set.Namespace, job.CertsSecretName(g.set.Name, g.service, g.key, i))
		if err != nil || spare == nil || !metav1.IsControlledBy(spare, g.set) {
			return err
		}
		if err := p.Direct.Delete(ctx, spare); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
}
