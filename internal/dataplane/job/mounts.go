package job

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	dataplanev1 "github.com/pitcrew/pitcrew/api/dataplane/v1beta1"
	"github.com/pitcrew/pitcrew/internal/dataplane/catalog"
	"github.com/pitcrew/pitcrew/internal/dataplane/input"
	"github.com/pitcrew/pitcrew/internal/dataplane/inventory"
)

const (
	configsDir = "/var/lib/openstack/configs"
	caCertsDir = "/var/lib/openstack/cacerts"
)

func (b *builder) mountAll(reach []string) error {
	for i, name := range reach {
		if err := b.mountNodeSet(i, name); err != nil {
			return err
		}
	}
	for _, source := range b.service.Spec.DataSources {
		if err := b.mountData(source); err != nil {
			return err
		}
	}
	if err := b.mountCAs(b.service); err != nil {
		return err
	}
	if b.service.Spec.AddCertMounts {
		if err := b.mountAllCerts(); err != nil {
			return err
		}
	}
	for _, extra := range b.set.Spec.NodeTemplate.ExtraMounts {
		if len(extra.Propagation) > 0 && !slices.Contains(extra.Propagation, "Compute") {
			continue
		}
		for _, volume := range extra.Volumes {
			b.volumes = append(b.volumes, volume.Core())
		}
		b.mounts = append(b.mounts, extra.Mounts...)
	}
	paths := map[string]bool{}
	for _, mount := range b.mounts {
		if paths[mount.MountPath] {
			return fmt.Errorf("two of the service's inputs would both be %s", mount.MountPath)
		}
		paths[mount.MountPath] = true
	}
	return nil
}

// volume adds a volume, under a name that users are unlikely to give their own.
func (b *builder) volume(purpose string, source corev1.VolumeSource) string {
	name := fmt.Sprintf("runner-%s-%d", purpose, len(b.volumes))
	b.volumes = append(b.volumes, corev1.Volume{Name: name, VolumeSource: source})
	return name
}

func (b *builder) mount(volume, at, subPath string) {
	b.mounts = append(b.mounts, corev1.VolumeMount{Name: volume, MountPath: at, SubPath: subPath})
}

func (b *builder) mounted(at string) bool {
	return slices.ContainsFunc(b.mounts, func(m corev1.VolumeMount) bool { return m.MountPath == at })
}

func (b *builder) mountNodeSet(i int, name string) error {
	secret := b.NodeSets[name].Spec.NodeTemplate.AnsibleSSHPrivateKeySecret
	if _, err := b.Read.Need(input.Ref{Secret: true, Name: secret}, false); err != nil {
		return err
	}
	file, target := path.Base(inventory.KeyPath(name)), "hosts"
	b.mount(b.volume("ssh-key", corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{
		SecretName: secret, DefaultMode: new(int32(0o600)), Items: []corev1.KeyToPath{{Key: corev1.SSHAuthPrivateKey, Path: file}},
	}}), inventory.KeyPath(name), file)
	if file = dataplanev1.InventoryKey; b.global() {
		file = "inventory-" + strconv.Itoa(i)
		target = file
	}
	b.mount(b.volume("inventory", corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{
		SecretName: dataplanev1.InventorySecretName(name), Items: []corev1.KeyToPath{{Key: dataplanev1.InventoryKey, Path: file}},
	}}), "/runner/inventory/"+target, file)
	return nil
}

func (b *builder) mountData(source dataplanev1.DataSource) error {
	ref, optional := input.RefOf(source)
	data, err := b.Read.Need(ref, optional)
	if err != nil || data == nil {
		return err
	}
	if b.hashes[ref] = data.Hash; len(data.Values) == 0 {
		return nil
	}
	var items []corev1.KeyToPath
	for _, key := range slices.Sorted(maps.Keys(data.Values)) {
		items = append(items, corev1.KeyToPath{Key: key, Path: key})
	}
	from := corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: ref.Name}, Items: items}}
	if ref.Secret {
		from = corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: ref.Name, Items: items}}
	}
	volume := b.volume("data", from)
	for _, item := range items {
		b.mount(volume, path.Join(configsDir, b.service.Type(), item.Key), item.Key)
	}
	return nil
}

func (b *builder) mountCAs(service *catalog.Service) error {
	name, at := ptr.Deref(service.Spec.CACerts, ""), path.Join(caCertsDir, service.Type())
	if name == "" || b.mounted(at) {
		return nil
	}
	if _, err := b.Read.Need(input.Ref{Secret: true, Name: name}, false); err != nil {
		return fmt.Errorf("spec.caCerts of service %s: %w", service.Name, err)
	}
	b.mount(b.volume("cacerts", corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: name}}), at, "")
	return nil
}
