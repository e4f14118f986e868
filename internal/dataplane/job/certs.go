package job

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	dataplanev1 "github.com/pitcrew/pitcrew/api/dataplane/v1beta1"
	"github.com/pitcrew/pitcrew/internal/dataplane/input"
	"github.com/pitcrew/pitcrew/internal/dataplane/rollout"
)

const (
	certsDir = "/var/lib/openstack/certs"

	// SecretCountLabel says, on each Secret of a service's certificates, how many there are.
	SecretCountLabel = "numberOfSecrets"
	// SecretNumberLabel counts them from zero.
	SecretNumberLabel = "secretNumber"
)

// CertsSecretName returns the name of one of the Secrets into which a service's certificates are packed.
func CertsSecretName(nodeSet, service, key string, number int) string {
	return fmt.Sprintf("%s-%s-%s-certs-%d", nodeSet, service, key, number)
}

// certFolder is a mounted folder of certificates. Their files are named after hosts, so NodeSets can share it.
type certFolder struct {
	// services has the one whose certificates these are, for each NodeSet.
	services map[string]string
	volume   *corev1.ProjectedVolumeSource
}

// mountAllCerts adds the certificates of every service on every host that the Job reaches.
func (b *builder) mountAllCerts() error {
	var all []dataplanev1.Run
	if progress := b.Deployment.Status.Progress; progress != nil {
		all = progress.Runs
	}
	reached := []*dataplanev1.Run{b.task.Run}
	for i := range all {
		if b.global() && !b.Deployment.Coordinated() && all[i].NodeSet != b.set.Name && b.NodeSets[all[i].NodeSet] != nil {
			reached = append(reached, &all[i])
		}
	}
	for _, run := range reached {
		for i, step := range rollout.Reaching(run, all) {
			if err := b.mountCerts(b.NodeSets[run.NodeSet], step, i >= len(run.Steps)); err != nil {
				return err
			}
		}
	}
	return nil
}

// mountCerts adds the certificates and the CAs of one service on one NodeSet. Its own CAs win over borrowed ones.
// Those of a step that another NodeSet runs are optional, since a Deployment that an earlier release began has none.
func (b *builder) mountCerts(set *rollout.NodeSet, step dataplanev1.Step, optional bool) error {
	owner, err := b.Services.CertOwner(step.Service)
	if err != nil {
		return err
	}
	if err := cmp.Or(b.mountCAs(b.Services[step.Service]), b.mountCAs(owner)); err != nil {
		return err
	}
	if !set.TLS() || len(set.Spec.Nodes) == 0 {
		return nil
	}
	for _, key := range slices.Sorted(maps.Keys(owner.Spec.TLSCerts)) {
		at := path.Join(certsDir, cmp.Or(owner.Spec.TLSCerts[key].EDPMRoleServiceName, owner.Type()), key)
		folder := b.mountedCerts[at]
		if folder.services[set.Name] == owner.Name {
			continue // Two services share them.
		}
		if optional {
			if first, err := b.Read(input.Ref{Secret: true, Name: CertsSecretName(set.Name, owner.Name, key, 0)}); err == nil && first == nil {
				continue
			}
		}
		// A second mount at one path is refused later.
		if folder.volume == nil || folder.services[set.Name] != "" {
			folder = certFolder{map[string]string{}, &corev1.ProjectedVolumeSource{}}
			b.mountedCerts[at] = folder
			b.mount(b.volume("certs", corev1.VolumeSource{Projected: folder.volume}), at, "")
		}
		folder.services[set.Name] = owner.Name
		for number, count := 0, 1; number < count; number++ {
			ref := input.Ref{Secret: true, Name: CertsSecretName(set.Name, owner.Name, key, number)}
			data, err := b.Read.Need(ref, false)
			if err != nil {
				return fmt.Errorf("the certificates of service %s: %w", owner.Name, err)
			}
			if count, err = strconv.Atoi(data.Labels[SecretCountLabel]); err != nil {
				return fmt.Errorf("%s has no number in its label %s", ref, SecretCountLabel)
			}
			b.hashes[ref] = data.Hash
			folder.volume.Sources = append(folder.volume.Sources,
				corev1.VolumeProjection{Secret: &corev1.SecretProjection{LocalObjectReference: corev1.LocalObjectReference{Name: ref.Name}}})
		}
	}
	return nil
}
